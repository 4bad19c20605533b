//! Loading, and the refusal to be unloaded.

use std::ffi::{CStr, c_int};
use std::io::ErrorKind;

use redis_module::server_events::register_server_events;
use redis_module::{ModuleOptions, raw};
use signin_engine::{Result, ensure, error};

use crate::api::{Argument, Context, FAILED, OK, guarded, is_valkey, server_string, warn};
use crate::{cron, describe, eviction, info, keyspace, scheduler, settings, summaries, workers};

/// Valkey refuses CLUSTER MIGRATESLOTS unless every module sets this. On Redis the bit may come to mean anything.
const VALKEY_ATOMIC_SLOT_MIGRATION: ModuleOptions = ModuleOptions::from_bits_retain(1 << 5);

#[unsafe(no_mangle)]
unsafe extern "C" fn RedisModule_OnLoad(
    context: *mut raw::RedisModuleCtx,
    argv: *mut *mut raw::RedisModuleString,
    argc: c_int,
) -> c_int {
    let parts = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")];
    let version = parts.iter().fold(0, |version, part| version * 100 + part.parse().unwrap_or(0));
    let api_version = raw::REDISMODULE_APIVER_1 as c_int;
    // SAFETY: this is the context of `RedisModule_OnLoad`.
    if unsafe { raw::Export_RedisModule_Init(context, c"signin".as_ptr(), version, api_version) } != OK {
        return FAILED;
    }
    // SAFETY: the server's context lives until we return.
    let context = unsafe { Context::new(context) };
    // SAFETY: so do its `argc` arguments.
    let arguments: Vec<_> = unsafe { Argument::list(argv, argc) }.iter().map(Argument::bytes).collect();
    let Err(error) = guarded(|| load(context, &arguments)) else { return OK };
    warn(error);
    let _ = guarded(|| {
        settings::forget(context.lock());
        workers::join();
        Ok(())
    });
    FAILED
}

/// A server keeps a pointer to each command that waits in a transaction or a pipeline, and would follow it into code
/// that is gone or has become another command. A module can't see such commands, so it is never safe to unload.
#[unsafe(no_mangle)]
extern "C" fn RedisModule_OnUnload(_: *mut raw::RedisModuleCtx) -> c_int {
    warn("the module can't be unloaded, as a queued command would crash the server; restart or fail over instead");
    FAILED
}

fn load(context: Context, arguments: &[&[u8]]) -> Result<()> {
    // The first came with Redis 7.0.0, and the second with 7.0.5.
    ensure!(
        newer_api!(RedisModule_RegisterStringConfig).is_some() && newer_api!(RedisModule_SetAbsExpire).is_some(),
        "this server is too old; the module needs Redis 7.0.5 or later, or Valkey"
    );
    std::panic::set_hook(Box::new(|panic| warn(panic)));
    for command in keyspace::PLAIN_COMMANDS {
        ensure!(exists(context, command), "the module needs the command {command:?}, which rename-command has removed");
    }

    let mut options = ModuleOptions::NO_IMPLICIT_SIGNAL_MODIFIED | ModuleOptions::HANDLE_REPL_ASYNC_LOAD;
    if is_valkey() {
        options |= VALKEY_ATOMIC_SLOT_MIGRATION;
    }
    context.wrapped().set_module_options(options);
    // SAFETY: this is the context of `RedisModule_OnLoad`.
    unsafe { api!(RedisModule_RegisterInfoFunc)(context.raw(), Some(info::section)) };
    settings::register(context, arguments)?;
    describe::register(context)?;
    register_server_events(&context.wrapped()).map_err(|cause| error!("{cause}"))?;
    scheduler::load(context)?;
    keyspace::load(context);
    summaries::load(context, scheduler::release_summaries);
    cron::subscribe(context)?;
    eviction::check(&context.wrapped());
    Ok(())
}

fn exists(context: Context, command: &CStr) -> bool {
    let mut name = server_string(command.to_bytes());
    // SAFETY: one argument is too few for each of these commands, so the call only sets errno and returns null.
    unsafe { api!(RedisModule_GetCommandKeys)(context.raw(), &mut name.inner, 1, &mut 0) };
    std::io::Error::last_os_error().kind() != ErrorKind::NotFound
}
