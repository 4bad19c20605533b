//! The rules of writes.

use signin_commands::memory::{Memory, Stored};

use crate::support::{refuses, run};

#[test]
fn a_check_in_sets_the_bit_in_every_layout() {
    let mut memory = Memory::default();
    let line = "CHECKIN s:%F USER 9 DAY 2025-01-03 ALSO m:%u:%Y%m ALSO y:%u:%Y";
    assert_eq!([run(&mut memory, line), run(&mut memory, line)], ["1", "0"]);
    for (name, bytes) in [("s:2025-01-03", vec![0, 0x40]), ("m:9:202501", vec![0x20]), ("y:9:2025", vec![0x20])] {
        assert_eq!(memory.keys[name.as_bytes()], Stored::String(bytes));
    }
}

#[test]
fn a_user_or_key_that_is_named_twice_is_new_once() {
    let mut memory = Memory::default();
    assert_eq!(run(&mut memory, "CHECKIN h:%u:%Y USERS 3 1 2 1 ALSO h:%u:%Y"), "[1, 1, 0]");
    assert_eq!(run(&mut memory, "CHECKIN s:%F USERS 3 1 2 1 ALSO s:%F TOTAL"), "2");
}

#[test]
fn a_fault_in_the_last_key_leaves_all_keys_as_they_were() {
    let mut memory = Memory::default();
    run(&mut memory, "CHECKIN s:%F USERS 2 1 2");
    memory.keys.insert(b"h:2:2025".into(), Stored::Hash([(b"a".into(), b"b".into())].into()));
    refuses(&mut memory, "CHECKIN n:%F USERS 2 1 2 IDS ids ALSO h:%u:%Y", "not a string");
    refuses(&mut memory, "CLEAR s:%F today today USERS 2 1 2 ALSO h:%u:%Y", "not a string");
    refuses(&mut memory, "CHECKIN m:%u:%Y USERS 2 1 268435456 ALSO s:%F", "max-user-offset");
}

#[test]
fn keep_expires_only_new_keys_of_the_first_pattern() {
    let mut memory = Memory::default();
    run(&mut memory, "CHECKIN s:%F USER 1 DAY yesterday");
    run(&mut memory, "CHECKIN s:%F USER 2 DAY yesterday KEEP 2");
    run(&mut memory, "CHECKIN s:%F USER 1 KEEP 2 ALSO h:%u:%Y");
    // It is noon, and the key lasts for the rest of today and two more days.
    assert_eq!(memory.expiries, [(b"s:2025-01-31".into(), memory.now + 60 * 3600)].into());
}

#[test]
fn a_clear_counts_each_users_days_in_the_first_pattern() {
    let mut memory = Memory::default();
    for (day, users) in [("2024-12-31", "2 1 2"), ("2025-01-01", "1 2"), ("2025-01-02", "1 2")] {
        run(&mut memory, &format!("CHECKIN s:%F DAY {day} USERS {users} ALSO h:%u:%Y"));
    }
    assert_eq!(run(&mut memory, "CLEAR h:%u:%Y 2024-12-01 2025-01-01 USERS 3 2 1 3 ALSO s:%F"), "[2, 1, 0]");
    assert_eq!(run(&mut memory, "CLEAR s:%F 2024-12-01 2025-01-31 USERS 2 1 2"), "[0, 1]");
}

#[test]
fn only_patterns_that_changed_are_signalled_and_each_once() {
    let mut memory = Memory::default();
    run(&mut memory, "CHECKIN s:%F USERS 2 1 2");
    run(&mut memory, "CHECKIN s:%F USERS 2 1 2 ALSO h:%u:%Y");
    assert_eq!(memory.signalled, [b"h:%u:%Y"]);
}

#[test]
fn storing_nobody_removes_the_destination() {
    let mut memory = Memory::default();
    run(&mut memory, "CHECKIN s:%F USER 1");
    assert_eq!(run(&mut memory, "STORE s:%F dest DAYS today today 1 1 EX 10"), "1");
    assert_eq!(memory.expiries[&b"dest"[..]], memory.now + 10);
    assert_eq!(run(&mut memory, "STORE s:%F dest DAYS yesterday yesterday 1 1"), "0");
    assert!(!memory.keys.contains_key(&b"dest"[..]));
}
