//! An ID map of either format gives back what it was given. After any damage nothing panics or loops, and an answer is
//! an error or agrees in both directions.
//!
//! The input is the users, `||`, and then pairs of words to write over the map. A pair is a field of the hash and its
//! value or, if the first word has three bytes, a part's number and an offset in it, and the bytes to put there.

#![no_main]

#[allow(dead_code)]
#[path = "../../../crates/engine/tests/engine/id_map/keys.rs"]
mod keys;

use keys::MapKeys;
use signin_engine::ids::Witness;
use signin_engine::pattern::MAX_TEXT;
use signin_fuzz::{accepted, words};

/// Half of the users are in a hash of format 1 to begin with, if `format_1`.
fn build(users: &[&[u8]], format_1: bool) -> MapKeys {
    let mut list: Vec<&[u8]> = Vec::new();
    for user in users {
        if !list.contains(user) {
            list.push(user);
        }
    }
    let mut keys = if format_1 { MapKeys::of_format_1(&list[..list.len() / 2]) } else { MapKeys::new() };
    for batch in users[users.len().min(list.len() / 2) * usize::from(format_1)..].chunks(70) {
        keys.assign(batch).unwrap();
    }
    let is_forgotten = |user: &[u8]| user[0] == b'!';
    list.iter().filter(|user| is_forgotten(user)).for_each(|user| keys.forget(user).unwrap());
    keys.assert_holds(list.iter().map(|user| Some(user).filter(|user| !is_forgotten(user))));
    keys
}

fn damage(keys: &mut MapKeys, place: &[u8], bytes: &[u8]) {
    match *place {
        [number, high, low] if !keys.parts.is_empty() => {
            let number = usize::from(number) % keys.parts.len();
            let part = keys.parts.values_mut().nth(number).unwrap();
            let at = usize::from(u16::from_be_bytes([high, low])) % part.len();
            part[at..].iter_mut().zip(bytes).for_each(|(old, new)| *old = *new);
        }
        _ => drop(keys.hash.insert(place.into(), bytes.into())),
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Some(witness) = Witness::parse(input) {
        assert_eq!(Witness::parse(witness.to_string().as_bytes()), Some(witness));
    }
    let words = words(input);
    let (users, edits) = words.split_at(words.iter().take_while(|word| (1..=MAX_TEXT).contains(&word.len())).count());
    let mut keys = build(users, input.len() % 2 == 1);
    for pair in edits.get(1..).unwrap_or_default().chunks_exact(2) {
        damage(&mut keys, pair[0], pair[1]);
    }

    let Some(map) = accepted(keys.open()) else { return };
    accepted(map.bits(users.iter().copied(), drop));
    for user in users {
        if let Some(Some(bit)) = accepted(map.bit(user)) {
            assert_eq!(map.text(bit).unwrap().as_deref(), Some(*user));
        }
    }
    for bit in 0..=users.len() as u64 {
        accepted(map.text(bit));
    }
    accepted(keys.clone().assign(&[[b'|'; 300]; 1]));
    accepted(keys.clone().assign(&(0..30).map(|index| format!("|{index}")).collect::<Vec<_>>()));
    for user in users.iter().take(3) {
        accepted(keys.forget(user));
    }
});
