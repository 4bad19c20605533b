//! Runs calls, in groups that share their round trips.
//!
//! A check-in needs the length of each key before it writes, and the old bits after. So that this takes three pipelines
//! for thousands of calls, and not several for each, a call may be run up to three times; see [`Purpose`].

use redis::Value;
use signin_commands::declaration::Effect;
use signin_commands::reply::Reply;
use signin_commands::settings::Settings;
use signin_commands::table::Command;
use signin_engine::pattern::has_percent;
use signin_engine::source::finish_now;
use signin_engine::{Error, error};

use crate::bit_writes::{self, BitWrite};
use crate::keyspace::{Fetched, Guesses, Purpose};
use crate::known::Known;
use crate::link::{Broken, Link};
use crate::values;

/// The calls of a group have about so many words, which bounds the keys and bits that it keeps in memory.
const WORDS_IN_A_GROUP: usize = 32 << 10;
/// The writes that can be made of plain commands.
const WRITES: [Command; 3] = [Command::Define, Command::CheckIn, Command::Store];

/// A call of one of the module's commands.
pub struct Call {
    pub command: Command,
    /// Those after the command's name.
    pub words: Vec<Vec<u8>>,
}

/// What the module would know of its server.
pub struct Context<'s> {
    pub settings: &'s Settings,
    /// In Unix seconds.
    pub now: i64,
    pub is_cluster: bool,
}

/// Why a call has no reply.
#[derive(Clone, Debug)]
pub enum Refusal {
    /// The module would have refused it too. After a transient error, the same call may well succeed.
    Error(Error),
    /// It can't be done with plain commands.
    NeedsModule(Error),
}

/// What came of one run of a call.
struct Run {
    answer: Result<Value, Refusal>,
    guesses: Guesses,
    bit_writes: Vec<BitWrite>,
}

/// Answers each of `calls` as the module would. Unlike the module, it doesn't write a call's keys in one step, and the
/// calls of one command that follow each other may see the keys as they were before the first of them.
pub fn run(link: &mut dyn Link, context: &Context, calls: &[Call]) -> Result<Vec<Result<Value, Refusal>>, Broken> {
    let mut answers = Vec::with_capacity(calls.len());
    while answers.len() < calls.len() {
        let group = first_group(&calls[answers.len()..]);
        let known = Known::new(link, context.is_cluster, group[0].command == Command::CheckIn);
        answers.extend(run_group(&known, context, group));
        known.remote.check()?;
    }
    Ok(answers)
}

/// The first of `calls`, and those after it that can share its round trips. A report runs alone, since it takes long.
fn first_group(calls: &[Call]) -> &[Call] {
    let command = calls[0].command;
    let mut words = 0;
    let joins = |call: &&Call| {
        words += call.words.len();
        call.command == command && command.declaration().report.is_none() && words <= WORDS_IN_A_GROUP
    };
    &calls[..calls.iter().take_while(joins).count().max(1)]
}

fn run_group(known: &Known, context: &Context, calls: &[Call]) -> Vec<Result<Value, Refusal>> {
    let run = |call, purpose| run_once(known, context, call, purpose);
    if calls[0].command.declaration().report.is_some() {
        return vec![run(&calls[0], Purpose::Earnest).answer];
    }
    let patterns = calls.iter().filter_map(|call| call.words.first()).filter(|key| has_percent(key));
    known.hashes.fetch_records(&known.remote, patterns.map(Vec::as_slice).collect());

    let mut runs: Vec<_> = calls.iter().map(|call| run(call, Purpose::Survey)).collect();
    let mut guesses = Guesses::default();
    for run in &runs {
        guesses.lengths.extend(run.guesses.lengths.iter().cloned());
        guesses.strings.extend(run.guesses.strings.iter().cloned());
    }
    known.lengths.measure(&known.remote, guesses.lengths.into_iter().collect());
    known.strings.fetch(&known.remote, guesses.strings.into_iter().collect());
    for (call, surveyed) in calls.iter().zip(&mut runs).filter(|(_, surveyed)| !surveyed.guesses.is_empty()) {
        *surveyed = run(call, Purpose::Earnest);
    }

    let writes: Vec<_> = runs.iter().map(|run| &run.bit_writes[..]).collect();
    let sent = bit_writes::send(&known.remote, &writes);
    let answer = |((call, planned), are_new): ((_, Run), Result<Vec<bool>, Error>)| match are_new {
        Ok(are_new) if are_new.contains(&false) => run(call, Purpose::Reply(are_new.into_iter())).answer,
        Ok(_) => planned.answer,
        Err(error) => Err(Refusal::Error(error)),
    };
    calls.iter().zip(runs).zip(sent).map(answer).collect()
}

fn run_once(known: &Known, context: &Context, call: &Call, purpose: Purpose) -> Run {
    let declaration = call.command.declaration();
    if declaration.effect != Effect::Reads && !WRITES.contains(&call.command) {
        let refusal = Refusal::NeedsModule(error!("{} needs the signin module", declaration.name));
        return Run { answer: Err(refusal), guesses: Guesses::default(), bit_writes: Vec::new() };
    }
    let words: Vec<_> = call.words.iter().map(Vec::as_slice).collect();
    let mut keyspace = Fetched::new(known, purpose);
    let mut reply = Reply::default();
    let outcome = finish_now(call.command.execute(&words, context.settings, context.now, &mut keyspace, &mut reply));
    let (outcome, effects) = keyspace.finish(outcome);
    let answer = match (effects.needs_module, outcome) {
        (Some(error), _) => Err(Refusal::NeedsModule(error)),
        (None, Err(error)) => Err(Refusal::Error(error)),
        (None, Ok(())) => Ok(values::received(&reply)),
    };
    let bit_writes = if answer.is_ok() { effects.bit_writes } else { Vec::new() };
    Run { answer, guesses: effects.guesses, bit_writes }
}
