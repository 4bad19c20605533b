//! Maps of format 1 answer, take users and forget them at every step of their conversion.

use super::keys::{MapKeys, mixed, texts};
use crate::support::refused;

fn is_format_2(keys: &MapKeys) -> bool {
    keys.hash.len() == 1 && keys.hash[&b"format"[..]] == b"2"
}

/// Each step is one transaction, so a server that dies comes back with the keys as some step left them. Nothing else
/// is carried from one step to the next.
#[test]
fn the_keys_after_any_step_are_a_whole_map() {
    let mut users: Vec<_> = texts(500, mixed).into_iter().map(Some).collect();
    let mut keys = MapKeys::of_format_1(&texts(500, mixed));
    let mut steps = 0;
    while !is_format_2(&keys) {
        keys.assert_holds(users.iter().map(Option::as_ref));
        // One user who is converted already, or none at first, and one who isn't yet.
        for gone in [3 * steps + 2, 497 - 3 * steps] {
            let text = users[gone].take().unwrap();
            keys.forget(&text).unwrap();
            assert!(!keys.contains(text.as_bytes()));
            keys.assert_holds(users.iter().map(Option::as_ref));
        }
        let newcomer = format!("newcomer {steps}");
        assert_eq!(keys.assign(&[&newcomer]), Ok(vec![users.len() as u64]));
        users.push(Some(newcomer));
        steps += 1;
    }
    assert_eq!(steps, 17);
    keys.assert_holds(users.iter().map(Option::as_ref));
}

#[test]
fn repeated_check_ins_alone_finish_it() {
    let users = texts(100, mixed);
    let mut keys = MapKeys::of_format_1(&users);
    for left in [68, 36, 4, 0] {
        assert_eq!(keys.assign(&users[99..]), Ok(vec![99]));
        assert_eq!(keys.open().unwrap().unconverted(), left);
    }
    assert!(is_format_2(&keys));
}

#[test]
fn a_step_converts_fewer_users_if_their_texts_are_long() {
    let mut keys = MapKeys::of_format_1(&texts(300, |index| format!("{index:x>1024}")));
    assert_eq!(keys.convert(1000), Ok(300 - 128));
}

#[test]
fn a_hash_that_is_older_than_its_parts_is_an_error() {
    let users = texts(100, mixed);
    let mut keys = MapKeys::of_format_1(&users);
    let older = keys.hash.clone();
    let mut forgetting = keys.clone();
    forgetting.forget(&users[70]).unwrap();
    refused(MapKeys { hash: older.clone(), ..forgetting }.open(), "is damaged");
    keys.assign(&["ann"]).unwrap();
    refused(MapKeys { hash: older.clone(), ..keys.clone() }.open(), "its hash is older");
    let half_converted = keys.parts.clone();
    keys.convert(100).unwrap();
    refused(MapKeys { hash: older, ..keys.clone() }.open(), "its hash is older");
    refused(MapKeys { parts: half_converted, ..keys }.open(), "is an older copy");
}

fn with(mut keys: MapKeys, field: &str, value: Option<&[u8]>) -> MapKeys {
    match value {
        Some(value) => keys.hash.insert(field.into(), value.into()),
        None => keys.hash.remove(field.as_bytes()),
    };
    keys
}

/// Users `u0`, `u1`… with the bits of their numbers.
fn numbered(users: usize) -> MapKeys {
    MapKeys::of_format_1(&texts(users, |index| format!("u{index}")))
}

#[test]
fn a_hash_with_the_wrong_fields_does_not_open() {
    for format in [None, Some(&b"2"[..]), Some(b"3")] {
        refused(with(numbered(40), "format", format).open(), "not an ID map");
    }
    let missing = ["count", "u:u7", "b:1"].map(|field| with(numbered(40), field, None));
    let counts = ["39", "41", "040", "", "x", "18446744073709551615"];
    let miscounted = counts.map(|count| with(numbered(40), "count", Some(count.as_bytes())));
    for keys in missing.into_iter().chain(miscounted).chain([with(numbered(40), "extra", Some(b""))]) {
        refused(keys.open(), "'{m}' is damaged");
    }
}

#[test]
fn a_wrong_bit_or_text_is_an_error_and_is_never_converted() {
    let bits = ["32", "0", "34", "033", "-1", "", "18446744073709551615"];
    let bits = bits.map(|bit| with(numbered(34), "u:u33", Some(bit.as_bytes())));
    let chunks: [&[u8]; 6] =
        [b"", b"\0\x03u32", b"\0\x03u32\0\x03u3", b"\0\x03u32\0\x03u34", b"\0\x03u32\0\0", b"\0\x03u32\xff\0"];
    for mut keys in bits.into_iter().chain(chunks.map(|chunk| with(numbered(34), "b:1", Some(chunk)))) {
        refused(keys.open().unwrap().bit(b"u33"), "is damaged");
        refused(keys.text(33), "is damaged");
        assert_eq!(keys.open().unwrap().bit(b"u31"), Ok(Some(31)));
        refused(keys.convert(100), "is damaged");
    }
}

#[test]
fn nobody_is_appended_to_a_damaged_chunk() {
    for chunk in [&b""[..], b"\0\x03u64", b"\0\x03u64\0\x03u65\0", b"\0\x03u64\0\x03u65\0\x03u66"] {
        refused(with(numbered(66), "b:2", Some(chunk)).assign(&["new"]), "is damaged");
    }
}
