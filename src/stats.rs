//! The counters that INFO shows.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Written by one thread at a time, so it needs none of the locked instructions that would show in a 300 ns command.
pub struct Counter(AtomicU64);

impl Counter {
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
        $(pub static $counter: Counter = Counter(AtomicU64::new(0));)+
        /// Each with its name, which INFO shows in lower case.
        pub static ALL: &[(&str, &Counter)] = &[$((stringify!($counter), &$counter)),+];
    };
}

counters! {
    CHECKINS REPEATED_CHECKINS ERRORS TRYAGAINS PANICS
    JOBS_RUNNING JOBS_STARTED JOBS_ABORTED JOBS_REFUSED JOB_MEMORY JOB_MEMORY_PEAK SLICES LONGEST_SLICE_US
    ALLOCATIONS
}
