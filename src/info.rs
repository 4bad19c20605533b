//! The `signin` section of INFO.

use std::ffi::c_int;

use redis_module::{InfoContext, RedisResult, raw};
use signin_engine::clock::Clock;

use crate::api::{ServerLock, guarded, now_in_milliseconds};
use crate::{settings, stats, summaries};

/// The callback for `RedisModule_RegisterInfoFunc`.
pub unsafe extern "C" fn section(context: *mut raw::RedisModuleInfoCtx, _crashing: c_int) {
    // SAFETY: this is a callback from the server.
    let lock = unsafe { ServerLock::assume() };
    let _ = guarded(|| Ok(write_section(&InfoContext::new(context), lock)));
}

fn write_section(context: &InfoContext, lock: ServerLock) -> RedisResult<()> {
    let settings = &settings::current(lock).commands;
    let clock = Clock::new(settings.zone.clone(), settings.day_start, now_in_milliseconds() / 1000);
    let summaries = summaries::store(lock);
    let mut section = context
        .builder()
        .add_section("")
        .field("timezone", clock.zone().to_string())?
        .field("today", clock.today().to_string())?
        .field("vector", settings.hardware.backend.name())?
        .field("threads", settings.hardware.threads() as u64)?
        .field("summary_memory", summaries.memory() as u64)?
        .field("summary_hits", summaries.hits())?
        .field("summary_misses", summaries.misses())?;
    for (name, counter) in stats::ALL {
        section = section.field(&name.to_lowercase(), counter.get())?;
    }
    section.build_section()?.build_info().map(drop)
}
