//! The kernels: the loops that touch every byte. Each is written once and compiled for every back end.
//!
//! A set of users is a slice of [`Line`]s. All slices that are given to one call cover the same users, and so have the
//! same number of lines.
//!
//! A counter holds a number for each user, stored by binary digit. For each line of users it has several lines, called
//! planes: the first holds bit 0 of their 512 numbers, the second bit 1, and so on. So one logical operation on a plane
//! works on 512 numbers at once.

use std::ops::{BitAnd, BitOr, BitXor};

use fearless_simd::prelude::*;
use fearless_simd::u64x8;

use super::backend::Backend;
use super::lines::{LINE, Line, has_any_bit, load, load_and_prefetch, splat, store, vectorized, with_length};

/// The most sets that a kernel merges or adds up in one call.
pub const GROUP: usize = 8;

/// Writes the union of `sets` to `out`.
pub fn union<const N: usize>(backend: Backend, sets: [&[Line]; N], out: &mut [Line]) {
    vectorized!(backend, simd => {
        let sets = with_length(sets, out.len());
        for (at, line) in out.iter_mut().enumerate() {
            let mut users = splat(simd, false);
            for set in sets {
                users |= load_and_prefetch(simd, &set[at]);
            }
            store(users, line);
        }
    })
}

/// Writes to `out` the users who are in each of `sets` that is not `negated`, and in none that is. Returns whether
/// there are any.
pub fn intersect<const N: usize>(backend: Backend, sets: [&[Line]; N], negated: [bool; N], out: &mut [Line]) -> bool {
    vectorized!(backend, simd => {
        let sets = with_length(sets, out.len());
        let mut found = splat(simd, false);
        for (at, line) in out.iter_mut().enumerate() {
            let mut users = splat(simd, true);
            for index in 0..N {
                users &= load_and_prefetch(simd, &sets[index][at]) ^ splat(simd, negated[index]);
            }
            found |= users;
            store(users, line);
        }
        has_any_bit(found)
    })
}

/// Adds `a` and `b` to the one-bit numbers in `sum`, and returns the carries.
#[inline(always)]
pub(super) fn full_add<V>(sum: &mut V, a: V, b: V) -> V
where
    V: Copy + BitAnd<Output = V> + BitOr<Output = V> + BitXor<Output = V>,
{
    let carry = (a & b) | (*sum & (a ^ b));
    *sum = *sum ^ (a ^ b);
    carry
}

/// How a counter is laid out.
#[derive(Clone, Copy)]
pub struct Planes {
    /// How many planes each line of users has room for.
    pub stride: usize,
    /// How many of those hold anything so far: none, or at least three. The others may hold garbage.
    pub used: usize,
}

/// Adds one to a user's count for each set that holds them, and grows the counter to `needed` planes.
pub fn add(backend: Backend, counter: &mut [Line], planes: Planes, needed: usize, sets: [&[Line]; GROUP]) {
    vectorized!(backend, simd => {
        let lines = sets[0].len();
        let sets = with_length(sets, lines);
        for (count, at) in counter.chunks_exact_mut(planes.stride).zip(0..lines) {
            add_line(simd, &mut count[..needed], planes.used, load_days(simd, &sets, at));
        }
    })
}

/// Writes to `out` the users who are in at least `least` of `sets`, and returns whether there are any. Unlike [`add`] and
/// then [`between`], it keeps the counts in registers.
pub fn at_least(backend: Backend, sets: [&[Line]; GROUP], least: usize, out: &mut [Line]) -> bool {
    vectorized!(backend, simd => {
        let sets = with_length(sets, out.len());
        let mut found = splat(simd, false);
        for (at, line) in out.iter_mut().enumerate() {
            let mut count = [[0; LINE]; 4];
            add_line(simd, &mut count, 0, load_days(simd, &sets, at));
            let users = reaches(simd, &count, least);
            found |= users;
            store(users, line);
        }
        has_any_bit(found)
    })
}

#[inline(always)]
fn load_days<S: Simd>(simd: S, sets: &[&[Line]; GROUP], at: usize) -> [u64x8<S>; GROUP] {
    let mut days = [splat(simd, false); GROUP];
    for day in 0..GROUP {
        days[day] = load_and_prefetch(simd, &sets[day][at]);
    }
    days
}

/// The users of one line whose `count` is at least `least`, which fits in its planes.
#[inline(always)]
fn reaches<S: Simd>(simd: S, count: &[Line], least: usize) -> u64x8<S> {
    // The comparison goes from the lowest bit up, so that a difference in a higher bit overrules it.
    let mut enough = splat(simd, true);
    for (plane, line) in count.iter().enumerate() {
        let bits = load(simd, line);
        enough = (bits & enough) | ((bits | enough) & splat(simd, least >> plane & 1 == 0));
    }
    enough
}

/// Adds eight days to the counts of one line of users, with a tree of seven carry-save adders. Only the tree's last
/// carry has to go through the planes above the third.
#[inline(always)]
fn add_line<S: Simd>(simd: S, count: &mut [Line], used: usize, days: [u64x8<S>; GROUP]) {
    let (low, high) = count.split_first_chunk_mut::<3>().expect("a counter has three planes");
    let [mut ones, mut twos, mut fours] = [splat(simd, false); 3];
    if used > 0 {
        ones = load(simd, &low[0]);
        twos = load(simd, &low[1]);
        fours = load(simd, &low[2]);
    }
    let to_twos = [
        full_add(&mut ones, days[0], days[1]),
        full_add(&mut ones, days[2], days[3]),
        full_add(&mut ones, days[4], days[5]),
        full_add(&mut ones, days[6], days[7]),
    ];
    let to_fours = [full_add(&mut twos, to_twos[0], to_twos[1]), full_add(&mut twos, to_twos[2], to_twos[3])];
    let mut carry = full_add(&mut fours, to_fours[0], to_fours[1]);
    store(ones, &mut low[0]);
    store(twos, &mut low[1]);
    store(fours, &mut low[2]);
    for (plane, line) in (3..).zip(high) {
        let bits = if plane < used { load(simd, line) } else { splat(simd, false) };
        store(bits ^ carry, line);
        carry &= bits;
    }
}

