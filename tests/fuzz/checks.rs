//! What every parser owes its caller.

use signin_engine::Result;

/// The value, if there is one. An error must fit on one short line of the protocol, whatever the input was.
pub fn accepted<T>(result: Result<T>) -> Option<T> {
    let check = |error: &signin_engine::Error| {
        let message = error.to_string();
        assert!(!message.is_empty() && message.len() < 4096 && !message.contains(['\r', '\n', '\0']), "{message:?}");
    };
    result.inspect_err(check).ok()
}

/// The input as words, cut at each `|`. Text suits the fuzzer's dictionary better than length prefixes do.
pub fn words(input: &[u8]) -> Vec<&[u8]> {
    input.split(|byte| *byte == b'|').collect()
}
