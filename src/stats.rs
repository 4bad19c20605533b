//! The counters that INFO shows.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A number that one thread at a time writes. An atomic addition would take a noticeable part of a short command, so
/// changes are a plain load and a plain store.
pub struct Counter(AtomicU64);

impl Counter {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    pub fn add(&self, amount: u64) {
        self.set(self.get() + amount);
    }

    pub fn subtract(&self, amount: u64) {
        self.set(self.get() - amount);
    }

    pub fn raise_to(&self, value: u64) {
        self.set(self.get().max(value));
    }
}

macro_rules! counters {
    ($($counter:ident)+) => {
        $(pub static $counter: Counter = Counter::new();)+
        /// Each with its name, which INFO shows in lower case.
        pub static ALL: &[(&str, &Counter)] = &[$((stringify!($counter), &$counter)),+];
    };
}

counters! {
    KEYS_MAY_BE_EVICTED CHECKINS REPEATED_CHECKINS ERRORS TRYAGAINS PANICS
    JOBS_RUNNING JOBS_STARTED JOBS_RESTARTED JOBS_ABORTED JOBS_REFUSED JOB_MEMORY JOB_MEMORY_PEAK SLICES LONGEST_SLICE_US
    ALLOCATIONS
}
