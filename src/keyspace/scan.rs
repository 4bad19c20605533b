//! Goes through the names of all keys in a small database.

use std::ffi::c_void;

use redis_module::{RedisString, raw};

use crate::api::Context;

/// Tells `visit` the name of each key, and returns true, if the database has at most `limit` of them. It also gives up on
/// a table that is still large from keys that were deleted.
pub fn visit_few_keys(context: Context, limit: usize, mut visit: impl FnMut(&[u8])) -> bool {
    // SAFETY: the context is valid.
    if unsafe { api!(RedisModule_DbSize)(context.raw()) } > limit as u64 {
        return false;
    }
    // The names are collected first, so that none of the caller's code runs inside the server's loop.
    let mut names = Names::default();
    // SAFETY: the cursor is ours, and `names` outlives each call that is given its address.
    let is_whole = unsafe {
        let cursor = api!(RedisModule_ScanCursorCreate)();
        let data = (&raw mut names).cast();
        let is_whole = (0..4 * limit).any(|_| api!(RedisModule_Scan)(context.raw(), cursor, Some(collect), data) == 0);
        api!(RedisModule_ScanCursorDestroy)(cursor);
        is_whole
    };
    let mut rest = &names.bytes[..];
    names.lengths.iter().filter_map(|length| rest.split_off(..*length)).for_each(&mut visit);
    is_whole
}

/// Names, one after another.
#[derive(Default)]
struct Names {
    bytes: Vec<u8>,
    lengths: Vec<usize>,
}

unsafe extern "C" fn collect(
    _: *mut raw::RedisModuleCtx,
    name: *mut raw::RedisModuleString,
    _: *mut raw::RedisModuleKey,
    names: *mut c_void,
) {
    /// No pattern gives a roster a longer name.
    const LONGEST_NAME: usize = 2048;
    // SAFETY: this is the address that `visit_few_keys` passed, and nothing else uses it meanwhile.
    let names = unsafe { &mut *names.cast::<Names>() };
    let name = RedisString::string_as_slice(name);
    if name.len() <= LONGEST_NAME {
        names.bytes.extend_from_slice(name);
        names.lengths.push(name.len());
    }
}
