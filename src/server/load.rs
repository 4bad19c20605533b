//! Loading and unloading.

use std::ffi::{CStr, c_int};
use std::io::ErrorKind;

use signin_engine::{Result, ensure};

use super::api::{Context, FAILED, OK, RawText, Text, bytes_of, find_function, guarded, log, raw};
use super::{config, describe, events, gate, info, jobs, workers};
use crate::stats;

/// Valkey refuses CLUSTER MIGRATESLOTS unless every module sets this. On Redis the bit may come to mean anything.
const VALKEY_ATOMIC_SLOT_MIGRATION: u32 = 1 << 5;

#[unsafe(no_mangle)]
unsafe extern "C" fn RedisModule_OnLoad(context: *mut raw::RedisModuleCtx, argv: *mut RawText, argc: c_int) -> c_int {
    let parts = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")];
    let version = parts.iter().fold(0, |version, part| version * 100 + part.parse().unwrap_or(0));
    // SAFETY: the server passes a context and `argc` arguments that live until we return.
    let (context, arguments) = unsafe {
        if raw::Export_RedisModule_Init(context, c"signin".as_ptr(), version, raw::REDISMODULE_APIVER_1 as c_int) != OK
        {
            return FAILED;
        }
        (Context::new(context), (0..argc as usize).map(|at| bytes_of(*argv.add(at))).collect::<Vec<_>>())
    };
    match guarded(|| load(context, &arguments)) {
        Ok(()) => OK,
        Err(error) => {
            log(c"warning", error);
            release();
            FAILED
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn RedisModule_OnUnload(_: *mut raw::RedisModuleCtx) -> c_int {
    // The server unloads no module that has a blocked client, so no job is running.
    release();
    OK
}

fn load(context: Context, arguments: &[&[u8]]) -> Result<()> {
    ensure!(
        newer_api!(RedisModule_RegisterStringConfig).is_some(),
        "this server is too old; the module needs Redis 7.0 or later, or Valkey"
    );
    std::panic::set_hook(Box::new(|panic| log(c"warning", panic.to_string().replace('\n', " "))));
    // The library may have stayed in memory since an earlier load.
    stats::ALL.iter().for_each(|(_, counter)| counter.set(0));
    for command in gate::PLAIN_COMMANDS {
        ensure!(exists(context, command), "the module needs the command {command:?}, which rename-command has removed");
    }

    let mut options =
        raw::REDISMODULE_OPTION_NO_IMPLICIT_SIGNAL_MODIFIED | raw::REDISMODULE_OPTIONS_HANDLE_REPL_ASYNC_LOAD;
    if !find_function(c"ValkeyModule_Alloc").is_null() {
        options |= VALKEY_ATOMIC_SLOT_MIGRATION;
    }
    // SAFETY: this is the context of `RedisModule_OnLoad`.
    unsafe {
        api!(RedisModule_SetModuleOptions)(context.raw(), options as c_int);
        api!(RedisModule_RegisterInfoFunc)(context.raw(), Some(info::section));
    }
    config::register(context, arguments)?;
    describe::register(context)?;
    events::subscribe(context)?;
    gate::load(context);
    jobs::load(context);
    Ok(())
}

fn release() {
    let _ = guarded(|| {
        jobs::unload();
        gate::unload();
        config::unload();
        workers::join();
        Ok(())
    });
}

fn exists(context: Context, command: &CStr) -> bool {
    let name = Text::new(command.to_bytes());
    // SAFETY: one argument is too few for each of these commands, so the call only sets errno and returns null.
    unsafe { api!(RedisModule_GetCommandKeys)(context.raw(), &mut name.raw(), 1, &mut 0) };
    std::io::Error::last_os_error().kind() != ErrorKind::NotFound
}
