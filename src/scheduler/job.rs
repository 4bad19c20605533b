//! A long call whose client is blocked.
//!
//! The client is always unblocked, when the job is dropped, even if it has gone away meanwhile.

use std::ptr::null_mut;
use std::time::Instant;

use redis_module::raw;
use signin_commands::declaration::Effect;
use signin_commands::reply::Page;
use signin_engine::Result;

use super::task::Task;
use crate::api::{Context, guarded};
use crate::stats;

/// How often a call begins again because its data was replaced, before its client is told to try again.
const MAX_RESTARTS: u32 = 3;

/// The server's handle on a blocked client.
pub type BlockedClient = *mut raw::RedisModuleBlockedClient;

enum Stage {
    Computing,
    Replying(std::vec::IntoIter<Page>),
    Abandoned,
}

pub struct Job {
    pub task: Task,
    pub client: BlockedClient,
    /// Collects the reply, which the client gets when it is unblocked.
    outbox: *mut raw::RedisModuleCtx,
    stage: Stage,
    restarts: u32,
}

impl Job {
    /// Blocks the client of the running command. If the task `has_ended`, only its reply is left to send.
    pub fn block(
        context: Context,
        task: Task,
        has_ended: bool,
        on_disconnect: unsafe extern "C" fn(*mut raw::RedisModuleCtx, BlockedClient),
    ) -> Self {
        // SAFETY: the context is valid, and both handles are ours until the job is dropped.
        let client = unsafe { api!(RedisModule_BlockClient)(context.raw(), None, None, None, 0) };
        // SAFETY: the client is blocked.
        let outbox = unsafe {
            api!(RedisModule_SetDisconnectCallback)(client, Some(on_disconnect));
            api!(RedisModule_GetThreadSafeContext)(client)
        };
        stats::JOBS_STARTED.add(1);
        stats::JOBS_RUNNING.add(1);
        let stage = if has_ended { Stage::Replying(task.take_pages().into_iter()) } else { Stage::Computing };
        Self { task, client, outbox, stage, restarts: 0 }
    }

    /// Gives up the work. The job ends in its next slice.
    pub fn abandon(&mut self) {
        self.stage = Stage::Abandoned;
        stats::JOBS_ABORTED.add(1);
    }

    /// Takes note that the client has gone away. A check-in or an erasure that was sent is carried out all the same.
    pub fn lose_client(&mut self) {
        if self.task.command().declaration().effect != Effect::WritesKey {
            self.abandon();
        }
    }

    /// Lets go of any summaries that the job holds, by beginning again without them.
    pub fn release_summaries(&mut self) {
        if matches!(self.stage, Stage::Computing) && self.task.gate().bar_summaries() {
            stats::JOBS_RESTARTED.add(1);
            // The arguments had room before, and the limit is checked again when the call next asks for memory.
            let _ = self.task.begin_again();
        }
    }

    /// Runs the job until `deadline`. Returns whether it is finished.
    pub fn advance(&mut self, timer: Context, deadline: Instant) -> bool {
        // SAFETY: this is a callback, and the outbox lives as long as the job.
        let outbox = unsafe { Context::new(self.outbox) };
        // SAFETY: the client is blocked. This makes SLOWLOG and INFO commandstats count the slices.
        unsafe { api!(RedisModule_BlockedClientMeasureTimeStart)(self.client) };
        if let Stage::Computing = self.stage
            && let Err(error) = guarded(|| self.compute(timer, deadline))
        {
            outbox.send_error(&error);
            self.abandon();
        }
        let is_finished = match &mut self.stage {
            Stage::Computing => false,
            Stage::Abandoned => true,
            Stage::Replying(pages) => {
                for page in pages.by_ref() {
                    outbox.send(&page);
                    if Instant::now() >= deadline {
                        break;
                    }
                }
                pages.len() == 0
            }
        };
        // SAFETY: the client is blocked.
        unsafe { api!(RedisModule_BlockedClientMeasureTimeEnd)(self.client) };
        is_finished
    }

    fn compute(&mut self, timer: Context, deadline: Instant) -> Result<()> {
        match self.task.run_in_timer(timer, deadline) {
            None => self.task.gate().pause(),
            Some(Ok(())) => {
                self.stage = Stage::Replying(self.task.take_pages().into_iter());
                Ok(())
            }
            Some(Err(_)) if self.task.gate().can_begin_again() && self.restarts < MAX_RESTARTS => {
                self.restarts += 1;
                stats::JOBS_RESTARTED.add(1);
                self.task.begin_again()
            }
            Some(Err(error)) => Err(error),
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        stats::JOBS_RUNNING.subtract(1);
        // SAFETY: neither handle is used again.
        unsafe {
            api!(RedisModule_FreeThreadSafeContext)(self.outbox);
            api!(RedisModule_UnblockClient)(self.client, null_mut());
        }
    }
}
