//! The jobs that are under way: a queue for users' requests, and one for reports.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use lazy_static::lazy_static;

use super::job::Job;
use super::task::Shared;
use crate::api::{Global, ServerLock};
use crate::keyspace::{Gate, Priority};
use crate::stats;

/// After a break this long, the event loop has surely served others.
const BREAK: Duration = Duration::from_micros(200);

/// The jobs of one priority.
#[derive(Default)]
pub struct Queue {
    pub jobs: VecDeque<Job>,
    /// How long calls of this priority have run without a break.
    busy_for: Duration,
    /// When the last of them stopped.
    busy_until: Option<Instant>,
}

impl Queue {
    /// How long calls of this priority have held the server, up to `now`, without a break.
    pub fn busy_for(&self, now: Instant) -> Duration {
        if self.busy_until.is_some_and(|until| now - until <= BREAK) { self.busy_for } else { Duration::ZERO }
    }

    /// Records that a call or a slice has run from `began` until now.
    pub fn record_work(&mut self, began: Instant) {
        let now = Instant::now();
        self.busy_for = self.busy_for(began) + (now - began);
        self.busy_until = Some(now);
    }

    /// The same for a slice, which INFO counts too.
    pub fn record_slice(&mut self, began: Instant) {
        self.record_work(began);
        stats::SLICES.add(1);
        stats::LONGEST_SLICE_US.raise_to(began.elapsed().as_micros() as u64);
    }

    /// Notes that the event loop has served others.
    pub fn record_break(&mut self) {
        self.busy_until = None;
    }
}

#[derive(Default)]
pub struct Queues {
    pub users: Queue,
    pub reports: Queue,
    /// The job that is running, which is in no queue meanwhile.
    pub running: Option<Rc<Shared>>,
}

impl Queues {
    pub fn of(&mut self, priority: Priority) -> &mut Queue {
        match priority {
            Priority::User => &mut self.users,
            Priority::Report => &mut self.reports,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.users.jobs.is_empty() && self.reports.jobs.is_empty()
    }

    pub fn waiting_jobs(&mut self) -> impl Iterator<Item = &mut Job> {
        self.users.jobs.iter_mut().chain(&mut self.reports.jobs)
    }

    /// Visits the gate of every job. The flag marks the one that is running.
    pub fn each_gate(&mut self, mut visit: impl FnMut(&Gate, bool)) {
        self.waiting_jobs().for_each(|job| visit(&job.task.gate(), false));
        self.running.iter().for_each(|task| visit(&task.call.borrow().gate, true));
    }
}

lazy_static! {
    static ref QUEUES: Global<Queues> = Global::default();
}

pub fn with_queues<R>(lock: ServerLock, work: impl FnOnce(&mut Queues) -> R) -> R {
    QUEUES.with(lock, work)
}
