//! Shards, and many days at once.

use signin_commands::memory::Memory;

use crate::support::{refuses, run};

#[test]
fn a_shard_takes_only_its_own_users() {
    let mut memory = Memory::default();
    // 0xCBF43926 is the check value of CRC-32, the checksum of this text.
    assert_eq!(run(&mut memory, "SHARD s:{%b}:%F 123456789 256"), "{key: s:{38}:%F, shard: 38, slot: 10141}");
    assert_eq!(run(&mut memory, "CHECKIN s:%F USER 123456789 IDS ids SHARD 38 256"), "1");
    refuses(&mut memory, "CHECKIN s:%F USERS 2 123456789 ann IDS ids SHARD 38 256", "'ann' is in shard");
    refuses(&mut memory, "CHECKED s:%F USER ann IDS ids SHARD 38 256", "'ann' is in shard");
    refuses(&mut memory, "CHECKIN t:%F USER 1 SHARD 0 1", "goes with IDS");
    refuses(&mut memory, "CHECKIN t:%F USER 1 IDS ids SHARD 2 2", "index");
    refuses(&mut memory, "SHARD s:{%b}:%F ann 0", "count");
}

#[test]
fn dates_come_in_any_order_and_count_once() {
    let mut memory = Memory::default();
    run(&mut memory, "CHECKIN h:%u:%Y%m USER 1 DAY 2024-12-31");
    let dates = "DATES 5 2025-01-02 2024-12-31 20250102 2024-11-30 2025-01-01";
    assert_eq!(run(&mut memory, &format!("CHECKIN h:%u:%Y%m USER 1 {dates} ALSO s:%F")), "3");
    for pattern in ["h:%u:%Y%m", "s:%F"] {
        let days = run(&mut memory, &format!("CALENDAR {pattern} 2024-01 today USER 1"));
        assert_eq!(days, "[2024-11-30, 2024-12-31, 2025-01-01, 2025-01-02]");
    }
}

#[test]
fn each_key_of_dates_gets_its_own_expiry() {
    let mut memory = Memory::default();
    run(&mut memory, "CHECKIN s:%F USER 1 DATES 2 yesterday today KEEP 1");
    assert_eq!(Vec::from_iter(memory.expiries.values().map(|at| (at - memory.now) / 3600)), [12, 36]);
}

#[test]
fn one_bad_date_or_too_much_refuses_them_all() {
    let mut memory = Memory::default();
    let dates = |days: usize| (0..days).fold(format!("DATES {days}"), |line, back| format!("{line} today-{back}"));
    for (options, reason) in [
        ("USER 1 DATES 2 today today+1".into(), "future"),
        ("USER 1 DATES 2 today soon".into(), "DATES: 'soon'"),
        ("USER 1 DATES 2 today today-3 KEEP 2".into(), "KEEP"),
        ("USERS 1 1 DATES 1 today".into(), "USERS can't be used with DATES"),
        ("USER 1 DATES 1 today DAY today".into(), "DAY can't"),
        ("USER 1 DATES 1 today WITHSTREAK".into(), "WITHSTREAK can't"),
        (format!("USER 1 {}", dates(4001)), "the limit is 4000"),
        (format!("USER 1 {} ALSO t:%F ALSO u:%F", dates(4000)), "10000 keys"),
        (format!("USER 268435455 {}", dates(3)), "64 MB"),
    ] {
        refuses(&mut memory, &format!("CHECKIN s:%F {options}"), reason);
    }
    assert_eq!(run(&mut memory, &format!("CHECKIN s:%F USER 1 {} ALSO h:%u:%Y%m", dates(4000))), "4000");
}