/// Fills a counter that has `stride` planes with the numbers whose binary digits are in `digits`, plus one for the users
/// of `plus`. Those who are not `within` that set get zero.
pub fn resume(
    backend: Backend,
    digits: &[&[Line]],
    plus: &[Line],
    within: &[Line],
    counter: &mut [Line],
    stride: usize,
) {
    vectorized!(backend, simd => {
        for (at, (count, within)) in counter.chunks_exact_mut(stride).zip(within).enumerate() {
            let within = load_and_prefetch(simd, within);
            let mut carry = load_and_prefetch(simd, &plus[at]);
            let (low, high) = count.split_at_mut(digits.len());
            for (line, digit) in low.iter_mut().zip(digits) {
                let bits = load_and_prefetch(simd, &digit[at]);
                store((bits ^ carry) & within, line);
                carry &= bits;
            }
            for line in high {
                store(carry & within, line);
                carry = splat(simd, false);
            }
        }
    })
}

/// Asks how many users of `mask` have each of some counts from `first` on. The number of those counts is a power of two
/// that `first` is a multiple of, and that the planes in use can count to.
#[derive(Clone, Copy)]
pub struct Histogram<'a> {
    pub counter: &'a [Line],
    pub planes: Planes,
    pub mask: &'a [Line],
    pub first: usize,
}

/// The answer to a [`Histogram`] of `N` counts in the making. At the index `bits`, it counts the users whose number has
/// all of `bits` set, and maybe others too. Each such set follows from an earlier one with a single AND.
struct Bins<S: Simd, const N: usize>([u64x8<S>; N]);

impl<S: Simd, const N: usize> Bins<S, N> {
    const LOW_PLANES: usize = N.ilog2() as usize;

    /// Counts one line of users, whose planes in use are `count`.
    #[inline(always)]
    fn add_line(&mut self, simd: S, count: &[Line], mask: &Line, first: usize) {
        let (low, high) = count.split_at(Self::LOW_PLANES);
        let mut users = load(simd, mask);
        for (plane, line) in (Self::LOW_PLANES..).zip(high) {
            users &= load(simd, line) ^ splat(simd, first >> plane & 1 == 0);
        }
        // Few users have high counts, so many lines have none.
        if first >= 16 && !has_any_bit(users) {
            return;
        }
        let mut having = [users; N];
        self.0[0] += users.count_ones();
        for bits in 1..N {
            having[bits] = having[bits & (bits - 1)] & load(simd, &low[bits.trailing_zeros() as usize]);
            self.0[bits] += having[bits].count_ones();
        }
    }

    #[inline(always)]
    fn counts(self) -> [u64; N] {
        let mut sums = [0; N];
        for (sum, total) in sums.iter_mut().zip(self.0) {
            *sum = total.reduce_sum();
        }
        // Subtracting the users who have further bits leaves those whose number is exactly `bits`.
        for bit in (0..Self::LOW_PLANES).map(|plane| 1 << plane) {
            for bits in (0..N).filter(|bits| bits & bit == 0) {
                sums[bits] -= sums[bits | bit];
            }
        }
        sums
    }
}

/// Answers a [`Histogram`] of `N` counts.
pub fn histogram<const N: usize>(backend: Backend, Histogram { counter, planes, mask, first }: Histogram) -> [u64; N] {
    vectorized!(backend, simd => {
        let mut bins = Bins([splat(simd, false); N]);
        for (count, mask) in counter.chunks_exact(planes.stride).zip(mask) {
            bins.add_line(simd, &count[..planes.used], mask, first);
        }
        bins.counts()
    })
}

/// Does what [`add`] does, and answers the [`Histogram`] of an `other` counter of as many lines while it
/// waits for memory.
pub fn add_beside_histogram(
    backend: Backend,
    counter: &mut [Line],
    planes: Planes,
    needed: usize,
    sets: [&[Line]; GROUP],
    other: Histogram,
) -> [u64; GROUP] {
    vectorized!(backend, simd => {
        let sets = with_length(sets, other.mask.len());
        let mut bins = Bins([splat(simd, false); GROUP]);
        for (at, mask) in other.mask.iter().enumerate() {
            add_line(simd, &mut counter[at * planes.stride..][..needed], planes.used, load_days(simd, &sets, at));
            bins.add_line(simd, &other.counter[at * other.planes.stride..][..other.planes.used], mask, other.first);
        }
        bins.counts()
    })
}

/// Writes to `out` the users of `mask` whose count is from `least` to `most`, and returns whether there are any.
/// `least` must fit in the planes that are in use.
pub fn between(
    backend: Backend,
    counter: &[Line],
    planes: Planes,
    mask: &[Line],
    least: usize,
    most: usize,
    out: &mut [Line],
) -> bool {
    let too_many = most.checked_add(1).filter(|count| count >> planes.used == 0);
    vectorized!(backend, simd => {
        let mut found = splat(simd, false);
        for ((count, mask), line) in counter.chunks_exact(planes.stride).zip(mask).zip(out) {
            let count = &count[..planes.used];
            let mut users = load(simd, mask) & reaches(simd, count, least);
            if let Some(too_many) = too_many {
                users &= !reaches(simd, count, too_many);
            }
            found |= users;
            store(users, line);
        }
        has_any_bit(found)
    })
}
