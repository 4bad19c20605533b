//! Asks the population for a report's figures, always about the same users.

use std::fmt::Display;

use redis::{FromRedisValue, from_redis_value};
use signin_engine::day::{Day, Span};
use signin_engine::syntax::Opt;

use super::Args;
use crate::failure::{Result, failure};
use crate::options::option;
use crate::population::{Command, Population, Request};

pub struct Source<'a, 'p> {
    pub args: &'a Args,
    pub population: &'a mut Population<'p>,
    pub today: Day,
}

/// A request of the report. `operands` and `options` are the command's own arguments.
pub fn request(args: &Args, command: Command, operands: &[&dyn Display], options: &[Vec<String>]) -> Result<Request> {
    let operands = operands.iter().map(ToString::to_string).collect();
    let users = [option(Opt::Filter, &args.filter), option(Opt::Exclude, &args.exclude), option(Opt::Ids, &args.ids)];
    Request::new(command, &args.key, [operands, options.concat(), users.concat(), args.days.words()].concat())
}

/// A period's name in a reply. The first week begins before 1970, so the clock would refuse it.
pub fn first_day(period: &str) -> Result<Day> {
    period.parse().map(Day::from_date).map_err(|error| failure!(Refused, "unexpected name of a period: {error}"))
}

impl Source<'_, '_> {
    pub fn ask<T: FromRedisValue>(
        &mut self,
        command: Command,
        operands: &[&dyn Display],
        options: &[Vec<String>],
    ) -> Result<T> {
        Ok(from_redis_value(self.population.ask(&request(self.args, command, operands, options)?)?)?)
    }

    pub fn over<T: FromRedisValue>(&mut self, command: Command, span: Span, options: &[Vec<String>]) -> Result<T> {
        self.ask(command, &[&span.first.max(Day::FIRST), &span.last], options)
    }

    /// The users of each period, with its first day.
    pub fn trend(&mut self, span: Span, option: Vec<String>) -> Result<Vec<(Day, u64)>> {
        let rows: Vec<(String, u64)> = self.over(Command::Trend, span, &[option])?;
        rows.into_iter().map(|(period, users)| Ok((first_day(&period)?, users))).collect()
    }
}
