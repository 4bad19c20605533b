//! Tells the replicas of a Redis cluster that a slot is leaving their primary.
//!
//! Redis doesn't, so on a replica a roster or a definition that has already left would read as one that never existed.
//! When a primary deletes a key of a slot that is being moved, it first replicates the creation and removal of a marker
//! key in that slot. The marker leaves no data, and a replica learns of it in the same step as of the deletion. Valkey
//! tells its replicas by itself.
//!
//! A snapshot holds no markers. So a primary sends each replica that comes online one marker that lists all such slots,
//! and a replica that has loaded a snapshot trusts no missing key until then.

use std::collections::BTreeSet;
use std::ffi::{c_char, c_int, c_void};
use std::ops::Bound;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use lazy_static::lazy_static;
use linkme::distributed_slice;
use redis_module::server_events::{LOADING_SERVER_EVENTS_LIST, LoadingSubevent};
use redis_module::{ContextFlags, NotifyEvent, RedisString, raw};
use signin_engine::slot::slot;

use super::probe::{OwnSlots, absent_key, is_settled_here};
use crate::api::{Context, Global, OK, ServerLock, guarded};

/// The endings of the marker keys' names.
const LEAVING: &[u8] = b"leaving";
const SETTLED: &[u8] = b"settled";
/// This one is followed by two bytes for each slot.
const LIST: &[u8] = b"list:";
/// How long a replica waits for the list once its link is up. A primary without the module never sends one.
const LONGEST_WAIT_FOR_LIST: Duration = Duration::from_secs(3);
/// How many slots a primary looks at in one tick of its cron.
const SLOTS_A_TICK: usize = 64;

#[derive(Default)]
struct Leaving {
    /// Whether this is a node of a Redis cluster.
    is_in_use: bool,
    /// The slots that have lost keys to a move, and have not been settled here since. A slot that has left for good stays
    /// in the set, which does no harm because the server redirects its calls.
    slots: BTreeSet<u16>,
    /// The slot that the cron looked at last.
    checked: Option<u16>,
    /// On a primary, whether a replica has come online and has not been sent the list yet.
    owes_list: bool,
    /// On a replica, since when it has been waiting for the list.
    waits_since: Option<Instant>,
}

lazy_static! {
    static ref STATE: Global<Leaving> = Global::default();
}

/// Starts to watch deletions and replicas. `context` is that of `RedisModule_OnLoad` on a node of a Redis cluster.
pub fn subscribe(context: Context) {
    let replica_change = raw::RedisModuleEvent { id: raw::REDISMODULE_EVENT_REPLICA_CHANGE, dataver: 1 };
    // SAFETY: the context is valid.
    unsafe {
        api!(RedisModule_SubscribeToKeyspaceEvents)(context.raw(), NotifyEvent::GENERIC.bits(), Some(key_event));
        api!(RedisModule_SubscribeToServerEvent)(context.raw(), replica_change, Some(replica_changed));
    }
    STATE.with(context.lock(), |state| state.is_in_use = true);
}

/// Whether this is a replica whose primary is giving the slot away, or may be.
#[inline]
pub fn is_leaving_primary(context: Context, number: u16) -> bool {
    STATE.with(context.lock(), |state| state.waits_since.is_some() || state.slots.contains(&number))
        && context.is(ContextFlags::SLAVE)
}

unsafe extern "C" fn key_event(
    context: *mut raw::RedisModuleCtx,
    _: c_int,
    event: *const c_char,
    key: *mut raw::RedisModuleString,
) -> c_int {
    // SAFETY: the event's name is valid until we return.
    let event = unsafe { std::ffi::CStr::from_ptr(event) };
    if event == c"del" || event == c"restore" {
        // SAFETY: so is the context.
        let context = unsafe { Context::new(context) };
        let _ = guarded(|| {
            note_event(context, RedisString::string_as_slice(key), event == c"del");
            Ok(())
        });
    }
    OK
}

fn note_event(context: Context, name: &[u8], is_deletion: bool) {
    let number = slot(name);
    let flags = context.wrapped().get_flags();
    let is_marker = |ending| name.ends_with(ending) && absent_key(Some(number), ending).as_slice() == name;
    if flags.contains(ContextFlags::SLAVE) {
        // A key that is restored shows that the slot is coming back, and then the server redirects until it is whole.
        if !is_deletion || is_marker(SETTLED) {
            STATE.with(context.lock(), |state| state.slots.remove(&number));
        } else if is_marker(LEAVING) {
            STATE.with(context.lock(), |state| state.slots.insert(number));
        } else if let Some(list) = name.strip_prefix(absent_key(Some(number), LIST).as_slice()) {
            STATE.with(context.lock(), |state| {
                state.slots = list.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect();
                state.waits_since = None;
            });
        }
    } else if is_deletion && !flags.contains(ContextFlags::LOADING) && !is_settled_here(context, number) {
        STATE.with(context.lock(), |state| state.slots.insert(number));
        replicate_marker(context, number, LEAVING);
    }
}

