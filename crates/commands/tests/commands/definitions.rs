//! Definitions and guards.

use proptest::prelude::*;
use signin_commands::memory::{Memory, Stored};
use signin_commands::record::{Record, RecordKind};
use signin_engine::ids::Witness;

use crate::support::{refuses, run, seeded};

fn after(lines: &[&str]) -> Memory {
    let mut memory = Memory::default();
    for line in lines {
        run(&mut memory, line);
    }
    memory
}

#[test]
fn the_stored_bytes() {
    let memory = after(&["DEFINE app:%F tz Asia/Shanghai IDS app:ids"]);
    let value = b"7:defined,0:,3:IDS,7:app:ids,2:TZ,13:Asia/Shanghai,640258d8";
    assert_eq!(memory.keys[&b"app:%F"[..]], Stored::Hash([(b"signin:1".into(), value.into())].into()));
}

#[test]
fn each_pattern_records_the_layout_that_suits_it() {
    let mut memory = after(&[
        "DEFINE s:%F REST sun ALSO y:%u:%Y BUCKET 01 10 ORIGIN 20250101 EXCUSE p:%u FIRSTBIT 1 KEEP 5 ALSO t:%F",
    ]);
    for (pattern, options) in [
        ("s:%F", "[BUCKET, 1, 10, KEEP, 5, ALSO, y:%u:%Y, ALSO, t:%F, EXCUSE, p:%u, REST, sun]"),
        ("t:%F", "[BUCKET, 1, 10]"),
        ("y:%u:%Y", "[FIRSTBIT, 1]"),
        ("p:%u", "[ORIGIN, 2025-01-01]"),
        ("other:%F", "nil"),
    ] {
        assert_eq!(run(&mut memory, &format!("DESCRIBE {pattern}")), options);
    }
}

#[test]
fn a_further_pattern_keeps_its_own_defaults_and_its_layout() {
    let mut memory = after(&["DEFINE f:%F IDS ids TZ +08:00", "DEFINE s:%F IDS ids EXCUSE f:%F"]);
    assert_eq!(run(&mut memory, "DESCRIBE f:%F"), "[IDS, ids, TZ, +08:00]");
    refuses(&mut memory, "DEFINE t:%F IDS other EXCUSE f:%F", "'f:%F' is recorded with IDS ids");
    run(&mut memory, "DEFINE t:%F IDS other EXCUSE f:%F REPLACE");
    refuses(&mut memory, "STREAK s:%F USER ann", "'f:%F' is defined with IDS other");
}

#[test]
fn defaults_apply_only_where_they_have_a_meaning() {
    let mut memory = after(&[
        "DEFINE s:%F ALSO h:%u:%Y EXCUSE f:%F REST sun WEEKSTART wed",
        "CHECKIN s:%F USER 1 DATES 3 2025-01-25 2025-01-28 2025-01-29",
        "CHECKIN f:%F USER 1 DAY 2025-01-27",
    ]);
    for (line, reply) in [
        ("STREAK s:%F USER 1 DAY 2025-01-29", "3"),
        ("STREAK s:%F USER 1 DAY 2025-01-29 REST sat", "2"),
        ("STREAK s:%F USER 1 BY week", "2"),
        ("STREAK s:%F USER 1 BY week WEEKSTART sat", "1"),
        ("RANGECOUNT s:%F this-week this-week USER 1", "1"),
        ("STREAKS s:%F DAY 2025-01-29", "[[3, 1]]"),
        ("TREND s:%F today today", "[[2025-01-31, 0]]"),
        ("RANGECOUNT h:%u:%Y 2025-01 2025-01 USER 1", "3"),
        ("CLEAR s:%F 2025-01 2025-01 USER 1", "3"),
        ("RANGECOUNT h:%u:%Y 2025-01 2025-01 USER 1", "0"),
        ("RANGECOUNT f:%F 2025-01 2025-01 USER 1", "1"),
    ] {
        assert_eq!(run(&mut memory, line), reply, "{line}");
    }
}

