//! Which days may have a roster. No key lists them.

use signin_engine::Result;
use signin_engine::day::{Day, Span};
use signin_engine::pattern::Pattern;

use crate::keyspace::Keyspace;

/// The names of so many keys are looked through in a few tenths of a millisecond.
const FEW_KEYS: usize = 1000;

/// The days of `span` on which any of `patterns` may have a roster, the latest first. In a small database the names of
/// its keys tell. Otherwise it is all of them.
pub fn days_to_search(keyspace: &impl Keyspace, patterns: &[&Pattern], span: Span) -> Result<Vec<Day>> {
    let mut days = Vec::new();
    let note = |name: &[u8]| days.extend(patterns.iter().filter_map(|pattern| pattern.day_named(name)));
    if !patterns.is_empty() && !keyspace.visit_few_keys(FEW_KEYS, note)? {
        return Ok(span.days().rev().collect());
    }
    days.retain(|day| span.contains(*day));
    days.sort_unstable_by(|one, other| other.cmp(one));
    days.dedup();
    Ok(days)
}
