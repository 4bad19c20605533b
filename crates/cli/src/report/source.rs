//! Asks the population for a report's figures, always about the same users.

use std::fmt::Display;

use redis::{FromRedisValue, Value, from_redis_value};
use signin_commands::syntax::Opt;
use signin_commands::table::Command;
use signin_engine::day::{Day, Span};

use super::args::Options;
use super::dates::first_day_of;
use crate::failure::Result;
use crate::options::option;
use crate::population::{Population, Request, user_text};

/// Where a report's figures come from: the buckets, and the options that choose users and days.
pub struct Source<'a, 'p> {
    pub args: &'a Options,
    /// The bitmaps that `--split` stands for.
    pub group_keys: &'a [String],
    pub population: &'a mut Population<'p>,
    pub today: Day,
}

/// A request about the report's users. `operands` and `options` are the command's own arguments.
pub fn request(
    args: &Options,
    command: Command,
    operands: &[&dyn Display],
    options: &[Vec<String>],
) -> Result<Request> {
    let operands = operands.iter().map(ToString::to_string).collect();
    let users = [option(Opt::Filter, &args.filter), option(Opt::Exclude, &args.exclude), option(Opt::Ids, &args.ids)];
    Request::new(command, &args.key, [operands, options.concat(), users.concat(), args.days.words()].concat())
}

/// A user or a tier's name in a reply, as text.
pub fn name_of(value: Value) -> Result<String> {
    Ok(String::from_utf8_lossy(&user_text(value)?).into())
}

impl Source<'_, '_> {
    /// The merged reply to a command.
    pub fn ask<T: FromRedisValue>(
        &mut self,
        command: Command,
        operands: &[&dyn Display],
        options: &[Vec<String>],
    ) -> Result<T> {
        Ok(from_redis_value(self.population.ask(&request(self.args, command, operands, options)?)?)?)
    }

    /// The merged reply to a command that takes a range of days.
    pub fn over<T: FromRedisValue>(&mut self, command: Command, span: Span, options: &[Vec<String>]) -> Result<T> {
        self.ask(command, &[&span.first, &span.last], options)
    }

    /// The first day and the active users of each period.
    pub fn trend(&mut self, span: Span, options: &[Vec<String>]) -> Result<Vec<(Day, u64)>> {
        let rows: Vec<(String, u64)> = self.over(Command::Trend, span, options)?;
        rows.into_iter().map(|(period, users)| Ok((first_day_of(&period)?, users))).collect()
    }

    /// The active users of each day, among all users of the roster and not only the report's.
    pub fn daily_users_of_roster(&mut self, span: Span) -> Result<Vec<u64>> {
        let words = [vec![span.first.to_string(), span.last.to_string()], self.args.days.words()].concat();
        let unfiltered = Request::new(Command::Trend, &self.args.key, words)?;
        let rows: Vec<(String, u64)> = from_redis_value(self.population.ask(&unfiltered)?)?;
        Ok(rows.into_iter().map(|(_, users)| users).collect())
    }

    /// Whether any of the report's users checked in during `span`, which may be empty or begin before 1970.
    pub fn has_checkins(&mut self, span: Span) -> Result<bool> {
        let span = Span::new(span.first.max(Day::FIRST), span.last);
        Ok(!span.is_empty() && self.over::<u64>(Command::Active, span, &[])? > 0)
    }
}
