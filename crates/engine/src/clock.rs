//! Which day a moment or a spelling means. One call has one clock, and so one "today".

use jiff::civil::Time;
use jiff::{SignedDuration, Timestamp};

use crate::day::{Day, MAX_DAYS, SECONDS_A_DAY, Span};
use crate::text::{MAX_SPELLING, Quoted, decimal, split_once, strip_word};
use crate::zone::{DayStart, EARLIEST_OFFSET, Zone, parse_offset, parse_time};
use crate::{Error, Result, ensure, error};

#[derive(Clone, Debug)]
pub struct Clock {
    zone: Zone,
    zone_chosen: bool,
    day_start: DayStart,
    /// Unix seconds.
    now: i64,
    today: Day,
}

impl Clock {
    /// `now` is in Unix seconds. Without a zone, days are UTC's.
    #[inline]
    pub fn new(zone: Option<Zone>, day_start: DayStart, now: i64) -> Self {
        let (zone_chosen, zone) = (zone.is_some(), zone.unwrap_or(Zone::UTC));
        let mut clock = Self { zone, zone_chosen, day_start, now, today: Day::FIRST };
        clock.today = clock.day_at(now);
        clock
    }

    pub fn today(&self) -> Day {
        self.today
    }

    pub fn zone(&self) -> &Zone {
        &self.zone
    }

    /// The day of a moment in Unix seconds.
    #[inline]
    pub fn day_at(&self, moment: i64) -> Day {
        let offset = || Timestamp::from_second(moment).map_or(0, |at| self.zone.0.to_offset(at).seconds());
        let offset = if self.zone_chosen { offset() } else { 0 };
        self.day_on_wall(moment + i64::from(offset))
    }

    #[inline]
    fn day_on_wall(&self, seconds: i64) -> Day {
        Day((seconds - i64::from(self.day_start.0)).div_euclid(SECONDS_A_DAY) as i32)
    }

    /// The moment, in Unix seconds, at which `day` ends for good, also where a clock change skips or repeats that time.
    pub fn end_of(&self, day: Day) -> Option<i64> {
        let wall = (day + 1).date().to_datetime(Time::MIN + SignedDuration::from_secs(self.day_start.0.into()));
        let readings = self.zone.0.to_ambiguous_timestamp(wall);
        let (earlier, later) = (readings.earlier().ok()?, readings.later().ok()?);
        let change = self.zone.0.following(earlier).next().map(|change| change.timestamp());
        [Some(later), change.filter(|change| *change <= later), Some(earlier)]
            .into_iter()
            .flatten()
            .map(Timestamp::as_second)
            .find(|moment| self.day_at(*moment) > day && self.day_at(moment - 1) <= day)
    }

    /// Tomorrow, if nobody chose a zone and it has already begun somewhere. Data there means that UTC is the wrong
    /// zone for these keys, and that reading it as zero would hide real check-ins.
    #[inline]
    pub fn begun_elsewhere(&self) -> Option<Day> {
        Some(self.day_on_wall(self.now + i64::from(EARLIEST_OFFSET)))
            .filter(|day| !self.zone_chosen && *day > self.today)
    }

    /// Reads any spelling of a day or a moment.
    #[inline]
    pub fn parse_day(&self, text: &[u8]) -> Result<Day> {
        let day = Some(text).filter(|text| text.len() <= MAX_SPELLING).and_then(|text| self.spelled(text)).ok_or_else(
            || {
                error!(
                    "{} is not a day; use a real date like 2025-01-31 or 20250131, today, yesterday, today-6, \
                 a time like 2025-01-31T16:30:00Z, or Unix seconds or milliseconds",
                    Quoted(text)
                )
            },
        )?;
        ensure!(Span::new(Day::FIRST, Day::LAST).contains(day), "{} is not in the years 1970 to 9999", Quoted(text));
        Ok(day)
    }

    #[inline]
    fn spelled(&self, text: &[u8]) -> Option<Day> {
        if !text.first()?.is_ascii_digit() {
            return self.relative(text);
        }
        // The usual spelling, with no searching.
        if let [year @ .., b'-', m1, m2, b'-', d1, d2] = text
            && let Ok(year) = <&[u8; 4]>::try_from(year)
        {
            return Day::from_civil(decimal(year)?, decimal(&[*m1, *m2])?, decimal(&[*d1, *d2])?);
        }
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
            [b'T' | b't' | b' ', time @ ..] => self.moment(date, time),
            _ => None,
        }
    }

    fn relative(&self, text: &[u8]) -> Option<Day> {
        let days = |digits| decimal(digits).map(|days| days.min(Day::LAST.0 as u64 + 1) as i32);
        match strip_word(text, "today") {
            Some([]) => Some(self.today),
            Some([b'-', digits @ ..]) => Some(self.today - days(digits)?),
            Some([b'+', digits @ ..]) => Some(self.today + days(digits)?),
            _ => text.eq_ignore_ascii_case(b"yesterday").then_some(self.today - 1),
        }
    }

    fn moment(&self, date: Day, text: &[u8]) -> Option<Day> {
        let (time, offset) = text.split_at(text.iter().take_while(|byte| !b"Zz+- ".contains(byte)).count());
        let wall = i64::from(date.0) * SECONDS_A_DAY + i64::from(parse_time(time)?);
        if offset.is_empty() {
            return Some(self.day_on_wall(wall));
        }
        Some(self.day_at(wall - i64::from(parse_offset(offset.strip_prefix(b" ").unwrap_or(offset))?)))
    }
}

/// What a call's days are: dates, or the bare bit offsets of a plain history that has no origin.
#[derive(Clone, Debug)]
pub enum Timeline {
    Dates(Clock),
    Offsets,
}

impl Timeline {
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

    #[inline]
    pub fn parse_day(&self, text: &[u8]) -> Result<Day> {
        match self {
            Self::Dates(clock) => clock.parse_day(text),
            Self::Offsets => {
                decimal(text).filter(|bit| *bit < MAX_DAYS as u64).map(|bit| Day(bit as i32)).ok_or_else(|| {
                    error!(
                        "{} is not a bit offset from 0 to {}; to use dates, put date fields such as %Y in the key \
                     or give ORIGIN, the day of bit 0",
                        Quoted(text),
                        MAX_DAYS - 1
                    )
                })
            }
        }
    }

    #[inline]
    pub fn parse_range(&self, from: &[u8], to: &[u8]) -> Result<Span> {
        let first = self.parse_day(from).map_err(|error| error.about("from"))?;
        let span = Span::new(first, self.parse_day(to).map_err(|error| error.about("to"))?);
        ensure!(!span.is_empty(), "from {} is after to {}; give the earlier day first", Quoted(from), Quoted(to));
        ensure!(span.len() <= MAX_DAYS as usize, "the range has {} days; the limit is {MAX_DAYS}", span.len());
        Ok(span)
    }
}

/// The error for data on a [`Timeline::suspect_day`].
pub fn zone_not_chosen(day: Day) -> Error {
    error!(
        "there are check-ins on {day}, which has not begun in UTC; say where your days begin with TZ \
         or the setting signin.timezone"
    )
}
