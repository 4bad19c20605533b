//! Stands in for the module on a server that lacks it, by running its commands here with `signin_fetched`.

use std::ops::Range;
use std::time::UNIX_EPOCH;

use redis::{Arg, Cmd, Value, from_redis_value};
use signin_commands::table::Command;
use signin_engine::error::Kind;
use signin_engine::slot::slot;
use signin_fetched::{Broken, Context, Link, Refusal};

use super::call::{Call, Route};
use super::queue::Sending;
use super::router::{FailedCall, Router};
use super::settings::Settings;
use crate::failure::{Cause, Failure, Result, failure};

/// What the module would know of itself.
pub struct StandIn {
    pub settings: Settings,
    for_commands: signin_commands::settings::Settings,
}

impl StandIn {
    pub fn new(router: &mut Router) -> Result<Self> {
        let settings = Settings::without_module(router)?;
        Ok(Self { for_commands: settings.for_commands()?, settings })
    }

    /// Gives each of `calls`, which are all the module's, its reply or its refusal. A call whose keys changed under it
    /// is run again, for as long as `--retry-for` allows.
    pub fn answer_all(&self, router: &mut Router, calls: &[Call]) -> Result<Vec<Result<Value>>, FailedCall> {
        let mut answers = vec![Ok(Value::Nil); calls.len()];
        let mut open: Vec<_> = (0..calls.len()).collect();
        let mut backoff = router.backoff();
        while let Some(&first) = open.first() {
            let round = self.round(router, open.iter().map(|index| &calls[*index]).collect());
            let round = round.map_err(|failure| FailedCall(first, failure))?;
            let mut reason = None;
            for (index, answer) in std::mem::take(&mut open).into_iter().zip(round) {
                match answer {
                    Err(Refusal::Error(error)) if error.kind() == Kind::Transient => {
                        reason.get_or_insert(FailedCall(index, explain(Refusal::Error(error))));
                        open.push(index);
                    }
                    answer => answers[index] = answer.map_err(explain),
                }
            }
            if let Some(reason) = reason.filter(|_| !backoff.wait()) {
                return Err(reason);
            }
        }
        Ok(answers)
    }

    /// Runs each of `calls` once.
    fn round(&self, router: &mut Router, calls: Vec<&Call>) -> Result<Vec<Result<Value, Refusal>>> {
        let unpacked = calls.iter().map(|call| unpack(call)).collect::<Vec<_>>();
        let now = time(router, calls[0].route.clone())?;
        let context = Context { settings: &self.for_commands, now, is_cluster: router.is_cluster() };
        with_link(router, |link| signin_fetched::run(link, &context, &unpacked))
    }
}

/// See [`signin_fetched::find_listed`].
pub fn find_listed(router: &mut Router, map: &[u8], bits: Range<u64>, users: &[Vec<u8>]) -> Result<Vec<Option<u64>>> {
    let mut backoff = router.backoff();
    loop {
        match with_link(router, |link| signin_fetched::find_listed(link, map, bits.clone(), users))? {
            Err(error) if error.kind() == Kind::Transient && backoff.wait() => {}
            found => return found.map_err(|error| explain(Refusal::Error(error))),
        }
    }
}

fn with_link<T>(router: &mut Router, work: impl FnOnce(&mut dyn Link) -> Result<T, Broken>) -> Result<T> {
    let mut link = RouterLink { router, failure: None };
    work(&mut link).map_err(|Broken| link.failure.expect("the link says why"))
}

/// Sends plain commands through a router, and keeps the failure that ends that.
struct RouterLink<'r> {
    router: &'r mut Router,
    failure: Option<Failure>,
}

impl RouterLink<'_> {
    fn send(&mut self, commands: &[Cmd]) -> Result<Vec<Result<Value, String>>> {
        let call = |command: &Cmd| {
            let Some(Arg::Simple(key)) = command.args_iter().nth(1) else { unreachable!("each command has a key") };
            Call { route: Route::Slot(slot(key)), packed: command.get_packed_command() }
        };
        let calls: Vec<_> = commands.iter().map(call).collect();
        let answers = self.router.answer_all(&calls, Sending::Pipelined).map_err(|failed| failed.1)?;
        let sort = |answer: Result<Value>| match answer {
            Err(failure) if failure.cause != Cause::Refused => Err(failure),
            answer => Ok(answer.map_err(|refusal| refusal.message)),
        };
        answers.into_iter().map(sort).collect()
    }
}

impl Link for RouterLink<'_> {
    fn exchange(&mut self, commands: &[Cmd]) -> Result<Vec<Result<Value, String>>, Broken> {
        self.send(commands).map_err(|failure| {
            self.failure = Some(failure);
            Broken
        })
    }
}

fn unpack(call: &Call) -> signin_fetched::Call {
    let mut words: Vec<Vec<u8>> = call.words().map(Vec::from).collect();
    let command = Command::named(&words.remove(0)).expect("the tool sends only commands of the table");
    signin_fetched::Call { command, words }
}

/// In Unix seconds, the time of the node at `route`, or of this machine if the login may not run TIME.
fn time(router: &mut Router, route: Route) -> Result<i64> {
    let call = Call { route, packed: redis::cmd("TIME").get_packed_command() };
    match router.answer_all(&[call], Sending::Pipelined).map_err(|failed| failed.1)?.remove(0) {
        Err(failure) if failure.cause == Cause::Refused => {
            Ok(UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64))
        }
        reply => Ok(from_redis_value::<(i64, i64)>(reply?)?.0),
    }
}

/// A refusal as the router would give that of the module.
fn explain(refusal: Refusal) -> Failure {
    match refusal {
        Refusal::Error(error) if error.kind() == Kind::Invalid => failure!(Refused, "{error}"),
        Refusal::Error(error) if error.kind() == Kind::Transient => failure!(Unreachable, "on every try, {error}"),
        Refusal::Error(error) => failure!(Refused, "{} {error}", error.kind().code()),
        Refusal::NeedsModule(error) => failure!(NoModule, "{error}, which this server lacks"),
    }
}
