//! The server's cron, which runs ten times a second by default, on a clock that never steps back.

use std::ffi::c_void;

use redis_module::raw;
use signin_engine::{Result, ensure};

use crate::api::{Context, OK, guarded};
use crate::{keyspace, scheduler, summaries};

/// `context` is that of `RedisModule_OnLoad`. The crate's wrapper for this event reads its data as another type, so it
/// is not used.
pub fn subscribe(context: Context) -> Result<()> {
    let cron = raw::RedisModuleEvent { id: raw::REDISMODULE_EVENT_CRON_LOOP, dataver: 1 };
    // SAFETY: the context is valid.
    let status = unsafe { api!(RedisModule_SubscribeToServerEvent)(context.raw(), cron, Some(tick)) };
    ensure!(status == OK, "can't subscribe to server events");
    Ok(())
}

unsafe extern "C" fn tick(context: *mut raw::RedisModuleCtx, _: raw::RedisModuleEvent, _: u64, _: *mut c_void) {
    // SAFETY: the context is valid until we return.
    let context = unsafe { Context::new(context) };
    let _ = guarded(|| {
        scheduler::on_cron(context.lock());
        keyspace::on_cron(context);
        summaries::tend(context);
        Ok(())
    });
}