#[test]
fn a_calls_own_patterns_add_to_the_defined_ones_and_get_a_guard() {
    let mut memory = after(&["DEFINE s:%F IDS ids ALSO h:%u:%Y", "CHECKIN s:%F USER ann ALSO t:%F ALSO h:%u:%Y"]);
    assert_eq!(run(&mut memory, "CHECKED h:%u:%Y USER ann"), "1");
    assert_eq!(run(&mut memory, "CHECKED t:%F USER ann IDS ids"), "1");
    refuses(&mut memory, "CHECKED t:%F USER 0", "was written with IDS ids");
}

#[test]
fn one_patterns_first_bit_is_not_anothers() {
    let mut memory = after(&["DEFINE y:%u:%Y FIRSTBIT 1", "CHECKIN off:%Y DAY yesterday"]);
    run(&mut memory, "CHECKIN y:%u:%Y USER 1 DATES 2 today-2 today");
    assert_eq!(run(&mut memory, "STREAK y:%u:%Y USER 1 EXCUSE off:%Y"), "2");
}

#[test]
fn the_first_record_holds_the_origin_of_a_key_without_fields() {
    let mut memory =
        after(&["DEFINE s:%F EXCUSE off ORIGIN 2025-01-01", "CHECKIN off DAY 29", "DEFINE t:%F ALSO s:%F"]);
    run(&mut memory, "CHECKIN s:%F USER 1 DATES 2 today-2 today");
    assert_eq!(run(&mut memory, "STREAK s:%F USER 1"), "2");
}

#[test]
fn rosters_that_number_users_differently_cannot_meet() {
    let mut memory =
        after(&["CHECKIN a:%F USER ann IDS ids", "CHECKIN b:%F USER 1 BUCKET 0 10", "DEFINE c:%F IDS ids"]);
    refuses(&mut memory, "RETENTION a:%F today today COHORT b:%F", "BUCKET 0 10");
    refuses(&mut memory, "STREAKS c:%F EXCUSE b:%F", "BUCKET 0 10");
    refuses(&mut memory, "CHECKIN plain:%F USER 1 ALSO c:%F", "IDS ids");
    assert_eq!(run(&mut memory, "RETENTION a:%F today today COHORT c:%F AFTER 0"), "[[2025-01-31, 0, [0]]]");
}

#[test]
fn an_edited_or_lost_record_is_an_error() {
    let defined = after(&["DEFINE s:%F FIRSTBIT 1 ALSO h:%u:%Y"]).keys;
    let Stored::Hash(fields) = &defined[&b"s:%F"[..]] else { unreachable!() };
    let value = &fields[&b"signin:1"[..]];
    let mut edits: Vec<_> = (0..value.len())
        .flat_map(|at| [value[..at].to_vec(), [&value[..at], &[value[at] ^ 1], &value[at + 1..]].concat()])
        .map(|edited| Stored::Hash([(b"signin:1".into(), edited)].into()))
        .collect();
    edits.push(Stored::Hash(fields.clone().into_iter().chain([(b"TZ".into(), b"UTC".into())]).collect()));
    edits.extend([Stored::Hash([(b"signin:2".into(), value.clone())].into()), Stored::String(value.clone())]);
    let mut memory = Memory::default();
    for edit in edits {
        memory.keys = defined.clone();
        memory.keys.insert(b"s:%F".into(), edit);
        for line in ["CHECKIN s:%F USER 1", "ACTIVE s:%F today today", "DESCRIBE s:%F", "STREAKS t:%F EXCUSE s:%F"] {
            refuses(&mut memory, line, "damaged");
        }
    }
    memory.keys = defined;
    memory.keys.remove(&b"h:%u:%Y"[..]);
    refuses(&mut memory, "CHECKIN s:%F USER 1", "whose own record is gone");
}

#[test]
fn no_users_text_reaches_a_record() {
    let mut memory = after(&["DEFINE days:%u ORIGIN 2025-01-01", "CHECKIN days:%u USERS 2 1 100%"]);
    refuses(&mut memory, "CHECKIN days:%u USER %u", "not a string");
    refuses(&mut memory, "CLEAR days:%u today today USER %u", "not a string");
    refuses(&mut memory, "CHECKIN days:%u USER %F", "kept for its definition");
    refuses(&mut memory, "CHECKIN new:%u USER %u DAY 1", "kept for its definition");
    assert_eq!(run(&mut memory, "CHECKED days:%u USERS 3 1 %u 100%"), "[1, 0, 1]");
    // The history of this user has the name of a pattern for holidays, which works all the same.
    assert_eq!(run(&mut memory, "CHECKIN days:%u USER %Y"), "1");
    assert_eq!(run(&mut memory, "CHECKIN days:%Y"), "1");
}

