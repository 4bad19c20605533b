//! How long a call may run before it must pause, and how much memory it may hold.

use std::cell::Cell;
use std::time::{Duration, Instant};

use signin_engine::source::cost;
use signin_engine::{Result, ensure, error};

use crate::stats::{self, Counter};

/// How long reads normally run between two turns of the event loop.
pub const SLICE: Duration = Duration::from_micros(450);
/// About 50 µs: what any call may do without looking at a clock.
const TRIAL_WORK: usize = 2 << 20;
/// Thirty of the largest rosters that the default settings allow, and the arithmetic on them.
const ONE_PIECE_WORK: usize = 1_200_000_000;
/// A call that ends within its trial may use this much memory whatever others hold.
const TRIAL_MEMORY: u64 = 1 << 20;

/// The part of `stats::JOB_MEMORY` that users' requests hold.
static USERS_MEMORY: Counter = Counter::new();

/// Whose call it is. Reports never make a user's request wait long, and never use up its limits.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Priority {
    #[default]
    User,
    Report,
}

/// When a call must pause.
#[derive(Clone, Copy, Default)]
pub enum Pace {
    /// After a little work, so that the dispatcher can decide how it goes on. Most calls end before that.
    #[default]
    Trial,
    /// At this time.
    Until(Instant),
    /// Never, and so it fails past a limit. The text says why it can't pause, and what to do.
    OnePiece(&'static str),
}

/// Counts one call's work and memory.
#[derive(Default)]
pub struct Meter {
    pace: Cell<Pace>,
    work: Cell<usize>,
    /// Nothing needs deciding until `work` gets here.
    next_check: Cell<usize>,
    /// Work that was announced during the trial.
    expected: Cell<usize>,
    reserved: Cell<u64>,
    memory_limit: u64,
    priority: Priority,
}

impl Meter {
    /// Starts the trial of a new call.
    #[inline]
    pub fn begin(&mut self, priority: Priority, memory_limit: u64) {
        self.release_memory();
        self.priority = priority;
        self.memory_limit = memory_limit;
        self.set_pace(Pace::Trial);
    }

    pub fn priority(&self) -> Priority {
        self.priority
    }

    #[inline]
    pub fn set_pace(&self, pace: Pace) {
        self.pace.set(pace);
        let is_too_much = self.expected.take() > ONE_PIECE_WORK;
        self.work.set(0);
        self.next_check.set(match pace {
            Pace::Trial => TRIAL_WORK,
            Pace::Until(_) => cost::CLOCK,
            Pace::OnePiece(_) if is_too_much => 0,
            Pace::OnePiece(_) => ONE_PIECE_WORK,
        });
    }

    /// Whether the call is not yet known to run in one piece.
    pub fn may_pause(&self) -> bool {
        !matches!(self.pace.get(), Pace::OnePiece(_))
    }

    /// Makes the call pause at the next chance, so that the dispatcher decides again.
    pub fn pause_soon(&self) {
        self.pace.set(Pace::Trial);
        self.next_check.set(0);
    }

    #[inline]
    pub fn spend(&self, work: usize) {
        self.work.set(self.work.get() + work);
    }

    /// Whether to pause now.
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
            Pace::OnePiece(reason) => Err(error!(
                "this call is over the limit for one that can't pause, which is the work of scanning about 1 GB or of \
                 250,000 values in the reply: {reason}"
            )),
        }
    }

    /// Takes note of work that is sure to come, and refuses it now if it would pass the limit later.
    pub fn expect(&self, work: usize) -> Result<()> {
        match self.pace.get() {
            Pace::Trial if work > TRIAL_WORK => {
                self.expected.set(work);
                self.pause_soon();
            }
            Pace::OnePiece(_) if work > ONE_PIECE_WORK => self.check().map(drop)?,
            _ => {}
        }
        Ok(())
    }

    /// When threads that help with this call must stop.
    pub fn deadline(&self) -> Instant {
        match self.pace.get() {
            Pace::Trial => Instant::now(),
            Pace::Until(deadline) => deadline,
            Pace::OnePiece(_) => Instant::now() + SLICE,
        }
    }

    /// Counts working memory against the limit until the call ends.
    #[inline]
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        self.reserved.set(self.reserved.get() + bytes as u64);
        stats::JOB_MEMORY.add(bytes as u64);
        if self.priority == Priority::User {
            USERS_MEMORY.add(bytes as u64);
        }
        if matches!(self.pace.get(), Pace::Trial) && self.reserved.get() <= TRIAL_MEMORY {
            return Ok(());
        }
        self.check_memory()
    }

    fn check_memory(&self) -> Result<()> {
        let in_use = if self.priority == Priority::User { &USERS_MEMORY } else { &stats::JOB_MEMORY };
        if in_use.get() <= self.memory_limit {
            stats::JOB_MEMORY_PEAK.raise_to(stats::JOB_MEMORY.get());
            return Ok(());
        }
        stats::JOBS_REFUSED.add(1);
        let limit = self.memory_limit >> 20;
        ensure!(
            self.reserved.get() <= self.memory_limit,
            "this read needs over {limit} MB, the limit (signin.max-job-memory-mb)"
        );
        Err(error!(Transient, "long reads together need over {limit} MB, the limit (signin.max-job-memory-mb)"))
    }

    /// Gives back some of what was reserved.
    #[inline]
    pub fn release(&self, bytes: u64) {
        self.reserved.set(self.reserved.get() - bytes);
        stats::JOB_MEMORY.subtract(bytes);
        if self.priority == Priority::User {
            USERS_MEMORY.subtract(bytes);
        }
    }

    #[inline]
    pub fn release_memory(&self) {
        if self.reserved.get() > 0 {
            self.release(self.reserved.get());
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.release_memory();
    }
}
