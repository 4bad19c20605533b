//! Which day a moment or a spelling means. One call has one clock, and so one "today".

use chrono::{Datelike, Timelike};

use crate::day::{Day, MAX_DAYS, SECONDS_A_DAY, Span, Weekday};
use crate::period::By;
use crate::text::{MAX_SPELLING, Quoted, decimal, split_once, strip_word};
use crate::time::{MAX_OFFSET, parse_offset, parse_time};
use crate::zone::{DayStart, Zone};
use crate::{Error, Result, ensure, error};

/// The present moment, with the zone and the times at which days and weeks start.
///
/// ```
/// use signin_engine::clock::Clock;
/// use signin_engine::zone::{DayStart, Zone};
///
/// // It is 16:30 on 6 January 2025 in UTC, and already the 7th in Shanghai.
/// let clock = Clock::new(Some(Zone::parse(b"Asia/Shanghai")?), DayStart::default(), 1_736_181_000);
/// assert_eq!(clock.today().to_string(), "2025-01-07");
/// assert_eq!(clock.parse_day(b"today-6")?.to_string(), "2025-01-01");
/// assert_eq!(clock.parse_day_or_period(b"last-month")?.last.to_string(), "2024-12-31");
/// # Ok::<(), signin_engine::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Clock {
    zone: Zone,
    /// False if the zone is UTC only because nobody gave one.
    zone_chosen: bool,
    day_start: DayStart,
    week_start: Weekday,
    /// In Unix seconds.
    now: i64,
    today: Day,
}

impl Clock {
    /// `now` is in Unix seconds. Without a zone, days are UTC's. Weeks start on Monday.
    #[inline]
    pub fn new(zone: Option<Zone>, day_start: DayStart, now: i64) -> Self {
        let mut clock = Self {
            zone_chosen: zone.is_some(),
            zone: zone.unwrap_or(Zone::UTC),
            day_start,
            week_start: Weekday::default(),
            now,
            today: Day::FIRST,
        };
        clock.today = clock.day_at(now);
        clock
    }

    /// The same clock, with the weekday on which `this-week` and `last-week` start.
    #[inline]
    pub fn with_week_start(mut self, week_start: Weekday) -> Self {
        self.week_start = week_start;
        self
    }

    pub fn today(&self) -> Day {
        self.today
    }

    pub fn zone(&self) -> &Zone {
        &self.zone
    }

    pub fn week_start(&self) -> Weekday {
        self.week_start
    }

    /// The day of a moment in Unix seconds.
    #[inline]
    pub fn day_at(&self, moment: i64) -> Day {
        let offset = if self.zone_chosen { self.zone.offset_at(moment) } else { 0 };
        self.day_at_local(moment + i64::from(offset))
    }

    /// The day of a local time, which is given in seconds since the local midnight of 1970-01-01.
    #[inline]
    pub fn day_at_local(&self, seconds: i64) -> Day {
        let day_start = i64::from(self.day_start.0.num_seconds_from_midnight());
        Day((seconds - day_start).div_euclid(SECONDS_A_DAY) as i32)
    }

    /// The moment, in Unix seconds, at which `day` ends. If a clock change brings the day back for a while, this is its
    /// second end.
    pub fn end_of(&self, day: Day) -> Option<i64> {
        let next_start = (day + 1).date().and_time(self.day_start.0);
        let mut moments = self.zone.moments_reaching(next_start)?;
        moments.find(|moment| self.day_at(*moment) > day && self.day_at(moment - 1) <= day)
    }

    /// The latest day that has begun anywhere.
    #[inline]
    pub fn latest_today(&self) -> Day {
        Day((self.now + i64::from(MAX_OFFSET)).div_euclid(SECONDS_A_DAY) as i32)
    }

    /// Tomorrow, if nobody chose a zone and it has already begun somewhere. Data there means that UTC is the wrong
    /// zone for these keys, and that reading it as zero would hide real check-ins.
    #[inline]
    pub fn begun_elsewhere(&self) -> Option<Day> {
        Some(self.day_at_local(self.now + i64::from(MAX_OFFSET))).filter(|day| !self.zone_chosen && *day > self.today)
    }

