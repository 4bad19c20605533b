//! Maps that users have stored depend on these names and bytes. A change needs a new format number.

use signin_engine::ids::is_part_name;
use signin_engine::slot::{SLOTS, slot, tag_of_slot};

use super::keys::{MapKeys, mixed, texts};

fn part_names(map: &str) -> Vec<String> {
    let mut keys = MapKeys { name: map.into(), ..MapKeys::new() };
    keys.assign(&["ann", "bob"]).unwrap();
    keys.forget("bob").unwrap();
    keys.parts.into_keys().map(|name| String::from_utf8(name).unwrap()).collect()
}

#[test]
fn parts_have_these_names() {
    let names = ["forgotten", "head", "index0", "texts0"];
    assert_eq!(part_names("app:{7}:ids"), names.map(|part| format!("app:{{7}}:ids@{part}@idpart")));
    assert_eq!(part_names("app:ids"), names.map(|part| format!("app:ids@{{bnvj}}{part}@idpart")));
    assert_eq!(part_names("a{}b"), names.map(|part| format!("{{abvj}}a{{}}b@{{abvj}}{part}@idpart")));
}

#[test]
fn parts_lie_in_the_slot_of_their_map_and_belong_to_no_other() {
    assert!((0..SLOTS).all(|number| slot(&tag_of_slot(number)) == number));
    let mut maps =
        ["", "a", "{a}", "a{a}", "a}", "a{", "}{", "{}", "{}{a}", "a{b}c{d}", "{{a}}"].map(String::from).to_vec();
    // Names that are made to look like the beginning of another map's parts.
    let stems: Vec<_> = maps.iter().map(|map| part_names(map)[1].replace("head@idpart", "")).collect();
    maps.extend(stems.iter().flat_map(|stem| [stem.clone(), stem.rsplit_once('@').unwrap().0.into()]));
    maps.sort();
    maps.dedup();
    let mut all = std::collections::HashSet::new();
    for map in &maps {
        for part in part_names(map) {
            assert_eq!(slot(part.as_bytes()), slot(map.as_bytes()), "{part}");
            assert!(is_part_name(part.as_bytes()) && all.insert(part));
        }
    }
}

#[test]
fn texts_are_these_bytes() {
    let uuid = "00010203-0405-0607-0809-0A0B0C0D0E0F";
    let mut keys = MapKeys::of(&["alice", "258", "-1", "+2", "007", uuid, "gone", "99"]);
    keys.forget("gone").unwrap();
    keys.forget("99").unwrap();
    let entries = b"\x05alice\x81\0\0\0\0\0\0\x01\x02\x82\0\0\0\0\0\0\0\x01\x83\0\0\0\0\0\0\0\x02\x03007\
        \x85\0\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f\xf0\xf1\0\0\0\0\0\0\0\0";
    let mut expected = [&b"t\0\0\0\0\0\0\x03\0\0\0\x08\0\0\0\x5c\0\0\0\0"[..], entries].concat();
    expected.resize(212, 0);
    expected.extend([0, 0, 0, 28]);
    assert_eq!(keys.part_mut("texts0")[8..], expected);
    assert_eq!(keys.part_mut("forgotten"), &[0b11]);
}

/// tests/behaviour/test_id_map_format.py reads such a map by its documentation. This notices any change at all.
#[test]
fn a_larger_map_has_this_checksum() {
    let mut keys = MapKeys::of(&texts(40_000, mixed));
    keys.assign_for("sign:%F", "ann");
    let bytes: Vec<u8> = keys.parts.into_iter().flat_map(|(name, bytes)| [name, bytes]).flatten().collect();
    assert_eq!(siphasher::sip::SipHasher13::new().hash(&bytes), 17_897_851_651_676_884_954);
}
