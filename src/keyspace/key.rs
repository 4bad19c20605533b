//! An open key.

use std::ffi::{c_char, c_int};
use std::ptr::{null, null_mut};

use lazy_static::lazy_static;
use redis_module::key::KeyFlags;
use redis_module::{RedisString, raw};
use signin_commands::keyspace::Fields;
use signin_commands::record;
use signin_engine::source::cost;
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

use super::meter::Meter;
use crate::api::{Context, Global, ServerLock, own_string, server_string};

lazy_static! {
    /// The name of a record's field, which every call of a defined pattern reads.
    static ref RECORD_FIELD: Global<Option<RedisString>> = Global::default();
}

/// What a call wants with a key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// The types of value that the module uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ValueType {
    String = raw::REDISMODULE_KEYTYPE_STRING,
    Hash = raw::REDISMODULE_KEYTYPE_HASH,
    Stream = raw::REDISMODULE_KEYTYPE_STREAM,
}

/// A handle on a key, which need not exist.
pub struct OpenKey {
    /// Null for a missing key that was opened for reading.
    pub handle: *mut raw::RedisModuleKey,
    /// The server keeps this string alive as long as the handle.
    pub name: *mut raw::RedisModuleString,
    /// The type that it had when it was opened.
    found: isize,
}

impl OpenKey {
    /// # Safety
    /// `name` is a valid string. The key is dropped before the callback ends, and before the same key is opened again
    /// and changed: newer servers move a value when they decode it, and tell only the handle that asked.
    #[inline]
    pub unsafe fn open(context: Context, name: *mut raw::RedisModuleString, access: Access, flags: KeyFlags) -> Self {
        let write = if access == Access::Write { raw::REDISMODULE_WRITE } else { 0 };
        let mode = (raw::REDISMODULE_READ | write) as c_int | flags.bits();
        // SAFETY: the context and the name are valid, and a null handle has the type "empty".
        unsafe {
            let handle = api!(RedisModule_OpenKey)(context.raw(), name, mode);
            Self { handle, name, found: api!(RedisModule_KeyType)(handle) as isize }
        }
    }

    /// Whether it existed when it was opened.
    #[inline]
    pub fn existed(&self) -> bool {
        self.found != raw::REDISMODULE_KEYTYPE_EMPTY
    }

    #[inline]
    pub fn is(&self, wanted: ValueType) -> bool {
        self.found == wanted as isize
    }

    /// Refuses a key that exists with another type.
    #[inline]
    pub fn check_type(&self, wanted: ValueType, name: &[u8]) -> Result<()> {
        ensure!(
            !self.existed() || self.is(wanted),
            WrongType,
            "Operation against a key holding the wrong kind of value: {} is not a {}",
            Quoted(name),
            match wanted {
                ValueType::String => "string (a bitmap)",
                ValueType::Hash => "hash (an ID map or a definition)",
                ValueType::Stream => "stream (a LOG)",
            }
        );
        Ok(())
    }

    /// The bytes of a string that exists. They outlive the handle, until the key is written or the server runs.
    #[inline]
    pub fn bytes(&self, access: Access) -> *mut [u8] {
        let mode = if access == Access::Write { raw::REDISMODULE_WRITE } else { raw::REDISMODULE_READ };
        let mut length = 0;
        // SAFETY: the handle is open.
        let start = unsafe { api!(RedisModule_StringDMA)(self.handle, &mut length, mode as c_int) };
        std::ptr::slice_from_raw_parts_mut(start.cast(), length)
    }
}

impl Drop for OpenKey {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the handle is open or null, and not used again.
        unsafe { api!(RedisModule_CloseKey)(self.handle) }
    }
}

/// An open hash that exists.
pub struct OpenHash<'t> {
    pub(super) key: OpenKey,
    pub(super) meter: &'t Meter,
    pub(super) lock: ServerLock,
}

impl Fields for OpenHash<'_> {
    fn count(&self) -> u64 {
        // SAFETY: the handle is open.
        unsafe { api!(RedisModule_ValueLength)(self.key.handle) as u64 }
    }

    fn get<R>(&self, field: &[u8], read: impl FnOnce(&[u8]) -> R) -> Option<R> {
        self.meter.spend(2 * cost::LOOKUP);
        let made;
        let field = if field == record::FIELD {
            RECORD_FIELD.with(self.lock, |kept| kept.get_or_insert_with(|| server_string(field)).inner)
        } else {
            made = server_string(field);
            made.inner
        };
        let mut value: *mut raw::RedisModuleString = null_mut();
        // SAFETY: the arguments are pairs of a field and a place for its value, ended by null. The value is ours.
        let value = unsafe {
            api!(RedisModule_HashGet)(self.key.handle, 0, field, &mut value, null::<c_char>());
            own_string(value)
        };
        value.map(|value| read(value.as_slice()))
    }
}