    /// Reads any spelling of a day or a moment.
    #[inline]
    pub fn parse_day(&self, text: &[u8]) -> Result<Day> {
        let day = self.read_day(text).ok_or_else(|| not_a_day(text, ""))?;
        check_year(day, text)?;
        Ok(day)
    }

    /// Like [`Self::parse_day`], but refuses `today` and the other spellings whose meaning changes every night.
    pub fn parse_fixed_day(&self, text: &[u8]) -> Result<Day> {
        let day = self.parse_day(text)?;
        ensure!(
            !is_relative(text),
            "{} would mean another day every night; give a date, such as {day}, and the same one on every call",
            Quoted(text)
        );
        Ok(day)
    }

    /// Reads one end of a range: a day, or a period such as `2025-01` or `last-week`. Returns all of its days.
    #[inline]
    pub fn parse_day_or_period(&self, text: &[u8]) -> Result<Span> {
        const PERIODS: &str = ", or a period: 2025-01, this-week, last-week, this-month, last-month or this-year";
        let days = self.read_day(text).map(Span::one).or_else(|| self.read_period(text));
        let days = days.ok_or_else(|| not_a_day(text, PERIODS))?;
        check_year(days.first, text)?;
        Ok(days)
    }

    #[inline]
    fn read_day(&self, text: &[u8]) -> Option<Day> {
        if text.len() > MAX_SPELLING {
            None
        } else if is_relative(text) {
            self.read_relative_day(text)
        } else {
            // Most calls use the form 2025-01-31, which can be read without any searching.
            Day::from_iso(text).or_else(|| self.read_other_fixed_day(text))
        }
    }

    /// Reads `today`, `yesterday`, `today-6` or `today+1`.
    fn read_relative_day(&self, text: &[u8]) -> Option<Day> {
        // A huge number is cut down to one that can't overflow, but still leads out of the calendar.
        let days = |digits| decimal(digits).map(|days| days.min(Day::LAST.0 as u64 + 1) as i32);
        match strip_word(text, "today") {
            Some([]) => Some(self.today),
            Some([b'-', digits @ ..]) => Some(self.today - days(digits)?),
            Some([b'+', digits @ ..]) => Some(self.today + days(digits)?),
            _ => text.eq_ignore_ascii_case(b"yesterday").then_some(self.today - 1),
        }
    }

    /// Reads `20250131`, a Unix time, or a date such as `2025/1/31`, which a time may follow.
    fn read_other_fixed_day(&self, text: &[u8]) -> Option<Day> {
        let Some(&separator @ (b'-' | b'/')) = text.get(4) else {
            let number = decimal(text)?;
            return match text.len() {
                8 => Day::from_civil(number / 10_000, number / 100 % 100, number % 100),
                10 => Some(self.day_at(number as i64)),
                13 => Some(self.day_at(number as i64 / 1000)),
                _ => None,
            };
        };
        let (month, rest) = split_once(&text[5..], separator)?;
        let (day, time) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        if month.len() > 2 || day.len() > 2 {
            return None;
        }
        let date = Day::from_civil(decimal(&text[..4])?, decimal(month)?, decimal(day)?)?;
        match time {
            [] => Some(date),
            [b'T' | b't' | b' ', time @ ..] => self.read_time_on(date, time),
            _ => None,
        }
    }

    /// The day on which a time of `date` falls. Unless an offset follows it, the time is one of the clock's zone.
    fn read_time_on(&self, date: Day, text: &[u8]) -> Option<Day> {
        let (time, offset) = text.split_at(text.iter().take_while(|byte| !b"Zz+- ".contains(byte)).count());
        let local = i64::from(date.0) * SECONDS_A_DAY + i64::from(parse_time(time)?.num_seconds_from_midnight());
        if offset.is_empty() {
            return Some(self.day_at_local(local));
        }
        let offset = parse_offset(offset.strip_prefix(b" ").unwrap_or(offset))?;
        Some(self.day_at(local - i64::from(offset.local_minus_utc())))
    }

