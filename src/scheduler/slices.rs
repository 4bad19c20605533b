//! When jobs run, and for how long.
//!
//! - Slices run in a timer, which is set again from a one-shot event. A timer set from a timer would wait a millisecond,
//!   and one-shots alone would starve the clients.
//! - Replies are written at the start of a turn of the event loop. So on a quiet server every other timer does nothing,
//!   which lets the replies that waited through one slice leave before the next.
//! - Users' requests go first. Reports are owed a quarter of the time that everything else takes, and so get a fifth of
//!   the server however busy it is.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use lazy_static::lazy_static;
use redis_module::raw;

use super::events;
use super::queues::with_queues;
use crate::api::{Context, Global, ServerLock, guarded};
use crate::keyspace::{Priority, SLICE};

/// Jobs are owed the time that others take, divided by this.
const SHARE: u32 = 4;
/// No slice is longer, however long the others took.
const LONGEST_SLICE: Duration = Duration::from_millis(20);
/// A timer that has not fired after this long may be stuck.
const OVERDUE: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, Default)]
enum Timer {
    #[default]
    Idle,
    /// It is running, or a one-shot event will set it.
    Coming,
    Set {
        id: raw::RedisModuleTimerID,
        at: Instant,
    },
}

struct Slices {
    /// A context that is valid outside callbacks, for setting the timer.
    context: *mut raw::RedisModuleCtx,
    timer: Timer,
    /// Whether the next timer should leave its turn to the clients.
    is_resting: bool,
    /// When the last slice ended, or the first job arrived.
    last_ended: Instant,
    owed_to_reports: Duration,
}

impl Default for Slices {
    fn default() -> Self {
        Self {
            context: null_mut(),
            timer: Timer::Idle,
            is_resting: false,
            last_ended: Instant::now(),
            owed_to_reports: Duration::ZERO,
        }
    }
}

lazy_static! {
    static ref SLICES: Global<Slices> = Global::default();
}

pub fn load(context: Context) {
    // SAFETY: the context is valid, and the new one is never freed.
    let detached = unsafe { api!(RedisModule_GetDetachedThreadSafeContext)(context.raw()) };
    SLICES.with(context.lock(), |slices| slices.context = detached);
}

/// Makes sure that slices will run, now that a job is queued.
pub fn wake(lock: ServerLock) {
    SLICES.with(lock, |slices| {
        if let Timer::Idle = slices.timer {
            slices.is_resting = true;
            slices.last_ended = Instant::now();
            slices.owed_to_reports = Duration::ZERO;
            slices.set_timer();
        } else {
            slices.replace_overdue_timer();
        }
    });
}

impl Slices {
    fn set_timer(&mut self) {
        // SAFETY: the context lives as long as the module.
        let id = unsafe { api!(RedisModule_CreateTimer)(self.context, 0, Some(on_timer), null_mut()) };
        self.timer = Timer::Set { id, at: Instant::now() };
    }

    /// The server's timers run on the wall clock, so one that was set before the clock stepped back fires late by the
    /// whole step. A new one fires at once.
    fn replace_overdue_timer(&mut self) {
        if let Timer::Set { id, at } = self.timer
            && at.elapsed() > OVERDUE
        {
            // SAFETY: the context lives as long as the module, and the timer has no data.
            unsafe { api!(RedisModule_StopTimer)(self.context, id, null_mut()) };
            self.set_timer();
        }
    }
}

pub fn on_cron(lock: ServerLock) {
    SLICES.with(lock, Slices::replace_overdue_timer);
}

unsafe extern "C" fn on_one_shot(_: *mut c_void) {
    // SAFETY: this is a callback from the server.
    SLICES.with(unsafe { ServerLock::assume() }, Slices::set_timer);
}

unsafe extern "C" fn on_timer(timer: *mut raw::RedisModuleCtx, _: *mut c_void) {
    // SAFETY: the context is valid until we return.
    let timer = unsafe { Context::new(timer) };
    let lock = timer.lock();
    let rests = SLICES.with(lock, |slices| {
        slices.timer = Timer::Coming;
        // A busy server's turns are too long to give one away.
        std::mem::take(&mut slices.is_resting) && slices.last_ended.elapsed() < SLICE * SHARE
    });
    if !rests {
        let _ = guarded(|| {
            run_slice(timer);
            Ok(())
        });
    }
    if with_queues(lock, |queues| queues.is_empty()) {
        SLICES.with(lock, |slices| slices.timer = Timer::Idle);
        events::unwatch_keys(timer);
    } else {
        events::watch_keys(timer);
        // SAFETY: the module is never unloaded, so the callback stays valid.
        unsafe { api!(RedisModule_EventLoopAddOneShot)(Some(on_one_shot), null_mut()) };
    }
}

fn run_slice(timer: Context) {
    let lock = timer.lock();
    let last_ended = SLICES.with(lock, |slices| slices.last_ended);
    let users_have_run = run_jobs(timer, Priority::User, (last_ended.elapsed() / SHARE).clamp(SLICE, LONGEST_SLICE));

    let mut owed = SLICES.with(lock, |slices| slices.owed_to_reports) + last_ended.elapsed() / SHARE;
    if !users_have_run || owed >= SLICE {
        run_jobs(timer, Priority::Report, owed.clamp(SLICE, LONGEST_SLICE));
        owed = Duration::ZERO;
    }
    SLICES.with(lock, |slices| {
        slices.owed_to_reports = owed;
        slices.last_ended = Instant::now();
        slices.is_resting = true;
    });
}

/// Runs the jobs of one queue in turn, for `length` in all. Returns whether there were any.
fn run_jobs(timer: Context, priority: Priority, length: Duration) -> bool {
    let lock = timer.lock();
    let began = Instant::now();
    let mut any = false;
    while let Some(mut job) = with_queues(lock, |queues| queues.of(priority).jobs.pop_front()) {
        any = true;
        with_queues(lock, |queues| queues.running = Some(job.task.shared.clone()));
        let is_finished = job.advance(timer, began + length);
        with_queues(lock, |queues| queues.running = None);
        if !is_finished {
            with_queues(lock, |queues| queues.of(priority).jobs.push_back(job));
        }
        if began.elapsed() >= length {
            break;
        }
    }
    with_queues(lock, |queues| {
        let queue = queues.of(priority);
        queue.record_break();
        if any {
            queue.record_slice(began);
        }
    });
    any
}
