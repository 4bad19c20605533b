//! Days as numbers, and ranges of them.

use std::fmt;
use std::ops::{Add, Sub};

pub use jiff_core::civil::Date as Civil;
use jiff_core::civil::UnixEpochDay;

use crate::text::{Quoted, items};
use crate::{Result, ensure, error};

/// The longest range, about a hundred years.
pub const MAX_DAYS: i32 = 36_600;
pub const SECONDS_A_DAY: i64 = 86_400;

/// Days since 1970-01-01 or, in a plain history without an origin, a bit offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Day(pub i32);

impl Day {
    pub const FIRST: Self = Self(0);
    /// 9999-12-31.
    pub const LAST: Self = Self(2_932_896);

    /// `None` if there is no such date.
    #[inline]
    pub fn from_civil(year: u64, month: u64, day: u64) -> Option<Self> {
        let date = Civil::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
        Some(Self(date.to_unix_epoch_day().day()))
    }

    #[inline]
    pub fn civil(self) -> Civil {
        UnixEpochDay::new(self.0).map_or(Civil::MAX, UnixEpochDay::to_date)
    }

    pub fn from_date(date: jiff::civil::Date) -> Self {
        Self((date.duration_since(Self::FIRST.date()).as_secs() / SECONDS_A_DAY) as i32)
    }

    pub fn date(self) -> jiff::civil::Date {
        let date = self.civil();
        jiff::civil::date(date.year(), date.month(), date.day())
    }

    #[inline]
    pub fn weekday(self) -> Weekday {
        // 1970-01-01 was a Thursday.
        Weekday((self.0 + 3).rem_euclid(7) as u8)
    }

    /// `2025-01-31`, without the formatting machinery: a reply may hold a million of them.
    #[inline]
    pub fn spelled(self) -> [u8; 10] {
        spell(self.civil())
    }
}

#[inline]
pub(crate) fn spell(date: Civil) -> [u8; 10] {
    let pair = |n: u16| [b'0' + (n / 10) as u8, b'0' + (n % 10) as u8];
    let year = date.year() as u16;
    let ([a, b], [c, d]) = (pair(year / 100), pair(year % 100));
    let ([e, f], [g, h]) = (pair(date.month() as u16), pair(date.day() as u16));
    [a, b, c, d, b'-', e, f, b'-', g, h]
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

/// Days from `first` to `last`, both included; empty if `first` is later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub first: Day,
    pub last: Day,
}

impl Span {
    pub const fn new(first: Day, last: Day) -> Self {
        Self { first, last }
    }

    pub const fn one(day: Day) -> Self {
        Self::new(day, day)
    }

    pub fn len(self) -> usize {
        (self.last - self.first + 1).max(0) as usize
    }

    pub fn is_empty(self) -> bool {
        self.first > self.last
    }

    pub fn contains(self, day: Day) -> bool {
        self.first <= day && day <= self.last
    }

    pub fn within(self, other: Self) -> Self {
        Self::new(self.first.max(other.first), self.last.min(other.last))
    }

    pub fn days(self) -> impl DoubleEndedIterator<Item = Day> + Clone {
        (self.first.0..=self.last.0).map(Day)
    }
}

/// Monday is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weekday(pub u8);

impl Weekday {
    pub fn parse(text: &[u8]) -> Result<Self> {
        const NAMES: [&[u8]; 7] = [b"monday", b"tuesday", b"wednesday", b"thursday", b"friday", b"saturday", b"sunday"];
        NAMES
            .iter()
            .position(|name| text.eq_ignore_ascii_case(&name[..3]) || text.eq_ignore_ascii_case(name))
            .map(|index| Self(index as u8))
            .ok_or_else(|| error!("{} is not a weekday; use mon, tue, wed, thu, fri, sat or sun", Quoted(text)))
    }
}

/// Weekdays that never break a streak. Bit i stands for the day i days before a Sunday.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rest(u8);

impl Rest {
    pub fn parse(list: &[u8]) -> Result<Self> {
        let mut days = 0;
        for item in items(list) {
            days |= 1 << (6 - Weekday::parse(item)?.0);
        }
        ensure!(days != 0x7f, "all seven weekdays can't be rest days");
        Ok(Self(days))
    }

    /// Bit i is set if the day i days before `last` is a rest day.
    #[inline]
    pub fn back_from(self, last: Day) -> u64 {
        const EVERY_WEEK: u128 = ((1 << 77) - 1) / 0x7f;
        if self.0 == 0 { 0 } else { ((u128::from(self.0) * EVERY_WEEK) >> (6 - last.weekday().0)) as u64 }
    }
}
