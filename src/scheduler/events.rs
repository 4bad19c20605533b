//! Tells jobs when their data or their client is taken from under them. The server does not do that by itself.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use linkme::distributed_slice;
use redis_module::server_events::{
    LOADING_SERVER_EVENTS_LIST, LoadingSubevent, ROLE_CHANGED_SERVER_EVENTS_LIST, ServerRole,
};
use redis_module::{NotifyEvent, RedisString, raw};
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

use super::job::{BlockedClient, Job};
use super::queues::with_queues;
use crate::api::{Context, OK, ServerLock, guarded, since_7_2, subscribe_to_keys};
use crate::keyspace::{KeyHash, Recovery, WrittenDays};
use crate::{stats, summaries};

const KEY_EVENTS: NotifyEvent =
    NotifyEvent::GENERIC.union(NotifyEvent::STRING).union(NotifyEvent::EXPIRED).union(NotifyEvent::EVICTED);
/// These leave a key where it is, with at least the bytes that it had.
const IN_PLACE: [&CStr; 5] = [c"setbit", c"setrange", c"append", c"expire", c"persist"];

static IS_WATCHING_KEYS: AtomicBool = AtomicBool::new(false);

/// Subscribes to the events for which the crate has no wrapper, or one that doesn't say which database is meant.
pub fn subscribe(context: Context) -> Result<()> {
    for id in [raw::REDISMODULE_EVENT_FLUSHDB, raw::REDISMODULE_EVENT_SWAPDB, raw::REDISMODULE_EVENT_REPL_ASYNC_LOAD] {
        let event = raw::RedisModuleEvent { id, dataver: 1 };
        // SAFETY: this is the context of `RedisModule_OnLoad`.
        let status = unsafe { api!(RedisModule_SubscribeToServerEvent)(context.raw(), event, Some(server_event)) };
        ensure!(status == OK, "can't subscribe to server events");
    }
    Ok(())
}

/// A subscription costs every write on the server a callback, so there is none before the first job.
pub fn watch_keys(context: Context) {
    if !IS_WATCHING_KEYS.swap(true, Relaxed) {
        subscribe_to_keys(context, KEY_EVENTS, key_event);
    }
}

/// Ends the subscription, on servers that can (Redis 8.2).
pub fn unwatch_keys(context: Context) {
    if let Some(unsubscribe) = newer_api!(RedisModule_UnsubscribeFromKeyspaceEvents) {
        // SAFETY: the context is valid, and no notification is being delivered.
        unsafe { unsubscribe(context.raw(), KEY_EVENTS.bits(), Some(key_event)) };
        IS_WATCHING_KEYS.store(false, Relaxed);
    }
}

/// Has the jobs that hold summaries begin again without them, because their memory is needed now.
pub fn release_summaries(lock: ServerLock) {
    with_queues(lock, |queues| queues.waiting_jobs().for_each(Job::release_summaries));
}

/// Interrupts the jobs in any of `databases`, where -1 stands for all, and drops the summaries of that data.
fn interrupt_jobs(lock: ServerLock, databases: &[i32], recovery: Recovery, cause: &str) {
    let is_affected = |database| databases.contains(&-1) || databases.contains(&database);
    let _ = guarded(|| {
        summaries::store(lock).clear(is_affected);
        with_queues(lock, |queues| {
            queues.each_gate(|gate, _| {
                if is_affected(gate.database()) {
                    gate.interrupt(recovery, format_args!("{cause}"));
                }
            });
        });
        Ok(())
    });
}

#[distributed_slice(ROLE_CHANGED_SERVER_EVENTS_LIST)]
fn role_changed(_: &redis_module::Context, _: ServerRole) {
    // SAFETY: the crate calls this from the server's callback.
    interrupt_jobs(unsafe { ServerLock::assume() }, &[-1], Recovery::SendAgain, "the server changed its role");
}

#[distributed_slice(LOADING_SERVER_EVENTS_LIST)]
fn loading(_: &redis_module::Context, _: LoadingSubevent) {
    // SAFETY: the crate calls this from the server's callback.
    interrupt_jobs(unsafe { ServerLock::assume() }, &[-1], Recovery::SendAgain, "the server loaded other data");
}

unsafe extern "C" fn server_event(
    _: *mut raw::RedisModuleCtx,
    event: raw::RedisModuleEvent,
    _: u64,
    data: *mut c_void,
) {
    // SAFETY: this is a callback from the server.
    let lock = unsafe { ServerLock::assume() };
    match event.id {
        raw::REDISMODULE_EVENT_FLUSHDB => {
            // SAFETY: this event comes with this kind of data.
            let flush = unsafe { &*data.cast::<raw::RedisModuleFlushInfo>() };
            interrupt_jobs(lock, &[flush.dbnum], Recovery::BeginAgain, "the database was flushed");
        }
        raw::REDISMODULE_EVENT_SWAPDB => {
            // SAFETY: this event comes with this kind of data.
            let swap = unsafe { &*data.cast::<raw::RedisModuleSwapDbInfo>() };
            let databases = [swap.dbnum_first, swap.dbnum_second];
            interrupt_jobs(lock, &databases, Recovery::BeginAgain, "the database was swapped");
        }
        _ => interrupt_jobs(lock, &[-1], Recovery::SendAgain, "the server loaded other data"),
    }
}

unsafe extern "C" fn key_event(
    context: *mut raw::RedisModuleCtx,
    _: c_int,
    event: *const c_char,
    key: *mut raw::RedisModuleString,
) -> c_int {
    if stats::JOBS_RUNNING.get() > 0 {
        // SAFETY: the context and the event's name are valid until we return.
        let (context, event) = unsafe { (Context::new(context), CStr::from_ptr(event)) };
        if WrittenDays::are_watched() {
            let _ = guarded(|| {
                key_written(context, RedisString::string_as_slice(key));
                Ok(())
            });
        }
        if !IN_PLACE.contains(&event) {
            let _ = guarded(|| {
                key_replaced(context, event, RedisString::string_as_slice(key));
                Ok(())
            });
        }
    }
    OK
}

fn key_written(context: Context, name: &[u8]) {
    let database = context.database();
    with_queues(context.lock(), |queues| {
        queues.each_gate(|gate, is_running| {
            if !is_running && gate.database() == database {
                gate.note_write(name);
            }
        });
    });
}

fn key_replaced(context: Context, event: &CStr, name: &[u8]) {
    let database = context.database();
    let hash = KeyHash::of(name);
    with_queues(context.lock(), |queues| {
        queues.each_gate(|gate, is_running| {
            if event == c"del" {
                gate.note_deletion(name);
            }
            // Redis 7.0 lets time pass during a timer, so opening a key again can free bytes that are on loan.
            if is_running && !since_7_2() && gate.has_opened_in_this_slice(hash)
                || gate.database() == database && gate.has_opened(hash)
            {
                let cause = format_args!("the key {} was removed or replaced ({event:?})", Quoted(name));
                gate.interrupt(Recovery::BeginAgain, cause);
            }
        });
    });
}

/// The callback for a blocked client that has gone away.
pub unsafe extern "C" fn disconnected(_: *mut raw::RedisModuleCtx, client: BlockedClient) {
    // SAFETY: this is a callback from the server.
    let lock = unsafe { ServerLock::assume() };
    with_queues(lock, |queues| queues.waiting_jobs().filter(|job| job.client == client).for_each(Job::lose_client));
}
