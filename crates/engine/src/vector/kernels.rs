//! The kernels: the loops that touch every byte. Each is written once and compiled for every back end.
//!
//! A set of users is a slice of [`Line`]s. All slices that are given to one call cover the same users, and so have the
//! same number of lines.
//!
//! A counter holds a number for each user, stored by binary digit. For each line of users it has several lines, called
//! planes: the first holds bit 0 of their 512 numbers, the second bit 1, and so on. So one logical operation on a plane
//! works on 512 numbers at once.

use fearless_simd::prelude::*;
use fearless_simd::u64x8;

use super::backend::Backend;
use super::lines::{Line, has_any_bit, load, load_and_prefetch, splat, store, vectorized, with_length};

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
fn full_add<S: Simd>(sum: &mut u64x8<S>, a: u64x8<S>, b: u64x8<S>) -> u64x8<S> {
    let carry = (a & b) | (*sum & (a ^ b));
    *sum ^= a ^ b;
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

/// What [`add`] needs to count streaks instead of all days.
pub struct OpenStreaks<'a> {
    /// The users whose streak has not ended yet.
    pub counting: &'a mut [Line],
    /// How many missed days in a row are forgiven.
    pub gap: u32,
    /// A counter of [`gap_planes`] planes, with how many more days each user may miss before their next check-in.
    pub misses_left: &'a mut [Line],
    /// For each day, the users who may miss it.
    pub excused: [&'a [Line]; GROUP],
}

/// How many planes it takes to count down from `gap`.
pub fn gap_planes(gap: u32) -> usize {
    (u32::BITS - gap.leading_zeros()) as usize
}

/// Sets everyone's [`OpenStreaks::misses_left`] to `gap`.
pub fn forgive_all(misses_left: &mut [Line], gap: u32) {
    for (line, plane) in misses_left.iter_mut().zip((0..gap_planes(gap)).cycle()) {
        line.fill(if gap >> plane & 1 == 1 { u8::MAX } else { 0 });
    }
}

/// Takes `days` off everyone's `misses_left`, whose planes can hold that number, and takes the users who had fewer out
/// of `counting`. Returns whether anyone is still counting.
pub fn miss(backend: Backend, counting: &mut [Line], misses_left: &mut [Line], days: u32) -> bool {
    vectorized!(backend, simd => {
        let mut anyone_counting = splat(simd, false);
        for (planes, counting) in misses_left.chunks_exact_mut(misses_left.len() / counting.len()).zip(counting) {
            let mut borrow = splat(simd, false);
            for (plane, line) in planes.iter_mut().enumerate() {
                let left = load(simd, line);
                let taken = splat(simd, days >> plane & 1 == 1);
                store(left ^ taken ^ borrow, line);
                borrow = (taken & borrow) | (!left & (taken | borrow));
            }
            let still_counting = load(simd, counting) & !borrow;
            store(still_counting, counting);
            anyone_counting |= still_counting;
        }
        has_any_bit(anyone_counting)
    })
}

/// Takes one line of users through a group of days. A day in `missed` takes one off a user's `misses_left`, and one in
/// `present` sets it back to `gap`. Only the misses of those who had none left stay in `missed`.
#[inline(always)]
fn forgive_misses<S: Simd>(
    simd: S,
    misses_left: &mut [Line],
    gap: u32,
    present: &[u64x8<S>; GROUP],
    missed: &mut [u64x8<S>; GROUP],
) {
    // Each plane takes all days before the next takes any, with `missed` holding what it has to borrow from that one.
    for (plane, line) in misses_left.iter_mut().enumerate() {
        let full = splat(simd, gap >> plane & 1 == 1);
        // This is zero where the digit is that of `gap`, so that one instruction sets it back.
        let mut changed = load(simd, line) ^ full;
        for day in 0..GROUP {
            let borrow = missed[day];
            missed[day] = borrow & !(changed ^ full);
            changed = (changed ^ borrow) & !present[day];
        }
        store(changed ^ full, line);
    }
}

/// Adds one to a user's count for each set that holds them, and grows the counter to `needed` planes.
///
/// With `streaks`, the sets are days from late to early, and a user stops counting at the first one that is missed and
/// neither excused nor forgiven. The result then says whether anyone is still counting.
pub fn add(
    backend: Backend,
    counter: &mut [Line],
    planes: Planes,
    needed: usize,
    sets: [&[Line]; GROUP],
    streaks: Option<OpenStreaks>,
) -> bool {
    vectorized!(backend, simd => {
        let lines = sets[0].len();
        let sets = with_length(sets, lines);
        let counts = counter.chunks_exact_mut(planes.stride).zip(0..lines);
        let mut days = [splat(simd, false); GROUP];
        let mut anyone_counting = splat(simd, false);
        if let Some(OpenStreaks { counting, gap, misses_left, excused }) = streaks {
            let counting = &mut counting[..lines];
            let excused = with_length(excused, lines);
            let gap_planes = gap_planes(gap);
            let mut missed = [splat(simd, false); GROUP];
            for (count, at) in counts {
                let mut still_counting = load(simd, &counting[at]);
                if gap == 0 {
                    for day in 0..GROUP {
                        let present = load_and_prefetch(simd, &sets[day][at]);
                        days[day] = still_counting & present;
                        still_counting &= present | load(simd, &excused[day][at]);
                    }
                } else {
                    for day in 0..GROUP {
                        days[day] = load_and_prefetch(simd, &sets[day][at]);
                        missed[day] = !(days[day] | load(simd, &excused[day][at]));
                    }
                    forgive_misses(simd, &mut misses_left[at * gap_planes..][..gap_planes], gap, &days, &mut missed);
                    for day in 0..GROUP {
                        days[day] &= still_counting;
                        still_counting &= !missed[day];
                    }
                }
                store(still_counting, &mut counting[at]);
                anyone_counting |= still_counting;
                add_line(simd, &mut count[..needed], planes.used, days);
            }
        } else {
            for (count, at) in counts {
                for day in 0..GROUP {
                    days[day] = load_and_prefetch(simd, &sets[day][at]);
                }
                add_line(simd, &mut count[..needed], planes.used, days);
            }
        }
        has_any_bit(anyone_counting)
    })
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

/// How many users of `mask` have each of the `N` counts from `first` on. `N` is a power of two that `first` is a
/// multiple of, and the planes in use can hold `N` different counts.
pub fn histogram<const N: usize>(
    backend: Backend,
    counter: &[Line],
    planes: Planes,
    mask: &[Line],
    first: usize,
) -> [u64; N] {
    vectorized!(backend, simd => {
        let low_planes = N.ilog2() as usize;
        let mut totals = [splat(simd, false); N];
        for (count, mask) in counter.chunks_exact(planes.stride).zip(mask) {
            let (low, high) = count[..planes.used].split_at(low_planes);
            let mut users = load(simd, mask);
            for (plane, line) in (low_planes..).zip(high) {
                users &= load(simd, line) ^ splat(simd, first >> plane & 1 == 0);
            }
            // `totals[bits]` counts the users whose number has all of `bits` set, and maybe others too. Each such set
            // follows from an earlier one with a single AND.
            let mut having = [users; N];
            totals[0] += users.count_ones();
            for bits in 1..N {
                having[bits] = having[bits & (bits - 1)] & load(simd, &low[bits.trailing_zeros() as usize]);
                totals[bits] += having[bits].count_ones();
            }
        }
        let mut sums = [0; N];
        for (sum, total) in sums.iter_mut().zip(totals) {
            *sum = total.reduce_sum();
        }
        // Subtracting the users who have further bits leaves those whose number is exactly `bits`.
        for bit in (0..low_planes).map(|plane| 1 << plane) {
            for bits in (0..N).filter(|bits| bits & bit == 0) {
                sums[bits] -= sums[bits | bit];
            }
        }
        sums
    })
}

/// Writes to `out` the users of `mask` whose count is from `least` to `most`, and returns whether there are any. Both
/// bounds must fit in the planes that are in use.
pub fn between(
    backend: Backend,
    counter: &[Line],
    planes: Planes,
    mask: &[Line],
    least: usize,
    most: usize,
    out: &mut [Line],
) -> bool {
    vectorized!(backend, simd => {
        let mut found = splat(simd, false);
        for ((count, mask), line) in counter.chunks_exact(planes.stride).zip(mask).zip(out) {
            // The comparisons go from the lowest bit up, so that a difference in a higher bit overrules them.
            let mut enough = splat(simd, true);
            let mut excess = splat(simd, false);
            for (plane, line) in count[..planes.used].iter().enumerate() {
                let bits = load(simd, line);
                enough = (bits & enough) | ((bits | enough) & splat(simd, least >> plane & 1 == 0));
                excess = (bits & excess) | ((bits | excess) & splat(simd, most >> plane & 1 == 0));
            }
            let users = load(simd, mask) & enough & !excess;
            found |= users;
            store(users, line);
        }
        has_any_bit(found)
    })
}
