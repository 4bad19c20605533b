//! Time zones and times of day, as people write them.

use std::fmt;

use jiff::tz::{Offset, TimeZone};

use crate::text::{Quoted, decimal, split_once, strip_word};
use crate::{Result, error};

/// The zone in which a date begins first is 14 hours ahead of UTC.
pub(crate) const EARLIEST_OFFSET: i32 = 14 * 3600;

#[derive(Clone, Debug)]
pub struct Zone(pub(crate) TimeZone);

impl Zone {
    pub const UTC: Self = Self(TimeZone::UTC);

    /// `Asia/Shanghai`, `UTC`, `+08:00` or `UTC+8`, in any letter case.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let offset = strip_word(text, "UTC").or_else(|| strip_word(text, "GMT")).unwrap_or(text);
        parse_offset(offset)
            .and_then(|seconds| Offset::from_seconds(seconds).ok())
            .map(TimeZone::fixed)
            .or_else(|| TimeZone::get(str::from_utf8(text).ok()?).ok().filter(|zone| !zone.is_unknown()))
            .map(Self)
            .ok_or_else(|| {
                error!("{} is not a time zone; use a name like Asia/Shanghai, or UTC, +08:00 or UTC+8", Quoted(text))
            })
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(name) = self.0.iana_name() {
            return f.write_str(name);
        }
        let minutes = self.0.to_fixed_offset().map_or(0, Offset::seconds) / 60;
        write!(f, "{}{:02}:{:02}", if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60)
    }
}

/// `Z`, `+08:00`, `+0800`, `+08` or `+8`, as seconds ahead of UTC.
pub(crate) fn parse_offset(text: &[u8]) -> Option<i32> {
    let (sign, digits) = match text {
        [b'Z' | b'z'] => return Some(0),
        [b'+', digits @ ..] => (1, digits),
        [b'-', digits @ ..] => (-1, digits),
        _ => return None,
    };
    let seconds = match digits.len() {
        1 | 2 => sixtieths(digits)? * 3600,
        4 if !digits.contains(&b':') => sixtieths(&digits[..2])? * 3600 + sixtieths(&digits[2..])? * 60,
        _ => parse_hours_minutes(digits)?,
    };
    (seconds <= EARLIEST_OFFSET).then_some(sign * seconds)
}

fn sixtieths(digits: &[u8]) -> Option<i32> {
    decimal(digits).filter(|value| *value < 60 && digits.len() <= 2).map(|value| value as i32)
}

fn parse_hours_minutes(text: &[u8]) -> Option<i32> {
    let (hours, minutes) = split_once(text, b':').filter(|(_, minutes)| minutes.len() == 2)?;
    Some(sixtieths(hours).filter(|hours| *hours < 24)? * 3600 + sixtieths(minutes)? * 60)
}

/// `23:10`, `23:10:00` or `23:10:00.250`, as whole seconds since midnight.
pub(crate) fn parse_time(text: &[u8]) -> Option<i32> {
    let (whole, fraction) = split_once(text, b'.').unwrap_or((text, b"0"));
    if fraction.is_empty() || !fraction.iter().all(u8::is_ascii_digit) {
        return None;
    }
    match whole {
        // A leap second belongs to the minute that it ends.
        [head @ .., b':', b'6', b'0'] if head.len() > 2 => Some(parse_hours_minutes(head)? + 59),
        [head @ .., b':', a, b] if head.len() > 2 => Some(parse_hours_minutes(head)? + sixtieths(&[*a, *b])?),
        _ => parse_hours_minutes(text),
    }
}

/// The wall-clock time at which a day begins, in seconds since midnight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DayStart(pub(crate) i32);

impl DayStart {
    pub fn parse(text: &[u8]) -> Result<Self> {
        parse_hours_minutes(text)
            .map(Self)
            .ok_or_else(|| error!("{} is not a time of day; use HH:MM, from 00:00 to 23:59", Quoted(text)))
    }
}
