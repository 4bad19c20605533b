//! The server's log, and keeping panics out of the server.

use std::panic::{AssertUnwindSafe, catch_unwind};

use redis_module::logging::log_warning;
use signin_engine::{Result, error};

use crate::stats;

/// Writes a line to the server's log.
pub fn warn(message: impl ToString) {
    // The crate hands the text to the server as a C format string, in which `%` and NUL are special.
    log_warning(format!("signin: {}", message.to_string().replace('%', "%%").replace(['\0', '\n'], " ")));
}

/// Keeps a panic from unwinding into the server. The panic hook has logged it by then.
#[inline]
pub fn guarded<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        stats::PANICS.add(1);
        Err(error!("internal error in the signin module; the server's log has the details, please report them"))
    })
}
