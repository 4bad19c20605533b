//! Sends batches on a thread of its own, so that the source is read while the server works.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{Scope, ScopedJoinHandle};

use redis::from_redis_value;

use super::batches::{Batch, Source};
use super::growth::Growth;
use super::progress::Progress;
use super::targets::Targets;
use crate::failure::{Cause, Failure, Result, failure};
use crate::server::Writer;

const QUEUED_BATCHES: usize = 2;
/// How much may wait for later rows to justify it. That is about 20 million rows, which justify 20 GB of rosters.
const MAX_HELD_BYTES: usize = 256 << 20;

/// What becomes of the batches.
pub struct Delivery<'a> {
    /// `None` in a dry run that could reach no server.
    pub writer: Option<Writer>,
    pub dry_run: bool,
    /// `None` if rosters may grow freely.
    pub growth: Option<Growth<'a>>,
    pub targets: &'a Targets,
    pub progress: &'a Progress,
}

/// The reader's end of the sending thread.
pub struct Sender<'scope> {
    queue: SyncSender<Batch>,
    thread: ScopedJoinHandle<'scope, Result<()>>,
}

impl<'scope> Sender<'scope> {
    pub fn start(scope: &'scope Scope<'scope, '_>, delivery: Delivery<'scope>) -> Self {
        let (queue, batches) = sync_channel(QUEUED_BATCHES);
        Self { queue, thread: scope.spawn(move || delivery.run(batches)) }
    }

    /// Fails once the thread has; [`Self::finish`] then says why.
    pub fn send(&self, batches: Vec<Batch>) -> Result<()> {
        batches
            .into_iter()
            .try_for_each(|batch| self.queue.send(batch))
            .map_err(|_| failure!(Refused, "sending failed"))
    }

    /// Waits until all that was queued is sent.
    pub fn finish(self) -> Result<()> {
        drop(self.queue);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Delivery<'_> {
    fn run(mut self, batches: Receiver<Batch>) -> Result<()> {
        let mut held = Vec::new();
        for batch in batches {
            if let Some(growth) = &mut self.growth {
                growth.add(&batch, self.writer.as_mut().map(Writer::server))?;
            }
            held.push(batch);
            if self.growth.as_ref().is_none_or(Growth::is_justified) {
                held.drain(..).try_for_each(|batch| self.write(&batch))?;
            } else if held.iter().map(|batch| batch.bytes).sum::<usize>() > MAX_HELD_BYTES {
                break;
            }
        }
        if let Some(growth) = self.growth.filter(|_| !held.is_empty()) {
            return Err(growth.refusal());
        }
        // The source may have ended long after its last batch.
        self.writer.as_mut().map(Writer::confirm).transpose()?;
        Ok(())
    }

    fn write(&mut self, batch: &Batch) -> Result<()> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        let definitions =
            self.targets.check_new_parts(batch.sources.iter().map(|source| source.place), writer.server())?;
        if self.dry_run {
            return Ok(());
        }
        self.progress.acknowledged().begun = true;
        if !definitions.is_empty() {
            // A login that may not define still writes the right bits, since the calls spell out every option.
            let mut refusals = writer.write(&definitions)?.answers.into_iter().filter_map(Result::err);
            refusals.find(|failure| !failure.is_denial()).map_or(Ok(()), Err)?;
        }
        let written = writer.write(&batch.calls)?;
        let mut acknowledged = self.progress.acknowledged();
        let mut refusal = None;
        for (source, answer) in batch.sources.iter().zip(written.answers) {
            let rows = source.rows as u64;
            match answer {
                Ok(_) if written.repeated => acknowledged.sent_twice += rows,
                Ok(reply) => {
                    let new: u64 = from_redis_value(reply)?;
                    acknowledged.new += new;
                    acknowledged.already_there += rows - new;
                }
                Err(failure) => refusal = refusal.or_else(|| Some(with_rows(failure, source))),
            }
        }
        refusal.map_or(Ok(()), Err)
    }
}

/// Names the rows of a call that the server refused.
fn with_rows(failure: Failure, source: &Source) -> Failure {
    if failure.cause != Cause::Refused {
        return failure;
    }
    let whose = if source.is_one_user { "one user".into() } else { source.place.day.to_string() };
    let line = source.line.map(|line| format!(", among them line {line}")).unwrap_or_default();
    failure.about(format_args!("the server refused the rows of {whose}{line}"))
}
