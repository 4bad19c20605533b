//! Tells the summaries of every change of a key. Events for whole databases arrive through the scheduler.

use std::ffi::{CStr, c_char, c_int};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use redis_module::{NotifyEvent, RedisString, raw};
use signin_commands::keyspace::Edits;
use signin_engine::summaries::Change;

use super::state::store;
use crate::api::{Context, OK, guarded, subscribe_to_keys};

/// Any class can concern a string or its absence: SUNIONSTORE over one is an event of sets.
const KEY_EVENTS: NotifyEvent = NotifyEvent::ALL.union(NotifyEvent::LOADED);

static IS_SUBSCRIBED: AtomicBool = AtomicBool::new(false);
/// The name in the event that the module is sending for a write of its own, which the summaries know already.
static OWN_WRITE: AtomicPtr<raw::RedisModuleString> = AtomicPtr::new(null_mut());

/// A subscription costs every write on the server a callback, so there is none before the first summary.
pub fn subscribe(context: Context) {
    if !IS_SUBSCRIBED.swap(true, Relaxed) {
        subscribe_to_keys(context, KEY_EVENTS, key_event);
    }
}

/// Ends the subscription, on servers that can (Redis 8.2).
pub fn unsubscribe(context: Context) {
    if let Some(unsubscribe) = newer_api!(RedisModule_UnsubscribeFromKeyspaceEvents)
        && IS_SUBSCRIBED.swap(false, Relaxed)
    {
        // SAFETY: the context is valid, and no notification is being delivered.
        unsafe { unsubscribe(context.raw(), KEY_EVENTS.bits(), Some(key_event)) };
    }
}

/// Records exactly where the module has changed the string `name`, which spares the summaries a search for it.
#[inline]
pub fn note_edits(context: Context, name: *mut raw::RedisModuleString, edits: &Edits) {
    if IS_SUBSCRIBED.load(Relaxed) {
        let Edits { set_bits, cleared_bits, bytes } = edits;
        let name = RedisString::string_as_slice(name);
        store(context.lock()).note_edit(context.database(), name, set_bits, cleared_bits, bytes);
    }
}

/// Runs `notify`, which sends the event for a write that [`note_edits`] was told of. Only that one event is ignored, so
/// a write with which another module reacts to it is still seen.
#[inline]
pub fn without_notice(name: *mut raw::RedisModuleString, notify: impl FnOnce()) {
    OWN_WRITE.store(name, Relaxed);
    notify();
    OWN_WRITE.store(null_mut(), Relaxed);
}

unsafe extern "C" fn key_event(
    context: *mut raw::RedisModuleCtx,
    _: c_int,
    event: *const c_char,
    key: *mut raw::RedisModuleString,
) -> c_int {
    if OWN_WRITE.load(Relaxed) == key {
        OWN_WRITE.store(null_mut(), Relaxed);
        return OK;
    }
    // SAFETY: the context and the event's name are valid until we return.
    let (context, event) = unsafe { (Context::new(context), CStr::from_ptr(event)) };
    let change = match event.to_bytes() {
        b"setbit" | b"setrange" | b"append" => Change::Edited,
        b"expire" | b"persist" => Change::Expiry,
        _ => Change::Replaced,
    };
    let _ = guarded(|| {
        store(context.lock()).note_change(|| context.database(), RedisString::string_as_slice(key), change);
        Ok(())
    });
    OK
}
