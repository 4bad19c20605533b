//! Tells running jobs when their data is taken from under them. The server does not do that by itself.

use std::ffi::{CStr, c_char, c_int, c_void};

use signin_engine::{Result, ensure};

use super::api::{Context, Global, OK, RawText, bytes_of, guarded, raw, since_7_2};
use super::jobs;

const KEY_EVENTS: c_int = raw::REDISMODULE_NOTIFY_GENERIC
    | raw::REDISMODULE_NOTIFY_STRING
    | raw::REDISMODULE_NOTIFY_EXPIRED
    | raw::REDISMODULE_NOTIFY_EVICTED;
/// These leave a key where it is, with at least the bytes that it had.
const IN_PLACE: [&CStr; 5] = [c"setbit", c"setrange", c"append", c"expire", c"persist"];

static WATCHING_KEYS: Global<bool> = Global::new(false);

pub fn subscribe(context: Context) -> Result<()> {
    for id in [
        raw::REDISMODULE_EVENT_FLUSHDB,
        raw::REDISMODULE_EVENT_SWAPDB,
        raw::REDISMODULE_EVENT_LOADING,
        raw::REDISMODULE_EVENT_REPL_ASYNC_LOAD,
        raw::REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED,
    ] {
        let event = raw::RedisModuleEvent { id, dataver: 1 };
        // SAFETY: this is the context of `RedisModule_OnLoad`.
        let status = unsafe { api!(RedisModule_SubscribeToServerEvent)(context.raw(), event, Some(server_event)) };
        ensure!(status == OK, "can't subscribe to server events");
    }
    Ok(())
}

/// A subscription costs every write on the server a callback, so there is none before the first job.
pub fn watch_keys(context: Context) {
    if !WATCHING_KEYS.with(|watching| std::mem::replace(watching, true)) {
        // SAFETY: the context is valid.
        unsafe { api!(RedisModule_SubscribeToKeyspaceEvents)(context.raw(), KEY_EVENTS, Some(key_event)) };
    }
}

/// Ends the subscription, on servers that can (Redis 8.2).
pub fn unwatch_keys(context: Context) {
    if let Some(unsubscribe) = newer_api!(RedisModule_UnsubscribeFromKeyspaceEvents) {
        // SAFETY: the context is valid, and no notification is being delivered.
        unsafe { unsubscribe(context.raw(), KEY_EVENTS, Some(key_event)) };
        forget();
    }
}

/// Notes that the subscription is gone.
pub fn forget() {
    WATCHING_KEYS.with(|watching| *watching = false);
}

unsafe extern "C" fn server_event(
    _: *mut raw::RedisModuleCtx,
    event: raw::RedisModuleEvent,
    _: u64,
    data: *mut c_void,
) {
    // SAFETY: each event comes with its own kind of data.
    let (cause, databases) = unsafe {
        match event.id {
            raw::REDISMODULE_EVENT_FLUSHDB => {
                ("the database was flushed", [(*data.cast::<raw::RedisModuleFlushInfo>()).dbnum; 2])
            }
            raw::REDISMODULE_EVENT_SWAPDB => {
                let swap = &*data.cast::<raw::RedisModuleSwapDbInfo>();
                ("the database was swapped", [swap.dbnum_first, swap.dbnum_second])
            }
            raw::REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED => ("the server changed its role", [-1; 2]),
            _ => ("the server loaded other data", [-1; 2]),
        }
    };
    let _ = guarded(|| {
        jobs::each_gate(|gate, _| {
            if databases.contains(&-1) || databases.contains(&gate.database()) {
                gate.interrupt(format_args!("{cause}"));
            }
        });
        Ok(())
    });
}

unsafe extern "C" fn key_event(
    context: *mut raw::RedisModuleCtx,
    _: c_int,
    event: *const c_char,
    key: RawText,
) -> c_int {
    if crate::stats::JOBS_RUNNING.get() == 0 {
        return OK;
    }
    // SAFETY: all three are valid until we return.
    let (database, event, key) =
        unsafe { (api!(RedisModule_GetSelectedDb)(context), CStr::from_ptr(event), bytes_of(key)) };
    if !IN_PLACE.contains(&event) {
        let _ = guarded(|| {
            jobs::each_gate(|gate, running| {
                if event == c"del" {
                    gate.note_deletion(key);
                }
                // Redis 7.0 lets time pass during a timer, so opening a key again can free bytes that are on loan.
                if running && !since_7_2() || gate.database() == database && gate.watches(key) {
                    let (key, event) = (signin_engine::text::Quoted(key), event.to_string_lossy());
                    gate.interrupt(format_args!("the key {key} was removed or replaced ({event})"));
                }
            });
            Ok(())
        });
    }
    OK
}
