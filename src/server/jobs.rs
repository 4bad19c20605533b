//! Runs long reads in slices between other clients' commands. It knows nothing of what they compute.
//!
//! - All jobs share one [`SLICE`] a turn of the event loop, round robin.
//! - Slices run in a timer, which is set again from a one-shot event. A timer set from a timer would wait a millisecond,
//!   and one-shots alone would starve the clients.
//! - Every other timer does nothing. Replies are written at the start of a turn, so this lets those that waited
//!   through one slice leave before the next.
//! - A blocked client is always unblocked, even if it is gone, and only from the timer. Until then the server refuses
//!   to unload the module, so no callback can outlive it.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::pin::Pin;
use std::ptr::null_mut;
use std::rc::Rc;
use std::time::{Duration, Instant};

use signin_engine::source::poll_once;
use signin_engine::{Result, ensure};

use super::api::{Context, Global, guarded, raw};
use super::gate::Gate;
use super::meter::{Pace, SLICE};
use super::{config, events};
use crate::reply::{Page, Reply};
use crate::stats;

/// After a break this long, the event loop has surely served others.
const BREAK: Duration = Duration::from_micros(200);
/// A reply of more pages is sent in slices too.
const MAX_INLINE_PAGES: usize = 4;

type Work = Pin<Box<dyn Future<Output = Result<Reply>>>>;

enum Stage {
    Computing(Work),
    Replying(std::vec::IntoIter<Page>),
    Abandoned,
}

struct Job {
    stage: Stage,
    gate: Rc<Gate>,
    client: *mut raw::RedisModuleBlockedClient,
    /// Collects the reply, which the client gets when it is unblocked.
    outbox: Context,
}

struct Scheduler {
    queue: VecDeque<Job>,
    /// The gate of the job that is running, which is not in the queue meanwhile.
    running: Option<Rc<Gate>>,
    /// A context that is valid outside callbacks, for setting the timer.
    context: Context,
    timer_set: bool,
    resting: bool,
    /// How much of a slice has been used without a break, and when that ended.
    used: (Duration, Instant),
}

static SCHEDULER: Global<Option<Scheduler>> = Global::new(None);

fn scheduler<R>(work: impl FnOnce(&mut Scheduler) -> R) -> R {
    SCHEDULER.with(|scheduler| work(scheduler.as_mut().expect("the module is loaded")))
}

pub fn load(context: Context) {
    // SAFETY: the new context is ours until `unload` frees it.
    let context = unsafe { Context::new(api!(RedisModule_GetDetachedThreadSafeContext)(context.raw())) };
    let used = (Duration::ZERO, Instant::now());
    let new = Scheduler { queue: VecDeque::new(), running: None, context, timer_set: false, resting: false, used };
    SCHEDULER.with(|scheduler| *scheduler = Some(new));
}

pub fn unload() {
    if let Some(scheduler) = SCHEDULER.with(Option::take) {
        // SAFETY: no job is left to use it.
        unsafe { api!(RedisModule_FreeThreadSafeContext)(scheduler.context.raw()) };
    }
    events::forget();
}

/// Visits the gate of every job; the flag marks the one that is running.
pub fn each_gate(mut visit: impl FnMut(&Gate, bool)) {
    scheduler(|scheduler| {
        scheduler.queue.iter().for_each(|job| visit(&job.gate, false));
        scheduler.running.iter().for_each(|gate| visit(gate, true));
    });
}

/// A new job may use what is left of the slice, so many that arrive together hold the server no longer than one.
pub fn inline_pace() -> Pace {
    let now = Instant::now();
    scheduler(|scheduler| {
        let (used, ended) = scheduler.used;
        scheduler.used = (if now - ended > BREAK { Duration::ZERO } else { used }, now);
        Pace::Until(now + SLICE.saturating_sub(scheduler.used.0))
    })
}

fn record_slice(began: Instant) {
    let now = Instant::now();
    scheduler(|scheduler| scheduler.used = (scheduler.used.0 + (now - began), now));
    stats::SLICES.add(1);
    stats::LONGEST_SLICE_US.raise_to((now - began).as_micros() as u64);
}

