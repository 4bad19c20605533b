//! Sends batches on a thread of its own, so that the file is read while the server works.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use redis::Value;

use super::batches::{Batch, Source};
use crate::failure::{Cause, Failure};
use crate::server::{Server, Writer};

const QUEUED_BATCHES: usize = 2;

/// What the server has acknowledged.
#[derive(Default)]
pub struct Written {
    pub rows: u64,
    pub new: u64,
    /// Whether anything was sent at all.
    pub begun: bool,
    pub failure: Option<Failure>,
}

pub struct Sender {
    queue: SyncSender<Batch>,
    thread: JoinHandle<Written>,
}

impl Sender {
    pub fn start(server: Server) -> Self {
        let (queue, batches) = sync_channel::<Batch>(QUEUED_BATCHES);
        let thread = thread::spawn(move || {
            let mut written = Written::default();
            let mut writer = Writer::new(server);
            written.failure = batches.into_iter().try_for_each(|batch| written.write(&mut writer, &batch)).err();
            written
        });
        Self { queue, thread }
    }

    /// False once sending has failed; [`Self::finish`] then says why.
    pub fn send(&self, batches: Vec<Batch>) -> bool {
        batches.into_iter().all(|batch| self.queue.send(batch).is_ok())
    }

    pub fn finish(self) -> Written {
        drop(self.queue);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Written {
    fn write(&mut self, writer: &mut Writer, batch: &Batch) -> Result<(), Failure> {
        self.begun = true;
        let written = writer.write(&batch.calls)?;
        for (source, answer) in batch.sources.iter().zip(written.answers) {
            let reply = answer.map_err(|failure| locate(failure, *source))?;
            self.rows += source.rows as u64;
            if let (Value::Int(new), false) = (reply, written.repeated) {
                self.new += new.unsigned_abs();
            }
        }
        Ok(())
    }
}

fn locate(failure: Failure, Source { day, line, .. }: Source) -> Failure {
    if failure.cause != Cause::Refused {
        return failure;
    }
    failure.about(format_args!("the server refused the rows of {day}, among them line {line}"))
}
