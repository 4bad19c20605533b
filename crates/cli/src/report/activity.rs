//! Daily, weekly and monthly active users, and stickiness.

use signin_commands::syntax::Opt;
use signin_engine::day::{Day, Span};

use super::source::Source;
use crate::failure::Result;
use crate::numbers::share;
use crate::options::option;
use crate::population::first_readable;

/// The days that count toward monthly active users.
pub const MONTH: usize = 30;
pub const WEEK: usize = 7;
/// The last day is compared with the one this long before it, which was the same weekday.
const DAYS_BACK: usize = 4 * WEEK;

/// The series of active users. Each has one value a day, and ends on the report's last day.
///
/// They may begin before the report does, because its first days and its comparison look back.
pub struct Activity {
    pub dau: Vec<u64>,
    pub wau: Vec<u64>,
    pub mau: Vec<u64>,
    /// The mean DAU of the 30 days that end there, as a share of their MAU. It may begin later than the report.
    pub stickiness: Vec<f64>,
    /// The days over which the last day's stickiness is the mean: the last 30, or all since the first check-in.
    pub recent_days: Span,
    /// Whether the first check-in ever is within the last 30 days.
    is_first_month: bool,
}

/// The active users as of one day.
pub struct Snapshot {
    pub dau: u64,
    pub wau: u64,
    pub mau: u64,
    pub stickiness: f64,
}

impl Activity {
    pub fn read(source: &mut Source, report: Span) -> Result<Self> {
        let days = days_up_to(report.last, report.len().max(DAYS_BACK + 1));
        // The stickiness of the first day needs the DAU of the 29 days before it.
        let earliest = days_up_to(days.first, MONTH).first;
        let dau = active_users(source, Span::new(earliest, days.last), 1)?;
        let wau = active_users(source, days, WEEK)?;
        let mau = active_users(source, days, MONTH)?;

        // Empty days at the start are left out of the mean if they precede all check-ins, but not if they are a gap.
        let empty_days = dau.iter().position(|users| *users > 0).unwrap_or(0);
        let is_gap = empty_days > 0 && source.has_checkins(Span::new(first_readable(earliest), earliest - 1))?;
        let launch = if is_gap { 0 } else { empty_days };

        let recent_days = days_up_to(days.last, MONTH.min(dau.len() - launch));
        let is_first_month = dau.len() - launch <= MONTH;
        Ok(Self { stickiness: stickiness(&dau, &mau, launch), recent_days, is_first_month, dau, wau, mau })
    }

    /// The figures of the report's last day.
    pub fn latest(&self) -> Snapshot {
        self.snapshot(0)
    }

    /// The figures with which the latest are compared. Those that did not exist yet are zero.
    pub fn four_weeks_earlier(&self) -> Snapshot {
        let mut earlier = self.snapshot(DAYS_BACK);
        // Stickiness starts at 100%, so a comparison with a day of the first month would always show a fall.
        if self.is_first_month {
            earlier.stickiness = 0.0;
        }
        earlier
    }

    fn snapshot(&self, days_back: usize) -> Snapshot {
        Snapshot {
            dau: value_before_end(&self.dau, days_back),
            wau: value_before_end(&self.wau, days_back),
            mau: value_before_end(&self.mau, days_back),
            stickiness: value_before_end(&self.stickiness, days_back),
        }
    }
}

/// The `count` days that end on `last`, or as many as there are since 1970.
pub fn days_up_to(last: Day, count: usize) -> Span {
    Span::new(Day::FIRST.max(last - (count as i32 - 1)), last)
}

/// The last `count` values of a series, or all if it is shorter.
pub fn last_values<T>(series: &[T], count: usize) -> &[T] {
    &series[series.len().saturating_sub(count)..]
}

/// For each of `days`, the distinct users of the `window` days that end there.
fn active_users(source: &mut Source, days: Span, window: usize) -> Result<Vec<u64>> {
    Ok(source.trend(days, &[option(Opt::Window, [window])])?.into_iter().map(|(_, users)| users).collect())
}

/// Zero if the series is too short.
fn value_before_end<T: Copy + Default>(series: &[T], days_back: usize) -> T {
    series.iter().rev().nth(days_back).copied().unwrap_or_default()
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
