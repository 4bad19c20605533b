//! The rows of a table by day, week or month.

use crate::clock::Clock;
use crate::day::Span;
use crate::period::By;

/// The periods of a range that have begun. A table has one row for each.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub by: By,
    /// The first period's number.
    pub first: i32,
    pub count: usize,
    /// The days of all periods of the range, also of those that have not begun.
    pub(super) asked: Span,
}

impl Rows {
    pub fn new(range: Span, by: By, clock: &Clock) -> Self {
        let first = by.period(range.first);
        let last = by.period(range.last.min(clock.today()));
        Self { by, first, count: (last - first + 1).max(0) as usize, asked: by.widen(range) }
    }

    /// The last period's number.
    pub(super) fn last(self) -> i32 {
        self.first + self.count as i32 - 1
    }

    /// The number of each row's period.
    pub fn periods(self) -> impl Iterator<Item = i32> {
        self.first..=self.last()
    }
}
