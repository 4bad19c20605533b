//! Single bits and ranges of bits in a Redis string.
//!
//! `SETBIT` numbers bits from the most significant one of each byte, which is bitvec's [`Msb0`] order.

use std::ops::{Range, RangeInclusive};

use bitvec::domain::Domain;
use bitvec::order::Msb0;
use bitvec::slice::BitSlice;
use bitvec::view::BitView;

/// The index of the byte that holds `bit`.
#[inline]
pub fn byte_of(bit: u64) -> usize {
    (bit / 8) as usize
}

/// How long a string must be to hold `bit`.
#[inline]
pub fn bytes_needed(bit: u64) -> usize {
    byte_of(bit) + 1
}

/// Whether `bit` is set. As for `GETBIT`, one past the end of the string is not.
#[inline]
pub fn is_set(bytes: &[u8], bit: u64) -> bool {
    bytes.get(byte_of(bit)).is_some_and(|byte| byte.view_bits::<Msb0>()[bit as usize % 8])
}

/// Whether any of `bits` is set.
#[inline]
pub fn any(bytes: &[u8], bits: Range<u64>) -> bool {
    // Without an early exit, the compiler looks at many bytes at once.
    within(bytes, bits).is_some_and(|bits| match bits.domain() {
        Domain::Enclave(byte) => byte.load_value() != 0,
        Domain::Region { head, body, tail } => {
            let ends = head.into_iter().chain(tail).map(|byte| byte.load_value());
            ends.fold(body.iter().fold(0, |all, byte| all | byte), |all, byte| all | byte) != 0
        }
    })
}

/// How many of `bits` are set.
pub fn count(bytes: &[u8], bits: Range<u64>) -> u64 {
    within(bytes, bits).map_or(0, |bits| bits.count_ones() as u64)
}

/// Those of `bits` that the string has, unless there are none.
#[inline]
fn within(bytes: &[u8], bits: Range<u64>) -> Option<&BitSlice<u8, Msb0>> {
    let end = bits.end.min(8 * bytes.len() as u64);
    (bits.start < end).then(|| &bytes.view_bits()[bits.start as usize..end as usize])
}

/// Sets `bit`, and returns whether it is new. Panics if the string is shorter than [`bytes_needed`].
///
/// ```
/// use signin_engine::bits;
///
/// let mut bytes = vec![0; bits::bytes_needed(9)];
/// assert!(bits::set(&mut bytes, 9));
/// assert!(!bits::set(&mut bytes, 9));
/// assert_eq!(bytes, [0x00, 0x40]);
/// ```
#[inline]
pub fn set(bytes: &mut [u8], bit: u64) -> bool {
    !bytes[byte_of(bit)].view_bits_mut::<Msb0>().replace(bit as usize % 8, true)
}

/// What [`clear`] did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cleared {
    /// How many of the bits were set.
    pub count: u32,
    /// The bytes that hold the bits, as far as the string reaches.
    pub bytes: Range<usize>,
}

/// Clears `bits`, which must not be empty. Those past the end of the string are clear already.
pub fn clear(bytes: &mut [u8], bits: RangeInclusive<u64>) -> Cleared {
    let all = bytes.view_bits_mut::<Msb0>();
    let start = (*bits.start()).min(all.len() as u64) as usize;
    let end = bits.end().saturating_add(1).min(all.len() as u64) as usize;
    let range = &mut all[start..end];
    let count = range.count_ones() as u32;
    if count > 0 {
        range.fill(false);
    }
    Cleared { count, bytes: start / 8..end.div_ceil(8) }
}
