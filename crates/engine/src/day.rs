//! Days as numbers, ranges of days, and weekdays.
//!
//! A day is a plain number, because queries mostly step from one day to the next and turn days into bit offsets.
//! Whatever needs the calendar goes through chrono's [`NaiveDate`].

use std::fmt;
use std::ops::{Add, Sub};

use chrono::{Datelike, NaiveDate};

use crate::text::{Quoted, items};
use crate::{Result, ensure, error};

/// The longest range, about a hundred years.
pub const MAX_DAYS: i32 = 36_600;
pub const SECONDS_A_DAY: i64 = 86_400;

/// Days since 1970-01-01 or, in a plain history without an origin, a bit offset.
///
/// ```
/// use signin_engine::day::Day;
///
/// let leap_day = Day::from_civil(2024, 2, 29).unwrap();
/// assert_eq!((leap_day + 1).to_string(), "2024-03-01");
/// assert_eq!(Day::from_civil(2025, 2, 29), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Day(pub i32);

impl Day {
    /// 1970-01-01.
    pub const FIRST: Self = Self(0);
    /// 9999-12-31.
    pub const LAST: Self = Self::from_civil(9999, 12, 31).unwrap();

    /// The day with this year, month and day of the month, or `None` if there is no such date up to the year 9999.
    #[inline]
    pub const fn from_civil(year: u64, month: u64, day: u64) -> Option<Self> {
        // Larger numbers could wrap around into a real date when they are narrowed.
        if year > 9999 || month > 12 || day > 31 {
            return None;
        }
        match NaiveDate::from_ymd_opt(year as i32, month as u32, day as u32) {
            Some(date) => Some(Self::from_date(date)),
            None => None,
        }
    }

    /// Reads exactly the form `2025-01-31`.
    #[inline]
    pub fn from_iso(text: &[u8]) -> Option<Self> {
        let &[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2] = text else { return None };
        let number = |tens: u8, ones: u8| {
            (tens.is_ascii_digit() && ones.is_ascii_digit()).then(|| u64::from((tens - b'0') * 10 + (ones - b'0')))
        };
        Self::from_civil(number(y1, y2)? * 100 + number(y3, y4)?, number(m1, m2)?, number(d1, d2)?)
    }

    #[inline]
    pub const fn from_date(date: NaiveDate) -> Self {
        Self(date.to_epoch_days())
    }

    /// The day in the calendar. A number far outside it gives the last date that chrono has.
    #[inline]
    pub fn date(self) -> NaiveDate {
        NaiveDate::from_epoch_days(self.0).unwrap_or(NaiveDate::MAX)
    }

    #[inline]
    pub fn weekday(self) -> Weekday {
        Weekday(self.date().weekday())
    }

    /// The day as replies write it, such as `2025-01-31`.
    #[inline]
    pub fn spelled(self) -> [u8; 10] {
        iso_date(self.date())
    }
}

/// Each of `days` as [`Day::spelled`] writes it. This is quicker for days that lie close together, because it looks at
/// the calendar only when the month changes.
pub fn spell_all(days: impl Iterator<Item = Day>) -> impl Iterator<Item = [u8; 10]> {
    let mut month = Span::new(Day::LAST, Day::FIRST);
    let mut text = [0; 10];
    days.map(move |day| {
        if !month.contains(day) {
            let date = day.date();
            let first = day - date.day0() as i32;
            month = Span::new(first, first + (i32::from(date.num_days_in_month()) - 1));
            text = iso_date(date);
        }
        text[8..].copy_from_slice(&two_digits((day - month.first + 1) as u16));
        text
    })
}

#[inline]
fn two_digits(number: u16) -> [u8; 2] {
    [b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]
}

