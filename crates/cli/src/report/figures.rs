//! Everything that a report shows, as numbers.

use redis::Value;
use signin_engine::day::Span;
use signin_engine::period::By;
use signin_engine::syntax::Opt;
use signin_engine::tiers::{Tiers, WeeklyTiers};

use super::activity::{Activity, MONTH};
use super::cohorts::{Cohorts, MAX_PERIODS};
use super::range::Range;
use super::source::{Source, first_day};
use crate::failure::Result;
use crate::numbers::counted;
use crate::options::option;
use crate::population::{Command, user_text};

const TOP_STREAKS: usize = 10;
/// The least length of each group of streaks.
const STREAK_GROUPS: [u64; 9] = [1, 2, 3, 4, 7, 14, 30, 60, 100];

pub struct Figures {
    pub range: Range,
    /// Unknown if the login may not read the server's settings.
    pub zone: Option<String>,
    pub users: u64,
    pub activity: Activity,
    pub cohorts: Cohorts,
    pub lifecycle: Vec<Period>,
    pub tiers: Vec<Bar>,
    /// Users with 1, 2, … of the last 30 days.
    pub frequency: Vec<u64>,
    pub streaks: Vec<Bar>,
    pub top: Vec<Bar>,
}

pub struct Bar {
    pub label: String,
    pub detail: Option<String>,
    pub value: u64,
}

pub struct Period {
    pub label: String,
    pub finished: bool,
    pub new: u64,
    pub returning: u64,
    pub resurrected: u64,
    pub dormant: u64,
}

impl Period {
    pub fn active(&self) -> u64 {
        self.new + self.returning + self.resurrected
    }
}

impl Figures {
    pub fn read(source: &mut Source) -> Result<Self> {
        let (args, range) = (source.args, Range::choose(source)?);
        let last_month = Span::new(range.days.last - (MONTH as i32 - 1), range.days.last);
        let week_start = args.week_start.as_ref().filter(|_| matches!(range.by, By::Week(_)));
        let by = [option(Opt::By, [range.unit()]), option(Opt::WeekStart, week_start)].concat();
        let grace = Vec::from_iter((range.days.last == range.today).then(|| "GRACE".into()));
        let streak_rules = [option(Opt::Day, [range.days.last]), grace];

        let top: Vec<(Value, u64)> = source.ask(Command::Top, &[&TOP_STREAKS], &streak_rules)?;
        let setting = source.population.settings.get("timezone").ok().flatten();
        let zone = args.days.tz.as_deref().or(setting).map(|zone| if zone.is_empty() { "UTC" } else { zone }.into());
        Ok(Self {
            range,
            zone,
            users: source.over(Command::Active, range.days, &[])?,
            activity: Activity::read(source, range.days)?,
            cohorts: cohorts(source, &range, by.clone())?,
            lifecycle: lifecycle(source, &range, by)?,
            tiers: tiers(source, last_month)?,
            frequency: source.over(Command::Frequency, last_month, &[])?,
            streaks: grouped_streaks(&source.ask::<Vec<_>>(Command::Streaks, &[], &streak_rules)?),
            top: bars(top)?,
        })
    }
}

/// Each tier's name is followed by its days, if the login may read them.
fn tiers(source: &mut Source, days: Span) -> Result<Vec<Bar>> {
    let levels = source.args.levels.as_deref();
    let rows: Vec<(Value, Option<u64>)> = source.over(Command::Tiers, days, &[option(Opt::Levels, levels)])?;
    let mut bars = bars(rows.into_iter().filter_map(|(name, users)| Some((name, users?))))?;
    let setting = source.population.settings.get("tiers").ok().flatten();
    let weekly = setting.map(|list| WeeklyTiers::parse(list.as_bytes())).transpose()?;
    let given = levels.map(|list| Tiers::parse(list.as_bytes())).transpose()?;
    let Some(tiers) = given.or(weekly.as_ref().map(|weekly| weekly.scaled(MONTH))) else { return Ok(bars) };
    for bar in &mut bars {
        let reach: Vec<_> =
            (0..=MONTH as u64).filter(|days| tiers.name(*days as u32) == bar.label.as_bytes()).collect();
        bar.detail = reach.first().zip(reach.last()).map(|(least, most)| days_from(*least, *most));
    }
    Ok(bars)
}

fn cohorts(source: &mut Source, range: &Range, by: Vec<String>) -> Result<Cohorts> {
    let members = source.args.cohort.as_ref().map_or_else(|| vec!["NEW".into()], |key| option(Opt::Cohort, [key]));
    let options = [by, members, option(Opt::Periods, [MAX_PERIODS]), option(Opt::Until, [range.days.last])];
    let rows: Vec<(String, u64, Vec<Option<u64>>)> = source.over(Command::Retention, range.days, &options)?;
    let rows = rows.into_iter().map(|(period, size, returned)| Ok((first_day(&period)?, size, returned)));
    Ok(Cohorts::new(range, rows.collect::<Result<_>>()?))
}

fn lifecycle(source: &mut Source, range: &Range, by: Vec<String>) -> Result<Vec<Period>> {
    let rows: Vec<(String, u64, u64, u64, u64)> = source.over(Command::Lifecycle, range.days, &[by])?;
    let period = |(period, new, returning, resurrected, dormant): (String, _, _, _, _)| {
        let first = first_day(&period)?;
        let (label, finished) = (range.label(first), range.has_finished(first, 0));
        Ok(Period { label, finished, new, returning, resurrected, dormant })
    };
    rows.into_iter().map(period).collect()
}

fn bars(rows: impl IntoIterator<Item = (Value, u64)>) -> Result<Vec<Bar>> {
    let bar =
        |(label, value)| Ok(Bar { label: String::from_utf8_lossy(&user_text(label)?).into(), detail: None, value });
    rows.into_iter().map(bar).collect()
}

/// STREAKS' rows in groups, up to the one with the longest streak.
fn grouped_streaks(rows: &[(u64, u64)]) -> Vec<Bar> {
    let longest = rows.last().map_or(0, |(length, _)| *length);
    let groups = STREAK_GROUPS.into_iter().enumerate().take_while(|(_, least)| *least <= longest);
    let bar = |(index, least): (usize, u64)| {
        let most = STREAK_GROUPS.get(index + 1).map_or(u64::MAX, |next| next - 1);
        let value = rows.iter().filter(|row| (least..=most).contains(&row.0)).map(|row| row.1).sum();
        Bar { label: days_from(least, most), detail: None, value }
    };
    groups.map(bar).collect()
}

fn days_from(least: u64, most: u64) -> String {
    match most {
        u64::MAX => format!("{least}+ days"),
        _ if most == least => counted(least, "day"),
        _ => format!("{least}–{most} days"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_streak_is_in_one_group() {
        let groups = super::grouped_streaks(&[(1, 9), (4, 2), (6, 3), (7, 1)]);
        let groups: Vec<_> = groups.iter().map(|bar| (bar.label.as_str(), bar.value)).collect();
        assert_eq!(groups, [("1 day", 9), ("2 days", 0), ("3 days", 0), ("4–6 days", 5), ("7–13 days", 1)]);
    }
}
