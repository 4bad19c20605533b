//! All summaries of a server: finding them, making room for them, and letting them go.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use foldhash::HashMap;

use super::first_days::{FirstDay, FirstDays};
use super::ledger::Ledger;
use super::questions::{Asked, Recipe};
use super::roster_counts::{RosterCount, RosterCounts};
use super::summary::{Shape, Summary};
use super::watched::{Stamp, Watched};
use crate::bits::byte_of;
use crate::day::Day;
use crate::pattern::Pattern;

/// Summaries take at most the size of the strings that they depend on, divided by this.
const SHARE: usize = 5;
/// A summary gives way to a new one only if it has not been used for this long. Otherwise a dashboard that needs more
/// than there is room for would build every summary on every refresh, and use none.
const PROTECTED: Duration = Duration::from_secs(60);
/// The most summaries, and the most strings that they depend on, added up over all of them. These bound the time that
/// it takes to go over the store or to empty it.
const MOST_SUMMARIES: usize = 4096;
const MOST_DEPENDENCIES: usize = 500_000;
/// Finding the oldest summary means going over all of them, so only so many are dropped one by one without a pause.
const MOST_DROPPED_AT_ONCE: usize = 16;

/// What has happened to a key, when it is not known which bytes that concerns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// Some bytes were changed or added.
    Edited,
    /// It may have been removed, or be another value now.
    Replaced,
    /// Only its time to live has changed. On a replica that can bring back a key that looked expired.
    Expiry,
}

/// The watches on the keys that have one name, each with the number of its database.
type Watches = Vec<(i32, Rc<Watched>)>;

/// The summaries of all databases. It has no clock of its own: the host calls [`Store::tend`] from time to time.
#[derive(Default)]
pub struct Store {
    clock: Cell<Stamp>,
    /// The host's time at the last [`Store::tend`].
    time: Cell<Duration>,
    /// The most bytes that summaries may take.
    limit: Cell<usize>,
    ledger: Rc<Ledger>,
    summaries: RefCell<HashMap<Recipe, Rc<Summary>>>,
    /// A string stays here as long as any summary depends on it, even one that only a running call still has.
    watched: RefCell<HashMap<Box<[u8]>, Watches>>,
    /// Whether a summary has been dropped since `watched` was last cleared of what nobody needs.
    may_have_idle_watches: Cell<bool>,
    first_days: RefCell<FirstDays>,
    roster_counts: RosterCounts,
    asked: RefCell<Asked>,
    /// Gives hashes a seed that nobody can guess.
    random: RandomState,
    hits: Cell<u64>,
    misses: Cell<u64>,
}

/// What the host calls.
impl Store {
    /// The bytes that summaries take or have been promised.
    pub fn memory(&self) -> usize {
        self.ledger.used.get()
    }

    /// The number of questions that were answered from summaries which existed.
    pub fn hits(&self) -> u64 {
        self.hits.get()
    }

    /// The number of questions that were large enough for summaries and lacked some.
    pub fn misses(&self) -> u64 {
        self.misses.get()
    }

    /// Whether it may keep anything.
    pub fn is_on(&self) -> bool {
        self.limit.get() > 0
    }

    /// Whether it has no summaries, and so no memory worth giving back.
    pub fn is_empty(&self) -> bool {
        self.watched.borrow().is_empty() && self.first_days.borrow().is_empty()
    }

    /// Whether it must be told of changes.
    pub fn is_watching(&self) -> bool {
        !self.is_empty() || !self.roster_counts.is_empty()
    }

    /// What is known of the number of users in a roster.
    pub fn recall_count(&self, database: i32, name: &[u8]) -> RosterCount {
        self.roster_counts.recall(database, name, self.time.get())
    }

    /// Keeps a roster's count. The host must tell the store of every change from now on.
    pub fn remember_count(&self, database: i32, name: &[u8], count: RosterCount) {
        self.roster_counts.remember(database, name, count, self.time.get());
    }

    /// Records a write to a string that existed before. It has `set` and `cleared` these bits, and changed these `runs`
    /// of bytes in some other way.
    pub fn note_edit(&self, database: i32, name: &[u8], set: &[u64], cleared: &[u64], runs: &[Range<usize>]) {
        if runs.is_empty() {
            self.roster_counts.note_bits(database, name, set, cleared);
        } else {
            self.roster_counts.forget(|| database, name);
        }
        if let Some(watched) = self.find_watch(database, name) {
            let now = self.tick();
            let bytes = set.iter().chain(cleared).map(|bit| byte_of(*bit)..byte_of(*bit) + 1);
            bytes.chain(runs.iter().cloned()).for_each(|bytes| watched.note_edit(bytes, now));
        }
    }

