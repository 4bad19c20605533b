//! How many users some rosters hold, so that a check-in can say "you are the Nth today" without counting again.
//!
//! The module's own writes say which bits they change, and so keep a count right. Any other write makes it unknown.

use std::cell::RefCell;
use std::time::Duration;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::bits;
use crate::vector::{Backend, LINE, count_union};

/// The most names that are remembered, which bounds the time that it takes to go over them.
const MOST_NAMES: usize = 8192;

/// The users in the first bytes of a roster. A long roster is counted in pieces, and any roster may grow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RosterCount {
    pub bytes: usize,
    pub users: u64,
    /// Whether those bytes were the whole roster when they were counted.
    pub reached_end: bool,
}

impl RosterCount {
    /// Counts on in `roster`, for at most `most_bytes`.
    pub fn extended(self, backend: Backend, roster: &[u8], most_bytes: usize) -> Self {
        let uncounted = &roster[self.bytes..];
        let piece = &uncounted[..most_bytes.min(uncounted.len())];
        let (lines, rest) = piece.as_chunks::<LINE>();
        Self {
            bytes: self.bytes + piece.len(),
            users: self.users + count_union(backend, [lines], None) + bits::count(rest, 0..8 * LINE as u64),
            reached_end: piece.len() == uncounted.len(),
        }
    }

    /// How many of `bits` lie in the counted bytes.
    fn covered(self, bits: &[u64]) -> u64 {
        bits.iter().filter(|bit| bits::byte_of(**bit) < self.bytes).count() as u64
    }
}

struct Entry {
    database: i32,
    count: RosterCount,
    last_used: Duration,
}

/// The entries for the keys that have one name.
type Entries = SmallVec<[Entry; 1]>;

/// The counts of all databases, by the roster's name.
#[derive(Default)]
pub(super) struct RosterCounts(RefCell<HashMap<Box<[u8]>, Entries>>);

impl RosterCounts {
    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    /// What is known of a roster. If that is nothing, it is the count of its first 0 bytes.
    pub fn recall(&self, database: i32, name: &[u8], now: Duration) -> RosterCount {
        let recalled = self.with_entry(database, name, |entry| {
            entry.last_used = now;
            entry.count
        });
        recalled.unwrap_or_default()
    }

    /// Keeps a count, if there is room.
    pub fn remember(&self, database: i32, name: &[u8], count: RosterCount, now: Duration) {
        if self.with_entry(database, name, |entry| entry.count = count).is_none() && self.0.borrow().len() < MOST_NAMES
        {
            self.0.borrow_mut().entry(name.into()).or_default().push(Entry { database, count, last_used: now });
        }
    }

    /// Takes in a write that has changed exactly these bits.
    pub fn note_bits(&self, database: i32, name: &[u8], set: &[u64], cleared: &[u64]) {
        self.with_entry(database, name, |Entry { count, .. }| {
            count.users = (count.users + count.covered(set)).saturating_sub(count.covered(cleared));
        });
    }

    /// Forgets the count of a key. Its `database` is asked for only if that matters.
    pub fn forget(&self, database: impl FnOnce() -> i32, name: &[u8]) {
        let mut names = self.0.borrow_mut();
        if let Some(entries) = names.get_mut(name) {
            let database = database();
            entries.retain(|entry| entry.database != database);
        }
    }

    /// Forgets those that `is_unwanted` picks by their database and the time of their last use.
    pub fn forget_where(&self, is_unwanted: impl Fn(i32, Duration) -> bool) {
        self.0.borrow_mut().retain(|_, entries| {
            entries.retain(|entry| !is_unwanted(entry.database, entry.last_used));
            !entries.is_empty()
        });
    }

    fn with_entry<R>(&self, database: i32, name: &[u8], work: impl FnOnce(&mut Entry) -> R) -> Option<R> {
        self.0.borrow_mut().get_mut(name)?.iter_mut().find(|entry| entry.database == database).map(work)
    }
}
