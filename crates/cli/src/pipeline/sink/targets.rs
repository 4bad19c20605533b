//! The targets of one command: that of its `--key`, or one for each value of `--split`.
//!
//! The thread that reads the source adds them as it meets their values, while the sender's thread uses the earlier ones.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::new_parts::NewParts;
use super::target::{Place, Target};
use crate::dataset::split_pattern::MAX_VALUES;
use crate::failure::Result;
use crate::server::{Call, Server};

struct Entry {
    target: Target,
    /// `None` if the keys have no buckets or shards.
    new_parts: Option<Mutex<NewParts>>,
}

/// Targets by their index. With `--split`, the first takes no rows: it shows what all the values have in common.
pub struct Targets(Vec<OnceLock<Entry>>);

impl Targets {
    pub fn new(first: Target, new_parts: Option<NewParts>) -> Self {
        let targets = Self((0..=MAX_VALUES).map(|_| OnceLock::new()).collect());
        targets.set(0, first, new_parts);
        targets
    }

    /// Gives a target to an index that has none.
    pub fn set(&self, index: usize, target: Target, new_parts: Option<NewParts>) {
        self.0[index].get_or_init(|| Entry { target, new_parts: new_parts.map(Mutex::new) });
    }

    pub fn first(&self) -> &Target {
        self.get(0)
    }

    #[inline]
    pub fn get(&self, index: usize) -> &Target {
        &self.entry(index).target
    }

    /// Checks the parts that `places` are the first to write, and returns the calls that define those which need it.
    pub fn check_new_parts(&self, places: impl Iterator<Item = Place>, server: &mut Server) -> Result<Vec<Call>> {
        let mut parts_by_target = BTreeMap::<usize, BTreeSet<u64>>::new();
        for place in places {
            parts_by_target.entry(place.target).or_default().insert(place.part);
        }
        let mut calls = Vec::new();
        for (index, parts) in parts_by_target {
            if let Some(new_parts) = &self.entry(index).new_parts {
                calls.extend(new_parts.lock().unwrap_or_else(PoisonError::into_inner).check(parts, server)?);
            }
        }
        Ok(calls)
    }

    #[inline]
    fn entry(&self, index: usize) -> &Entry {
        self.0[index].get().expect("a target is set before a row names it")
    }
}
