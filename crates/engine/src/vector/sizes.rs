//! The kernels that count the users of sets without building them.
//!
//! AVX-512 counts the bits of a vector with one instruction, where AVX2 needs seven. So on all other back ends, the
//! vectors first go through carry-save adders, which leave only one in sixteen to be counted. This is the Harley-Seal
//! method. As in `lines.rs`, all that a kernel calls must be inlined into it.

use fearless_simd::prelude::*;
use fearless_simd::{u64x4, u64x8};

use super::backend::Backend;
use super::lines::{Line, load, load_and_prefetch, splat, vectorized, with_length};

/// How many lines go through the adders at a time.
const STEP: usize = 8;

/// The size of the union of `sets`, within `mask` if there is one.
pub fn count_union<const N: usize>(backend: Backend, sets: [&[Line]; N], mask: Option<&[Line]>) -> u64 {
    let lines = sets[0].len();
    let [[size]] = vectorized!(backend, simd => {
        let sets = with_length(sets, lines);
        let mask = mask.map(|mask| &mask[..lines]);
        count_table(simd, lines, [[true]], #[inline(always)] |_, _, place| {
            let mut users = splat(simd, false);
            for set in sets {
                users |= load_and_prefetch(simd, place.of(set));
            }
            if let Some(mask) = mask {
                users &= load(simd, place.of(mask));
            }
            users
        })
    });
    size
}

/// The size of each of `sets`. A count that is not `wanted` may come out as any number.
pub fn count_each<const N: usize>(backend: Backend, sets: [&[Line]; N], wanted: [bool; N]) -> [u64; N] {
    let lines = sets[0].len();
    let [sizes] = vectorized!(backend, simd => {
        let sets = with_length(sets, lines);
        count_table(simd, lines, [wanted], #[inline(always)] |_, index, place| {
            load_and_prefetch(simd, place.of(sets[index]))
        })
    });
    sizes
}

/// The size of each row's intersection with each column. Doing all pairs together reads `R + C` sets from memory for
/// `R * C` counts. A count that is not `wanted` may come out as any number.
pub fn count_pairs<const R: usize, const C: usize>(
    backend: Backend,
    rows: [&[Line]; R],
    columns: [&[Line]; C],
    wanted: [[bool; C]; R],
) -> [[u64; C]; R] {
    let lines = rows[0].len();
    vectorized!(backend, simd => {
        let rows = with_length(rows, lines);
        let columns = with_length(columns, lines);
        count_table(simd, lines, wanted, #[inline(always)] |row, column, place| {
            let row_line = place.of(rows[row]);
            let column_line = place.of(columns[column]);
            // A line is in several pairs, and only the first needs to prefetch. Among the adders, whose loop over the
            // pairs is not unrolled, finding out would cost more than it saves.
            let always = !counts_bits_at_once(simd);
            let in_row = if always || column == 0 { load_and_prefetch(simd, row_line) } else { load(simd, row_line) };
            in_row & if always || row == 0 { load_and_prefetch(simd, column_line) } else { load(simd, column_line) }
        })
    })
}

/// The `nth` of `length` lines that begin at `first`. With this in place of an index, one bounds check serves them all.
#[derive(Clone, Copy)]
struct Place {
    first: usize,
    length: usize,
    nth: usize,
}

impl Place {
    #[inline(always)]
    fn of(self, set: &[Line]) -> &Line {
        &set[self.first..][..self.length][self.nth]
    }
}

/// The sizes of a table of sets that have so many `lines`. `line_of(row, column, place)` computes one line of one set.
#[inline(always)]
fn count_table<S: Simd, const R: usize, const C: usize>(
    simd: S,
    lines: usize,
    wanted: [[bool; C]; R],
    line_of: impl Fn(usize, usize, Place) -> u64x8<S>,
) -> [[u64; C]; R] {
    let mut sizes = [[0; C]; R];
    let steps = if counts_bits_at_once(simd) { 0 } else { lines / STEP };
    if steps > 0 {
        let mut adders = [[Adders::new(simd); C]; R];
        for step in 0..steps {
            let place = |nth| Place { first: step * STEP, length: STEP, nth };
            for row in 0..R {
                for column in (0..C).filter(|column| wanted[row][*column]) {
                    adders[row][column].add(
                        #[inline(always)]
                        |nth| line_of(row, column, place(nth)),
                    );
                }
            }
        }
        for (size, adders) in sizes.as_flattened_mut().iter_mut().zip(adders.as_flattened()) {
            *size = adders.total();
        }
    }
    if steps * STEP == lines {
        return sizes;
    }
    let mut totals = [[splat(simd, false); C]; R];
    for first in steps * STEP..lines {
        for (row, totals) in totals.iter_mut().enumerate() {
            for (column, total) in totals.iter_mut().enumerate() {
                *total += line_of(row, column, Place { first, length: 1, nth: 0 }).count_ones();
            }
        }
    }
    for (size, total) in sizes.as_flattened_mut().iter_mut().zip(totals.as_flattened()) {
        *size += total.reduce_sum();
    }
    sizes
}

