//! A day that parses is in the calendar, and comes back from the spelling that replies give it.

#![no_main]

use signin_engine::clock::{Clock, Timeline};
use signin_engine::day::{Day, MAX_DAYS, Rest, Span, Weekday};
use signin_engine::zone::{DayStart, Zone};
use signin_fuzz::{accepted, words};

/// Both extremes, a zone that skipped a day, and one whose clocks change at midnight.
const ZONES: [&str; 5] = ["UTC", "+14:00", "-14:00", "Pacific/Apia", "America/Havana"];
const STARTS: [&str; 3] = ["00:00", "00:30", "23:59"];
const NOW: i64 = 1_736_164_800;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, input)) = input.split_first() else { return };
    let zone = Zone::parse(ZONES[usize::from(choice) % ZONES.len()].as_bytes()).unwrap();
    let start = DayStart::parse(STARTS[usize::from(choice) % STARTS.len()].as_bytes()).unwrap();
    let clock = Clock::new(Some(zone), start, NOW).with_week_start(Day(choice.into()).weekday());
    let words = words(input);

    accepted(Weekday::parse(words[0]));
    if let Some(rest) = accepted(Rest::parse(words[0])) {
        assert_ne!(rest.back_from(clock.today()), u64::MAX, "a streak must be able to end");
    }
    if let Some(day) = accepted(clock.parse_day(words[0])) {
        assert!(Span::ALL.contains(day));
        assert_eq!(clock.parse_day(&day.spelled()), Ok(day));
        if let Some(end) = clock.end_of(day.min(Day::LAST - 1)).filter(|_| day < Day::LAST) {
            assert!(clock.day_at(end - 1) <= day && day < clock.day_at(end));
        }
    }
    if let Some(day) = accepted(clock.parse_fixed_day(words[0])) {
        let a_week_later = Clock::new(Some(clock.zone().clone()), start, NOW + 7 * 86_400);
        assert_eq!(a_week_later.parse_day(words[0]), Ok(day));
    }
    if let Some(days) = accepted(clock.parse_day_or_period(words[0])) {
        assert!((1..=366).contains(&days.len()) && days.within(Span::ALL) == days);
    }
    let &[from, to] = &words[..] else { return };
    for timeline in [Timeline::Dates(clock), Timeline::Offsets] {
        if let Some(span) = accepted(timeline.parse_range(from, to)) {
            assert!((1..=MAX_DAYS as usize).contains(&span.len()));
        }
    }
});
