//! Checks that the keys which a request reads exist.
//!
//! The module reads a missing key as empty, so a misspelt name would give a wrong answer and no error.

use std::collections::BTreeSet;

use redis::Value;
use signin_commands::syntax;
use signin_engine::day::{Day, Span};
use signin_engine::pattern::Pattern;
use signin_engine::text::Quoted;

use super::request::{Input, Request};
use crate::failure::{Cause, Failure, Result, failure, tell_user};
use crate::server::{Call, Server};

/// One EXISTS of this many names holds the server for a fraction of a millisecond.
const NAMES_AT_ONCE: usize = 1000;
/// Holidays and freezes may be booked ahead, so a pattern's only key may be next year's.
const DAYS_AHEAD: i32 = 366;

/// Fails on the first input of the `requests` that has no key in any of `parts`.
pub fn check(server: &mut Server, requests: &[Request], parts: &[u64], today: Day) -> Result<()> {
    let days = Span::new(Day::FIRST, Day::LAST.min(today + DAYS_AHEAD));
    let mut checked = BTreeSet::new();
    for input in requests.iter().flat_map(Request::inputs).filter(|input| checked.insert(&input.name.text)) {
        match has_a_key(server, &input, parts, days) {
            Ok(true) => {}
            Ok(false) => return Err(missing(&input)),
            // A login that may run only the module's commands still gets its answer.
            Err(failure) if failure.cause == Cause::Refused => {
                let name = Quoted(input.name.text.as_bytes());
                tell_user(format_args!("warning: can't tell whether {name} is misspelt: {failure}"));
            }
            Err(failure) => return Err(failure),
        }
    }
    Ok(())
}

/// The error for an input that has no key.
pub fn missing(input: &Input) -> Failure {
    let name = Quoted(input.name.text.as_bytes());
    let place = if input.name.is_template { " in any bucket or shard" } else { "" };
    let subject = input.option.map_or(name.to_string(), |option| format!("{} {name}", option.keyword()));
    failure!(Usage, "no key matches {subject}{place}; check the spelling, or give --allow-missing to read it as empty")
}

fn has_a_key(server: &mut Server, input: &Input, parts: &[u64], days: Span) -> Result<bool> {
    let parts = if input.name.is_template { parts } else { &[0] };
    for part in parts {
        let text = input.name.text_for(*part)?;
        let found = match input.name.kind {
            syntax::Value::Key(_) => any_exists(server, [text].into_iter())?,
            _ => {
                let pattern = Pattern::parse(&text)?;
                // The module refuses `%u` in a report, and says why.
                pattern.has_user() || any_exists(server, names_newest_first(&pattern, days))?
            }
        };
        if found {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The names that `pattern` gives on `days`, each once.
fn names_newest_first(pattern: &Pattern, days: Span) -> impl Iterator<Item = Vec<u8>> {
    let names = days.days().rev().filter_map(|day| pattern.with_roster(day, <[u8]>::to_vec));
    let mut previous = None;
    names.filter(move |name| previous.replace(name.clone()).as_ref() != Some(name))
}

/// Stops asking at the first batch that has a key. All names must be in one slot.
fn any_exists(server: &mut Server, mut names: impl Iterator<Item = Vec<u8>>) -> Result<bool> {
    loop {
        let mut words = vec![b"EXISTS".to_vec()];
        words.extend(names.by_ref().take(NAMES_AT_ONCE));
        if words.len() == 1 {
            return Ok(false);
        }
        if server.one(Call::keyed(&words))? != Value::Int(0) {
            return Ok(true);
        }
    }
}
