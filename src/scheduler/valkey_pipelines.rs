//! A way around a bug of Valkey 9.0 and 9.1 (valkey-io/valkey#4531).
//!
//! These versions parse a whole pipeline ahead. If a command blocks its client while the last one behind it has only
//! partly arrived, that one is never finished, and the client hangs for good. No API can wake such a client again. But
//! CLIENT LIST shows the danger in time: a client whose input is all parsed has no query buffer of its own.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::api::{Argument, CallMode, Context, is_valkey, number_string, server_string, warn};

static SERVER_HAS_THE_BUG: AtomicBool = AtomicBool::new(false);

pub fn load(context: Context) {
    let version = context.wrapped().get_redis_version();
    if is_valkey() && version.is_ok_and(|version| version.major == 9 && version.minor <= 1) {
        SERVER_HAS_THE_BUG.store(true, Relaxed);
        warn(
            "Valkey 9.0 and 9.1 can hang a client that is blocked in the middle of a pipeline \
             (valkey-io/valkey#4531), so long reads in large pipelines run without a pause here. Send reports on \
             their own.",
        );
    }
}

/// Whether blocking the client of the running command, whose arguments are `argv`, could hang it.
pub fn blocking_could_hang(context: Context, argv: &[Argument]) -> bool {
    SERVER_HAS_THE_BUG.load(Relaxed)
        && query_buffer_length(context).is_none_or(|length| length != 0 && length != encoded_length(argv))
}

/// `None` if CLIENT has been renamed.
fn query_buffer_length(context: Context) -> Option<usize> {
    let arguments = [server_string(b"LIST"), server_string(b"ID"), number_string(context.client_id())];
    // SAFETY: this command touches no key.
    let client = unsafe { context.call(c"CLIENT", CallMode::Read, &arguments) }.ok()?;
    // The client's name comes earlier in the line, but it can't hold a space.
    client.split(' ').find_map(|field| field.strip_prefix("qbuf="))?.parse().ok()
}

/// The bytes that a command takes in RESP. A buffer of just this length holds nothing behind it.
fn encoded_length(argv: &[Argument]) -> usize {
    let header = |count: usize| itoa::Buffer::new().format(count).len() + "$\r\n".len();
    let word = |argument: &Argument| header(argument.bytes().len()) + argument.bytes().len() + "\r\n".len();
    header(argv.len()) + argv.iter().map(word).sum::<usize>()
}
