//! From the server's call of a command to its handler.
//!
//! A call first runs on the stack, on the server's own arguments, and allocates nothing. If that trial turns out long,
//! it is dropped, which is harmless because nothing is written before a handler's last pause, and begun again as a
//! job that owns its arguments.

use std::ffi::c_int;
use std::rc::Rc;

use signin_engine::syntax::MAX_USERS;
use signin_engine::{Result, ensure};

use super::api::{Context, OK, RawText, bytes_of, guarded, now, raw};
use super::gate::Gate;
use super::meter::Pace;
use super::{config, jobs};
use crate::commands::{COMMANDS, Call, Command, Effect};
use crate::reply::Reply;
use crate::settings::Settings;

/// The largest batch, and every option as often as it may be given.
const MAX_ARGUMENTS: usize = MAX_USERS + 400;
const MAX_ARGUMENT_BYTES: usize = 16 << 20;
/// The longest `AFTER` list fits.
const MAX_WORD_BYTES: usize = 512 << 10;
/// More than this is a batch that would not get through a trial.
const MAX_TRIAL_ARGUMENTS: usize = 256;

type EntryPoint = unsafe extern "C" fn(*mut raw::RedisModuleCtx, *mut RawText, c_int) -> c_int;

/// The server doesn't say which command it is calling, so each has a function of its own.
macro_rules! entry_points {
    ($($index:literal)+) => { [$(enter::<$index>),+] };
}

pub const ENTRY_POINTS: [EntryPoint; 32] =
    entry_points!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
const _: () = assert!(COMMANDS.len() <= ENTRY_POINTS.len());

unsafe extern "C" fn enter<const INDEX: usize>(
    context: *mut raw::RedisModuleCtx,
    argv: *mut RawText,
    argc: c_int,
) -> c_int {
    // SAFETY: the server passes a context and `argc` arguments that live until we return.
    let (context, argv) = unsafe { (Context::new(context), std::slice::from_raw_parts(argv, argc as usize)) };
    answer(context, INDEX, argv);
    OK
}

#[inline(never)]
fn answer(context: Context, index: usize, argv: &[RawText]) {
    if let Err(error) = guarded(|| run(context, &COMMANDS[index], argv)) {
        context.send_error(&error);
    }
}

fn run(context: Context, command: &'static Command, argv: &[RawText]) -> Result<()> {
    ensure!(argv.len() <= MAX_ARGUMENTS, "too many arguments; the limit is {MAX_USERS} users a call");
    let (mut few, mut many) = ([&[][..]; 12], Vec::new());
    let words = few.get_mut(..argv.len() - 1).unwrap_or_else(|| {
        many.resize(argv.len() - 1, &[][..]);
        &mut many
    });
    let mut bytes = 0;
    for (word, argument) in words.iter_mut().zip(&argv[1..]) {
        // SAFETY: the arguments live until the command returns, and a job copies them.
        *word = unsafe { bytes_of(*argument) };
        ensure!(word.len() <= MAX_WORD_BYTES, "an argument has {} bytes; the limit is 512 KB", word.len());
        bytes += word.len();
    }
    let words = &*words;
    ensure!(bytes <= MAX_ARGUMENT_BYTES, "the arguments are over the limit of 16 MB");

    let (settings, now) = (config::current(), now());
    let at_once = |pace| -> Result<bool> {
        let gate = Gate::new(context, command, argv, &settings, pace);
        let mut reply = Reply::default();
        let call = Call::new(command, words, &gate, &settings, now)?;
        let Some(outcome) = (command.handler.at_once)(&call, &mut reply) else { return Ok(false) };
        outcome?;
        reply.growth()?;
        reply.pages().for_each(|page| context.send(page));
        Ok(true)
    };
    if command.effect != Effect::WritesKey {
        if argv.len() <= MAX_TRIAL_ARGUMENTS && at_once(Pace::Trial)? {
            return Ok(());
        }
        if !context.is(raw::REDISMODULE_CTX_FLAGS_DENY_BLOCKING
            | raw::REDISMODULE_CTX_FLAGS_LUA
            | raw::REDISMODULE_CTX_FLAGS_MULTI)
        {
            let gate = Rc::new(Gate::new(context, command, argv, &settings, jobs::inline_pace()));
            gate.meter.reserve(bytes + size_of_val(words))?;
            return jobs::start(context, gate.clone(), Box::pin(owning(command, words, gate, settings, now)));
        }
    }
    assert!(at_once(Pace::Unbroken)?, "an unbroken call never pauses");
    Ok(())
}

/// The call as a future that needs nothing of the command's stack or arguments.
fn owning(
    command: &'static Command,
    words: &[&[u8]],
    gate: Rc<Gate>,
    settings: Rc<Settings>,
    now: i64,
) -> impl Future<Output = Result<Reply>> + use<> {
    let (bytes, lengths): (_, Vec<_>) = (words.concat(), words.iter().map(|word| word.len()).collect());
    async move {
        let mut rest = &bytes[..];
        let words: Vec<_> = lengths.into_iter().map(|len| rest.split_off(..len).unwrap_or_default()).collect();
        let (call, mut reply) = (Call::new(command, &words, &gate, &settings, now)?, Reply::default());
        (command.handler.boxed)(&call, &mut reply).await?;
        reply.growth()?;
        Ok(reply)
    }
}
