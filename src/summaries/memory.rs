//! Keeps summaries from ever being the reason that the server evicts a key or refuses a write.
//!
//! The server compares its memory with `maxmemory` before each command, and the only callback that comes before that is
//! a command filter. So there is one while `maxmemory` is set and summaries exist, and it frees them if memory is short.

use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use redis_module::raw;

use super::state::store;
use crate::api::{Context, ServerLock, guarded};

/// A summary is built only if the server then uses at most this part of `maxmemory`.
const BUILD_UP_TO: f64 = 0.8;
/// Summaries are dropped while it uses more than this part.
const KEEP_UP_TO: f32 = 0.9;
/// If dropping so many of the oldest is not enough, all go, which is quicker than choosing further.
const MOST_DROPPED_ONE_BY_ONE: usize = 32;

static FILTER: AtomicPtr<raw::RedisModuleCommandFilter> = AtomicPtr::new(null_mut());
/// Makes the calls that are under way let go of their summaries.
pub static RELEASE_BY_CALLS: OnceLock<fn(ServerLock)> = OnceLock::new();

/// The part of `maxmemory` that is used, or 0 if there is no such limit.
fn used_part() -> f32 {
    // SAFETY: it takes no arguments.
    unsafe { api!(RedisModule_GetUsedMemoryRatio)() }
}

/// Whether the server stays well below `maxmemory` with so many more bytes.
pub fn has_room_for(context: Context, bytes: usize) -> bool {
    let used = f64::from(used_part());
    if used == 0.0 || used > BUILD_UP_TO {
        return used == 0.0;
    }
    let limit = context.wrapped().server_info("memory").field("maxmemory").and_then(|text| text.parse_float().ok());
    limit.is_some_and(|limit| used + bytes as f64 / limit <= BUILD_UP_TO)
}

/// Adds or removes the filter, as `maxmemory` and the existence of summaries call for.
pub fn guard_limit(context: Context, has_summaries: bool) {
    let filter = FILTER.load(Relaxed);
    let is_needed = has_summaries && used_part() > 0.0;
    if is_needed && filter.is_null() {
        // The module's own calls of commands are left out, because they never evict.
        let flags = raw::REDISMODULE_CMDFILTER_NOSELF as i32;
        // SAFETY: the context is valid, and the module is never unloaded.
        let filter = unsafe { api!(RedisModule_RegisterCommandFilter)(context.raw(), Some(before_command), flags) };
        FILTER.store(filter, Relaxed);
    } else if !is_needed && !filter.is_null() {
        // SAFETY: the context is valid, and the filter is registered and is not running.
        unsafe { api!(RedisModule_UnregisterCommandFilter)(context.raw(), filter) };
        FILTER.store(null_mut(), Relaxed);
    }
}

unsafe extern "C" fn before_command(_: *mut raw::RedisModuleCommandFilterCtx) {
    let _ = guarded(|| {
        // SAFETY: this is a callback from the server.
        make_room(unsafe { ServerLock::assume() });
        Ok(())
    });
}

/// Frees summaries at once, the longest unused first, until memory is no longer short.
pub fn make_room(lock: ServerLock) {
    let store = store(lock);
    let is_short_without_garbage = || {
        let is_short = || used_part() > KEEP_UP_TO;
        while is_short() {
            if store.take_garbage(1).is_empty() {
                return true;
            }
        }
        false
    };
    if !is_short_without_garbage() || store.memory() == 0 {
        return;
    }
    for _ in 0..MOST_DROPPED_ONE_BY_ONE {
        if store.drop_oldest() && !is_short_without_garbage() {
            return;
        }
    }
    store.clear(|_| true);
    RELEASE_BY_CALLS.get().iter().for_each(|release| release(lock));
    is_short_without_garbage();
}

/// Frees the bitmaps that nobody needs any more. That takes about a millisecond for each, so a thread does it.
pub fn free_garbage(lock: ServerLock) {
    let garbage = store(lock).take_garbage(usize::MAX);
    if !garbage.is_empty() {
        // If no thread can be started, the closure is dropped here, which frees them too.
        let _ = std::thread::Builder::new().name("signin-free".into()).spawn(|| drop(garbage));
    }
}
