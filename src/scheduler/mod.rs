//! Runs long calls in slices between other clients' commands. It knows nothing of what they compute.

mod arguments;
mod events;
mod job;
mod queues;
mod slices;
mod start;
mod task;
mod valkey_pipelines;

pub use events::release_summaries;
use signin_engine::Result;
pub use slices::on_cron;
pub use start::continue_long_call;
pub use task::Task;

use crate::api::Context;

/// Sets the scheduler up. `context` is that of `RedisModule_OnLoad`.
pub fn load(context: Context) -> Result<()> {
    events::subscribe(context)?;
    slices::load(context);
    valkey_pipelines::load(context);
    Ok(())
}
