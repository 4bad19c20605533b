//! The loops that touch every byte. Each is written once and compiled for every back end.
//!
//! A line holds 512 users. All slices given to one call cover the same users, and so have the same number of lines.
//! A counter is bit-sliced: for each line of users, `stride` lines that hold bit 0, bit 1… of their counts.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64, u64x8};

use super::Backend;

pub const LINE: usize = 64;
pub type Line = [u8; LINE];

/// How many sets one call of [`add`] takes.
pub const GROUP: usize = 8;

/// Runs the body compiled for the back end's instructions.
macro_rules! vectorized {
    ($backend:expr, $simd:ident => $body:expr) => {
        dispatch!($backend.level, $simd => $body)
    };
}

#[inline(always)]
fn load<S: Simd>(simd: S, line: &Line) -> u64x8<S> {
    u8x64::load_array_ref(simd, line).bitcast()
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    // SAFETY: every x86-64 CPU has the instruction, and it never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Loads from a stream that may come from memory, and asks for what follows. Hardware prefetchers lose track of
/// several streams that each pause at the end of a block.
#[inline(always)]
fn stream<S: Simd>(simd: S, line: &Line) -> u64x8<S> {
    const AHEAD: usize = 1024;
    prefetch(line.as_ptr().wrapping_add(AHEAD));
    load(simd, line)
}

#[inline(always)]
fn store<S: Simd>(value: u64x8<S>, line: &mut Line) {
    value.to_bytes().store_array(line);
}

#[inline(always)]
fn splat<S: Simd>(simd: S, set: bool) -> u64x8<S> {
    u64x8::splat(simd, if set { u64::MAX } else { 0 })
}

#[inline(always)]
fn any<S: Simd>(value: u64x8<S>) -> bool {
    value.reduce_max() != 0
}

/// Tells the compiler that all slices have `lines` lines, which takes the bounds checks out of the loops.
#[inline(always)]
fn cut<const N: usize>(mut sets: [&[Line]; N], lines: usize) -> [&[Line]; N] {
    for set in &mut sets {
        *set = &set[..lines];
    }
    sets
}

#[inline(always)]
fn union_at<S: Simd, const N: usize>(simd: S, sets: &[&[Line]; N], at: usize) -> u64x8<S> {
    let mut all = splat(simd, false);
    for set in sets {
        all |= stream(simd, &set[at]);
    }
    all
}

pub fn union<const N: usize>(backend: Backend, sets: [&[Line]; N], out: &mut [Line]) {
    vectorized!(backend, simd => {
        let sets = cut(sets, out.len());
        for (at, line) in out.iter_mut().enumerate() {
            store(union_at(simd, &sets, at), line);
        }
    })
}

/// The size of the union of `sets`, within `mask` if there is one.
pub fn count_union<const N: usize>(backend: Backend, sets: [&[Line]; N], mask: Option<&[Line]>) -> u64 {
    vectorized!(backend, simd => {
        let lines = sets[0].len();
        let (sets, mask) = (cut(sets, lines), mask.map(|mask| &mask[..lines]));
        let mut total = splat(simd, false);
        for at in 0..lines {
            let mut users = union_at(simd, &sets, at);
            if let Some(mask) = mask {
                users &= load(simd, &mask[at]);
            }
            total += users.count_ones();
        }
        total.reduce_sum()
    })
}

/// The users of `set` who are in `other`, or with `negated` who are not. Returns whether there are any.
pub fn intersect(backend: Backend, [set, other]: [&[Line]; 2], negated: bool, out: &mut [Line]) -> bool {
    vectorized!(backend, simd => {
        let (flip, mut found) = (splat(simd, negated), splat(simd, false));
        for ((set, other), line) in set.iter().zip(other).zip(out) {
            let users = stream(simd, set) & (stream(simd, other) ^ flip);
            found |= users;
            store(users, line);
        }
        any(found)
    })
}

/// The size of each row's intersection with each column. A tile loads `R + C` lines for `R * C` counts.
pub fn count_pairs<const R: usize, const C: usize>(
    backend: Backend,
    rows: [&[Line]; R],
    columns: [&[Line]; C],
) -> [[u64; C]; R] {
    vectorized!(backend, simd => {
        let lines = rows[0].len();
        let (rows, columns) = (cut(rows, lines), cut(columns, lines));
        let mut totals = [[splat(simd, false); C]; R];
        for at in 0..lines {
            let mut loaded = [splat(simd, false); C];
            for c in 0..C {
                loaded[c] = stream(simd, &columns[c][at]);
            }
            for r in 0..R {
                let row = stream(simd, &rows[r][at]);
                for c in 0..C {
                    totals[r][c] += (row & loaded[c]).count_ones();
                }
            }
        }
        let mut sums = [[0; C]; R];
        for r in 0..R {
            for c in 0..C {
                sums[r][c] = totals[r][c].reduce_sum();
            }
        }
        sums
    })
}

/// Adds `a` and `b` to the one-bit numbers in `sum`, and returns the carries.
#[inline(always)]
fn full_add<S: Simd>(sum: &mut u64x8<S>, a: u64x8<S>, b: u64x8<S>) -> u64x8<S> {
    let carry = (a & b) | (*sum & (a ^ b));
    *sum ^= a ^ b;
    carry
}

/// The shape of a counter. Only the first `used` planes of each `stride` hold anything: none, or at least three.
#[derive(Clone, Copy)]
pub struct Planes {
    pub stride: usize,
    pub used: usize,
}

/// For a streak: the users whose streak is unbroken so far, and for each day those whom it can't break.
pub struct Chain<'a> {
    pub alive: &'a mut [Line],
    pub excused: [&'a [Line]; GROUP],
}

/// Adds one to a user's count for each set that holds them, growing the counter to `needed` planes. With a chain,
/// the sets are days from late to early, and a user stops counting at the first one that is missed and not excused.
/// Returns whether a chain has anyone left.
pub fn add(
    backend: Backend,
    counter: &mut [Line],
    (planes, needed): (Planes, usize),
    sets: [&[Line]; GROUP],
    chain: Option<Chain>,
) -> bool {
    vectorized!(backend, simd => {
        let lines = sets[0].len();
        let sets = cut(sets, lines);
        let counts = counter.chunks_exact_mut(planes.stride).zip(0..lines);
        let (mut days, mut left) = ([splat(simd, false); GROUP], splat(simd, false));
        if let Some(Chain { alive, excused }) = chain {
            let (alive, excused) = (&mut alive[..lines], cut(excused, lines));
            for (count, at) in counts {
                let mut unbroken = load(simd, &alive[at]);
                for day in 0..GROUP {
                    let present = stream(simd, &sets[day][at]);
                    days[day] = unbroken & present;
                    unbroken &= present | load(simd, &excused[day][at]);
                }
                store(unbroken, &mut alive[at]);
                left |= unbroken;
                add_line(simd, &mut count[..needed], planes.used, days);
            }
        } else {
            for (count, at) in counts {
                for day in 0..GROUP {
                    days[day] = stream(simd, &sets[day][at]);
                }
                add_line(simd, &mut count[..needed], planes.used, days);
            }
        }
        any(left)
    })
}

/// A tree of carry-save adders: eight days cost seven, and only its last carry ripples through the higher planes.
#[inline(always)]
fn add_line<S: Simd>(simd: S, count: &mut [Line], used: usize, days: [u64x8<S>; GROUP]) {
    let (low, high) = count.split_first_chunk_mut::<3>().expect("a counter has three planes");
    let [mut ones, mut twos, mut fours] = [splat(simd, false); 3];
    if used > 0 {
        (ones, twos, fours) = (load(simd, &low[0]), load(simd, &low[1]), load(simd, &low[2]));
    }
    let (a, b) = (full_add(&mut ones, days[0], days[1]), full_add(&mut ones, days[2], days[3]));
    let (c, d) = (full_add(&mut ones, days[4], days[5]), full_add(&mut ones, days[6], days[7]));
    let (e, f) = (full_add(&mut twos, a, b), full_add(&mut twos, c, d));
    let mut carry = full_add(&mut fours, e, f);
    store(ones, &mut low[0]);
    store(twos, &mut low[1]);
    store(fours, &mut low[2]);
    for (plane, line) in (3..).zip(high) {
        let bits = if plane < used { load(simd, line) } else { splat(simd, false) };
        store(bits ^ carry, line);
        carry &= bits;
    }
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
            // Each total is of the users who have at least the bits of its index, which takes one AND apiece.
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
        // Inclusion and exclusion leave those who have exactly these bits.
        for bit in (0..low_planes).map(|plane| 1 << plane) {
            for bits in (0..N).filter(|bits| bits & bit == 0) {
                sums[bits] -= sums[bits | bit];
            }
        }
        sums
    })
}

/// The users of `mask` whose count is from `least` to `most`, which both fit the planes in use. Returns whether there
/// are any.
pub fn between(
    backend: Backend,
    counter: &[Line],
    planes: Planes,
    mask: &[Line],
    (least, most): (usize, usize),
    out: &mut [Line],
) -> bool {
    vectorized!(backend, simd => {
        let mut found = splat(simd, false);
        for ((count, mask), line) in counter.chunks_exact(planes.stride).zip(mask).zip(out) {
            // From the lowest plane up, so that a higher one overrules.
            let (mut enough, mut excess) = (splat(simd, true), splat(simd, false));
            for (plane, line) in count[..planes.used].iter().enumerate() {
                let bits = load(simd, line);
                enough = (bits & enough) | ((bits | enough) & splat(simd, least >> plane & 1 == 0));
                excess = (bits & excess) | ((bits | excess) & splat(simd, most >> plane & 1 == 0));
            }
            let users = load(simd, mask) & enough & !excess;
            found |= users;
            store(users, line);
        }
        any(found)
    })
}
