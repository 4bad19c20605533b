//! The work between two pauses is bounded, by count, and a pause loses no progress.

use signin_engine::source::cost;

use crate::support::{run, with_rosters};

const WORK_IN_A_SLICE: usize = 1 << 20;
/// What a call may do between two looks at its meter: eight streams of the largest block, or a page of a reply.
const LONGEST_STEP: usize = 5 << 20;

#[test]
fn every_long_read_pauses_in_time_and_gives_the_same_reply() {
    let mut memory = with_rosters(100, 200_000);
    let range = "2022-01-01 2025-01-31";
    let users = format!("USERS 2000 {}", "2 ".repeat(2000));
    for line in [
        format!("ACTIVE s:%F {range}"),
        format!("TREND s:%F {range} WINDOW 7"),
        "RETENTION s:%F 2025-01 2025-01 NEW AFTER 1,2-7,8+".into(),
        format!("LIFECYCLE s:%F {range} BY week"),
        format!("TIERS s:%F {range}"),
        format!("FREQUENCY s:%F {range}"),
        "STREAKS s:%F".into(),
        "TOP s:%F 10000".into(),
        format!("SEGMENT s:%F DAYS {range} 2 200"),
        format!("SCAN s:%F 0 DAYS {range} 2 200 COUNT 10000"),
        format!("STORE s:%F dest DAYS {range} 2 200"),
        "RANGECOUNT s:%F 1970-01-01 today USER 2".into(),
        format!("STREAK s:%F {users}"),
        format!("STATS h:%u:%Y%m {range} {users}"),
        format!("CALENDAR s:%F 2025-01 2025-01 {users}"),
        "KEYS s:%F 1970-01-01 today".into(),
    ] {
        let name = line.split(' ').next().unwrap();
        memory.work_in_a_slice = usize::MAX;
        let whole = run(&mut memory, &line);
        memory.work_in_a_slice = WORK_IN_A_SLICE;
        assert_eq!(run(&mut memory, &line), whole, "{name}");
        assert!(memory.slices.len() > 2, "{name} took {} slices", memory.slices.len());
        for slice in &memory.slices {
            assert!(slice.work <= WORK_IN_A_SLICE + LONGEST_STEP, "{name}: {slice:?}");
            assert!(slice.keys_opened <= WORK_IN_A_SLICE / cost::LOOKUP + 64, "{name}: {slice:?}");
        }
    }
}

#[test]
fn a_call_that_pauses_opens_each_key_once() {
    let mut memory = with_rosters(730, 1);
    memory.work_in_a_slice = WORK_IN_A_SLICE;
    assert_eq!(run(&mut memory, "RANGECOUNT s:%F today-729 today USER 2"), "730");
    assert!(memory.slices.len() > 1);
    // The one more is the pattern's record.
    assert_eq!(memory.slices.iter().map(|slice| slice.keys_opened).sum::<usize>(), 731);
}
