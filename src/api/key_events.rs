//! Subscribing to keyspace events without harming the clients that cause them.
//!
//! Valkey (seen on 9.1.0; valkey-io/valkey#4024) runs a subscriber on the client that wrote, selects the event's database
//! for it, and leaves it there. After `MOVE` or `COPY … DB`, that client's next writes would go to the wrong database.
//! So there the classes of events that can concern another database are left out, and the server event for keys stands
//! in for them. It tells of every key that is removed or overwritten, but not of one that is new.

use std::ffi::{c_char, c_int, c_void};

use lazy_static::lazy_static;
use redis_module::{NotifyEvent, raw};

use super::context::Context;
use super::global::{Global, ServerLock};
use super::server::is_valkey;

/// Takes a context in the key's database, the event's class, its name, and the key's name.
pub type KeyCallback =
    unsafe extern "C" fn(*mut raw::RedisModuleCtx, c_int, *const c_char, *mut raw::RedisModuleString) -> c_int;

/// The classes that a command can cause outside its client's database.
const ACROSS_DATABASES: NotifyEvent = NotifyEvent::GENERIC.union(NotifyEvent::EXPIRED).union(NotifyEvent::EVICTED);

lazy_static! {
    /// The callbacks that the server event for keys is passed on to.
    static ref TOLD_OF_REMOVALS: Global<Vec<KeyCallback>> = Global::default();
}

/// Whether a subscriber hears of a key that `RESTORE`, `RENAME`, `COPY` or `MOVE` creates.
pub fn hears_of_all_new_keys() -> bool {
    !is_valkey()
}

/// Has `callback` called for the events of these `classes`; but see [`hears_of_all_new_keys`].
pub fn subscribe_to_keys(context: Context, mut classes: NotifyEvent, callback: KeyCallback) {
    if !hears_of_all_new_keys() {
        classes.remove(ACROSS_DATABASES);
        TOLD_OF_REMOVALS.with(context.lock(), |callbacks| callbacks.push(callback));
        let event = raw::RedisModuleEvent { id: raw::REDISMODULE_EVENT_KEY, dataver: 1 };
        // SAFETY: the context is valid, and every Valkey has this event.
        unsafe { api!(RedisModule_SubscribeToServerEvent)(context.raw(), event, Some(key_removed)) };
    }
    // SAFETY: the context is valid.
    unsafe { api!(RedisModule_SubscribeToKeyspaceEvents)(context.raw(), classes.bits(), Some(callback)) };
}

unsafe extern "C" fn key_removed(
    context: *mut raw::RedisModuleCtx,
    _: raw::RedisModuleEvent,
    how: u64,
    data: *mut c_void,
) {
    let event = match how {
        raw::REDISMODULE_SUBEVENT_KEY_DELETED => c"del",
        raw::REDISMODULE_SUBEVENT_KEY_EXPIRED => c"expired",
        raw::REDISMODULE_SUBEVENT_KEY_EVICTED => c"evicted",
        _ => c"set",
    };
    // SAFETY: this is a callback from the server, with this kind of data and a context in the key's database. The
    // callbacks only read the name.
    unsafe {
        let name = api!(RedisModule_GetKeyNameFromModuleKey)((*data.cast::<raw::RedisModuleKeyInfoV1>()).key);
        let nth =
            |index| TOLD_OF_REMOVALS.with(ServerLock::assume(), |callbacks| callbacks.get::<usize>(index).copied());
        for callback in (0..).map_while(nth) {
            callback(context, NotifyEvent::GENERIC.bits(), event.as_ptr(), name.cast_mut());
        }
    }
}
