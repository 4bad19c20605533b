//! Starting to watch the server when there are summaries, ageing them, and stopping when there are none.

use std::time::Instant;

use lazy_static::lazy_static;
use linkme::distributed_slice;
use redis_module::server_events::CONFIG_CHANGED_SERVER_EVENTS_LIST;
use signin_engine::summaries::RosterCount;

use super::state::store;
use super::{changes, memory};
use crate::api::{Context, ServerLock, guarded};
use crate::settings;

lazy_static! {
    static ref LOADED: Instant = Instant::now();
}

/// Sets the summaries up. `release_by_calls` must make the calls that are under way let go of theirs.
pub fn load(context: Context, release_by_calls: fn(ServerLock)) {
    memory::RELEASE_BY_CALLS.get_or_init(|| release_by_calls);
    tend(context);
}

/// Makes sure that the summaries are told of every write from now on, and give way near `maxmemory`.
pub fn begin_watching(context: Context) {
    changes::subscribe(context);
    memory::guard_limit(context, true);
}

/// Keeps the count of the roster `name`, and makes sure that it is told of every write from now on.
pub fn remember_count(context: Context, name: &[u8], count: RosterCount) {
    changes::subscribe(context);
    store(context.lock()).remember_count(context.database(), name, count);
}

/// Applies the settings and drops what is no longer used. The server's cron calls this.
pub fn tend(context: Context) {
    let lock = context.lock();
    let _ = guarded(|| {
        let settings = settings::current(lock);
        let store = store(lock);
        store.tend(LOADED.elapsed(), settings.summary_memory, settings.summary_idle);
        memory::make_room(lock);
        memory::free_garbage(lock);
        memory::guard_limit(context, !store.is_empty());
        if !store.is_watching() {
            changes::unsubscribe(context);
        }
        Ok(())
    });
}

/// A lower `maxmemory` has the server evict in its next turn, without any command.
#[distributed_slice(CONFIG_CHANGED_SERVER_EVENTS_LIST)]
fn config_changed(context: &redis_module::Context, _: &[&str]) {
    // SAFETY: the crate calls this from the server's callback, whose context it is.
    tend(unsafe { Context::new(context.ctx) });
}