#[test]
fn a_history_that_is_already_stored_under_the_patterns_text_stays_readable() {
    let mut memory = Memory::default();
    memory.keys.insert(b"days:%u".into(), Stored::String(vec![0x80]));
    assert_eq!(run(&mut memory, "CHECKIN days:%u USERS 2 1 %u DAY 2025-01-01 ORIGIN 2025-01-01"), "[1, 0]");
}

/// Every call that leaves out some options of a layout, or gives others in their place.
fn slips(right: &[&'static str], wrong: &[&[&'static str]]) -> Vec<String> {
    right.iter().zip(wrong).fold(vec![String::new()], |calls, (right, wrong)| {
        let choices = || [*right, ""].into_iter().chain(wrong.iter().copied());
        calls.iter().flat_map(|call| choices().map(move |choice| format!("{call} {choice}"))).collect()
    })
}

#[test]
fn every_slip_gives_the_right_answer_or_an_error() {
    let numberings = ["IDS ids", "IDS ids SHARD 0 1", "IDS other", "IDS ids SHARD 1 2", "BUCKET 0 10", "BUCKET 0 20"];
    let also = "ALSO y:%u:%Y ALSO p:%u";
    let calls = [
        format!("CHECKIN s:%F USER 2 DAY yesterday {also} WITHSTREAK"),
        format!("CHECKIN s:%F USER 3 DATES 2 today-5 today {also}"),
        format!("CLEAR s:%F today-9 today USER 2 {also}"),
        "CALENDAR s:%F today-9 today USER 2".into(),
        "CALENDAR y:%u:%Y today-9 today USER 2".into(),
        "CALENDAR p:%u today-9 today USER 2".into(),
        "STREAK s:%F USER 1 EXCUSE y:%u:%Y EXCUSE p:%u".into(),
        "TOP s:%F 5".into(),
        "SCAN s:%F 0 DAYS today-9 today 1 inf".into(),
        "ACTIVE s:%F today-9 today".into(),
    ];
    for (numbering, is_defined) in
        [0, 1, 4].into_iter().flat_map(|at| [(numberings[at], false), (numberings[at], true)])
    {
        let layout = [numbering, "FIRSTBIT 1", "ORIGIN 2025-01-01"];
        let all = layout.join(" ");
        let mut memory = Memory::default();
        if is_defined {
            run(&mut memory, &format!("DEFINE s:%F {also} {all}"));
        }
        run(&mut memory, &format!("CHECKIN s:%F USERS 2 2 1 {also} {all}"));
        run(&mut memory, &format!("CHECKIN s:%F USER 2 DAY today-2 {also} {all}"));
        let before = memory.keys.clone();
        for call in &calls {
            let suits = [call.contains("s:%F"), call.contains("y:%u"), call.contains("p:%u")];
            let right: Vec<_> = layout.iter().zip(suits).filter(|(_, suits)| *suits).map(|(text, _)| *text).collect();
            memory.keys = before.clone();
            let expected = run(&mut memory, &format!("{call} {}", right.join(" ")));
            let expected_keys = memory.keys.clone();
            for options in slips(&layout, &[&numberings, &["FIRSTBIT 0"], &["ORIGIN 2025-01-02"]]) {
                memory.keys = before.clone();
                match memory.run(&format!("{call} {options}")) {
                    Ok(reply) => {
                        assert!(reply == expected && memory.keys == expected_keys, "{call} {options}: {reply}")
                    }
                    Err(error) => {
                        assert!(!is_defined || !options.trim().is_empty(), "{call}: {error}");
                        assert!(memory.keys == before, "{call} {options}");
                    }
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_words_come_back_from_a_record(number: Option<u32>, words: Vec<Vec<u8>>) {
        let witness = number.map(|number| Witness::parse(format!("{number} 0 7 {number}").as_bytes()).unwrap());
        let record = Record::decode(&Record::new(RecordKind::Guard, None, witness, &words).encode()).unwrap();
        prop_assert_eq!((record.kind(), record.witness()), (RecordKind::Guard, witness));
        prop_assert_eq!(record.option_words().to_vec(), words);
    }
}

#[test]
fn a_day_whose_roster_has_expired_is_never_new_again() {
    for later_keep in ["KEEP 30", ""] {
        let mut memory = Memory::default();
        run(&mut memory, "DEFINE k:%F KEEP 2 ALSO u:%u:%Y");
        // These are the days that have expired, so only the history has them.
        run(&mut memory, "CHECKIN u:%u:%Y USER 2 DATES 3 today-5 today-4 today-3");
        run(&mut memory, "CHECKIN k:%F USER 2 DATES 3 today-2 today-1 today");
        run(&mut memory, &format!("DEFINE k:%F {later_keep} ALSO u:%u:%Y"));
        assert_eq!(run(&mut memory, "CHECKIN k:%F USER 9 DAY today-4"), "1");
        assert_eq!(run(&mut memory, "STREAK k:%F USER 2"), "6");
        assert_eq!(run(&mut memory, "CHECKIN k:%F USERS 2 3 2 DAY today-4 TOTAL"), "1");
        assert_eq!(run(&mut memory, "CHECKIN k:%F USER 2 DATES 3 today-6 today-5 today-4"), "1");
    }
}

#[test]
fn rosters_from_before_keep_still_count() {
    let mut memory = Memory::default();
    run(&mut memory, "CHECKIN k:%F USER 1 DATES 6 today-6 today-5 today-4 today-3 today-2 today-1");
    run(&mut memory, "DEFINE k:%F KEEP 3 ALSO u:%u:%Y");
    run(&mut memory, "CHECKIN k:%F USER 1");
    assert_eq!(run(&mut memory, "STREAK k:%F USER 1"), "7");
    assert_eq!(run(&mut memory, "CHECKED k:%F USER 1 DAY today-5"), "1");
}

#[test]
fn a_write_that_shows_nothing_about_the_layout_records_no_guard() {
    let mut memory = Memory::default();
    run(&mut memory, "CHECKIN other:%F USER ann IDS ids");
    run(&mut memory, "CHECKIN p:%F USER 0 ALSO h:%u:%Y");
    run(&mut memory, "CHECKIN h:%u:%Y USER 7");
    assert_eq!(run(&mut memory, "CLEAR p:%F today today USER nobody IDS ids"), "0");
    run(&mut memory, "FORGET h:%u:%Y USER 7 FIRSTBIT 1");
    assert_eq!(run(&mut memory, "CHECKIN p:%F USER 0 ALSO h:%u:%Y"), "0");
}

#[test]
fn forget_leaves_a_shared_history() {
    let mut memory = Memory::default();
    run(&mut memory, "DEFINE s:%F ALSO open:%Y");
    run(&mut memory, "CHECKIN s:%F USERS 2 1 3");
    assert_eq!(run(&mut memory, "FORGET s:%F USER 3 ALSO open:%Y"), "1");
    assert_eq!(run(&mut memory, "CHECKED open:%Y"), "1");
    refuses(&mut memory, "FORGET t:%F USERS 2 1 3 ALSO open:%Y", "has no %u");
}

#[test]
fn a_defined_key_without_fields_keeps_its_origin() {
    let mut memory = Memory::default();
    run(&mut memory, "DEFINE o:%F EXCUSE holidays ORIGIN 2025-01-01");
    run(&mut memory, "CHECKIN holidays ORIGIN 2025-01-01 DAY 2025-01-07");
    run(&mut memory, "CHECKIN o:%F USER 1 DATES 2 2025-01-06 2025-01-08");
    assert_eq!(run(&mut memory, "STREAK o:%F USER 1 DAY 2025-01-08 EXCUSE leave:%u ORIGIN 2024-01-01"), "2");
    refuses(&mut memory, "DEFINE o:%F EXCUSE holidays ORIGIN 2024-01-01", "add REPLACE");
}
