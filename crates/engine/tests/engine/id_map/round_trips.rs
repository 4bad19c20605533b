//! A map against a plain list of its users.

use proptest::prelude::*;
use signin_engine::ids::Change;

use super::keys::{MapKeys, mixed, number, texts, uuid};
use crate::support::dice::Dice;
use crate::support::{refused, seeded};

#[test]
fn a_missing_map_knows_nobody() {
    let keys = MapKeys::new();
    assert!(!keys.open().unwrap().exists());
    keys.assert_holds::<&str>([]);
    refused(keys.text(0), "has given nobody the bit 0");
}

#[test]
fn known_users_change_nothing() {
    let users = texts(40, mixed);
    assert_eq!(MapKeys::of(&users).plan(&[&users[39], &users[0], &users[39]]), Ok((vec![39, 0, 39], vec![])));
}

#[test]
fn every_spelling_is_a_user_of_its_own() {
    let lower = "123e4567-e89b-12d3-a456-426614174000";
    let mut users = vec![lower.into(), lower.to_uppercase(), lower.replacen('e', "E", 1), format!("{{{lower}}}")];
    users.extend(users.clone().iter().map(|text| text.replace('-', "")));
    users.extend([lower.replacen("7-e", "-7e", 1), lower.replace('a', "g"), "1".repeat(32), "0".repeat(32)]);
    let numbers = "0 -0 +0 00 7 -7 +7 07 -07 --7 - + 18446744073709551615 18446744073709551616 -18446744073709551615";
    users.extend(numbers.split(' ').map(String::from));
    users.extend([1, 126, 127, 128, 129, 255, 256, 1024].map(|length| "x".repeat(length)));
    MapKeys::of(&users).assert_holds(users.iter().map(Some));
}

#[test]
fn a_number_with_any_byte_changed_is_another_user() {
    let changed = |(at, byte)| [&b"1234567890123456789"[..at], &[byte], &b"1234567890123456789"[at + 1..]].concat();
    let mut users: Vec<_> = (0..19).flat_map(|at| (0..=255).map(move |byte| (at, byte))).map(changed).collect();
    users.sort();
    users.dedup();
    MapKeys::of(&users).assert_holds(users.iter().map(Some));
}

/// Batches of many sizes carry it through the growth of the first parts and seven splits.
#[test]
fn a_map_of_many_parts_holds_everyone() {
    let users = texts(100_000, mixed);
    let mut keys = MapKeys::new();
    let mut dice = Dice::new(1);
    let mut done = 0;
    while done < users.len() {
        let end = users.len().min(done + dice.pick(&[1, 1, 2, 33, 700, 4000]));
        assert!(keys.assign(&users[done..end]).unwrap().into_iter().eq(done as u64..end as u64));
        done = end;
    }
    for gone in users.iter().step_by(97) {
        keys.forget(gone).unwrap();
    }
    keys.assert_holds(users.iter().enumerate().map(|(bit, user)| (bit % 97 != 0).then_some(user)));
}

#[test]
fn one_batch_may_split_a_part_and_then_its_children() {
    let users = texts(70_000, number);
    let mut keys = MapKeys::of(&users[..10]);
    keys.assign(&users).unwrap();
    keys.assert_holds(users.iter().map(Some));
}

#[test]
fn the_longest_texts_fill_many_parts() {
    let users = texts(600, |index| format!("{index:x>1024}"));
    MapKeys::of(&users).assert_holds(users.iter().map(Some));
}

/// Each string is charged as the server allocates it, and each key 150 bytes.
#[test]
fn a_user_takes_at_most_24_or_32_bytes_at_every_size_from_100_000() {
    for (text, limit) in [(number as fn(usize) -> String, 24), (uuid, 32)] {
        let mut keys = MapKeys::of(&texts(100_000, text));
        for users in (100_000..250_000).step_by(500) {
            let bytes: usize = keys.parts.values().map(|part| (part.len() + 10).next_power_of_two() + 150).sum();
            assert!(bytes <= limit * users, "{bytes} bytes for {users} users");
            keys.assign(&(users..users + 500).map(text).collect::<Vec<_>>()).unwrap();
        }
    }
}

#[test]
fn a_new_user_changes_a_few_bytes() {
    let (_, changes) = MapKeys::of(&texts(50_000, number)).plan(&["1"]).unwrap();
    let patched = |change: &Change| match change {
        Change::Patch { patches, .. } => patches.iter().map(|patch| patch.bytes.len()).sum::<usize>(),
        _ => panic!("{change:?}"),
    };
    assert_eq!(changes.len(), 3);
    assert!(changes.iter().map(patched).sum::<usize>() < 150);
}

/// Whoever was forgotten, and whatever the length of their text, the same bytes are left.
#[test]
fn a_forgotten_user_leaves_no_trace() {
    let others = texts(60, mixed);
    let left_by = |text: &str| {
        let mut keys = MapKeys::of(&others[..30]);
        keys.assign(&[text]).unwrap();
        others[30..].iter().for_each(|other| drop(keys.assign(&[other])));
        keys.forget(text).unwrap();
        keys
    };
    for index in 100..160 {
        assert_eq!(left_by(&number(index)), left_by("13800138000"));
        assert_eq!(left_by(&uuid(index)), left_by(&uuid(99).to_uppercase()));
        assert_eq!(left_by(&"x".repeat(index)), left_by("ann"));
    }
}

fn any_text() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        (0..20u8, 1..3usize).prop_map(|(number, width)| format!("{number:0width$}").into_bytes()),
        any::<i64>().prop_map(|number| number.to_string().into_bytes()),
        (0..50usize).prop_map(|index| uuid(index).into_bytes()),
        prop::collection::vec(any::<u8>(), 1..12),
        prop::sample::select(&[7, 127, 128, 1024]).prop_map(|length| vec![0xff; length]),
    ]
}

#[derive(Clone, Debug)]
enum Step {
    Assign(Vec<Vec<u8>>),
    Forget(prop::sample::Index),
    Convert(usize),
}

fn any_step() -> impl Strategy<Value = Step> {
    prop_oneof![
        prop::collection::vec(any_text(), 1..50).prop_map(Step::Assign),
        any::<prop::sample::Index>().prop_map(Step::Forget),
        (1..40usize).prop_map(Step::Convert),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn a_map_of_either_format_behaves_like_a_list(
        format_1_users in prop::option::of(0..300usize),
        steps in prop::collection::vec(any_step(), 1..25),
    ) {
        let first = texts(format_1_users.unwrap_or(0), mixed);
        let mut keys = if format_1_users.is_some() { MapKeys::of_format_1(&first) } else { MapKeys::new() };
        let mut list: Vec<_> = first.into_iter().map(|text| Some(text.into_bytes())).collect();
        for step in steps {
            match step {
                Step::Assign(batch) => {
                    for (text, bit) in batch.iter().zip(keys.assign(&batch).unwrap()) {
                        let text = Some(text.clone());
                        if !list.contains(&text) {
                            list.push(text.clone());
                        }
                        prop_assert_eq!(list.get(bit as usize), Some(&text));
                    }
                }
                Step::Forget(_) if list.is_empty() => keys.forget("nobody").unwrap(),
                Step::Forget(index) => {
                    if let Some(text) = index.get_mut(&mut list).take() {
                        keys.forget(&text).unwrap();
                        prop_assert_eq!(keys.open().unwrap().bit(&text), Ok(None));
                    }
                }
                Step::Convert(users) => drop(keys.convert(users).unwrap()),
            }
            keys.assert_holds(list.iter().map(Option::as_ref));
        }
    }
}
