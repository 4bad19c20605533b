//! Appending to a stream, as `XADD` would.

use std::ffi::{c_int, c_longlong};
use std::ptr::null_mut;

use lazy_static::lazy_static;
use redis_module::key::KeyFlags;
use redis_module::{RedisString, raw};
use signin_commands::log::{Entry, FIELDS};
use signin_engine::text::Quoted;
use signin_engine::{Result, error};
use smallvec::SmallVec;

use super::key::{Access, OpenKey};
use crate::api::{Context, Global, OK, server_string};

lazy_static! {
    /// The names of an entry's fields, which are made once.
    static ref FIELD_NAMES: Global<Option<[RedisString; FIELDS.len()]>> = Global::default();
}

/// An entry that is in the stream.
struct Added {
    id: raw::RedisModuleStreamID,
    /// Each field's name and then its value.
    words: [*mut raw::RedisModuleString; 2 * FIELDS.len()],
    /// Keeps the values alive.
    _values: [RedisString; FIELDS.len()],
}

/// Appends all of `entries` or, if the stream has run out of IDs, none.
///
/// # Safety
/// `name` is a valid string, its key is a stream or missing, and no key is open.
pub unsafe fn append(context: Context, name: *mut raw::RedisModuleString, entries: &[Entry]) -> Result<()> {
    let names = FIELD_NAMES.with(context.lock(), |names| {
        names.get_or_insert_with(|| FIELDS.map(server_string)).each_ref().map(|name| name.inner)
    });
    let quiet = KeyFlags::NOSTATS | KeyFlags::NONOTIFY | KeyFlags::NOTOUCH;
    // SAFETY: the caller's promise, and the key is dropped before anybody is told of the change.
    let key = unsafe { OpenKey::open(context, name, Access::Write, quiet) };
    let mut added = SmallVec::<[Added; 1]>::new();
    for entry in entries {
        let Some(entry) = add(&key, names, entry) else {
            for Added { id, .. } in &mut added {
                // SAFETY: the handle is open for writing.
                unsafe { api!(RedisModule_StreamDelete)(key.handle, id) };
            }
            let name = Quoted(RedisString::string_as_slice(name));
            return Err(error!("LOG: the stream {name} has used up its IDs; nothing was stored"));
        };
        added.push(entry);
    }
    added.iter().for_each(|entry| replicate(context, &key, entry));
    // Closing the key wakes the clients that wait in XREAD or XREADGROUP.
    drop(key);
    // SAFETY: the context and the name are valid.
    unsafe {
        api!(RedisModule_SignalModifiedKey)(context.raw(), name);
        api!(RedisModule_NotifyKeyspaceEvent)(context.raw(), raw::REDISMODULE_NOTIFY_STREAM, c"xadd".as_ptr(), name);
    }
    Ok(())
}

fn add(key: &OpenKey, names: [*mut raw::RedisModuleString; FIELDS.len()], entry: &Entry) -> Option<Added> {
    let values = entry.with_values(|values| values.map(server_string));
    let mut words = [null_mut(); 2 * FIELDS.len()];
    for (pair, (name, value)) in words.as_chunks_mut().0.iter_mut().zip(names.into_iter().zip(&values)) {
        *pair = [name, value.inner];
    }
    let mut id = raw::RedisModuleStreamID { ms: 0, seq: 0 };
    let flags = raw::REDISMODULE_STREAM_ADD_AUTOID as c_int;
    // SAFETY: the handle is open for writing, and `words` has that many pairs.
    let status = unsafe {
        api!(RedisModule_StreamAdd)(key.handle, flags, &mut id, words.as_mut_ptr(), FIELDS.len() as c_longlong)
    };
    (status == OK).then_some(Added { id, words, _values: values })
}

/// Replicas and the AOF get the ID that the entry has here.
fn replicate(context: Context, key: &OpenKey, Added { id, words, .. }: &Added) {
    let mut text = SmallVec::<[u8; 48]>::from_slice(itoa::Buffer::new().format(id.ms).as_bytes());
    text.push(b'-');
    text.extend_from_slice(itoa::Buffer::new().format(id.seq).as_bytes());
    // SAFETY: `sbv` takes a string, a buffer with its length, and an array of strings with its length.
    unsafe {
        let replicate = api!(RedisModule_Replicate);
        let format = c"sbv".as_ptr();
        replicate(
            context.raw(),
            c"XADD".as_ptr(),
            format,
            key.name,
            text.as_ptr(),
            text.len(),
            words.as_ptr(),
            words.len(),
        );
    }
}
