//! Days, weeks and months, numbered consecutively so that "n periods later" is an addition.

use chrono::Datelike;

use crate::day::{Day, MAX_DAYS, Span, Weekday};
use crate::text::Quoted;
use crate::{Result, error};

/// The kind of period that a call counts in.
///
/// ```
/// use signin_engine::day::Day;
/// use signin_engine::period::By;
///
/// let january = By::Month.period(Day::from_civil(2024, 1, 15).unwrap());
/// let february = By::Month.days(january + 1, january + 1);
/// assert_eq!(february.last.to_string(), "2024-02-29");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum By {
    Day,
    /// Weeks that start on this day.
    Week(Weekday),
    Month,
}

impl By {
    /// Reads `day`, `week` or `month`, in any letter case.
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
            Self::Week(start) => (day - start_of_week_zero(start)).div_euclid(7),
            Self::Month => {
                let date = day.date();
                date.year() * 12 + date.month0() as i32
            }
        }
    }

    /// The first day of the period with this number. All months after the year 9999 start on the day after its end.
    pub fn first_day(self, period: i32) -> Day {
        match self {
            Self::Day => Day(period),
            Self::Week(start) => start_of_week_zero(start) + period * 7,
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

    /// The most days that one period has.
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
        // Four years have 48 months and 1,461 days.
        if self == Self::Month { days * 48 / 1461 } else { days / self.longest() }
    }
}

/// Week 0 starts in the days from Monday to Sunday around 1970-01-01, which was a Thursday.
fn start_of_week_zero(week_start: Weekday) -> Day {
    Day::FIRST + (week_start.0 as i32 - chrono::Weekday::Thu as i32)
}
