//! The ID map: its stored format, round trips, and damage.

use std::collections::BTreeMap;

use proptest::prelude::*;
use signin_engine::Result;
use signin_engine::ids::{Fields, IdMap};

use crate::support::{refused, seeded};

#[derive(Default)]
struct Hash(BTreeMap<Vec<u8>, Vec<u8>>);

impl Fields for &Hash {
    fn count(&self) -> u64 {
        self.0.len() as u64
    }

    fn get<R>(&self, field: &[u8], read: impl FnOnce(&[u8]) -> R) -> Option<R> {
        self.0.get(field).map(|value| read(value))
    }
}

impl Hash {
    /// Users `u0`, `u1`… with the bits of their numbers.
    fn of(users: usize) -> Self {
        let mut hash = Self::default();
        hash.assign(&(0..users).map(|user| format!("u{user}")).collect::<Vec<_>>()).unwrap();
        hash
    }

    fn open(&self) -> Result<IdMap<'_, &Self>> {
        IdMap::open(b"ids", (!self.0.is_empty()).then_some(self))
    }

    fn assign(&mut self, texts: &[impl AsRef<[u8]>]) -> Result<Vec<u64>> {
        let assignment = self.open()?.assign(&texts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        self.0.extend(assignment.changes.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())));
        Ok(assignment.bits)
    }

    fn with(mut self, field: &str, value: &[u8]) -> Self {
        self.0.insert(field.into(), value.into());
        self
    }

    fn without(mut self, field: &str) -> Self {
        self.0.remove(field.as_bytes()).unwrap();
        self
    }
}

/// Maps that users have stored depend on these bytes. A change needs a new format number.
#[test]
fn format_1_is_these_bytes() {
    let mut hash = Hash::default();
    hash.assign(&["alice", "258", "007", "18446744073709551615", "18446744073709551616"]).unwrap();
    let chunk =
        b"\0\x05alice\xff\0\0\0\0\0\0\x01\x02\0\x03007\xff\xff\xff\xff\xff\xff\xff\xff\xff\0\x1418446744073709551616";
    let expected = Hash::default()
        .with("format", b"1")
        .with("count", b"5")
        .with("u:alice", b"0")
        .with("u:258", b"1")
        .with("u:007", b"2")
        .with("u:18446744073709551615", b"3")
        .with("u:18446744073709551616", b"4")
        .with("b:0", chunk);
    assert_eq!(hash.0, expected.0);
    assert_eq!(Hash::of(322).0[&b"b:10"[..]], b"\0\x04u320\0\x04u321");
}

#[test]
fn a_missing_map_knows_nobody() {
    let hash = Hash::default();
    let map = hash.open().unwrap();
    assert_eq!((map.exists(), map.count(), map.bit(b"u0")), (false, 0, Ok(None)));
}

#[test]
fn known_users_change_nothing() {
    let assignment = Hash::of(40).open().unwrap().assign(&[b"u39", b"u0", b"u39"]).unwrap();
    assert_eq!((assignment.bits, assignment.changes.len()), (vec![39, 0, 39], 0));
}

#[test]
fn a_map_with_the_wrong_fields_does_not_open() {
    for hash in [Hash::of(40).without("format"), Hash::of(40).with("format", b"2")] {
        refused(hash.open(), "not an ID map");
    }
    let missing = ["count", "u:u7", "b:1"].map(|field| Hash::of(40).without(field));
    let counts = ["39", "41", "040", "", "x", "18446744073709551615"];
    let miscounted = counts.map(|count| Hash::of(40).with("count", count.as_bytes()));
    for hash in missing.into_iter().chain(miscounted).chain([Hash::of(40).with("extra", b"")]) {
        refused(hash.open(), "'ids' is damaged");
    }
}

#[test]
fn a_wrong_bit_or_text_is_damage_in_both_directions() {
    let bits = ["32", "0", "34", "033", "-1", "", "18446744073709551615"];
    let bits = bits.map(|bit| Hash::of(34).with("u:u33", bit.as_bytes()));
    let chunks: [&[u8]; 6] =
        [b"", b"\0\x03u32", b"\0\x03u32\0\x03u3", b"\0\x03u32\0\x03u34", b"\0\x03u33\0\x03u32", b"\0\x03u32\xff\0"];
    for mut hash in bits.into_iter().chain(chunks.map(|chunk| Hash::of(34).with("b:1", chunk))) {
        let map = hash.open().unwrap();
        refused(map.bit(b"u33"), "is damaged");
        refused(map.text(33), "is damaged");
        assert_eq!(map.bit(b"u31"), Ok(Some(31)));
        refused(hash.assign(&["new", "u33"]), "is damaged");
    }
}

#[test]
fn a_bit_past_the_count_has_no_text() {
    refused(Hash::of(2).with("b:0", b"\0\x02u0\0\x02u1\0\x02u2").open().unwrap().text(2), "is damaged");
}

#[test]
fn nobody_is_appended_to_a_damaged_chunk() {
    for chunk in [&b""[..], b"\0\x02u0", b"\0\x02u0\0\x02u", b"\0\x02u0\0\x02u1\0", b"\0\x02u0\0\x02u1\0\x02u2"] {
        refused(Hash::of(2).with("b:0", chunk).assign(&["new"]), "is damaged");
    }
}

fn texts() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        (0..20u8, 1..3usize).prop_map(|(number, width)| format!("{number:0width$}").into_bytes()),
        any::<u64>().prop_map(|number| number.to_string().into_bytes()),
        prop::collection::vec(any::<u8>(), 1..12),
        prop::sample::select(&[7, 255, 256, 1024]).prop_map(|length| vec![0xff; length]),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

    #[test]
    fn texts_get_bits_in_order_and_come_back(
        batches in prop::collection::vec(prop::collection::vec(texts(), 1..80), 1..5),
    ) {
        let (mut hash, mut known) = (Hash::default(), Vec::new());
        for batch in &batches {
            for (text, bit) in batch.iter().zip(hash.assign(batch).unwrap()) {
                if !known.contains(&text) {
                    known.push(text);
                }
                prop_assert_eq!(known.get(bit as usize), Some(&text));
            }
        }
        let map = hash.open().unwrap();
        prop_assert_eq!((map.count(), map.bit(b"somebody else")), (known.len() as u64, Ok(None)));
        for (bit, text) in (0..).zip(known) {
            prop_assert_eq!(map.bit(text), Ok(Some(bit)));
            prop_assert_eq!(&map.text(bit).unwrap().as_ref().to_vec(), text);
        }
    }
}
