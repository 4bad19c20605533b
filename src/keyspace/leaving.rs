//! Tells the replicas of a Redis cluster that a slot is leaving their primary.
//!
//! Redis doesn't, so on a replica a roster or a definition that has already left would read as one that never existed.
//! When a primary deletes a key of a slot that is being moved, it first replicates the creation and removal of a marker
//! key in that slot. The marker leaves no data, and a replica learns of it in the same step as of the deletion. Valkey
//! tells its replicas by itself.

use std::collections::BTreeSet;
use std::ffi::{c_char, c_int};
use std::ops::Bound;

use lazy_static::lazy_static;
use linkme::distributed_slice;
use redis_module::server_events::{LOADING_SERVER_EVENTS_LIST, LoadingSubevent};
use redis_module::{ContextFlags, NotifyEvent, RedisString, raw};
use signin_engine::slot::slot;

use super::probe::{absent_key, is_settled_here};
use crate::api::{Context, Global, OK, ServerLock, guarded};

/// The endings of the two marker keys' names.
const LEAVING: &[u8] = b"leaving";
const SETTLED: &[u8] = b"settled";
/// How many slots a primary looks at in one tick of its cron.
const SLOTS_A_TICK: usize = 64;

#[derive(Default)]
struct Leaving {
    /// The slots that have lost keys to a move, and have not been settled here since. A slot that has left for good stays
    /// in the set, which does no harm because the server redirects its calls.
    slots: BTreeSet<u16>,
    /// The slot that the cron looked at last.
    checked: Option<u16>,
}

lazy_static! {
    static ref STATE: Global<Leaving> = Global::default();
}

/// Starts to watch deletions. `context` is that of `RedisModule_OnLoad` on a node of a Redis cluster.
pub fn subscribe(context: Context) {
    // SAFETY: the context is valid.
    unsafe { api!(RedisModule_SubscribeToKeyspaceEvents)(context.raw(), NotifyEvent::GENERIC.bits(), Some(key_event)) };
}

/// Whether this is a replica whose primary is giving the slot away.
#[inline]
pub fn is_leaving_primary(context: Context, number: u16) -> bool {
    STATE.with(context.lock(), |state| state.slots.contains(&number)) && context.is(ContextFlags::SLAVE)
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
        }
    } else if is_deletion && !flags.contains(ContextFlags::LOADING) && !is_settled_here(context, number) {
        STATE.with(context.lock(), |state| state.slots.insert(number));
        replicate_marker(context, number, LEAVING);
    }
}

/// On a primary, tells the replicas of one slot whose move was called off or that has come back.
pub fn on_cron(context: Context) {
    let lock = context.lock();
    if STATE.with(lock, |state| state.slots.is_empty()) || context.is(ContextFlags::SLAVE | ContextFlags::LOADING) {
        return;
    }
    // SAFETY: it takes no arguments.
    if unsafe { api!(RedisModule_AvoidReplicaTraffic)() } != 0 {
        return;
    }
    let candidates: Vec<u16> = STATE.with(lock, |state| {
        let after = state.checked.map_or(Bound::Unbounded, Bound::Excluded);
        state.slots.range((after, Bound::Unbounded)).take(SLOTS_A_TICK).copied().collect()
    });
    // All that a tick replicates is one transaction, which must keep to one slot.
    let settled = candidates.iter().copied().find(|number| is_settled_here(context, *number));
    STATE.with(lock, |state| {
        state.checked = settled.or(candidates.get(SLOTS_A_TICK - 1).copied());
        state.slots.retain(|number| Some(*number) != settled);
    });
    settled.into_iter().for_each(|number| replicate_marker(context, number, SETTLED));
}

/// After a full sync, what an earlier primary said no longer counts.
#[distributed_slice(LOADING_SERVER_EVENTS_LIST)]
fn loading(_: &redis_module::Context, event: LoadingSubevent) {
    if event == LoadingSubevent::ReplStarted {
        // SAFETY: the crate calls this from the server's callback.
        STATE.with(unsafe { ServerLock::assume() }, std::mem::take);
    }
}

fn replicate_marker(context: Context, number: u16, ending: &[u8]) {
    let key = absent_key(Some(number), ending);
    // SAFETY: `s` takes a string and `c` a C string. `A` keeps a command out of the AOF.
    unsafe {
        api!(RedisModule_Replicate)(context.raw(), c"SET".as_ptr(), c"Asc".as_ptr(), key.inner, c"".as_ptr());
        api!(RedisModule_Replicate)(context.raw(), c"UNLINK".as_ptr(), c"As".as_ptr(), key.inner);
    }
}
