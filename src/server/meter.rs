//! How long a call may run before it must pause, and how much memory it may hold.

use std::cell::Cell;
use std::time::{Duration, Instant};

use signin_engine::source::cost;
use signin_engine::{Result, ensure, error};

use crate::stats;

/// All long reads together run for this long between two turns of the event loop.
pub const SLICE: Duration = Duration::from_micros(450);
/// About 50 µs: what any call may do without looking at a clock.
const TRIAL_WORK: usize = 2 << 20;
/// Thirty of the largest rosters that the default settings allow, and the arithmetic on them.
const UNBROKEN_WORK: usize = 1_200_000_000;

#[derive(Clone, Copy)]
pub enum Pace {
    /// A first try on the stack, which is all that most calls need. At a pause it is dropped and begun again.
    Trial,
    /// Pauses at this time.
    Until(Instant),
    /// Can't pause, and so fails past a limit.
    Unbroken,
}

pub struct Meter {
    pace: Cell<Pace>,
    work: Cell<usize>,
    /// Nothing needs deciding until `work` gets here.
    next_check: Cell<usize>,
    reserved: Cell<u64>,
    memory_limit: u64,
}

impl Meter {
    #[inline]
    pub fn new(pace: Pace, memory_limit: u64) -> Self {
        let meter = Self { pace: pace.into(), work: 0.into(), next_check: 0.into(), reserved: 0.into(), memory_limit };
        meter.resume(pace);
        meter
    }

    #[inline]
    pub fn resume(&self, pace: Pace) {
        self.pace.set(pace);
        self.work.set(0);
        self.next_check.set(match pace {
            Pace::Trial => TRIAL_WORK,
            Pace::Until(_) => cost::CLOCK,
            Pace::Unbroken => UNBROKEN_WORK,
        });
    }

    pub fn can_pause(&self) -> bool {
        matches!(self.pace.get(), Pace::Until(_))
    }

    #[inline]
    pub fn spend(&self, work: usize) {
        self.work.set(self.work.get() + work);
    }

    #[inline]
    pub fn due(&self) -> Result<bool> {
        if self.work.get() < self.next_check.get() { Ok(false) } else { self.check() }
    }

    fn check(&self) -> Result<bool> {
        match self.pace.get() {
            Pace::Trial => Ok(true),
            Pace::Until(deadline) => {
                let due = Instant::now() >= deadline;
                if !due {
                    self.next_check.set(self.work.get() + cost::CLOCK);
                }
                Ok(due)
            }
            Pace::Unbroken => Err(error!(
                "a write, or a read inside MULTI or a script, can't pause, so its limit is the work of scanning about \
                 1 GB; ask for less, or send the read on its own"
            )),
        }
    }

    pub fn expect(&self, work: usize) -> Result<()> {
        match self.pace.get() {
            // More comes with it, and a trial that ends halfway is a waste.
            Pace::Trial if work > TRIAL_WORK / 2 => self.spend(TRIAL_WORK),
            Pace::Unbroken if work > UNBROKEN_WORK => self.check().map(drop)?,
            _ => {}
        }
        Ok(())
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self.pace.get() {
            Pace::Trial => None,
            Pace::Until(deadline) => Some(deadline),
            Pace::Unbroken => Some(Instant::now() + SLICE),
        }
    }

    /// A trial ends too soon to use much, so only what comes after it counts against the limit.
    #[inline]
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        if bytes == 0 || matches!(self.pace.get(), Pace::Trial) {
            return Ok(());
        }
        let total = stats::JOB_MEMORY.get() + bytes as u64;
        if total > self.memory_limit {
            stats::JOBS_REFUSED.add(1);
            let (own, limit) = (self.reserved.get() + bytes as u64, self.memory_limit >> 20);
            ensure!(own <= self.memory_limit, "this read needs over {limit} MB, the limit (signin.max-job-memory-mb)");
            return Err(error!(
                Transient,
                "long reads together need over {limit} MB, the limit (signin.max-job-memory-mb)"
            ));
        }
        stats::JOB_MEMORY.set(total);
        stats::JOB_MEMORY_PEAK.raise_to(total);
        self.reserved.set(self.reserved.get() + bytes as u64);
        Ok(())
    }
}

impl Drop for Meter {
    #[inline]
    fn drop(&mut self) {
        stats::JOB_MEMORY.subtract(self.reserved.get());
    }
}
