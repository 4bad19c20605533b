//! The keys that a call has opened, so that it can be told when one of them is removed or replaced during a pause.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

/// Stands for a key's name. If two names collide, a read starts again without need, and nothing worse happens.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeyHash(u64);

impl KeyHash {
    #[inline]
    pub fn of(name: &[u8]) -> Self {
        Self(FixedState::default().hash_one(name))
    }
}

/// Keys that existed when they were opened.
#[derive(Default)]
pub struct OpenedKeys {
    /// Most calls never pause, and for them a key costs one push into memory that the last call left behind.
    in_this_slice: Vec<KeyHash>,
    /// Keys that matter only until the next pause.
    on_loan: Vec<KeyHash>,
    /// A tree, because a hash table would stall the server each time that it doubled.
    earlier: BTreeSet<KeyHash>,
}

impl OpenedKeys {
    /// The memory that one key takes.
    pub const BYTES_A_KEY: usize = 16;

    #[inline]
    pub fn add(&mut self, key: KeyHash) {
        self.in_this_slice.push(key);
    }

    pub fn add_for_this_slice(&mut self, key: KeyHash) {
        self.on_loan.push(key);
    }

    /// Whether the key was opened before the last pause.
    #[inline]
    pub fn contains(&self, key: KeyHash) -> bool {
        self.earlier.contains(&key)
    }

    pub fn is_in_this_slice(&self, key: KeyHash) -> bool {
        self.in_this_slice.contains(&key) || self.on_loan.contains(&key)
    }

    /// Prepares for a pause. Returns how many keys are new since the last one.
    pub fn end_slice(&mut self) -> usize {
        self.on_loan.clear();
        let before = self.earlier.len();
        self.earlier.extend(self.in_this_slice.drain(..));
        self.earlier.len() - before
    }

    #[inline]
    pub fn clear(&mut self) {
        /// A call in one piece can open very many keys, whose memory is not kept for the next.
        const KEPT_CAPACITY: usize = 1024;
        self.on_loan.clear();
        self.in_this_slice.clear();
        self.in_this_slice.shrink_to(KEPT_CAPACITY);
        if !self.earlier.is_empty() {
            self.earlier.clear();
        }
    }
}
