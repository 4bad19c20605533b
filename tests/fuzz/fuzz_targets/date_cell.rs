//! A cell of a file as a day, with or without a `--date-format`. Without one, the day's ISO spelling reads back.

#![no_main]

use signin_cli::file::{DateFormat, Days, Problem};
use signin_engine::clock::Clock;
use signin_engine::day::{Day, Span};
use signin_engine::zone::{DayStart, Zone};
use signin_fuzz::{accepted, words};

/// Both extremes, and a zone whose clocks change at midnight.
const ZONES: [&str; 3] = ["+14:00", "-14:00", "America/Havana"];
const NOW: i64 = 1_750_000_000;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, input)) = input.split_first() else { return };
    let zone = |index: u8| Zone::parse(ZONES.get(usize::from(index % 4))?.as_bytes()).ok();
    let clock = Clock::new(zone(choice), DayStart::default(), NOW);
    let past = Span::new(Day::FIRST, clock.today());
    let words = words(input);
    let format = words.get(1).and_then(|text| accepted(DateFormat::new(str::from_utf8(text).ok()?)));
    let has_format = format.is_some();
    let Some(mut days) = accepted(Days::new(clock, format, zone(choice / 4))) else { return };
    days.stop_waiting_for_order();

    match days.read(words[0]) {
        Ok(day) => {
            assert!(past.contains(day));
            assert!(days.resembles(words[0]));
            assert!(has_format || days.read(&day.spelled()).ok() == Some(day));
        }
        Err(Problem::Bad(error)) => drop(accepted::<()>(Err(error))),
        Err(problem) => panic!("{problem:?} for a file of one cell"),
    }
});