    /// Records any other change of any key. Its `database` is asked for only if that matters.
    pub fn note_change(&self, database: impl Fn() -> i32, name: &[u8], change: Change) {
        if change != Change::Expiry {
            self.roster_counts.forget(&database, name);
        }
        self.first_days.borrow().note_key(name);
        if change != Change::Expiry
            && self.watched.borrow().contains_key(name)
            && let Some(watched) = self.find_watch(database(), name)
        {
            watched.note_unknown_write(self.tick());
            if change == Change::Replaced {
                watched.set_len(0);
            }
        }
    }

    /// Drops the summaries of some databases, as is needed when keys may have come or changed without a word. Calls that
    /// are under way keep those that they have until they end.
    pub fn clear(&self, is_affected: impl Fn(i32) -> bool) {
        self.first_days.borrow_mut().drop_unused(Duration::MAX);
        self.roster_counts.forget_where(|database, _| is_affected(database));
        self.drop_summaries(|summary| is_affected(summary.database));
        let now = self.tick();
        for (_, watched) in self.watched.borrow().values().flatten().filter(|watch| is_affected(watch.0)) {
            watched.note_unknown_write(now);
            watched.set_len(0);
        }
    }

    /// Drops the summary that has gone unused the longest. Returns false if there was none.
    pub fn drop_oldest(&self) -> bool {
        self.drop_oldest_before(Duration::MAX)
    }

    /// Sets the time and the most bytes that summaries may take. Drops those that have not been used for `idle`, and
    /// as many more as it takes to be within the limits.
    pub fn tend(&self, now: Duration, limit: usize, idle: Duration) {
        self.time.set(now);
        self.limit.set(limit);
        self.asked.borrow_mut().age(now, idle);
        self.roster_counts.forget_where(|_, last_used| last_used < now.saturating_sub(idle));
        self.drop_unused(if limit == 0 { Duration::MAX } else { now.saturating_sub(idle) });
        for _ in 0..MOST_DROPPED_AT_ONCE {
            if self.fits(0) || !self.drop_oldest() {
                break;
            }
        }
        self.drop_idle_watches();
    }

    /// Up to `most` of the large allocations that are no longer needed, for the host to free.
    pub fn take_garbage(&self, most: usize) -> Vec<Vec<u8>> {
        let mut garbage = self.ledger.garbage.borrow_mut();
        let left = garbage.len().saturating_sub(most);
        garbage.split_off(left)
    }
}

/// What queries call.
impl Store {
    /// A moment that is later than all before it.
    pub(crate) fn tick(&self) -> Stamp {
        self.clock.update(|clock| clock + 1);
        self.clock.get()
    }

    pub(crate) fn count_question(&self, is_hit: bool) {
        if is_hit { &self.hits } else { &self.misses }.update(|count| count + 1);
    }

    /// Remembers a question, and returns whether it was asked a short while ago.
    pub(crate) fn is_repeated(&self, question: &Recipe) -> bool {
        self.asked.borrow_mut().note(question, self.time.get())
    }

    pub(crate) fn find(&self, recipe: &Recipe) -> Option<Rc<Summary>> {
        let summary = self.summaries.borrow().get(recipe)?.clone();
        summary.last_used.set(self.time.get());
        Some(summary)
    }

