//! Redis Cluster's hash slots.

use std::ops::Range;
use std::sync::LazyLock;

use crate::text::Quoted;
use crate::{Result, ensure};

/// The number of slots in a cluster.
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

/// The slot of a key, as `CLUSTER KEYSLOT` gives it.
///
/// ```
/// use signin_engine::slot::slot;
///
/// assert_eq!(slot(b"sign:{b3}:20250131"), slot(b"b3"));
/// ```
#[inline]
pub fn slot(key: &[u8]) -> u16 {
    crc16::State::<crc16::XMODEM>::calculate(hashed(key)) % SLOTS
}

/// The first of `aaaa`, `aaab`… `zzzz` that lies in `slot`. The names of stored keys depend on it.
///
/// The first call works all of them out, which takes about half a millisecond.
#[inline]
pub fn tag_of_slot(slot: u16) -> [u8; 4] {
    static TAGS: LazyLock<Vec<[u8; 4]>> = LazyLock::new(|| {
        const NONE: [u8; 4] = [0; 4];
        let mut tags = vec![NONE; SLOTS.into()];
        let mut missing = SLOTS;
        let mut number = 0u32;
        while missing > 0 {
            let tag = [26 * 26 * 26, 26 * 26, 26, 1].map(|unit| b'a' + (number / unit % 26) as u8);
            let known = &mut tags[usize::from(self::slot(&tag))];
            if *known == NONE {
                *known = tag;
                missing -= 1;
            }
            number += 1;
        }
        tags
    });
    TAGS[usize::from(slot)]
}

/// `key` with `tag` in place of its hash tag, or in front if it has none. Error messages suggest this name.
pub fn retagged(key: &[u8], tag: &[u8]) -> Vec<u8> {
    match hash_tag(key) {
        Some(old) => [&key[..old.start], tag, &key[old.end..]].concat(),
        None => [b"{", tag, b"}:", key].concat(),
    }
}

/// Refuses a key that is not in the slot of a call's first argument, of which `call_tag` is the hashed part.
#[inline]
pub fn check_same_slot(key: &[u8], call_tag: &[u8]) -> Result<()> {
    ensure!(
        hashed(key) == call_tag || slot(key) == slot(call_tag),
        CrossSlot,
        "{} is not in the slot of the command's key, so this call can't reach it; it can only use keys that you have \
         stored under its own hash tag, ahead of any %u, as in {}",
        Quoted(key),
        Quoted(&retagged(key, call_tag))
    );
    Ok(())
}
