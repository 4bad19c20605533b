//! The server's strings. All that the module makes belong to no context, so they may outlive a command.

use std::ffi::CString;
use std::ptr::null_mut;

use redis_module::{RedisString, raw};

/// One argument of the running command. It is only ever borrowed from the server.
#[repr(transparent)]
pub struct Argument(*mut raw::RedisModuleString);

impl Argument {
    /// # Safety
    /// `argv` and `argc` are those of a callback that runs for all of `'a`.
    #[inline]
    pub unsafe fn list<'a>(argv: *mut *mut raw::RedisModuleString, argc: i32) -> &'a [Self] {
        // SAFETY: the caller's promise. A server may pass null for an empty list.
        if argc == 0 { &[] } else { unsafe { std::slice::from_raw_parts(argv.cast(), argc as usize) } }
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        RedisString::string_as_slice(self.0)
    }

    #[inline]
    pub fn raw(&self) -> *mut raw::RedisModuleString {
        self.0
    }
}

#[inline]
pub fn server_string(bytes: &[u8]) -> RedisString {
    RedisString::create_from_slice(null_mut(), bytes)
}

/// A number in decimal.
pub fn number_string(value: u64) -> RedisString {
    server_string(itoa::Buffer::new().format(value).as_bytes())
}

/// # Safety
/// `string` is null, or a string that the caller must free.
#[inline]
pub unsafe fn own_string(string: *mut raw::RedisModuleString) -> Option<RedisString> {
    (!string.is_null()).then(|| RedisString::from_redis_module_string(null_mut(), string))
}

pub fn c_string(text: impl ToString) -> CString {
    CString::new(text.to_string().replace('\0', "")).expect("it has no NUL")
}
