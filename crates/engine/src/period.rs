//! Days, weeks and months, numbered consecutively so that "n periods later" is an addition.

use crate::day::{Day, MAX_DAYS, Span, Weekday};
use crate::text::Quoted;
use crate::{Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    Day,
    /// Weeks that start on this day.
    Week(Weekday),
    Month,
}

impl By {
    pub fn parse(text: &[u8], week_start: Weekday) -> Result<Self> {
        [("day", Self::Day), ("week", Self::Week(week_start)), ("month", Self::Month)]
            .into_iter()
            .find_map(|(name, by)| text.eq_ignore_ascii_case(name.as_bytes()).then_some(by))
            .ok_or_else(|| error!("{} is not a period; use day, week or month", Quoted(text)))
    }

    /// The number of the period that holds `day`.
    pub fn period(self, day: Day) -> i32 {
        match self {
            Self::Day => day.0,
            Self::Week(start) => (day.0 + 3 - i32::from(start.0)).div_euclid(7),
            Self::Month => {
                let date = day.civil();
                i32::from(date.year()) * 12 + i32::from(date.month()) - 1
            }
        }
    }

    pub fn first_day(self, period: i32) -> Day {
        match self {
            Self::Day => Day(period),
            Self::Week(start) => Day(period * 7 - 3 + i32::from(start.0)),
            Self::Month => Day::from_civil(period as u64 / 12, period as u64 % 12 + 1, 1).unwrap_or(Day::LAST + 1),
        }
    }

    /// The days of the periods from `first` to `last`.
    pub fn days(self, first: i32, last: i32) -> Span {
        Span::new(self.first_day(first), self.first_day(last + 1) - 1)
    }

    /// `span`, grown to whole periods.
    pub fn widen(self, span: Span) -> Span {
        self.days(self.period(span.first), self.period(span.last))
    }

    pub fn longest(self) -> u64 {
        match self {
            Self::Day => 1,
            Self::Week(_) => 7,
            Self::Month => 31,
        }
    }

    /// How many periods fit in the longest range.
    pub fn reach(self) -> u64 {
        let days = MAX_DAYS as u64;
        if self == Self::Month { days * 48 / 1461 } else { days / self.longest() }
    }
}
