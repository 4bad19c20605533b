//! Thin, safe handles on the raw module API.
//!
//! The crate's own wrappers are passed over: they allocate on every call, lose bytes that are not UTF-8, and hide
//! WRONGTYPE.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{NonNull, null_mut};

pub use redis_module::raw;
use signin_engine::error::Kind;
use signin_engine::{Error, Result, error};

use crate::reply::{Page, Value};
use crate::stats;

/// A function that every supported server has.
macro_rules! api {
    ($function:ident) => {
        $crate::server::api::raw::$function.expect("the server has this function since Redis 7.0")
    };
}

/// A function that only some servers have.
macro_rules! newer_api {
    ($function:ident) => {{
        // SAFETY: the table of functions is filled once, before any other code of the module runs.
        unsafe { $crate::server::api::raw::$function }
    }};
}

pub const OK: i32 = raw::REDISMODULE_OK as i32;
pub const FAILED: i32 = raw::REDISMODULE_ERR as i32;

/// A global for the thread that holds the server's lock, as every callback does.
pub struct Global<T>(RefCell<T>);

// SAFETY: only callbacks reach these, and the server runs one at a time. Worker threads run engine code alone.
unsafe impl<T> Sync for Global<T> {}

impl<T> Global<T> {
    pub const fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }

    /// `work` must not call anything that could call back into the module.
    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut self.0.borrow_mut())
    }
}

/// Keeps a panic from unwinding into the server. The panic hook has logged it by then.
#[inline]
pub fn guarded<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        stats::PANICS.add(1);
        Err(error!("internal error in the signin module; the server's log has the details, please report them"))
    })
}

pub fn c_string(text: impl ToString) -> CString {
    CString::new(text.to_string().replace('\0', "")).expect("it has no NUL")
}

pub fn log(level: &CStr, message: impl ToString) {
    // SAFETY: the format takes one C string, and a null context is allowed.
    unsafe { api!(RedisModule_Log)(null_mut(), level.as_ptr(), c"signin: %s".as_ptr(), c_string(message).as_ptr()) }
}

/// Unix seconds. Since Redis 7.2 this is the time by which the running command, transaction or script expires keys.
#[inline]
pub fn now() -> i64 {
    match newer_api!(RedisModule_CachedMicroseconds) {
        // SAFETY: it takes no arguments.
        Some(cached) => unsafe { cached() / 1_000_000 },
        // SAFETY: it takes no arguments.
        None => unsafe { api!(RedisModule_Milliseconds)() / 1000 },
    }
}

/// Whether the server is at least Redis 7.2, which every Valkey is.
#[inline]
pub fn since_7_2() -> bool {
    newer_api!(RedisModule_SetCommandACLCategories).is_some()
}

/// The address of a function that the crate's table lacks, or null if the server does too.
pub fn find_function(name: &CStr) -> *mut c_void {
    let mut function = null_mut::<c_void>();
    // SAFETY: the server writes the address there if it knows the name.
    unsafe { api!(RedisModule_GetApi)(name.as_ptr(), (&raw mut function).cast()) };
    function
}

pub type RawText = *mut raw::RedisModuleString;

/// # Safety
/// `text` must stay alive and unchanged for `'a`.
#[inline]
pub unsafe fn bytes_of<'a>(text: RawText) -> &'a [u8] {
    let mut len = 0;
    // SAFETY: the server returns a pointer to `len` bytes that live as long as the string.
    unsafe { std::slice::from_raw_parts(api!(RedisModule_StringPtrLen)(text, &mut len).cast(), len) }
}

/// A server string that belongs to no context, and so may outlive a command.
#[repr(transparent)]
pub struct Text(NonNull<raw::RedisModuleString>);

impl Text {
    #[inline]
    pub fn new(bytes: &[u8]) -> Self {
        // SAFETY: the bytes are copied, and the new string is ours.
        unsafe { Self::own(api!(RedisModule_CreateString)(null_mut(), bytes.as_ptr().cast(), bytes.len())) }
            .expect("the server aborts when it is out of memory")
    }

