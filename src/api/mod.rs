//! Safe handles on the server's API.
//!
//! The `redis-module` crate's own wrappers are used where they are sound and cheap. Keys, replies and calls go to the
//! raw API, because there the wrappers allocate on every call, lose bytes that are not UTF-8, or hide WRONGTYPE.

/// A function that every supported server has.
macro_rules! api {
    ($function:ident) => {
        redis_module::raw::$function.expect("every supported server has this function")
    };
}

/// A function that only some servers have.
macro_rules! newer_api {
    ($function:ident) => {{
        // SAFETY: the table of functions is filled once, before any other code of the module runs.
        unsafe { redis_module::raw::$function }
    }};
}

mod context;
mod global;
mod key_events;
mod log;
mod server;
mod strings;

pub use context::{CallMode, Context};
pub use global::{Global, ServerLock};
pub use key_events::{hears_of_all_new_keys, subscribe_to_keys};
pub use log::{guarded, warn};
pub use server::{FAILED, OK, find_function, is_valkey, now_in_milliseconds, since_7_2};
pub use strings::{Argument, c_string, number_string, own_string, server_string};
