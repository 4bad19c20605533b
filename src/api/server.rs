//! What the server is, and what time it has.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use redis_module::raw;

pub const OK: i32 = raw::REDISMODULE_OK as i32;
pub const FAILED: i32 = raw::REDISMODULE_ERR as i32;

/// Unix time. Since Redis 7.2 this is the time by which the running command, transaction or script expires keys.
#[inline]
pub fn now_in_milliseconds() -> i64 {
    match newer_api!(RedisModule_CachedMicroseconds) {
        // SAFETY: it takes no arguments.
        Some(cached) => unsafe { cached() / 1000 },
        // SAFETY: it takes no arguments.
        None => unsafe { api!(RedisModule_Milliseconds)() },
    }
}

/// Whether the server is at least Redis 7.2, which every Valkey is.
#[inline]
pub fn since_7_2() -> bool {
    newer_api!(RedisModule_SetCommandACLCategories).is_some()
}

pub fn is_valkey() -> bool {
    !find_function(c"ValkeyModule_Alloc").is_null()
}

/// The address of a function that the crate's table lacks, or null if the server does too.
pub fn find_function(name: &CStr) -> *mut c_void {
    let mut function = null_mut::<c_void>();
    // SAFETY: the server writes the address there if it knows the name.
    unsafe { api!(RedisModule_GetApi)(name.as_ptr(), (&raw mut function).cast()) };
    function
}
