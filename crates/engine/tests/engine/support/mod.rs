//! What several topics share.

pub mod database;
pub mod dice;
pub mod memory;
pub mod streaks;

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use proptest::test_runner::{Config, RngSeed};
use signin_engine::Result;
use signin_engine::clock::Clock;
use signin_engine::day::{Day, Span, Weekday};
use signin_engine::error::Kind;
use signin_engine::pattern::Pattern;
use signin_engine::zone::{DayStart, Zone};

const EPOCH: Date = jiff::civil::date(1970, 1, 1);

/// The same cases on every run, and no files left behind.
pub fn seeded() -> Config {
    Config { failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..Config::default() }
}

pub fn day(date: &str) -> Day {
    Day((date.parse::<Date>().unwrap() - EPOCH).get_days())
}

/// The date of a day by jiff's calendar, which shares no code with the one that the engine uses.
pub fn jiff_date(day: Day) -> Date {
    EPOCH + day.0.days()
}

/// Monday is 0.
pub fn weekday(number: u8) -> Weekday {
    Weekday(number.try_into().unwrap())
}

pub fn span(first: &str, last: &str) -> Span {
    Span::new(day(first), day(last))
}

/// An RFC 3339 moment in Unix seconds.
pub fn moment(text: &str) -> i64 {
    text.parse::<Timestamp>().unwrap().as_second()
}

/// An empty `zone` is one that nobody chose.
pub fn clock(zone: &str, day_start: &str, now: &str) -> Clock {
    let zone = (!zone.is_empty()).then(|| Zone::parse(zone.as_bytes()).unwrap());
    Clock::new(zone, DayStart::parse(day_start.as_bytes()).unwrap(), moment(now))
}

pub fn pattern(text: &str) -> Pattern<'_> {
    Pattern::parse(text.as_bytes()).unwrap()
}

/// The name of a key, by jiff's formatter rather than the engine's.
pub fn key_name(pattern: &str, day: Day, user: &str) -> Vec<u8> {
    jiff_date(day).strftime(&pattern.replace("%u", &user.replace('%', "%%"))).to_string().into()
}

/// Asserts that `result` blames the caller, with `reason` in its message.
#[track_caller]
pub fn refused<T>(result: Result<T>, reason: &str) {
    let Err(error) = result else { panic!("accepted, but should be refused with: {reason}") };
    assert!(error.to_string().contains(reason), "{error}\nshould say: {reason}");
    assert_eq!(error.kind(), Kind::Invalid);
}
