//! The `signin` section of INFO.

use std::ffi::c_int;

use signin_engine::clock::Clock;

use super::api::{c_string, guarded, now, raw};
use super::config;
use crate::stats;

pub unsafe extern "C" fn section(context: *mut raw::RedisModuleInfoCtx, _crashing: c_int) {
    let _ = guarded(|| {
        let settings = config::current();
        let clock = Clock::new(settings.zone.clone(), settings.day_start, now());
        let threads = 1 + settings.hardware.workers.as_ref().map_or(0, |pool| pool.current_num_threads());
        let state = [
            ("timezone", clock.zone().to_string()),
            ("today", clock.today().to_string()),
            ("vector", settings.hardware.backend.name().into()),
            ("threads", threads.to_string()),
        ];
        let counters = stats::ALL.iter().map(|(name, counter)| (*name, counter.get().to_string()));
        // SAFETY: the context is valid during this callback, and the server copies the strings.
        unsafe {
            api!(RedisModule_InfoAddSection)(context, c"".as_ptr());
            for (name, value) in state.into_iter().chain(counters) {
                let (name, value) = (c_string(name.to_lowercase()), c_string(value));
                api!(RedisModule_InfoAddFieldCString)(context, name.as_ptr(), value.as_ptr());
            }
        }
        Ok(())
    });
}
