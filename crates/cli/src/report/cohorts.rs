//! Retention: how many users of each cohort came back.

use signin_commands::syntax::Opt;
use signin_commands::table::Command;
use signin_engine::day::Day;

use super::args::Options;
use super::dates::first_day_of;
use super::range::Range;
use super::source::Source;
use crate::failure::Result;
use crate::numbers::share;
use crate::options::option;

/// A table with more columns than this is hard to read.
pub const MAX_PERIODS: usize = 12;

/// A row of RETENTION: the period's name, the size of its cohort, and who returned in each later period.
type Row = (String, u64, Vec<Option<u64>>);

/// The retention table.
#[derive(Default)]
pub struct Cohorts {
    /// The cohorts, oldest first. A period in which nobody joined has no row.
    pub rows: Vec<Cohort>,
    /// For each column, the sum of its finished cells.
    pub means: Vec<Option<Cell>>,
}

/// The users who joined in one period, and how many of them came back in each later one.
pub struct Cohort {
    /// The first day of that period.
    pub first: Day,
    /// Whether its own period is over, so that nobody more can join.
    pub finished: bool,
    pub size: u64,
    /// `None` for a period that has not begun.
    pub cells: Vec<Option<Cell>>,
}

/// Of `size` users, `returned` checked in during one later period.
#[derive(Clone, Copy)]
pub struct Cell {
    pub returned: u64,
    pub size: u64,
    /// Whether that period is over.
    pub finished: bool,
}

impl Cell {
    /// The retention rate, from 0 to 1.
    pub fn share(&self) -> f64 {
        share(self.returned, self.size)
    }
}

impl Cohort {
    /// From a row of RETENTION for the period that begins on `first`.
    fn new(range: &Range, first: Day, size: u64, returned: &[Option<u64>]) -> Self {
        let cell = |(returned, offset): (&Option<u64>, usize)| {
            returned.map(|returned| Cell { returned, size, finished: range.has_finished(first, offset) })
        };
        let cells = returned.iter().zip(1..).map(cell).collect();
        Self { first, finished: range.has_finished(first, 0), size, cells }
    }
}

/// The options of RETENTION that say who is in a cohort.
pub fn cohort_members(args: &Options) -> Vec<String> {
    match &args.cohort {
        Some(pattern) => option(Opt::Cohort, [pattern]),
        None => vec![Opt::New.keyword().into()],
    }
}

impl Cohorts {
    pub fn read(source: &mut Source, range: &Range) -> Result<Self> {
        let rows = range.ask_by_period(source, Command::Retention, &[Self::options(source)])?;
        Self::from_reply(range, rows)
    }

    /// The same for each of the groups that `split` names. It is empty if the range has no period.
    pub fn read_groups(source: &mut Source, range: &Range, split: &[String]) -> Result<Vec<Self>> {
        let tables = range.ask_by_period(source, Command::Retention, &[Self::options(source), split.to_vec()])?;
        tables.into_iter().map(|rows| Self::from_reply(range, rows)).collect()
    }

    /// What RETENTION is asked.
    fn options(source: &Source) -> Vec<String> {
        [cohort_members(source.args), option(Opt::Periods, [MAX_PERIODS])].concat()
    }

    fn from_reply(range: &Range, rows: Vec<Row>) -> Result<Self> {
        let mut cohorts = Vec::new();
        for (period, size, returned) in rows {
            cohorts.push(Cohort::new(range, first_day_of(&period)?, size, &returned));
        }
        Ok(Self::new(cohorts))
    }

    fn new(mut rows: Vec<Cohort>) -> Self {
        rows.retain(|row| row.size > 0);
        let columns = rows.first().map_or(0, |oldest| oldest.cells.iter().flatten().count());
        rows.iter_mut().for_each(|row| row.cells.truncate(columns));
        let means = (0..columns).map(|column| sum_of_finished(&rows, column)).collect();
        Self { rows, means }
    }
}

/// The share of this sum is the column's mean, weighted by cohort size.
fn sum_of_finished(rows: &[Cohort], column: usize) -> Option<Cell> {
    let finished = rows.iter().filter_map(|row| row.cells[column]).filter(|cell| cell.finished);
    finished.reduce(|sum, cell| Cell { returned: sum.returned + cell.returned, size: sum.size + cell.size, ..sum })
}

#[cfg(test)]
mod tests {
    use signin_engine::day::Span;
    use signin_engine::period::By;

    use super::*;

    #[test]
    fn the_mean_is_weighted_keeps_zeros_and_leaves_out_what_is_unfinished() {
        let range = Range { days: Span::new(Day(0), Day(4)), by: By::Day, skips_first_period: false, today: Day(4) };
        let cohorts = Cohorts::new(vec![
            Cohort::new(&range, Day(0), 10, &[Some(5), Some(1), Some(1), Some(1), None]),
            Cohort::new(&range, Day(1), 0, &[Some(0), Some(0), Some(0), None, None]),
            Cohort::new(&range, Day(2), 90, &[Some(0), Some(90), None, None, None]),
            Cohort::new(&range, Day(3), 50, &[Some(50), None, None, None, None]),
        ]);
        let means: Vec<_> = cohorts.means.iter().map(|mean| mean.map(|cell| cell.share())).collect();
        assert_eq!(means, [Some(0.05), Some(0.1), Some(0.1), None]);
        assert_eq!(cohorts.rows.iter().map(|row| row.size).collect::<Vec<_>>(), [10, 90, 50]);
    }
}