/// Ends a replica's wait for the list, and has a primary tell its replicas what has changed.
pub fn on_cron(context: Context) {
    let lock = context.lock();
    STATE.with(lock, |state| {
        let Some(since) = state.waits_since else { return };
        let is_cut_off = context.is(ContextFlags::SLAVE) && !context.is(ContextFlags::REPLICA_IS_ONLINE);
        let since = if is_cut_off { Instant::now() } else { since };
        state.waits_since = (since.elapsed() < LONGEST_WAIT_FOR_LIST).then_some(since);
    });
    // All that a tick replicates is one transaction, which must keep to one slot.
    if !send_list(context) && !STATE.with(lock, |state| state.slots.is_empty()) && may_replicate(context) {
        send_one_settled(context);
    }
}

fn may_replicate(context: Context) -> bool {
    // SAFETY: it takes no arguments.
    !context.is(ContextFlags::SLAVE | ContextFlags::LOADING) && unsafe { api!(RedisModule_AvoidReplicaTraffic)() } == 0
}

/// The server is in the middle of attaching the replica, so a timer sends the list. The cron does if that can't.
unsafe extern "C" fn replica_changed(
    context: *mut raw::RedisModuleCtx,
    _: raw::RedisModuleEvent,
    change: u64,
    _: *mut c_void,
) {
    unsafe extern "C" fn on_timer(context: *mut raw::RedisModuleCtx, _: *mut c_void) {
        // SAFETY: the context is valid until we return.
        let context = unsafe { Context::new(context) };
        let _ = guarded(|| Ok(send_list(context)));
    }
    if change == raw::REDISMODULE_SUBEVENT_REPLICA_CHANGE_ONLINE {
        // SAFETY: this is a callback from the server, whose context it is.
        unsafe {
            STATE.with(ServerLock::assume(), |state| state.owes_list = true);
            api!(RedisModule_CreateTimer)(context, 0, Some(on_timer), null_mut());
        }
    }
}

/// On a primary, sends the list of all leaving slots if it is owed. Returns whether it did.
fn send_list(context: Context) -> bool {
    let lock = context.lock();
    if !STATE.with(lock, |state| state.owes_list) || !may_replicate(context) {
        return false;
    }
    // A move goes on through a restart, which this process knows nothing of.
    let own = OwnSlots::ask(context);
    let mut ending = LIST.to_vec();
    STATE.with(lock, |state| {
        state.owes_list = false;
        state.slots.extend(&own.migrating);
        ending.extend(state.slots.iter().flat_map(|number| number.to_be_bytes()));
    });
    own.first.inspect(|number| replicate_marker(context, *number, &ending)).is_some()
}

/// On a primary, tells the replicas of one slot whose move was called off or that has come back.
fn send_one_settled(context: Context) {
    let lock = context.lock();
    let candidates: Vec<u16> = STATE.with(lock, |state| {
        let after = state.checked.map_or(Bound::Unbounded, Bound::Excluded);
        state.slots.range((after, Bound::Unbounded)).take(SLOTS_A_TICK).copied().collect()
    });
    let settled = candidates.iter().copied().find(|number| is_settled_here(context, *number));
    STATE.with(lock, |state| {
        state.checked = settled.or(candidates.get(SLOTS_A_TICK - 1).copied());
        state.slots.retain(|number| Some(*number) != settled);
    });
    settled.into_iter().for_each(|number| replicate_marker(context, number, SETTLED));
}

/// Keys may have left before a snapshot was taken.
#[distributed_slice(LOADING_SERVER_EVENTS_LIST)]
fn loading(_: &redis_module::Context, event: LoadingSubevent) {
    // SAFETY: the crate calls this from the server's callback.
    STATE.with(unsafe { ServerLock::assume() }, |state| {
        if event == LoadingSubevent::ReplStarted {
            state.slots.clear();
        }
        state.waits_since = state.is_in_use.then(Instant::now);
    });
}

fn replicate_marker(context: Context, number: u16, ending: &[u8]) {
    let key = absent_key(Some(number), ending);
    // SAFETY: `s` takes a string and `c` a C string. `A` keeps a command out of the AOF.
    unsafe {
        api!(RedisModule_Replicate)(context.raw(), c"SET".as_ptr(), c"Asc".as_ptr(), key.inner, c"".as_ptr());
        api!(RedisModule_Replicate)(context.raw(), c"UNLINK".as_ptr(), c"As".as_ptr(), key.inner);
    }
}
