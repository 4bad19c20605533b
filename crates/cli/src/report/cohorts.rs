//! The retention heat map.

use signin_engine::day::Day;

use super::range::Range;
use crate::numbers::share;

/// Columns and rows that still read well.
pub const MAX_PERIODS: usize = 12;
const MAX_COHORTS: usize = 26;

pub struct Cohorts {
    pub rows: Vec<Cohort>,
    /// For each later period, over the cohorts that have finished it.
    pub means: Vec<Option<Cell>>,
    /// Cohorts in the mean that are too old for a row.
    pub hidden: usize,
    pub users: u64,
    highest: f64,
}

pub struct Cohort {
    pub label: String,
    /// Whether its own period is over, so that nobody more can join.
    pub finished: bool,
    pub size: u64,
    /// `None` for a period that has not begun.
    pub cells: Vec<Option<Cell>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    pub users: u64,
    pub share: f64,
    pub finished: bool,
}

impl Cohorts {
    /// From RETENTION's rows. A period in which nobody joined is no cohort.
    pub fn new(range: &Range, replies: Vec<(Day, u64, Vec<Option<u64>>)>) -> Self {
        let cohort = |(first, size, returned): (Day, u64, Vec<Option<u64>>)| {
            let cell =
                |users, offset| Cell { users, share: share(users, size), finished: range.has_finished(first, offset) };
            let cells = returned.into_iter().zip(1..).map(|(users, offset)| Some(cell(users?, offset))).collect();
            Cohort { label: range.label(first), finished: range.has_finished(first, 0), size, cells }
        };
        let mut rows: Vec<_> = replies.into_iter().filter(|(_, size, _)| *size > 0).map(cohort).collect();
        let periods = rows.first().map_or(0, |oldest| oldest.cells.iter().flatten().count());
        rows.iter_mut().for_each(|row| row.cells.truncate(periods));
        let means = (0..periods).map(|period| mean(&rows, period)).collect();
        let users = rows.iter().map(|row| row.size).sum();
        let hidden = rows.drain(..rows.len().saturating_sub(MAX_COHORTS)).count();
        let cells = rows.iter().flat_map(|row| row.cells.iter().flatten());
        let highest = cells.filter(|cell| cell.finished).map(|cell| cell.share).fold(0.01, f64::max);
        Self { rows, means, hidden, users, highest }
    }

    /// How dark a cell is, from 0 to 9.
    pub fn shade(&self, cell: &Cell) -> u8 {
        (cell.share / self.highest * 9.0).ceil().min(9.0) as u8
    }
}

fn mean(rows: &[Cohort], period: usize) -> Option<Cell> {
    let finished =
        rows.iter().filter_map(|row| Some((row.cells[period].filter(|cell| cell.finished)?.users, row.size)));
    let (users, size) = finished.reduce(|sum, next| (sum.0 + next.0, sum.1 + next.1))?;
    Some(Cell { users, share: share(users, size), finished: true })
}

#[cfg(test)]
mod tests {
    use signin_engine::day::Span;
    use signin_engine::period::By;

    use super::*;

    #[test]
    fn the_mean_is_weighted_keeps_zeros_and_leaves_out_what_is_unfinished() {
        let range = Range { days: Span::new(Day(0), Day(4)), by: By::Day, today: Day(4) };
        let replies = vec![
            (Day(0), 10, vec![Some(5), Some(1), Some(1), Some(1), None]),
            (Day(1), 0, vec![Some(0), Some(0), Some(0), None, None]),
            (Day(2), 90, vec![Some(0), Some(90), None, None, None]),
            (Day(3), 50, vec![Some(50), None, None, None, None]),
        ];
        let cohorts = Cohorts::new(&range, replies);
        let means: Vec<_> = cohorts.means.iter().map(|mean| mean.map(|cell| cell.share)).collect();
        assert_eq!(means, [Some(0.05), Some(0.1), Some(0.1), None]);
        assert_eq!(cohorts.rows.iter().map(|row| row.size).collect::<Vec<_>>(), [10, 90, 50]);
    }
}