    /// Reads a month such as `2025-01`, or a period that is named relative to today.
    fn read_period(&self, text: &[u8]) -> Option<Span> {
        if let [_, _, _, _, b'-', _, _] = text {
            let first = Day::from_civil(decimal(&text[..4])?, decimal(&text[5..])?, 1)?;
            return Some(By::Month.widen(Span::one(first)));
        }
        if text.eq_ignore_ascii_case(b"this-year") {
            let january = By::Month.period(self.today) - self.today.date().month0() as i32;
            return Some(By::Month.days(january, january + 11));
        }
        let week = By::Week(self.week_start);
        let periods = [
            ("this-week", week, 0),
            ("last-week", week, 1),
            ("this-month", By::Month, 0),
            ("last-month", By::Month, 1),
        ];
        let (_, by, ago) = periods.into_iter().find(|(name, ..)| text.eq_ignore_ascii_case(name.as_bytes()))?;
        let period = by.period(self.today) - ago;
        Some(by.days(period, period))
    }
}

/// Every date and moment begins with a digit, and no relative day does.
#[inline]
fn is_relative(text: &[u8]) -> bool {
    !text.first().is_some_and(u8::is_ascii_digit)
}

#[cold]
fn not_a_day(text: &[u8], further_spellings: &str) -> Error {
    error!(
        "{} is not a day; use a real date like 2025-01-31 or 20250131, today, yesterday, today-6, \
         a time like 2025-01-31T16:30:00Z, or Unix seconds or milliseconds{further_spellings}",
        Quoted(text)
    )
}

#[inline]
fn check_year(day: Day, text: &[u8]) -> Result<()> {
    ensure!(Span::ALL.contains(day), "{} is not in the years 1970 to 9999", Quoted(text));
    Ok(())
}

/// What a call's days are: dates, or the bare bit offsets of a plain history that has no origin.
#[derive(Clone, Debug)]
pub enum Timeline {
    Dates(Clock),
    Offsets,
}

impl Timeline {
    /// The clock, if the days are dates.
    #[inline]
    pub fn clock(&self) -> Option<&Clock> {
        match self {
            Self::Dates(clock) => Some(clock),
            Self::Offsets => None,
        }
    }

    /// The days that can be checked in. All others read as zero.
    #[inline]
    pub fn past(&self) -> Span {
        Span::new(Day::FIRST, self.clock().map_or(Day(MAX_DAYS - 1), Clock::today))
    }

    /// The day in `asked` on which data would show that the zone is wrong; see [`Clock::begun_elsewhere`].
    #[inline]
    pub fn suspect_day(&self, asked: Span) -> Option<Day> {
        self.clock()?.begun_elsewhere().filter(|day| asked.contains(*day))
    }

    /// Reads a day, or a bit offset if there are no dates.
    #[inline]
    pub fn parse_day(&self, text: &[u8]) -> Result<Day> {
        match self {
            Self::Dates(clock) => clock.parse_day(text),
            Self::Offsets => parse_bit_offset(text),
        }
    }

    /// Reads a range. A period stands for its first day as `from`, and for its last day as `to`.
    #[inline]
    pub fn parse_range(&self, from: &[u8], to: &[u8]) -> Result<Span> {
        let first = self.parse_range_end(from).map_err(|error| error.about("from"))?.first;
        let last = self.parse_range_end(to).map_err(|error| error.about("to"))?.last;
        let span = Span::new(first, last);
        ensure!(!span.is_empty(), "from {} is after to {}; give the earlier day first", Quoted(from), Quoted(to));
        ensure!(span.len() <= MAX_DAYS as usize, "the range has {} days; the limit is {MAX_DAYS}", span.len());
        Ok(span)
    }

    #[inline]
    fn parse_range_end(&self, text: &[u8]) -> Result<Span> {
        match self {
            Self::Dates(clock) => clock.parse_day_or_period(text),
            Self::Offsets => parse_bit_offset(text).map(Span::one),
        }
    }
}

#[inline]
fn parse_bit_offset(text: &[u8]) -> Result<Day> {
    decimal(text).filter(|bit| *bit < MAX_DAYS as u64).map(|bit| Day(bit as i32)).ok_or_else(|| {
        error!(
            "{} is not a bit offset from 0 to {}; to use dates, put date fields such as %Y in the key \
             or give ORIGIN, the day of bit 0",
            Quoted(text),
            MAX_DAYS - 1
        )
    })
}

/// The error for data on a [`Timeline::suspect_day`].
pub fn zone_not_chosen(day: Day) -> Error {
    error!(
        "there are check-ins on {day}, which has not begun in UTC; say where your days begin with TZ \
         or the setting signin.timezone"
    )
}
