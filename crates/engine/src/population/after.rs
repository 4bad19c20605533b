//! The columns of a cohort table: `1,2-7,30+`.

use crate::day::{Day, MAX_DAYS, Span};
use crate::period::By;
use crate::text::{Quoted, decimal, items, split_once};
use crate::{Result, ensure, error};

/// A column of a cohort table. It counts the users who came back from `first` to `last` periods after their cohort's.
///
/// ```
/// use signin_engine::period::By;
/// use signin_engine::population::After;
///
/// let columns = After::parse_list(b"1,30+", By::Day)?;
/// assert_eq!(columns, [After::exactly(1), After { first: 30, last: None }]);
/// # Ok::<(), signin_engine::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct After {
    pub first: i32,
    /// `None` for "or later".
    pub last: Option<i32>,
}

impl After {
    /// The column for one single period.
    pub fn exactly(periods: i32) -> Self {
        Self { first: periods, last: Some(periods) }
    }

    /// Reads a list such as `1,2-7,30+`.
    pub fn parse_list(list: &[u8], by: By) -> Result<Vec<Self>> {
        let mut columns = Vec::new();
        for item in items(list) {
            let (first, last) = match (item.strip_suffix(b"+"), split_once(item, b'-')) {
                (Some(first), _) => (first, None),
                (None, Some((first, last))) => (first, Some(last)),
                (None, None) => (item, Some(item)),
            };
            let periods = |text| {
                let periods = decimal(text).ok_or_else(|| error!("{} is not like 1, 2-7 or 30+", Quoted(item)))?;
                ensure!(periods <= by.reach(), "{} reaches past the limit of {MAX_DAYS} days", Quoted(item));
                Ok(periods as i32)
            };
            let column = Self { first: periods(first)?, last: last.map(periods).transpose()? };
            ensure!(column.last.is_none_or(|last| column.first <= last), "{} ends before it begins", Quoted(item));
            ensure!(columns.len() <= MAX_DAYS as usize, "the limit is {MAX_DAYS} columns");
            columns.push(column);
        }
        Ok(columns)
    }

    /// Whether it covers one single period.
    pub(super) fn is_exact(self) -> bool {
        self.last == Some(self.first)
    }

    /// The days that it covers for the cohorts of the periods from `first` to `last`.
    pub(super) fn days(self, by: By, first: i32, last: i32) -> Span {
        Span::new(by.first_day(first + self.first), self.last.map_or(Day::LAST, |to| by.first_day(last + to + 1) - 1))
    }
}
