//! When a question ends in an error, and when it must not.

use signin_engine::Result;
use signin_engine::bucket::Bucket;
use signin_engine::clock::Timeline;
use signin_engine::error::Kind;
use signin_engine::keys::{Keys, User};
use signin_engine::source::RosterCheck;
use signin_engine::user::{Records, Rules, Streak, ask};

use crate::support::dice::Dice;
use crate::support::memory::Memory;
use crate::support::{clock, day, key_name, pattern, refused, span};

const USER: User = User { text: b"0", bit: 0 };

/// Users 0 and 7 have checked in from 22 January to 1 February.
fn memory() -> Memory {
    let rosters = span("2025-01-22", "2025-02-01").days().map(|day| (key_name("%F", day, ""), vec![0x81]));
    Memory::new(&rosters.collect(), 0, &mut Dice::new(0))
}

/// Lends the rosters at noon in UTC on 31 January.
fn with_records<R>(zone: &str, roster_check: Option<&dyn RosterCheck>, work: impl FnOnce(Records) -> R) -> R {
    let timeline = Timeline::Dates(clock(zone, "00:00", "2025-01-31T12:00:00Z"));
    work(Records { keys: &Keys::new(pattern("%F")), older: None, excuses: &[], timeline: &timeline, roster_check })
}

fn streak(memory: &Memory, records: Records, user: User, date: &str) -> Result<u32> {
    let streak = Streak { day: day(date), rules: Rules { grace: true, ..Rules::default() } };
    Ok(memory.run(ask(memory, &records, &[user], &streak))?[0].length)
}

#[test]
fn the_default_zone_does_not_hide_tomorrows_check_in() {
    with_records("", None, |records| {
        refused(streak(&memory(), records, USER, "2025-02-01"), "signin.timezone");
        assert_eq!(streak(&memory(), records, USER, "2025-01-31"), Ok(10));
        assert_eq!(streak(&memory(), records, User { bit: 1, ..USER }, "2025-02-01"), Ok(0));
    });
    assert_eq!(with_records("UTC", None, |records| streak(&memory(), records, USER, "2025-02-01")), Ok(10));
}

#[test]
fn a_key_of_another_type_matters_only_if_the_streak_reaches_it() {
    let with_wrong = |name: &str| {
        let mut memory = memory();
        memory.wrong_type = Some(name.into());
        with_records("UTC", None, |records| streak(&memory, records, USER, "2025-01-31")).map_err(|error| error.kind())
    };
    assert_eq!(["2025-01-21", "2025-01-20"].map(with_wrong), [Err(Kind::WrongType), Ok(10)]);
}

#[test]
fn a_roster_check_sees_the_rosters() {
    let within = |size| {
        with_records("UTC", Some(&Bucket { index: 0, size }), |records| streak(&memory(), records, USER, "2025-01-31"))
    };
    assert_eq!(within(8), Ok(10));
    refused(within(7), "outside a bucket");
}

#[test]
fn a_long_question_pauses_and_can_be_interrupted() {
    with_records("UTC", None, |records| {
        let mut memory = memory().with_haste(1.0);
        memory.interrupts = true;
        assert_eq!(streak(&memory, records, USER, "2025-01-31").unwrap_err().kind(), Kind::Transient);
    });
}
