//! Rosters and filters, both as sets and as strings.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use rayon::{ThreadPool, ThreadPoolBuilder};
use signin_engine::Result;
use signin_engine::clock::Clock;
use signin_engine::day::{Day, Span};
use signin_engine::population::{Hardware, Population};
use signin_engine::source::RosterCheck;
use signin_engine::vector::Backend;

use super::query::{Answer, Query};
use crate::support::dice::Dice;
use crate::support::memory::{Memory, Strings, set_bit};
use crate::support::{clock, key_name, pattern};

pub const CHECKINS: &str = "s:%F";
pub const SIGNUPS: &str = "new:%F";
pub const FREEZES: &str = "freeze:%F";
/// A plain history whose origin is the first of a world's days.
pub const HOLIDAYS: &str = "holidays";

pub type Users = BTreeSet<u64>;

pub struct World {
    pub dice: Dice,
    pub clock: Clock,
    /// The days that may have rosters. The last is tomorrow.
    pub days: Span,
    pub known: Span,
    /// The bitmaps of each filter.
    pub filters: Vec<&'static [&'static [u8]]>,
    pub exclusions: Vec<&'static [u8]>,
    pub split: Vec<&'static [u8]>,
    pub roster_check: Option<&'static dyn RosterCheck>,
    /// The bytes that each string has before its first cache line, until it first moves.
    pub head: usize,
    pub sets: BTreeMap<Vec<u8>, Users>,
    pub strings: Strings,
}

/// Every back end, alone or with two more threads.
pub fn all_hardware(threaded: bool) -> impl Iterator<Item = Hardware> {
    static WORKERS: LazyLock<Arc<ThreadPool>> =
        LazyLock::new(|| ThreadPoolBuilder::new().num_threads(2).build().unwrap().into());
    Backend::available()
        .into_iter()
        .map(move |backend| Hardware { backend, workers: threaded.then(|| WORKERS.clone()) })
}

impl World {
    pub fn new(seed: u64, days: usize, head: usize) -> Self {
        let clock = clock("UTC", "00:00", "2024-03-05T12:00:00Z");
        Self {
            dice: Dice::new(seed),
            days: Span::new(clock.today() + 1 - days as i32, clock.today() + 1),
            known: Span::new(Day::FIRST, clock.today()),
            clock,
            filters: Vec::new(),
            exclusions: Vec::new(),
            split: Vec::new(),
            roster_check: None,
            head,
            sets: BTreeMap::new(),
            strings: Strings::new(),
        }
    }

    /// Stores a string of `len` bytes with those of `users` who fit.
    pub fn put(&mut self, name: impl Into<Vec<u8>>, len: usize, users: impl IntoIterator<Item = u64>) {
        let name = name.into();
        let mut string = vec![0; len];
        let users: Users = users.into_iter().filter(|user| *user < len as u64 * 8).collect();
        users.iter().for_each(|user| set_bit(&mut string, *user));
        self.strings.insert(name.clone(), string);
        self.sets.insert(name, users);
    }

    /// Like `put`, with each user by `chance`.
    pub fn put_some(&mut self, name: impl Into<Vec<u8>>, len: usize, users: &Users, chance: f64) {
        let users: Vec<_> = users.iter().copied().filter(|_| self.dice.chance(chance)).collect();
        self.put(name, len, users);
    }

    /// Gives each day a roster of check-ins of the length that `len` returns, if any. Some users come nearly always
    /// and some seldom, so that there are long streaks and late newcomers.
    pub fn check_in(&mut self, users: &Users, mut len: impl FnMut(&mut Dice) -> Option<usize>) {
        let habits: Vec<_> = users.iter().map(|user| (*user, self.dice.pick(&[0.03, 0.5, 0.9, 1.0]))).collect();
        for day in self.days.days() {
            let Some(len) = len(&mut self.dice) else { continue };
            let came: Vec<_> = habits.iter().filter(|(_, habit)| self.dice.chance(*habit)).map(|user| user.0).collect();
            self.put(key_name(CHECKINS, day, ""), len, came);
        }
    }

    pub fn memory(&mut self) -> Memory {
        Memory::new(&self.strings, self.head, &mut self.dice)
    }

    pub fn ask(&self, query: &Query, memory: &Memory, hardware: &Hardware) -> Result<Answer> {
        let population = Population {
            source: memory,
            hardware,
            clock: &self.clock,
            pattern: &pattern(CHECKINS),
            filters: &self.filters,
            exclusions: &self.exclusions,
            split: &self.split,
            roster_check: self.roster_check,
            known: self.known,
            summaries: None,
        };
        memory.run(query.ask(&population, self.days.first))
    }

    /// Compares the answer on each hardware with the model's, and returns how many of them shared out the work.
    #[track_caller]
    pub fn check(&mut self, query: &Query, all_hardware: impl IntoIterator<Item = Hardware>) -> usize {
        let expected = self.model(query);
        let mut shared = 0;
        for hardware in all_hardware {
            let memory = self.memory();
            let about = (hardware.backend.name(), hardware.workers.is_some(), self.head, self.days.len());
            assert_eq!(self.ask(query, &memory, &hardware).unwrap(), expected, "{query:?} on {about:?}");
            shared += usize::from(memory.deadlines.get() > 0);
        }
        shared
    }
}
