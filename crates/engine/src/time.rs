//! Times of day and offsets from UTC, as people write them.
//!
//! The functions here only find the digits, and chrono checks and combines them. Its own parsers don't fit: they take
//! `4:5` for five past four, and refuse the offset `+8`.

use chrono::{FixedOffset, NaiveTime, Timelike};

use crate::text::{decimal, split_once};

/// The largest offset from UTC, in seconds. It is that of the zone in which each date begins first.
pub(crate) const MAX_OFFSET: i32 = 14 * 3600;

/// Reads `Z`, `+08:00`, `+0800`, `+08` or `+8`.
pub(crate) fn parse_offset(text: &[u8]) -> Option<FixedOffset> {
    let (sign, digits) = match text {
        [b'Z' | b'z'] => return FixedOffset::east_opt(0),
        [b'+', digits @ ..] => (1, digits),
        [b'-', digits @ ..] => (-1, digits),
        _ => return None,
    };
    let amount = match digits.len() {
        1 | 2 => time_from_digits(digits, b"00"),
        4 if !digits.contains(&b':') => time_from_digits(&digits[..2], &digits[2..]),
        _ => parse_hours_minutes(digits),
    };
    let seconds = amount?.num_seconds_from_midnight() as i32;
    FixedOffset::east_opt(sign * seconds).filter(|_| seconds <= MAX_OFFSET)
}

/// Reads `04:30` or `4:30`.
pub(crate) fn parse_hours_minutes(text: &[u8]) -> Option<NaiveTime> {
    let (hours, minutes) = split_once(text, b':')?;
    time_from_digits(hours, minutes)
}

/// Reads `23:10`, `23:10:00` or `23:10:00.250`, and drops the fraction of a second.
pub(crate) fn parse_time(text: &[u8]) -> Option<NaiveTime> {
    let (whole, fraction) = split_once(text, b'.').unwrap_or((text, b"0"));
    if fraction.is_empty() || !fraction.iter().all(u8::is_ascii_digit) {
        return None;
    }
    match whole {
        [head @ .., b':', tens, ones] if head.len() > 2 => {
            let second = decimal(&[*tens, *ones])? as u32;
            // A leap second belongs to the minute that it ends.
            parse_hours_minutes(head)?.with_second(if second == 60 { 59 } else { second })
        }
        _ => parse_hours_minutes(text),
    }
}

/// The time with one or two digits of `hours` and two of `minutes`.
fn time_from_digits(hours: &[u8], minutes: &[u8]) -> Option<NaiveTime> {
    if hours.len() > 2 || minutes.len() != 2 {
        return None;
    }
    NaiveTime::from_hms_opt(decimal(hours)? as u32, decimal(minutes)? as u32, 0)
}
