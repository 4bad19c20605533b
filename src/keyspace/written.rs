//! The rosters that others write while a call is paused, for a call that must see all that happened before it ends.
//!
//! On Valkey a roster that `RESTORE`, `RENAME`, `COPY` or `MOVE` creates is not seen (`api/key_events.rs` says why). It
//! counts as having arrived just after the call.

use std::collections::BTreeSet;

use signin_engine::day::Day;
use signin_engine::pattern::Pattern;

use crate::stats::Counter;

/// How many calls are watching. While none is, a write costs nothing here.
static WATCHERS: Counter = Counter::new();

/// The roster patterns that one call watches, and the days on which any of them was written.
pub struct WrittenDays {
    pub patterns: Vec<Pattern<'static>>,
    pub days: BTreeSet<Day>,
}

impl WrittenDays {
    pub fn watch() -> Self {
        WATCHERS.add(1);
        Self { patterns: Vec::new(), days: BTreeSet::new() }
    }

    #[inline]
    pub fn are_watched() -> bool {
        WATCHERS.get() > 0
    }

    /// Takes note that the key `name` was written.
    pub fn note(&mut self, name: &[u8]) {
        self.days.extend(self.patterns.iter().filter_map(|pattern| pattern.day_named(name)));
    }
}

impl Drop for WrittenDays {
    fn drop(&mut self) {
        WATCHERS.subtract(1);
    }
}
