//! An ID map gives back what it was given. After any damage, an answer is an error or agrees in both directions.
//!
//! The input is the users, `||`, and then field, value, field, value… to write over the map.

#![no_main]

use std::collections::HashMap;

use signin_engine::ids::{Fields, IdMap};
use signin_engine::pattern::MAX_TEXT;
use signin_fuzz::{accepted, words};

type Hash = HashMap<Vec<u8>, Vec<u8>>;

struct Open<'a>(&'a Hash);

impl Fields for Open<'_> {
    fn count(&self) -> u64 {
        self.0.len() as u64
    }

    fn get<R>(&self, field: &[u8], read: impl FnOnce(&[u8]) -> R) -> Option<R> {
        self.0.get(field).map(|value| read(value))
    }
}

fn open(hash: &Hash) -> Option<IdMap<'_, Open<'_>>> {
    accepted(IdMap::open(b"ids", (!hash.is_empty()).then_some(Open(hash))))
}

fn set(hash: &mut Hash, words: &[impl AsRef<[u8]>]) {
    hash.extend(words.chunks_exact(2).map(|pair| (pair[0].as_ref().to_vec(), pair[1].as_ref().to_vec())));
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let words = words(input);
    let (users, damage) = words.split_at(words.iter().take_while(|word| (1..=MAX_TEXT).contains(&word.len())).count());
    let (mut hash, mut bits) = (Hash::new(), Vec::new());
    for batch in users.chunks(7) {
        let assignment = open(&hash).unwrap().assign(batch).unwrap();
        set(&mut hash, &assignment.changes);
        bits.extend(assignment.bits);
    }
    let map = open(&hash).unwrap();
    for (user, bit) in users.iter().zip(&bits) {
        assert_eq!(map.bit(user), Ok(Some(*bit)));
        assert_eq!(map.text(*bit).unwrap().as_ref(), *user);
    }

    set(&mut hash, damage.get(1..).unwrap_or_default());
    let Some(map) = open(&hash) else { return };
    for user in users {
        if let Some(Some(bit)) = accepted(map.bit(user)) {
            assert_eq!(map.text(bit).unwrap().as_ref(), *user);
        }
    }
    for bit in 0..=map.count() {
        if let Some(text) = accepted(map.text(bit)) {
            assert!(accepted(map.bit(text.as_ref())).is_none_or(|found| found == Some(bit)));
        }
    }
    accepted(map.assign(&[b"|a newcomer"]));
});