/// Runs the first slice inside the command, and blocks the client if that is not enough.
pub fn start(context: Context, gate: Rc<Gate>, mut work: Work) -> Result<()> {
    let (used, began) = scheduler(|scheduler| scheduler.used);
    let mut outcome = None;
    if used < SLICE {
        outcome = poll_once(work.as_mut());
        if let Some(Ok(reply)) = outcome
            .as_ref()
            .filter(|outcome| outcome.as_ref().is_ok_and(|reply| reply.page_count() <= MAX_INLINE_PAGES))
        {
            reply.pages().for_each(|page| context.send(page));
            record_slice(began);
            return Ok(());
        }
        record_slice(began);
    }
    let stage =
        outcome.transpose()?.map_or(Stage::Computing(work), |reply| Stage::Replying(reply.into_pages().into_iter()));

    let limit = config::current().max_jobs;
    stats::JOBS_REFUSED.add((stats::JOBS_RUNNING.get() >= limit).into());
    ensure!(
        stats::JOBS_RUNNING.get() < limit,
        Transient,
        "{limit} long reads are running, the limit (signin.max-jobs)"
    );
    gate.leave_command();
    events::watch_keys(context);
    // SAFETY: the client may be blocked, and both handles are ours until the job is dropped.
    let (client, outbox) = unsafe {
        let client = api!(RedisModule_BlockClient)(context.raw(), None, None, None, 0);
        api!(RedisModule_SetDisconnectCallback)(client, Some(disconnected));
        (client, Context::new(api!(RedisModule_GetThreadSafeContext)(client)))
    };
    stats::JOBS_STARTED.add(1);
    stats::JOBS_RUNNING.add(1);
    let timer_set = scheduler(|scheduler| {
        scheduler.queue.push_back(Job { stage, gate, client, outbox });
        scheduler.resting |= !scheduler.timer_set;
        std::mem::replace(&mut scheduler.timer_set, true)
    });
    if !timer_set {
        set_timer(null_mut());
    }
    Ok(())
}

extern "C" fn set_timer(_: *mut c_void) {
    let context = scheduler(|scheduler| scheduler.context);
    // SAFETY: the context lives as long as the module, and this is the main thread.
    unsafe { api!(RedisModule_CreateTimer)(context.raw(), 0, Some(timer), null_mut()) };
}

unsafe extern "C" fn timer(context: *mut raw::RedisModuleCtx, _: *mut c_void) {
    // SAFETY: the context is valid until we return, and gates drop it before that.
    let context = unsafe { Context::new(context) };
    if !scheduler(|scheduler| std::mem::replace(&mut scheduler.resting, false)) {
        let _ = guarded(|| {
            slice(context);
            Ok(())
        });
    }
    let more = scheduler(|scheduler| {
        scheduler.timer_set = !scheduler.queue.is_empty();
        scheduler.timer_set
    });
    if more {
        // SAFETY: a blocked client keeps the module loaded until the callback has run.
        unsafe { api!(RedisModule_EventLoopAddOneShot)(Some(set_timer), null_mut()) };
    } else {
        events::unwatch_keys(context);
    }
}

fn slice(context: Context) {
    let began = Instant::now();
    scheduler(|scheduler| (scheduler.used.0, scheduler.resting) = (Duration::ZERO, true));
    while let Some(mut job) = scheduler(|scheduler| scheduler.queue.pop_front()) {
        scheduler(|scheduler| scheduler.running = Some(job.gate.clone()));
        let finished = job.advance(context, began + SLICE);
        scheduler(|scheduler| scheduler.running = None);
        if finished {
            drop(job);
        } else {
            scheduler(|scheduler| scheduler.queue.push_back(job));
        }
        if began.elapsed() >= SLICE {
            break;
        }
    }
    record_slice(began);
}

extern "C" fn disconnected(_: *mut raw::RedisModuleCtx, client: *mut raw::RedisModuleBlockedClient) {
    scheduler(|scheduler| {
        for job in scheduler.queue.iter_mut().filter(|job| job.client == client) {
            job.stage = Stage::Abandoned;
            stats::JOBS_ABORTED.add(1);
        }
    });
}

impl Job {
    /// Returns whether the job is finished.
    fn advance(&mut self, context: Context, deadline: Instant) -> bool {
        // SAFETY: the client is blocked. This makes SLOWLOG and INFO commandstats count the slices.
        unsafe { api!(RedisModule_BlockedClientMeasureTimeStart)(self.client) };
        if let Stage::Computing(work) = &mut self.stage {
            let outcome = guarded(|| self.gate.during(context, deadline, || poll_once(work.as_mut()).transpose()));
            match outcome {
                Ok(None) => {}
                Ok(Some(reply)) => self.stage = Stage::Replying(reply.into_pages().into_iter()),
                Err(error) => {
                    self.outbox.send_error(&error);
                    self.stage = Stage::Abandoned;
                    stats::JOBS_ABORTED.add(1);
                }
            }
        }
        let finished = match &mut self.stage {
            Stage::Computing(_) => false,
            Stage::Abandoned => true,
            Stage::Replying(pages) => {
                for page in pages.by_ref() {
                    self.outbox.send(&page);
                    if Instant::now() >= deadline {
                        break;
                    }
                }
                pages.len() == 0
            }
        };
        // SAFETY: as above.
        unsafe { api!(RedisModule_BlockedClientMeasureTimeEnd)(self.client) };
        finished
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        stats::JOBS_RUNNING.subtract(1);
        // SAFETY: neither handle is used again.
        unsafe {
            api!(RedisModule_FreeThreadSafeContext)(self.outbox.raw());
            api!(RedisModule_UnblockClient)(self.client, null_mut());
        }
    }
}
