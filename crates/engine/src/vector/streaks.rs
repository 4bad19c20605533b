//! The kernels that count streaks. `kernels.rs` describes sets and counters, and `user/rules.rs` the rules.
//!
//! They work on half lines, so that all that a user carries from step to step fits in the registers of AVX2. As in
//! `lines.rs`, all that a kernel calls must be inlined into it.

use fearless_simd::prelude::*;
use fearless_simd::u64x4;

use super::backend::Backend;
use super::kernels::{GROUP, Planes, full_add};
use super::lines::{
    Line, has_any_bit, load, load_half, prefetch_ahead, splat, store, store_half, vectorized, with_length,
};

/// Where the users of a block stand in their walk back in time.
pub struct Walkers<'a> {
    /// The users whose streak has not ended yet.
    pub counting: &'a mut [Line],
    /// How many missed steps in a row are forgiven.
    pub gap: u32,
    /// A counter of [`gap_planes`] planes, with how many more steps each user may miss. It holds that number XOR `gap`,
    /// so that it starts as zeros, and one instruction sets it back.
    pub misses_left: &'a mut [Line],
}

/// Some steps from late to early.
pub struct Steps<'a> {
    pub met: [&'a [Line]; GROUP],
    /// For each, the users who may miss it; `None` if nobody may miss any.
    pub excused: Option<[&'a [Line]; GROUP]>,
}

/// The planes that count down from `gap`. There is a kernel for each such number, so long gaps share theirs.
pub fn gap_planes(gap: u32) -> usize {
    match gap {
        0 => 0,
        1 => 1,
        2..4 => 2,
        4..8 => 3,
        8..32 => 5,
        _ => 9,
    }
}

/// Takes `walkers` through `steps`, and adds those that they meet to their `lengths`, whose planes in use are enough for
/// that. Returns whether anyone is still counting.
pub fn walk(backend: Backend, lengths: &mut [Line], planes: Planes, walkers: Walkers, steps: Steps) -> bool {
    let kernel = match (gap_planes(walkers.gap), steps.excused.is_some()) {
        (0, false) => walk_with::<0, false>,
        (0, true) => walk_with::<0, true>,
        (1, false) => walk_with::<1, false>,
        (1, true) => walk_with::<1, true>,
        (2, false) => walk_with::<2, false>,
        (2, true) => walk_with::<2, true>,
        (3, false) => walk_with::<3, false>,
        (3, true) => walk_with::<3, true>,
        (5, _) => walk_with::<5, true>,
        _ => walk_with::<9, true>,
    };
    kernel(backend, lengths, planes, walkers, steps)
}

/// Half a line of [`Walkers`].
struct HalfLine<S: Simd, const GAP_PLANES: usize> {
    counting: u64x4<S>,
    misses_left: [u64x4<S>; GAP_PLANES],
    /// The binary digits of the gap.
    gap: [u64x4<S>; GAP_PLANES],
}

impl<S: Simd, const GAP_PLANES: usize> HalfLine<S, GAP_PLANES> {
    /// Takes one step, and returns the users whose streak it lengthens.
    #[inline(always)]
    fn step(&mut self, met: u64x4<S>, excused: u64x4<S>) -> u64x4<S> {
        // A miss takes one off what is left. The streak ends if even the highest digit has to borrow.
        let mut borrow = !(met | excused);
        for plane in 0..GAP_PLANES {
            let digit = self.misses_left[plane];
            self.misses_left[plane] = (digit ^ borrow) & !met;
            borrow &= !(digit ^ self.gap[plane]);
        }
        self.counting &= !borrow;
        self.counting & met
    }
}

fn walk_with<const GAP_PLANES: usize, const HAS_EXCUSES: bool>(
    backend: Backend,
    lengths: &mut [Line],
    planes: Planes,
    Walkers { counting, gap, misses_left }: Walkers,
    steps: Steps,
) -> bool {
    vectorized!(backend, simd => {
        let lines = counting.len();
        let met = with_length(steps.met, lines);
        // Being excused from a step that one meets changes nothing.
        let excused = with_length(steps.excused.unwrap_or(met), lines);
        let nobody = u64x4::splat(simd, 0);
        let mut users = HalfLine { counting: nobody, misses_left: [nobody; GAP_PLANES], gap: [nobody; GAP_PLANES] };
        for plane in 0..GAP_PLANES {
            users.gap[plane] = splat(simd, gap >> plane & 1 == 1).split().0;
        }
        let mut anyone_counting = nobody;
        for at in 0..lines {
            for set in met {
                prefetch_ahead(&set[at]);
            }
            // Most streaks are short, so after a few steps many lines have nobody left.
            if !has_any_bit(load(simd, &counting[at])) {
                continue;
            }
            let misses_left = &mut misses_left[at * GAP_PLANES..][..GAP_PLANES];
            let length = &mut lengths[at * planes.stride..][..planes.used];
            let (low, high) = length.split_first_chunk_mut::<3>().expect("a counter has three planes");
            let mut eights = [nobody; 2];
            for (half, eights) in eights.iter_mut().enumerate() {
                users.counting = load_half(simd, &counting[at], half);
                for (plane, line) in misses_left.iter().enumerate() {
                    users.misses_left[plane] = load_half(simd, line, half);
                }
                // This is the tree of adders of `add_line`, which here takes each step as soon as it is known.
                let mut ones = load_half(simd, &low[0], half);
                let mut twos = load_half(simd, &low[1], half);
                let mut to_fours = [nobody; 2];
                for (quarter, to_fours) in to_fours.iter_mut().enumerate() {
                    let mut to_twos = [nobody; 2];
                    for (pair, to_twos) in to_twos.iter_mut().enumerate() {
                        let mut lengthened = [nobody; 2];
                        for (nth, lengthened) in lengthened.iter_mut().enumerate() {
                            let step = 4 * quarter + 2 * pair + nth;
                            let excused = if HAS_EXCUSES { load_half(simd, &excused[step][at], half) } else { nobody };
                            *lengthened = users.step(load_half(simd, &met[step][at], half), excused);
                        }
                        *to_twos = full_add(&mut ones, lengthened[0], lengthened[1]);
                    }
                    *to_fours = full_add(&mut twos, to_twos[0], to_twos[1]);
                }
                let mut fours = load_half(simd, &low[2], half);
                *eights = full_add(&mut fours, to_fours[0], to_fours[1]);
                store_half(ones, &mut low[0], half);
                store_half(twos, &mut low[1], half);
                store_half(fours, &mut low[2], half);
                store_half(users.counting, &mut counting[at], half);
                anyone_counting |= users.counting;
                for (plane, line) in misses_left.iter_mut().enumerate() {
                    store_half(users.misses_left[plane], line, half);
                }
            }
            let mut carry = eights[0].combine(eights[1]);
            for line in high {
                let bits = load(simd, line);
                store(bits ^ carry, line);
                carry &= bits;
            }
        }
        has_any_bit(anyone_counting.combine(nobody))
    })
}

/// Takes `walkers` through so many `steps` that everyone misses, which are at least one and at most the gap. Returns
/// whether anyone is still counting.
pub fn miss(backend: Backend, Walkers { counting, gap, misses_left }: Walkers, steps: u32) -> bool {
    vectorized!(backend, simd => {
        let mut anyone_counting = splat(simd, false);
        for (planes, counting) in misses_left.chunks_exact_mut(gap_planes(gap)).zip(counting) {
            let mut borrow = splat(simd, false);
            for (plane, line) in planes.iter_mut().enumerate() {
                let stored = load(simd, line);
                let left = stored ^ splat(simd, gap >> plane & 1 == 1);
                let taken = splat(simd, steps >> plane & 1 == 1);
                store(stored ^ taken ^ borrow, line);
                borrow = (taken & borrow) | (!left & (taken | borrow));
            }
            let still_counting = load(simd, counting) & !borrow;
            store(still_counting, counting);
            anyone_counting |= still_counting;
        }
        has_any_bit(anyone_counting)
    })
}