    /// Adds an empty summary that depends on the `strings`, given by name and length, and on the `indirect` ones.
    /// Returns `None` if that would pass a limit, or the host does not say that it `has_room_for` so many bytes.
    pub(crate) fn add(
        &self,
        recipe: Recipe,
        shape: Shape,
        database: i32,
        strings: &[(Box<[u8]>, usize)],
        indirect: Vec<Rc<Watched>>,
        has_room_for: impl FnOnce(usize) -> bool,
    ) -> Option<Rc<Summary>> {
        let dependencies = strings.len() + indirect.len();
        let overhead = size_of::<Summary>() + recipe.memory() + dependencies * size_of::<Rc<Watched>>();
        let bytes = shape.memory() + overhead;
        // Holding the watches from here on keeps them from being dropped to make room.
        let direct: Vec<_> = strings.iter().map(|(name, len)| self.watch(database, name, *len)).collect();
        let has_place = || {
            let summaries = self.summaries.borrow();
            let others: usize = summaries.values().map(|summary| summary.direct.len() + summary.indirect.len()).sum();
            summaries.len() < MOST_SUMMARIES && others + dependencies <= MOST_DEPENDENCIES
        };
        let unprotected = self.time.get().saturating_sub(PROTECTED);
        let is_possible = bytes <= self.allowance() && has_room_for(bytes);
        for _ in 0..MOST_DROPPED_AT_ONCE {
            if !is_possible || self.fits(bytes) && has_place() || !self.drop_oldest_before(unprotected) {
                break;
            }
        }
        if !(is_possible && self.fits(bytes) && has_place()) {
            drop(direct);
            self.may_have_idle_watches.set(true);
            self.drop_idle_watches();
            return None;
        }
        let summary = Rc::new(Summary::new(&self.ledger, self.tick(), database, shape, direct, indirect, overhead));
        summary.last_used.set(self.time.get());
        self.summaries.borrow_mut().insert(recipe, summary.clone());
        Some(summary)
    }

    pub(crate) fn find_first_day(&self, recipe: &Recipe, pattern: &Pattern) -> Option<Rc<FirstDay>> {
        self.first_days.borrow().find(recipe, pattern, self.time.get())
    }

    /// Adds an entry for a search from the day `from` on, if there is room.
    pub(crate) fn add_first_day(
        &self,
        recipe: Recipe,
        pattern: &Pattern,
        from: Day,
        has_room_for: impl FnOnce(usize) -> bool,
    ) -> Option<Rc<FirstDay>> {
        let bytes = FirstDays::memory(&recipe);
        if self.memory() + bytes > self.limit.get() || !has_room_for(bytes) {
            return None;
        }
        self.first_days.borrow_mut().add(&self.ledger, recipe, pattern, from, self.time.get())
    }
}

impl Store {
    fn find_watch(&self, database: i32, name: &[u8]) -> Option<Rc<Watched>> {
        self.watched.borrow().get(name)?.iter().find(|watch| watch.0 == database).map(|watch| watch.1.clone())
    }

    /// The watch on a string that has `len` bytes, which begins now if there is none.
    fn watch(&self, database: i32, name: &[u8], len: usize) -> Rc<Watched> {
        let watched = self.find_watch(database, name).unwrap_or_else(|| {
            let watched = Rc::new(Watched::new(&self.ledger, len, self.random.hash_one(name), self.tick()));
            self.watched.borrow_mut().entry(name.into()).or_default().push((database, watched.clone()));
            watched
        });
        watched.set_len(len);
        watched
    }

    /// The most bytes that summaries may take with the strings that are watched now.
    fn allowance(&self) -> usize {
        self.limit.get().min(self.ledger.covered.get() / SHARE)
    }

    /// Whether so many more bytes are within the allowance.
    fn fits(&self, bytes: usize) -> bool {
        self.memory() + bytes <= self.allowance()
    }

    fn drop_oldest_before(&self, time: Duration) -> bool {
        // Of those that were last used together, the newest goes first, because it may be built on the others.
        let age = |summary: &Summary| (summary.last_used.get(), std::cmp::Reverse(summary.id));
        let oldest = self.summaries.borrow().values().map(|summary| age(summary)).min();
        let Some(oldest) = oldest.filter(|oldest| oldest.0 < time) else { return false };
        self.drop_summaries(|summary| age(summary) == oldest);
        true
    }

    /// Drops all that was last used before `time`.
    fn drop_unused(&self, time: Duration) {
        self.first_days.borrow_mut().drop_unused(time);
        self.drop_summaries(|summary| summary.last_used.get() < time);
    }

    fn drop_summaries(&self, is_unwanted: impl Fn(&Summary) -> bool) {
        let mut summaries = self.summaries.borrow_mut();
        let before = summaries.len();
        summaries.retain(|_, summary| !is_unwanted(summary));
        if summaries.len() < before {
            self.may_have_idle_watches.set(true);
        }
        drop(summaries);
        self.drop_idle_watches();
    }

    fn drop_idle_watches(&self) {
        // Without summaries, any watch that is left belongs to a running call, whose end the store is not told of.
        if self.may_have_idle_watches.take() || self.summaries.borrow().is_empty() {
            self.watched.borrow_mut().retain(|_, watches| {
                watches.retain(|(_, watched)| Rc::strong_count(watched) > 1);
                !watches.is_empty()
            });
        }
    }
}
