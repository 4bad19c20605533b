//! An open key.

use std::ffi::{c_char, c_int};
use std::ptr::{null, null_mut};

use signin_engine::ids::Fields;
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

use super::Access;
use crate::server::api::{Context, RawText, Text, raw};

pub const STRING: isize = raw::REDISMODULE_KEYTYPE_STRING;
pub const HASH: isize = raw::REDISMODULE_KEYTYPE_HASH;

/// Must be dropped before the slice ends, and before the same key is opened again: newer servers move a value when
/// they decode it, and tell only the handle that asked.
pub struct Key {
    /// Null for a missing key that was opened for reading.
    pub(super) handle: *mut raw::RedisModuleKey,
    pub(super) name: RawText,
    kind: isize,
    _owned_name: Option<Text>,
}

impl Key {
    #[inline(always)]
    pub(super) fn open(context: Context, name: RawText, owned_name: Option<Text>, access: Access) -> Self {
        // A scan of days that have no key is no run of cache misses. Redis 7.0 ignores these flags.
        let quiet = raw::REDISMODULE_OPEN_KEY_NOSTATS | raw::REDISMODULE_OPEN_KEY_NONOTIFY;
        let mode = raw::REDISMODULE_READ
            | if access == Access::Write { raw::REDISMODULE_WRITE } else { 0 }
            | if owned_name.is_some() { quiet } else { 0 };
        // SAFETY: the context and the name are valid, and a null handle has the type "empty".
        unsafe {
            let handle = api!(RedisModule_OpenKey)(context.raw(), name, mode as c_int);
            Self { handle, name, kind: api!(RedisModule_KeyType)(handle) as isize, _owned_name: owned_name }
        }
    }

    /// Whether it existed when it was opened.
    #[inline(always)]
    pub(super) fn existed(&self) -> bool {
        self.kind != raw::REDISMODULE_KEYTYPE_EMPTY
    }

    #[inline(always)]
    pub(super) fn exists(&self, kind: isize, name: &[u8]) -> Result<bool> {
        ensure!(
            !self.existed() || self.kind == kind,
            WrongType,
            "Operation against a key holding the wrong kind of value: {} is not a {}",
            Quoted(name),
            if kind == HASH { "hash (an ID map)" } else { "string (a bitmap)" }
        );
        Ok(self.existed())
    }

    /// The bytes of a string that exists. They outlive the handle.
    #[inline(always)]
    pub(super) fn bytes(&self, mode: u32) -> *mut [u8] {
        let mut len = 0;
        // SAFETY: the handle is open.
        let start = unsafe { api!(RedisModule_StringDMA)(self.handle, &mut len, mode as c_int) };
        std::ptr::slice_from_raw_parts_mut(start.cast(), len)
    }
}

impl Drop for Key {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the handle is open or null, and not used again.
        unsafe { api!(RedisModule_CloseKey)(self.handle) }
    }
}

/// An open hash that exists.
pub struct Hash<'t>(pub(super) Key, pub(super) &'t crate::server::meter::Meter);

impl Fields for Hash<'_> {
    fn count(&self) -> u64 {
        // SAFETY: the handle is open.
        unsafe { api!(RedisModule_ValueLength)(self.0.handle) as u64 }
    }

    fn get<R>(&self, field: &[u8], read: impl FnOnce(&[u8]) -> R) -> Option<R> {
        self.1.spend(2 * signin_engine::source::cost::LOOKUP);
        let (field, mut value): (_, RawText) = (Text::new(field), null_mut());
        // SAFETY: the arguments are pairs of a field and a place for its value, ended by null. The value is ours.
        let value = unsafe {
            api!(RedisModule_HashGet)(self.0.handle, 0, field.raw(), &mut value, null::<c_char>());
            Text::own(value)
        };
        value.map(|value| read(value.bytes()))
    }
}
