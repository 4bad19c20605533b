//! Daily, weekly and monthly active users, and stickiness.

use signin_engine::day::{Day, Span};
use signin_engine::syntax::Opt;

use super::source::Source;
use crate::failure::Result;
use crate::numbers::{grouped, percent, share};
use crate::options::option;

pub const MONTH: usize = 30;
const WEEK: usize = 7;

/// Each series has a value a day, up to the report's last.
pub struct Activity {
    pub dau: Vec<f64>,
    pub wau: Vec<f64>,
    pub mau: Vec<f64>,
    /// The mean DAU of the 30 days that end there, as a share of their MAU. It may begin later than the others.
    pub stickiness: Vec<f64>,
}

pub struct Headline {
    pub name: &'static str,
    pub meaning: &'static str,
    pub value: String,
    /// Since four weeks earlier, which is the same weekday: its size, and whether it is a rise.
    pub change: Option<(String, bool)>,
}

impl Activity {
    pub fn read(source: &mut Source, days: Span) -> Result<Self> {
        let lead = (MONTH as i32 - 1).min(days.first - Day::FIRST);
        let mut users = |span, window: usize| -> Result<Vec<u64>> {
            Ok(source.trend(span, option(Opt::Window, [window]))?.into_iter().map(|(_, users)| users).collect())
        };
        let daily = users(Span::new(days.first - lead, days.last), 1)?;
        let (weekly, monthly) = (users(days, WEEK)?, users(days, MONTH)?);
        let floats = |users: &[u64]| users.iter().map(|users| *users as f64).collect();
        Ok(Self {
            stickiness: stickiness(&daily, &monthly),
            dau: floats(&daily[lead as usize..]),
            wau: floats(&weekly),
            mau: floats(&monthly),
        })
    }

    pub fn headlines(&self) -> Vec<Headline> {
        let ends = |series: &[f64]| {
            let back = |days: usize| series.iter().rev().nth(days).copied();
            (back(0).unwrap_or_default(), back(4 * WEEK).filter(|before| *before > 0.0))
        };
        let users = |name, meaning, series| {
            let (now, before) = ends(series);
            let change = before.map(|before| (percent((now / before - 1.0).abs()), now >= before));
            Headline { name, meaning, value: grouped(now as u64), change }
        };
        let (now, before) = ends(&self.stickiness);
        vec![
            users("Daily active", "on the last day", &self.dau),
            users("Weekly active", "in the last 7 days", &self.wau),
            users("Monthly active", "in the last 30 days", &self.mau),
            Headline {
                name: "Stickiness",
                meaning: "mean DAU ÷ MAU",
                value: percent(now),
                change: before.map(|before| (format!("{:.1} pts", (now - before).abs() * 100.0), now >= before)),
            },
        ]
    }
}

/// `daily` ends on the same day as `monthly`, and begins earlier. Days before the first check-in don't count.
/// The first day is always 100%, so the first month is left out if there is more.
fn stickiness(daily: &[u64], monthly: &[u64]) -> Vec<f64> {
    let launch = daily.iter().position(|users| *users > 0).unwrap_or(0);
    let ends = daily.len() - monthly.len() + 1..;
    let windows = ends.map(|end| &daily[end.saturating_sub(MONTH).max(launch).min(end)..end]);
    let is_young = daily.len() - launch <= MONTH;
    let shown = monthly.iter().zip(windows).filter(|(_, days)| is_young || days.len() == MONTH);
    shown.map(|(users, days)| share(days.iter().sum(), users * days.len() as u64)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn stickiness_is_the_mean_day_over_the_month() {
        assert_eq!(super::stickiness(&[0, 0, 4, 2], &[0, 4, 6]), [0.0, 1.0, 0.5]);
        assert_eq!(super::stickiness(&[vec![100], vec![5; 30]].concat(), &[20]), [0.25]);
        assert_eq!(super::stickiness(&[5; 31], &[20; 31]), [0.25; 2]);
    }
}
