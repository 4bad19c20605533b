//! A zone that parses means the same as the name that INFO and errors give it.

#![no_main]

use signin_engine::clock::Clock;
use signin_engine::day::SECONDS_A_DAY;
use signin_engine::zone::{DayStart, Zone};
use signin_fuzz::{accepted, words};

const NOW: i64 = 1_736_164_800;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let words = words(input);
    let start = words.get(1).and_then(|text| accepted(DayStart::parse(text))).unwrap_or_default();
    let Some(zone) = accepted(Zone::parse(words[0])) else { return };
    let again = Zone::parse(zone.to_string().as_bytes()).unwrap();
    let [end, same_end] = [zone, again].map(|zone| {
        let clock = Clock::new(Some(zone), start, NOW);
        clock.end_of(clock.today()).unwrap()
    });
    assert_eq!(end, same_end);
    assert!(NOW < end && end <= NOW + SECONDS_A_DAY + 3600);
});