/// Writes a date as `2025-01-31`. This avoids `std::fmt`, because one reply may hold a million dates.
#[inline]
pub(crate) fn iso_date(date: NaiveDate) -> [u8; 10] {
    let year = date.year() as u16;
    let mut text = [b'-'; 10];
    text[..2].copy_from_slice(&two_digits(year / 100));
    text[2..4].copy_from_slice(&two_digits(year % 100));
    text[5..7].copy_from_slice(&two_digits(date.month() as u16));
    text[8..].copy_from_slice(&two_digits(date.day() as u16));
    text
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.date().fmt(f)
    }
}

impl Add<i32> for Day {
    type Output = Self;
    fn add(self, days: i32) -> Self {
        Self(self.0 + days)
    }
}

impl Sub<i32> for Day {
    type Output = Self;
    fn sub(self, days: i32) -> Self {
        Self(self.0 - days)
    }
}

impl Sub for Day {
    type Output = i32;
    fn sub(self, other: Self) -> i32 {
        self.0 - other.0
    }
}

/// The days from `first` to `last`, both included. It is empty if `first` is the later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub first: Day,
    pub last: Day,
}

impl Span {
    /// Every day that a call can name.
    pub const ALL: Self = Self::new(Day::FIRST, Day::LAST);

    pub const fn new(first: Day, last: Day) -> Self {
        Self { first, last }
    }

    /// The span of a single day.
    pub const fn one(day: Day) -> Self {
        Self::new(day, day)
    }

    /// The number of days.
    pub fn len(self) -> usize {
        (self.last - self.first + 1).max(0) as usize
    }

    pub fn is_empty(self) -> bool {
        self.first > self.last
    }

    pub fn contains(self, day: Day) -> bool {
        self.first <= day && day <= self.last
    }

    /// The days that are in both spans.
    pub fn within(self, other: Self) -> Self {
        Self::new(self.first.max(other.first), self.last.min(other.last))
    }

    /// Each day, in ascending order.
    pub fn days(self) -> impl DoubleEndedIterator<Item = Day> + Clone {
        (self.first.0..=self.last.0).map(Day)
    }
}

/// A day of the week. The default is Monday, on which weeks start unless a call or a setting says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Weekday(pub chrono::Weekday);

impl Default for Weekday {
    fn default() -> Self {
        Self(chrono::Weekday::Mon)
    }
}

impl Weekday {
    /// Reads `mon` or `monday` and so on, in any letter case.
    pub fn parse(text: &[u8]) -> Result<Self> {
        str::from_utf8(text)
            .ok()
            .and_then(|name| name.parse().ok())
            .map(Self)
            .ok_or_else(|| error!("{} is not a weekday; use mon, tue, wed, thu, fri, sat or sun", Quoted(text)))
    }

    /// How many days it is from this weekday to Sunday: 6 for Monday, and 0 for Sunday.
    fn days_until_sunday(self) -> u32 {
        chrono::Weekday::Sun.days_since(self.0)
    }
}

/// The weekdays that never break a streak. Bit i stands for the weekday i days before a Sunday.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rest(u8);

impl Rest {
    const WHOLE_WEEK: u8 = 0x7f;

    /// Reads a list such as `sat,sun`.
    pub fn parse(list: &[u8]) -> Result<Self> {
        let mut days = 0;
        for item in items(list) {
            days |= 1 << Weekday::parse(item)?.days_until_sunday();
        }
        ensure!(days != Self::WHOLE_WEEK, "all seven weekdays can't be rest days");
        Ok(Self(days))
    }

    /// A word in which bit i is set if the day i days before `last` is a rest day.
    #[inline]
    pub fn back_from(self, last: Day) -> u64 {
        // Every seventh bit is set, so multiplying by this repeats one week's bits for eleven weeks.
        const EVERY_WEEK: u128 = ((1 << 77) - 1) / Rest::WHOLE_WEEK as u128;
        if self.0 == 0 { 0 } else { ((u128::from(self.0) * EVERY_WEEK) >> last.weekday().days_until_sunday()) as u64 }
    }
}
