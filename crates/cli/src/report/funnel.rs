//! The users who go on from a check-in to the steps of `--funnel`.

use redis::FromRedisValue;
use signin_commands::syntax::Opt;
use signin_commands::table::Command;
use signin_engine::day::Span;

use super::source::Source;
use crate::failure::Result;
use crate::options::option;

/// The users who reach each step, the first step being a check-in during `days`. It is empty without `--funnel`.
///
/// With a `split`, it has those numbers for each group instead.
pub fn read<T: FromRedisValue>(source: &mut Source, days: Span, split: &[String]) -> Result<Vec<T>> {
    let args = source.args;
    if args.funnel.is_empty() {
        return Ok(Vec::new());
    }
    // Like every figure of the report, the funnel counts no day after the last.
    let window = [option(Opt::Within, [args.within]), option(Opt::Until, [days.last])].concat();
    source.over(Command::Funnel, days, &[option(Opt::Step, &args.funnel), window, split.to_vec()])
}
