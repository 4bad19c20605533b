//! New, returning, resurrected and dormant users, period by period.

use signin_commands::table::Command;
use signin_engine::day::Day;

use super::dates::first_day_of;
use super::range::Range;
use super::source::Source;
use crate::failure::Result;

/// The users of one day, week or month.
pub struct Period {
    pub first: Day,
    /// Whether it was over by the end of the report.
    pub finished: bool,
    pub new: u64,
    pub returning: u64,
    pub resurrected: u64,
    pub dormant: u64,
}

impl Period {
    /// Everyone who checked in.
    pub fn active(&self) -> u64 {
        self.new + self.returning + self.resurrected
    }
}

/// The report's periods, oldest first.
pub fn read(source: &mut Source, range: &Range) -> Result<Vec<Period>> {
    let rows: Vec<(String, u64, u64, u64, u64)> = range.ask_by_period(source, Command::Lifecycle, &[])?;
    let mut periods = Vec::new();
    for (name, new, returning, resurrected, dormant) in rows {
        let first = first_day_of(&name)?;
        let finished = range.has_finished(first, 0);
        periods.push(Period { first, finished, new, returning, resurrected, dormant });
    }
    Ok(periods)
}
