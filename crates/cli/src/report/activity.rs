//! Daily, weekly and monthly active users, and stickiness.

use signin_commands::syntax::Opt;
use signin_engine::day::{Day, Span};

use super::source::Source;
use crate::failure::Result;
use crate::numbers::{grouped, percent, share};
use crate::options::option;
use crate::population::first_readable;

/// The days that count toward monthly active users.
pub const MONTH: usize = 30;
const WEEK: usize = 7;

/// The series of active users. Each has one value a day, and ends on the report's last day.
pub struct Activity {
    pub dau: Vec<f64>,
    pub wau: Vec<f64>,
    pub mau: Vec<f64>,
    /// The mean DAU of the 30 days that end there, as a share of their MAU. It may begin later than the others.
    pub stickiness: Vec<f64>,
}

/// One of the large figures at the top of the page.
pub struct Headline {
    pub name: &'static str,
    pub meaning: &'static str,
    pub value: String,
    pub change: Option<Change>,
}

/// How a headline differs from four weeks earlier, which was the same weekday.
pub struct Change {
    pub size: String,
    pub is_rise: bool,
}

impl Activity {
    pub fn read(source: &mut Source, days: Span) -> Result<Self> {
        // The stickiness of the first day needs the DAU of the 29 days before it.
        let earliest = Day::FIRST.max(days.first - (MONTH as i32 - 1));
        let daily = active_users(source, Span::new(earliest, days.last), 1)?;
        let weekly = active_users(source, days, WEEK)?;
        let monthly = active_users(source, days, MONTH)?;

        // Empty days at the start are left out of the mean if they precede all check-ins, but not if they are a gap.
        let empty_days = daily.iter().position(|users| *users > 0).unwrap_or(0);
        let is_gap = empty_days > 0 && source.has_checkins(Span::new(first_readable(earliest), earliest - 1))?;
        let launch = if is_gap { 0 } else { empty_days };

        let floats = |users: &[u64]| users.iter().map(|users| *users as f64).collect();
        Ok(Self {
            stickiness: stickiness(&daily, &monthly, launch),
            dau: floats(&daily[(days.first - earliest) as usize..]),
            wau: floats(&weekly),
            mau: floats(&monthly),
        })
    }

    /// The last day's value of each series.
    pub fn headlines(&self) -> Vec<Headline> {
        let users = |name, meaning, series: &[f64]| {
            let now = last_value(series);
            let change = value_four_weeks_earlier(series)
                .map(|before| Change { size: percent((now / before - 1.0).abs()), is_rise: now >= before });
            Headline { name, meaning, value: grouped(now as u64), change }
        };
        let now = last_value(&self.stickiness);
        let change = value_four_weeks_earlier(&self.stickiness)
            .map(|before| Change { size: format!("{:.1} pts", (now - before).abs() * 100.0), is_rise: now >= before });
        vec![
            users("Daily active", "on the last day", &self.dau),
            users("Weekly active", "in the last 7 days", &self.wau),
            users("Monthly active", "in the last 30 days", &self.mau),
            Headline { name: "Stickiness", meaning: "mean DAU ÷ MAU", value: percent(now), change },
        ]
    }
}

/// For each of `days`, the distinct users of the `window` days that end there.
fn active_users(source: &mut Source, days: Span, window: usize) -> Result<Vec<u64>> {
    Ok(source.trend(days, &[option(Opt::Window, [window])])?.into_iter().map(|(_, users)| users).collect())
}

fn last_value(series: &[f64]) -> f64 {
    series.last().copied().unwrap_or_default()
}

/// `None` if the series is too short, or was zero then.
fn value_four_weeks_earlier(series: &[f64]) -> Option<f64> {
    series.iter().rev().nth(4 * WEEK).copied().filter(|value| *value > 0.0)
}

/// For each day of `monthly`, the mean DAU of the 30 days that end there, over their MAU.
///
/// `daily` ends on the same day as `monthly`, and begins earlier. Its days before the index `launch` precede the first
/// check-in ever, and are left out of the mean. Stickiness starts at 100% on the day of the launch and means little
/// until there are 30 days, so those days are returned only if there are no later ones.
fn stickiness(daily: &[u64], monthly: &[u64], launch: usize) -> Vec<f64> {
    let ends = daily.len() - monthly.len() + 1..;
    let windows = ends.map(|end| &daily[end.saturating_sub(MONTH).max(launch).min(end)..end]);
    let is_first_month = daily.len() - launch <= MONTH;
    let shown = monthly.iter().zip(windows).filter(|(_, days)| is_first_month || days.len() == MONTH);
    shown.map(|(users, days)| share(days.iter().sum(), users * days.len() as u64)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn stickiness_is_the_mean_day_over_the_month() {
        assert_eq!(super::stickiness(&[0, 0, 4, 2], &[0, 4, 6], 2), [0.0, 1.0, 0.5]);
        assert_eq!(super::stickiness(&[vec![100], vec![5; 30]].concat(), &[20], 0), [0.25]);
        assert_eq!(super::stickiness(&[5; 31], &[20; 31], 0), [0.25; 2]);
    }
}
