//! Bits of a string, in the order of SETBIT.

use proptest::prelude::*;
use signin_engine::bits::{self, Cleared};

use crate::support::seeded;

/// The offsets of the bits that are set, by the rule in the documentation of SETBIT.
fn members(bytes: &[u8]) -> Vec<u64> {
    (0..bytes.len() as u64 * 8).filter(|bit| bytes[*bit as usize / 8] & (0x80 >> (bit % 8)) != 0).collect()
}

#[test]
fn a_string_must_reach_the_byte_of_its_highest_bit() {
    assert_eq!([0, 7, 8, u32::MAX.into()].map(bits::bytes_needed), [1, 1, 2, 1 << 29]);
}

#[test]
fn the_largest_offset_is_past_every_string() {
    assert!(!bits::is_set(&[0xff], u64::MAX));
    assert_eq!(bits::clear(&mut [0xff], u64::MAX..=u64::MAX), Cleared { count: 0, bytes: 1..1 });
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn setting_a_bit_changes_no_other(mut bytes in prop::collection::vec(any::<u8>(), 4), bit in 0..32u64) {
        let mut expected = members(&bytes);
        prop_assert_eq!(bits::is_set(&bytes, bit), expected.contains(&bit));
        prop_assert_eq!(bits::set(&mut bytes, bit), !expected.contains(&bit));
        expected.push(bit);
        expected.sort_unstable();
        expected.dedup();
        prop_assert_eq!(members(&bytes), expected);
    }

    #[test]
    fn clearing_a_range_changes_nothing_outside_it(
        mut bytes in prop::collection::vec(any::<u8>(), 0..6),
        first in 0..50u64,
        length in 0..30u64,
    ) {
        let range = first..=first + length;
        let (inside, outside): (Vec<_>, Vec<_>) = members(&bytes).into_iter().partition(|bit| range.contains(bit));
        let touched = bytes.len().min(first as usize / 8)..bytes.len().min(*range.end() as usize / 8 + 1);
        prop_assert_eq!(bits::clear(&mut bytes, range), Cleared { count: inside.len() as u32, bytes: touched });
        prop_assert_eq!(members(&bytes), outside);
    }
}
