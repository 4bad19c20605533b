//! What becomes of a call that has outgrown its trial: it runs a first slice inside its command and then becomes a job,
//! or it runs to its end because its client can't be blocked.

use std::time::{Duration, Instant};

use redis_module::ContextFlags;
use signin_engine::{Result, ensure};

use super::job::Job;
use super::queues::with_queues;
use super::task::Task;
use super::{events, slices, valkey_pipelines};
use crate::api::{Argument, Context};
use crate::keyspace::{Pace, Priority, SLICE};
use crate::{settings, stats};

const IN_TRANSACTION: &str = "it is inside MULTI or a script; ask for less, or send it on its own";
const UNLISTED_USER: &str = "its user was authenticated by another module; ask for less at a time";
const IN_VALKEY_PIPELINE: &str = "Valkey 9.0 and 9.1 could hang the client (valkey-io/valkey#4531); ask for less, or \
                                  send it on its own in under 16 KB";
/// Reports that can't pause in a Valkey pipeline are refused once they have held the server this long.
const LONGEST_PIPELINE_OF_REPORTS: Duration = Duration::from_millis(100);

/// Sees a call through. If it `has_ended` already, it has a reply that is too long to send in one go.
pub fn continue_long_call(context: Context, argv: &[Argument], mut task: Task, mut has_ended: bool) -> Result<()> {
    let lock = context.lock();
    let priority = task.gate().meter.priority();
    task.reserve_arguments()?;
    if context.is(ContextFlags::DENY_BLOCKING | ContextFlags::LUA | ContextFlags::MULTI) {
        return run_to_end(context, argv, task, has_ended, IN_TRANSACTION);
    }

    // New calls share one slice, so many that arrive together hold the server no longer than one.
    let began = Instant::now();
    let busy_for = with_queues(lock, |queues| queues.of(priority).busy_for(began));
    let mut outcome = has_ended.then_some(Ok(()));
    if outcome.is_none() && busy_for < SLICE {
        task.gate().meter.set_pace(Pace::Until(began + (SLICE - busy_for)));
        outcome = task.run_in_command(context, argv);
        with_queues(lock, |queues| queues.of(priority).record_slice(began));
    }
    while outcome.is_none() && !task.gate().prepare_to_leave_command(context, argv) {
        task.gate().meter.set_pace(Pace::OnePiece(UNLISTED_USER));
        outcome = task.run_in_command(context, argv);
    }
    match outcome {
        Some(outcome) if outcome.is_err() || task.has_short_reply() => return task.finish(context, outcome),
        outcome => has_ended = outcome.is_some(),
    }

    if valkey_pipelines::blocking_could_hang(context, argv) {
        ensure!(
            priority == Priority::User || has_ended || busy_for < LONGEST_PIPELINE_OF_REPORTS,
            Transient,
            "reports in a large pipeline can't pause on Valkey 9.0 and 9.1 (valkey-io/valkey#4531), and these have \
             held the server long enough; send this one on its own"
        );
        if !has_ended && task.gate().bar_summaries() {
            task.begin_again()?;
        }
        let began = Instant::now();
        let outcome = run_to_end(context, argv, task, has_ended, IN_VALKEY_PIPELINE);
        with_queues(lock, |queues| queues.of(priority).record_work(began));
        return outcome;
    }
    queue(context, task, has_ended, priority)
}

/// Runs the rest of a call without a pause. `reason` says why, should it pass the limit.
fn run_to_end(
    context: Context,
    argv: &[Argument],
    mut task: Task,
    has_ended: bool,
    reason: &'static str,
) -> Result<()> {
    let mut outcome = has_ended.then_some(Ok(()));
    loop {
        if let Some(outcome) = outcome {
            return task.finish(context, outcome);
        }
        task.gate().meter.set_pace(Pace::OnePiece(reason));
        outcome = task.run_in_command(context, argv);
    }
}

/// Blocks the client, and leaves the rest to the timer.
fn queue(context: Context, task: Task, has_ended: bool, priority: Priority) -> Result<()> {
    let lock = context.lock();
    let limit = settings::current(lock).max_jobs;
    let is_full = with_queues(lock, |queues| queues.of(priority).jobs.len() as u64 >= limit);
    stats::JOBS_REFUSED.add(is_full.into());
    let kind = if priority == Priority::Report { "reports" } else { "long requests about users" };
    ensure!(!is_full, Transient, "{limit} {kind} are running, the limit (signin.max-jobs)");
    task.gate().pause()?;

    events::watch_keys(context);
    let job = Job::block(context, task, has_ended, events::disconnected);
    with_queues(lock, |queues| queues.of(priority).jobs.push_back(job));
    slices::wake(lock);
    Ok(())
}
