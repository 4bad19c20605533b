//! A context of the server: flags, replies, and calls of other commands.

use std::ffi::CStr;
use std::marker::PhantomData;

use redis_module::{ContextFlags, RedisString, raw};
use signin_commands::reply::{Page, Value};
use signin_engine::Error;
use signin_engine::error::Kind;
use smallvec::SmallVec;

use super::global::ServerLock;
use super::server::since_7_2;
use super::strings::c_string;
use crate::stats;

/// A context that is valid for `'c`, on the thread that holds the server's lock.
#[derive(Clone, Copy)]
pub struct Context<'c> {
    raw: *mut raw::RedisModuleCtx,
    validity: PhantomData<&'c ()>,
}

/// How [`Context::call`] runs a command.
#[derive(Clone, Copy)]
pub enum CallMode {
    /// For a command that changes nothing.
    Read,
    /// Runs it, and sends it to replicas and the AOF.
    Write,
    /// Only makes the checks that come before it, such as the slot's. Redis 7.0 also runs it.
    Check,
    /// The same, with the ACL rules of the context's client.
    CheckAsClient,
    /// Runs it after the checks that a client's write gets: the server's role, its replicas, and errors on its disk.
    CheckedLikeAWrite,
}

impl CallMode {
    /// The flags for `RedisModule_Call`. `E` makes errors into replies, and `v` takes an array of strings.
    fn format(self) -> &'static CStr {
        match self {
            Self::Write => c"!Ev",
            Self::Check if since_7_2() => c"DEv",
            Self::Read | Self::Check => c"Ev",
            Self::CheckAsClient if since_7_2() => c"CDEv",
            Self::CheckAsClient => c"CEv",
            Self::CheckedLikeAWrite => c"SEv",
        }
    }
}

impl Context<'_> {
    /// # Safety
    /// The caller is a callback from the server, and `raw` stays valid for the context's lifetime.
    #[inline]
    pub unsafe fn new(raw: *mut raw::RedisModuleCtx) -> Self {
        Self { raw, validity: PhantomData }
    }

    #[inline]
    pub fn raw(self) -> *mut raw::RedisModuleCtx {
        self.raw
    }

    #[inline]
    pub fn lock(self) -> ServerLock {
        // SAFETY: a context only exists in a callback.
        unsafe { ServerLock::assume() }
    }

    /// The same context, for the crate's wrappers.
    pub fn wrapped(self) -> redis_module::Context {
        redis_module::Context::new(self.raw)
    }

    /// Whether any of `flags` is set.
    pub fn is(self, flags: ContextFlags) -> bool {
        self.wrapped().get_flags().intersects(flags)
    }

    /// The number of the selected database.
    pub fn database(self) -> i32 {
        // SAFETY: the context is valid.
        unsafe { api!(RedisModule_GetSelectedDb)(self.raw) }
    }

    #[inline]
    pub fn client_id(self) -> u64 {
        // SAFETY: the context is valid.
        unsafe { api!(RedisModule_GetClientId)(self.raw) }
    }

    #[inline]
    pub fn send(self, page: &Page) {
        for value in page.values() {
            // SAFETY: the context is valid, and text is copied.
            unsafe {
                match value {
                    Value::Ok => api!(RedisModule_ReplyWithSimpleString)(self.raw, c"OK".as_ptr()),
                    Value::Nil => api!(RedisModule_ReplyWithNull)(self.raw),
                    Value::Integer(number) => api!(RedisModule_ReplyWithLongLong)(self.raw, number),
                    Value::Text(text) => {
                        api!(RedisModule_ReplyWithStringBuffer)(self.raw, text.as_ptr().cast(), text.len())
                    }
                    Value::Array(len) => api!(RedisModule_ReplyWithArray)(self.raw, len as _),
                    Value::Map(pairs) => api!(RedisModule_ReplyWithMap)(self.raw, pairs as _),
                };
            }
        }
    }

    #[cold]
    pub fn send_error(self, error: &Error) {
        let code = error.kind().code();
        stats::ERRORS.add(1);
        stats::TRYAGAINS.add((error.kind() == Kind::Transient).into());
        // SAFETY: the context is valid, and the message is copied.
        unsafe { api!(RedisModule_ReplyWithError)(self.raw, c_string(format_args!("{code} {error}")).as_ptr()) };
    }

    /// Runs a command. Returns the text of its reply, which is empty unless that is a string, or the server's error.
    ///
    /// # Safety
    /// If the command could change or expire a key, that key is not open and none of its bytes are on loan.
    pub unsafe fn call(self, command: &CStr, mode: CallMode, arguments: &[RedisString]) -> Result<String, String> {
        let mut arguments: SmallVec<[_; 4]> = arguments.iter().map(|argument| argument.inner).collect();
        // SAFETY: the format takes an array of strings and its length. The reply is read only before it is freed.
        unsafe {
            let format = mode.format().as_ptr();
            let reply =
                api!(RedisModule_Call)(self.raw, command.as_ptr(), format, arguments.as_mut_ptr(), arguments.len());
            if reply.is_null() {
                return Ok(String::new());
            }
            let is_error = api!(RedisModule_CallReplyType)(reply) as isize == raw::REDISMODULE_REPLY_ERROR;
            let mut length = 0;
            let start = api!(RedisModule_CallReplyStringPtr)(reply, &mut length);
            let bytes = if start.is_null() { &[] } else { std::slice::from_raw_parts(start.cast(), length) };
            let text = String::from_utf8_lossy(bytes).into_owned();
            api!(RedisModule_FreeCallReply)(reply);
            if is_error { Err(text) } else { Ok(text) }
        }
    }
}