    /// # Safety
    /// `text` is null, or a string that the caller must free.
    #[inline]
    pub(super) unsafe fn own(text: RawText) -> Option<Self> {
        NonNull::new(text).map(Self)
    }

    #[inline]
    pub(super) fn raw(&self) -> RawText {
        self.0.as_ptr()
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: nothing changes the string, and it lives as long as `self`.
        unsafe { bytes_of(self.raw()) }
    }
}

impl Drop for Text {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: we hold one reference, and give it up.
        unsafe { api!(RedisModule_FreeString)(null_mut(), self.raw()) }
    }
}

/// A context that the server has passed to the running callback, or one that the module owns.
#[derive(Clone, Copy)]
pub struct Context(*mut raw::RedisModuleCtx);

impl Context {
    /// # Safety
    /// `context` must be valid whenever this handle or a copy is used.
    pub unsafe fn new(context: *mut raw::RedisModuleCtx) -> Self {
        Self(context)
    }

    #[inline]
    pub fn raw(self) -> *mut raw::RedisModuleCtx {
        self.0
    }

    /// Whether any of the `REDISMODULE_CTX_FLAGS_*` in `flags` is set.
    pub fn is(self, flags: u32) -> bool {
        // SAFETY: the context is valid.
        unsafe { api!(RedisModule_GetContextFlags)(self.0) as u32 & flags != 0 }
    }

    #[inline]
    pub fn send(self, page: &Page) {
        for value in page.values() {
            // SAFETY: the context is valid, and text is copied.
            unsafe {
                match value {
                    Value::Nil => api!(RedisModule_ReplyWithNull)(self.0),
                    Value::Integer(number) => api!(RedisModule_ReplyWithLongLong)(self.0, number),
                    Value::Text(text) => {
                        api!(RedisModule_ReplyWithStringBuffer)(self.0, text.as_ptr().cast(), text.len())
                    }
                    Value::Array(len) => api!(RedisModule_ReplyWithArray)(self.0, len as _),
                    Value::Map(pairs) => api!(RedisModule_ReplyWithMap)(self.0, pairs as _),
                };
            }
        }
    }

    #[cold]
    pub fn send_error(self, error: &Error) {
        let code = match error.kind() {
            Kind::Invalid => "ERR",
            Kind::WrongType => "WRONGTYPE",
            Kind::Denied => "NOPERM",
            Kind::CrossSlot => "CROSSSLOT",
            Kind::Transient => "TRYAGAIN",
            Kind::OutOfMemory => "OOM",
        };
        stats::ERRORS.add(1);
        stats::TRYAGAINS.add((error.kind() == Kind::Transient).into());
        // SAFETY: the context is valid, and the message is copied.
        unsafe { api!(RedisModule_ReplyWithError)(self.0, c_string(format_args!("{code} {error}")).as_ptr()) };
    }

    /// Runs a command with the arguments `before`, `value` and `after`. The server copies `value` once, into a string
    /// that it can keep. `flags` are those of `RedisModule_Call`, and end in `Evbv`: errors as replies, and those
    /// arguments. An error is the server's own message.
    pub fn call(
        self,
        command: &CStr,
        flags: &CStr,
        before: &[Text],
        value: &[u8],
        after: &[Text],
    ) -> std::result::Result<(), String> {
        // SAFETY: `v` takes an array of strings and its length, and `b` a buffer and its length. The reply is read only
        // before it is freed.
        unsafe {
            let reply = api!(RedisModule_Call)(
                self.0,
                command.as_ptr(),
                flags.as_ptr(),
                before.as_ptr(),
                before.len(),
                value.as_ptr(),
                value.len(),
                after.as_ptr(),
                after.len(),
            );
            if reply.is_null() {
                return Ok(());
            }
            let mut outcome = Ok(());
            if api!(RedisModule_CallReplyType)(reply) as isize == raw::REDISMODULE_REPLY_ERROR {
                let mut len = 0;
                let text = api!(RedisModule_CallReplyStringPtr)(reply, &mut len);
                outcome = Err(String::from_utf8_lossy(std::slice::from_raw_parts(text.cast(), len)).into());
            }
            api!(RedisModule_FreeCallReply)(reply);
            outcome
        }
    }
}
