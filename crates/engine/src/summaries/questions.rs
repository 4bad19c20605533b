//! Telling questions apart, and remembering which were asked before.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash, Hasher};
use std::time::Duration;

use foldhash::fast::FixedState;

/// All that a result depends on, apart from what its strings hold. It keeps every byte that `Hash` feeds it, so two
/// recipes are equal only if their parts are.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Recipe(Vec<u8>);

impl Recipe {
    pub fn of(part: impl Hash) -> Self {
        let mut recipe = Self::default();
        recipe.add(part);
        recipe
    }

    pub fn add(&mut self, part: impl Hash) {
        part.hash(self);
    }

    pub(super) fn memory(&self) -> usize {
        self.0.capacity()
    }
}

impl Hasher for Recipe {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        FixedState::default().hash_one(&self.0)
    }
}

/// The hashes of recent questions. If two collide, one is kept a call too early, and nothing worse happens.
#[derive(Default)]
pub(super) struct Asked {
    newer: HashSet<u64>,
    older: HashSet<u64>,
    newer_since: Duration,
}

impl Asked {
    /// The most questions in each of the two sets.
    const MOST: usize = 7000;

    /// Remembers a question, and returns whether it was known.
    pub fn note(&mut self, question: &Recipe, now: Duration) -> bool {
        let hash = question.finish();
        if self.newer.len() == Self::MOST {
            self.forget_older(now);
        }
        !self.newer.insert(hash) || self.older.contains(&hash)
    }

    /// Forgets a question between one and two times `idle` after it was last asked.
    pub fn age(&mut self, now: Duration, idle: Duration) {
        if now >= self.newer_since + idle {
            self.forget_older(now);
        }
    }

    fn forget_older(&mut self, now: Duration) {
        self.older = std::mem::take(&mut self.newer);
        self.newer_since = now;
    }
}
