//! Redis Cluster's hash slots.

use std::ops::Range;

pub const SLOTS: u16 = 16_384;

/// Where a key's hash tag lies: between its first `{` and the next `}`, if anything is there.
#[inline]
pub fn hash_tag(key: &[u8]) -> Option<Range<usize>> {
    let start = key.iter().position(|byte| *byte == b'{')? + 1;
    let length = key[start..].iter().position(|byte| *byte == b'}')?;
    (length > 0).then_some(start..start + length)
}

/// The part of a key that decides its slot.
#[inline]
pub fn hashed(key: &[u8]) -> &[u8] {
    hash_tag(key).map_or(key, |tag| &key[tag])
}

#[inline]
pub fn slot(key: &[u8]) -> u16 {
    crc16::State::<crc16::XMODEM>::calculate(hashed(key)) % SLOTS
}

/// `key` with `tag` as its hash tag, in place of the one it has or else in front: a suggestion for an error message.
pub fn retagged(key: &[u8], tag: &[u8]) -> Vec<u8> {
    match hash_tag(key) {
        Some(old) => [&key[..old.start], tag, &key[old.end..]].concat(),
        None => [b"{", tag, b"}:", key].concat(),
    }
}