/// Whether one instruction counts the bits of a vector. The compiler works this out for each back end.
#[inline(always)]
fn counts_bits_at_once<S: Simd>(simd: S) -> bool {
    #[cfg(target_arch = "x86_64")]
    return simd.level().as_avx512().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    {
        let _ = simd;
        false
    }
}

/// A count of bits in the making. It works on half lines, so that it fits in the registers of AVX2.
#[derive(Clone, Copy)]
struct Adders<S: Simd> {
    /// For each place in a half line, the four lowest binary digits of how often a bit was set there.
    digits: [u64x4<S>; 4],
    /// How many carries have left the highest digit.
    sixteens: u64x4<S>,
}

impl<S: Simd> Adders<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let zero = u64x4::splat(simd, 0);
        Self { digits: [zero; 4], sixteens: zero }
    }

    /// Adds the bits of [`STEP`] lines.
    #[inline(always)]
    fn add(&mut self, line: impl Fn(usize) -> u64x8<S>) {
        let earlier = self.add_four(&line, 0);
        let later = self.add_four(&line, 4);
        let eights = add_pairs(&mut self.digits[2], earlier, later);
        // Two equal bits carry their own value, and two that differ carry the digit's.
        self.sixteens += ((eights.one & !eights.differ) | (self.digits[3] & eights.differ)).count_ones();
        self.digits[3] ^= eights.differ;
    }

    /// Adds four lines from the `first` on, and returns the carries that are worth four.
    #[inline(always)]
    fn add_four(&mut self, line: &impl Fn(usize) -> u64x8<S>, first: usize) -> Pair<S> {
        let earlier = add_pairs(&mut self.digits[0], Pair::of(line(first)), Pair::of(line(first + 1)));
        let later = add_pairs(&mut self.digits[0], Pair::of(line(first + 2)), Pair::of(line(first + 3)));
        add_pairs(&mut self.digits[1], earlier, later)
    }

    /// How many bits were added.
    #[inline(always)]
    fn total(&self) -> u64 {
        let mut total = self.sixteens;
        for digit in self.digits.iter().rev() {
            total = total + total + digit.count_ones();
        }
        total.reduce_sum()
    }
}

/// Two half lines of the same worth, kept as one of them and the places where they differ. An adder needs that
/// difference anyway, and can give its carries in this form with fewer operations than one by one.
#[derive(Clone, Copy)]
struct Pair<S: Simd> {
    one: u64x4<S>,
    differ: u64x4<S>,
}

impl<S: Simd> Pair<S> {
    /// The two halves of a line.
    #[inline(always)]
    fn of(line: u64x8<S>) -> Self {
        let (one, other) = line.split();
        Self { one, differ: one ^ other }
    }
}

/// Adds `a` and then `b` to the one-bit numbers in `digit`, and returns the carries of the two additions.
///
/// Where a pair's bits differ, adding it flips the digit and carries the digit's old value. Where they are equal, it
/// leaves the digit and carries their value. Both carries are worked out as differences from the digit between the two
/// additions, which takes eight operations in all.
#[inline(always)]
fn add_pairs<S: Simd>(digit: &mut u64x4<S>, a: Pair<S>, b: Pair<S>) -> Pair<S> {
    let between = *digit ^ a.differ;
    let first_differs = a.differ | (a.one ^ *digit);
    let second_differs = !b.differ & (b.one ^ between);
    *digit = between ^ b.differ;
    Pair { one: between ^ first_differs, differ: first_differs ^ second_differs }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::vector::LINE;

    fn size(bytes: impl Iterator<Item = u8>) -> u64 {
        bytes.map(|byte| u64::from(byte.count_ones())).sum()
    }

    /// Three sets of one length, up to a few steps. Full lines make the adders carry all the way.
    fn three_sets() -> impl Strategy<Value = Vec<Vec<Line>>> {
        let line = || prop_oneof![Just([0xff; LINE]), any::<Line>()];
        (1..=5 * STEP).prop_flat_map(move |lines| vec(vec(line(), lines), 3))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn every_back_end_counts_as_a_loop_over_bytes_does(sets in three_sets()) {
            let [a, b, c] = [&sets[0][..], &sets[1], &sets[2]];
            let bytes = |set: &[Line]| set.as_flattened().to_vec().into_iter();
            let both = |x, y| size(bytes(x).zip(bytes(y)).map(|(x, y)| x & y));
            let within = size(bytes(a).zip(bytes(b)).zip(bytes(c)).map(|((a, b), c)| (a | b) & c));
            for backend in Backend::available() {
                prop_assert_eq!(count_union(backend, [a, b], Some(c)), within);
                prop_assert_eq!(count_each(backend, [a, b], [true; 2]), [size(bytes(a)), size(bytes(b))]);
                let [first, second] = count_pairs(backend, [a, b], [b, c], [[true, true], [false, true]]);
                prop_assert_eq!(first, [both(a, b), both(a, c)]);
                prop_assert_eq!(second[1], both(b, c));
            }
        }
    }
}
