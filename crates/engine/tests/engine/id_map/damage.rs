//! Whatever is lost, rolled back or edited, an answer is right or an error.

use signin_engine::ids::Witness;

use super::keys::{MapKeys, mixed, texts};
use crate::support::refused;

/// Asks for every user in both directions. Asserts that no answer is wrong, and returns whether any was an error.
#[track_caller]
fn is_noticed(keys: &MapKeys, users: &[Option<String>]) -> bool {
    let Ok(map) = keys.open() else { return true };
    let mut noticed = map.forgotten().is_err();
    for (user, bit) in users.iter().zip(0..) {
        match map.text(bit) {
            Ok(text) => assert_eq!(text.as_deref(), user.as_ref().map(String::as_bytes)),
            Err(_) => noticed = true,
        }
        match user.as_ref().map(|user| map.bit(user.as_bytes())) {
            Some(Ok(found)) => assert_eq!(found, Some(bit)),
            Some(Err(_)) => noticed = true,
            None => {}
        }
    }
    if let Ok((bits, _)) = keys.plan(&["newcomer"]) {
        assert_eq!(bits, [users.len() as u64]);
    }
    noticed
}

/// A map of several parts of each kind, its users, and copies from before each of its last changes.
fn map_with_a_past() -> (MapKeys, Vec<Option<String>>, Vec<MapKeys>) {
    let all = texts(13_100, mixed);
    let mut keys = MapKeys::of(&all[..12_990]);
    let mut users: Vec<_> = all.iter().cloned().map(Some).collect();
    let mut copies = Vec::new();
    for (batch, gone) in [(12_990..13_098, 5), (13_098..13_099, 13_000), (13_099..13_100, 9_000)] {
        copies.push(keys.clone());
        keys.assign(&all[batch]).unwrap();
        copies.push(keys.clone());
        keys.forget(users[gone].take().unwrap()).unwrap();
    }
    assert!(!is_noticed(&keys, &users));
    (keys, users, copies)
}

#[test]
fn losing_any_key_is_an_error() {
    let (keys, users, _) = map_with_a_past();
    assert_eq!(keys.parts.len(), 6);
    for name in keys.parts.keys() {
        let mut damaged = keys.clone();
        damaged.parts.remove(name);
        assert!(is_noticed(&damaged, &users));
    }
    refused(MapKeys { hash: Default::default(), ..keys.clone() }.open(), "its parts are still there");
    refused(MapKeys { parts: Default::default(), ..keys }.open(), "'{m}@head@idpart' is missing");
}

#[test]
fn rolling_back_any_part_is_an_error() {
    let (keys, users, copies) = map_with_a_past();
    let older = copies.iter().flat_map(|copy| &copy.parts).filter(|(name, bytes)| keys.parts[*name] != **bytes);
    let tried = older.map(|(name, bytes)| {
        let mut damaged = keys.clone();
        damaged.parts.insert(name.clone(), bytes.clone());
        // An older head still answers for the parts that have not changed since, but can't add to them.
        assert!(is_noticed(&damaged, &users), "{}", String::from_utf8_lossy(name));
    });
    assert!(tried.count() > 20);
}

#[test]
fn an_older_head_gives_no_bit_again_when_the_newer_users_began_a_part() {
    let long = texts(128, |index| format!("{index:x>1024}"));
    let mut keys = MapKeys::of(&long[..127]);
    let older = keys.clone();
    keys.assign(&long[127..]).unwrap();
    assert_eq!(keys.parts.len(), older.parts.len() + 1);
    for part in ["head", "index0"] {
        *keys.part_mut(part) = older.clone().part_mut(part).clone();
    }
    refused(keys.plan(&["ann"]), "is damaged");
}

#[test]
fn a_part_of_another_map_or_of_another_number_is_an_error() {
    let (keys, users, _) = map_with_a_past();
    let mut other = MapKeys { seed: [7; 16], ..MapKeys::new() };
    other.assign(&texts(13_100, mixed)).unwrap();
    let foreign = other.parts.iter();
    let misplaced = keys.parts.keys().flat_map(|name| keys.parts.values().map(move |bytes| (name, bytes)));
    for (name, bytes) in foreign.chain(misplaced).filter(|(name, bytes)| keys.parts[*name] != **bytes) {
        let mut damaged = keys.clone();
        damaged.parts.insert(name.clone(), bytes.clone());
        assert!(is_noticed(&damaged, &users));
    }
}

/// An edit inside a part can make a user unknown, which no bounded check could prevent, but never somebody else.
#[test]
fn no_edited_byte_gives_a_user_the_bit_of_another() {
    let users = texts(20, mixed);
    let keys = MapKeys::of(&users);
    for (name, bytes) in &keys.parts {
        for (at, mask) in (0..bytes.len()).flat_map(|at| [(at, 1), (at, 0x80)]) {
            let mut damaged = keys.clone();
            damaged.parts.get_mut(name).unwrap()[at] ^= mask;
            for (bit, user) in users.iter().enumerate() {
                assert!(damaged.text(bit).into_iter().all(|text| text.as_deref() == Some(user.as_bytes())));
                let given = damaged.plan(&[user]).map(|(bits, _)| bits[0] as usize);
                assert!(given.into_iter().all(|given| given == bit || given == users.len()));
            }
        }
    }
}

#[test]
fn a_part_of_another_length_is_an_error() {
    for part in ["head", "index0", "texts0"] {
        for length in [0, 1, 16, 67, 69, 225, 200_000] {
            let mut keys = MapKeys::of(&["ann"]);
            keys.part_mut(part).resize(length, 0);
            refused(keys.plan(&["ann"]), "is damaged");
        }
    }
}

#[test]
fn an_index_without_an_empty_slot_is_an_error_and_no_endless_search() {
    let mut keys = MapKeys::of(&["ann"]);
    keys.part_mut("index0")[16..].fill(1);
    refused(keys.plan(&["bob"]), "no empty slot");
}

#[test]
fn a_witness_shows_an_older_copy_however_it_has_grown_since() {
    let mut keys = MapKeys::new();
    let early = keys.assign_for("a:%F", "ann");
    let mut backup = keys.clone();
    let late = keys.assign_for("a:%F", "bob");
    assert!(late.covers(1) && !early.covers(1));
    for user in ["cy", "dee", "eve"] {
        keys.assign_for("b:%F", user);
        backup.assign_for("b:%F", user);
        assert_eq!(keys.open().unwrap().check_witness(b"a:%F", &late), Ok(()));
        assert_eq!(backup.open().unwrap().check_witness(b"a:%F", &early), Ok(()));
        refused(backup.open().unwrap().check_witness(b"a:%F", &late), "is an older copy or another map");
    }
}

#[test]
fn a_witness_shows_a_missing_map_and_another_one() {
    let witness = MapKeys::new().assign_for("a:%F", "ann");
    assert_eq!(Witness::parse(witness.to_string().as_bytes()), Some(witness));
    let mut other = MapKeys { seed: [7; 16], ..MapKeys::new() };
    refused(other.open().unwrap().check_witness(b"a:%F", &witness), "is missing");
    other.assign_for("a:%F", "ann");
    refused(other.open().unwrap().check_witness(b"a:%F", &witness), "another map");
}
