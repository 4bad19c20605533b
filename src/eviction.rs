//! Tells the operator when the server may evict keys. An evicted roster reads as a day on which nobody came, so a
//! user's second check-in would be told 1 and paid again.

use linkme::distributed_slice;
use redis_module::ContextFlags;
use redis_module::server_events::{CONFIG_CHANGED_SERVER_EVENTS_LIST, ROLE_CHANGED_SERVER_EVENTS_LIST, ServerRole};

use crate::api::warn;
use crate::stats;

/// Updates INFO, and logs a warning when eviction has just become possible.
pub fn check(context: &redis_module::Context) {
    let may_evict = context.get_flags().contains(ContextFlags::EVICTED);
    if may_evict && stats::KEYS_MAY_BE_EVICTED.get() == 0 {
        warn(
            "maxmemory-policy lets this server evict keys. Evicted check-ins read as missed days, and a user who \
             checks in again is told 1 a second time. Use maxmemory-policy noeviction.",
        );
    }
    stats::KEYS_MAY_BE_EVICTED.set(may_evict.into());
}

#[distributed_slice(CONFIG_CHANGED_SERVER_EVENTS_LIST)]
fn config_changed(context: &redis_module::Context, _: &[&str]) {
    check(context);
}

/// A replica doesn't evict, until it is promoted.
#[distributed_slice(ROLE_CHANGED_SERVER_EVENTS_LIST)]
fn role_changed(context: &redis_module::Context, _: ServerRole) {
    check(context);
}
