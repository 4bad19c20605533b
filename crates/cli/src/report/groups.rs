//! The figures of each group that `--split` names.

use signin_commands::syntax::{MAX_KEYS, Opt};
use signin_commands::table::Command;
use signin_engine::day::Span;
use signin_engine::population::MAX_SPLIT_VALUES;

use super::activity::{MONTH, Snapshot, WEEK, days_up_to, last_values};
use super::cohorts::{Cohorts, MAX_PERIODS};
use super::funnel;
use super::range::Range;
use super::source::Source;
use crate::failure::Result;
use crate::numbers::share;

/// The most values that a group's reply has for one day, which is a row of RETENTION.
const MOST_VALUES_A_DAY: usize = 2 + MAX_PERIODS;

/// Those of the report's users who are in one bitmap.
pub struct Group {
    pub key: String,
    /// All who checked in during the range.
    pub users: u64,
    /// A value for each day up to the report's last. It may begin before the report does.
    pub dau: Vec<u64>,
    pub latest: Snapshot,
    pub cohorts: Cohorts,
    /// The users who reach each step of the funnel, if there is one.
    pub funnel: Vec<u64>,
}

/// The option that makes a command reply for each of `keys`.
pub fn split(keys: &[String]) -> Vec<String> {
    [&[Opt::Split.keyword().into(), keys.len().to_string()], keys].concat()
}

/// All groups. Their stickiness is the mean over the same `recent_days`, so that they can be compared.
pub fn read(source: &mut Source, range: &Range, recent_days: Span) -> Result<Vec<Group>> {
    let groups_at_once = (MAX_SPLIT_VALUES / (MOST_VALUES_A_DAY * range.days.len())).clamp(1, MAX_KEYS);
    let mut groups = Vec::new();
    for keys in source.group_keys.chunks(groups_at_once) {
        groups.extend(read_together(source, range, recent_days, keys)?);
    }
    Ok(groups)
}

/// The groups of `keys`, with one call for each figure.
fn read_together(source: &mut Source, range: &Range, recent_days: Span, keys: &[String]) -> Result<Vec<Group>> {
    let split = split(keys);
    let options = [split.clone()];
    let last = range.days.last;
    let users: Vec<u64> = source.over(Command::Active, range.days, &options)?;
    let wau: Vec<u64> = source.over(Command::Active, days_up_to(last, WEEK), &options)?;
    let mau: Vec<u64> = source.over(Command::Active, days_up_to(last, MONTH), &options)?;
    let days = days_up_to(last, range.days.len().max(recent_days.len()));
    let trends: Vec<Vec<(String, u64)>> = source.over(Command::Trend, days, &options)?;
    let mut cohorts = Cohorts::read_groups(source, range, &split)?.into_iter();
    let mut funnels = funnel::read(source, range.days, &split)?.into_iter();

    let group = |(index, key): (usize, &String)| {
        let dau: Vec<_> = trends[index].iter().map(|(_, users)| *users).collect();
        let recent = last_values(&dau, recent_days.len());
        let latest = Snapshot {
            dau: dau.last().copied().unwrap_or_default(),
            wau: wau[index],
            mau: mau[index],
            stickiness: share(recent.iter().sum(), mau[index] * recent.len() as u64),
        };
        Group {
            key: key.clone(),
            users: users[index],
            dau,
            latest,
            cohorts: cohorts.next().unwrap_or_default(),
            funnel: funnels.next().unwrap_or_default(),
        }
    };
    Ok(keys.iter().enumerate().map(group).collect())
}
