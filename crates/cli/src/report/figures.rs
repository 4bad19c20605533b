//! Everything that a report shows, as numbers.

use signin_commands::syntax::Opt;
use signin_commands::table::Command;

use super::activity::{Activity, MONTH, days_up_to};
use super::cohorts::Cohorts;
use super::funnel;
use super::gaps::Gaps;
use super::groups::{self, Group};
use super::lifecycle::{self, Period};
use super::range::Range;
use super::source::Source;
use super::streaks::Streaks;
use super::tiers::{self, Tier};
use crate::failure::Result;

/// The figures of one report. None of them counts a day after the range's last.
pub struct Figures {
    pub range: Range,
    /// The time zone of the days. It is unknown if the login may not read the server's settings.
    pub zone: Option<String>,
    /// Everyone who checked in during the range.
    pub users: u64,
    pub activity: Activity,
    pub gaps: Gaps,
    pub cohorts: Cohorts,
    pub lifecycle: Vec<Period>,
    pub tiers: Vec<Tier>,
    /// The users who checked in on exactly 1, 2, … of the last 30 days.
    pub frequency: Vec<u64>,
    pub streaks: Streaks,
    /// The users who reach each step of the funnel, if there is one.
    pub funnel: Vec<u64>,
    /// The groups of `--split`, in its order.
    pub groups: Vec<Group>,
}

impl Figures {
    pub fn read(source: &mut Source) -> Result<Self> {
        let range = Range::choose(source)?;
        let last_month = days_up_to(range.days.last, MONTH);
        let frequency: Vec<u64> = source.over(Command::Frequency, last_month, &[])?;
        let activity = Activity::read(source, range.days)?;
        let setting = source.population.settings.get("timezone").ok().flatten();
        let zone = source.population.definition().value(Opt::Tz).or(setting);
        Ok(Self {
            range,
            zone: zone.map(|zone| if zone.is_empty() { "UTC" } else { zone }.into()),
            users: source.over(Command::Active, range.days, &[])?,
            gaps: Gaps::read(source, &range, &activity)?,
            funnel: funnel::read(source, range.days, &[])?,
            groups: groups::read(source, &range, activity.recent_days)?,
            activity,
            cohorts: Cohorts::read(source, &range)?,
            lifecycle: lifecycle::read(source, &range)?,
            tiers: tiers::read(source, last_month, frequency.iter().sum())?,
            frequency,
            streaks: Streaks::read(source, &range)?,
        })
    }
}
