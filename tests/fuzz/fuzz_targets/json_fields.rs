//! Any bytes as a line of JSON. Where serde_json reads it as a tree, the picked strings are those of the tree.

#![no_main]

use serde_json::Value;
use signin_cli::file::{Framing, Records, Syntax};

const PATHS: [&str; 3] = ["a", "a.b", "c.d.e"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let syntax = Syntax::Json(Framing::Lines, PATHS.map(Into::into).into());
    let mut records = Records::new(input, &syntax);
    let Ok(Some(record)) = records.read() else { return };
    // A key with a dot, even an escaped one, is a second way to a path.
    if input.iter().any(|byte| b"\n.".contains(byte)) || input.windows(4).any(|text| text.eq_ignore_ascii_case(b"002e"))
    {
        return;
    }
    let Ok(tree) = serde_json::from_slice::<Value>(input) else { return };
    for (index, path) in PATHS.iter().enumerate() {
        if let (Value::String(text), None) = (path.split('.').fold(&tree, |value, key| &value[key]), &record.flaw) {
            assert_eq!(record.cell(index), text.as_bytes());
        }
    }
});
