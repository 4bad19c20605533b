//! The kernels that follow users through the steps of a funnel.
//!
//! The days on which a funnel can be started are numbered from 1. For each step, a user has the number of the latest
//! start from which they have got that far in time, or 0. A later start leaves more time for the steps that follow, so
//! no earlier one needs to be remembered. The numbers are stored by binary digit, as a counter's are.
//!
//! The work for a roster grows with the number of digits. So when they run out, the starts are *renumbered*: the lower
//! half of the numbers, which must be too old by then, becomes 0, and the upper half takes their place.
//!
//! As in `lines.rs`, all that a kernel calls must be inlined into it.

use fearless_simd::prelude::*;
use fearless_simd::u64x8;

use super::backend::Backend;
use super::lines::{LINE, Line, load, load_and_prefetch, splat, store, vectorized};

/// So many lines of users go through all rosters of a call together. Their state stays in the first-level cache.
const TILE: usize = 2;
type Tile = [Line; TILE];

/// How the state of a funnel is laid out. It begins as all zeros.
///
/// For each tile of users it has some planes for each step. The first holds users who have reached the step, and the
/// others are the digits of their start. Nothing follows the last step, so that has no digits. In the other steps, the
/// first plane gains a user only at a renumbering, because until then their number shows that they got there.
#[derive(Clone, Copy, Hash)]
pub struct FunnelShape {
    pub steps: usize,
    pub digits: usize,
}

impl FunnelShape {
    /// The number of planes of all steps together.
    pub fn planes(self) -> usize {
        (self.steps - 1) * (1 + self.digits) + 1
    }

    /// The lines of state for so many `lines` of users.
    pub fn state_lines(self, lines: usize) -> usize {
        lines.next_multiple_of(TILE) * self.planes()
    }

    /// Where the planes of `step` are among those of a tile.
    #[inline(always)]
    fn planes_of(self, step: usize) -> std::ops::Range<usize> {
        let first = step * (1 + self.digits);
        first..self.planes().min(first + 1 + self.digits)
    }
}

/// What one roster means for a funnel.
#[derive(Clone, Copy, Hash)]
pub struct FunnelEvent {
    /// Whether the starts are renumbered first.
    pub renumbers: bool,
    /// The index of the step that its users take.
    pub step: usize,
    /// For the first step, the number of this start. For any other, that of the earliest start which is still in time.
    pub start: usize,
}

/// Takes the users through `events`, in order. Each has its users in `rosters`.
pub fn follow_funnel(
    backend: Backend,
    shape: FunnelShape,
    state: &mut [Line],
    events: &[FunnelEvent],
    rosters: &[&[Line]],
) {
    // With a constant number of digits the loops over them are unrolled. These are for a week, a fortnight and a month.
    vectorized!(backend, simd => match shape.digits {
        4 => follow(simd, FunnelShape { digits: 4, ..shape }, state, events, rosters),
        5 => follow(simd, FunnelShape { digits: 5, ..shape }, state, events, rosters),
        6 => follow(simd, FunnelShape { digits: 6, ..shape }, state, events, rosters),
        _ => follow(simd, shape, state, events, rosters),
    })
}

#[inline(always)]
fn follow<S: Simd>(simd: S, shape: FunnelShape, state: &mut [Line], events: &[FunnelEvent], rosters: &[&[Line]]) {
    let mut padded = [[0; LINE]; TILE];
    for (tile, planes) in state.as_chunks_mut().0.chunks_exact_mut(shape.planes()).enumerate() {
        for (index, event) in events.iter().enumerate() {
            let rest = &rosters[index][tile * TILE..];
            let roster = match rest.first_chunk() {
                Some(whole) => whole,
                None => {
                    padded[..rest.len()].copy_from_slice(rest);
                    &padded
                }
            };
            if event.renumbers {
                renumber(simd, shape, planes);
            }
            if event.step == 0 {
                start(simd, &mut planes[1..=shape.digits], event.start, roster);
            } else {
                take_step(simd, shape, planes, *event, roster);
            }
        }
    }
}

/// Writes to `out` the users who have reached `step`. With `earliest_start`, it is only those who have got there from
/// that start or a later one, which the last step doesn't record.
pub fn read_funnel(
    backend: Backend,
    shape: FunnelShape,
    state: &[Line],
    step: usize,
    earliest_start: Option<usize>,
    out: &mut [Line],
) {
    vectorized!(backend, simd => {
        for (tile, planes) in state.as_chunks().0.chunks_exact(shape.planes()).enumerate() {
            let (reached, digits) = planes[shape.planes_of(step)].split_first().expect("a step has a plane");
            let mut users = [splat(simd, false); TILE];
            if !digits.is_empty() {
                users = at_least(simd, digits, earliest_start.unwrap_or(1));
            }
            for (at, line) in out[tile * TILE..].iter_mut().take(TILE).enumerate() {
                store(users[at] | load(simd, &reached[at]) & splat(simd, earliest_start.is_none()), line);
            }
        }
    })
}

/// Gives the users of `roster` the start with this `number`.
#[inline(always)]
fn start<S: Simd>(simd: S, digits: &mut [Tile], mut number: usize, roster: &Tile) {
    let mut users = [splat(simd, false); TILE];
    for at in 0..TILE {
        users[at] = load_and_prefetch(simd, &roster[at]);
    }
    for digit in digits {
        if number & 1 == 1 {
            for at in 0..TILE {
                store(load(simd, &digit[at]) | users[at], &mut digit[at]);
            }
        } else {
            for at in 0..TILE {
                store(load(simd, &digit[at]) & !users[at], &mut digit[at]);
            }
        }
        number >>= 1;
    }
}

/// Hands on their start from the step before to the users of `roster` who are in time.
#[inline(always)]
fn take_step<S: Simd>(simd: S, shape: FunnelShape, planes: &mut [Tile], event: FunnelEvent, roster: &Tile) {
    let (earlier, own) = planes.split_at_mut(shape.planes_of(event.step).start);
    let digits_before = &earlier[earlier.len() - shape.digits..];
    let mut users = at_least(simd, digits_before, event.start);
    for at in 0..TILE {
        users[at] &= load_and_prefetch(simd, &roster[at]);
    }
    if let [reached] = own {
        for at in 0..TILE {
            store(load(simd, &reached[at]) | users[at], &mut reached[at]);
        }
        return;
    }
    for (place, digit) in own[1..=shape.digits].iter_mut().enumerate() {
        for at in 0..TILE {
            let old = load(simd, &digit[at]);
            store(old ^ ((old ^ load(simd, &digits_before[place][at])) & users[at]), &mut digit[at]);
        }
    }
}

/// Takes half of the range of numbers off every start, or else makes it 0.
#[inline(always)]
fn renumber<S: Simd>(simd: S, shape: FunnelShape, planes: &mut [Tile]) {
    for step in planes.chunks_exact_mut(1 + shape.digits) {
        let [reached, lower_digits @ .., highest] = step else { unreachable!("a start has a digit") };
        for at in 0..TILE {
            let is_recent = load(simd, &highest[at]);
            let mut has_start = is_recent;
            for digit in &mut *lower_digits {
                let bits = load(simd, &digit[at]);
                has_start |= bits;
                store(bits & is_recent, &mut digit[at]);
            }
            store(load(simd, &reached[at]) | has_start, &mut reached[at]);
            store(splat(simd, false), &mut highest[at]);
        }
    }
}

/// The users whose number is `least` or more. That must be from 1 on, and fit in the `digits`.
#[inline(always)]
fn at_least<S: Simd>(simd: S, digits: &[Tile], mut least: usize) -> [u64x8<S>; TILE] {
    // The comparison goes from the lowest digit up, so that a difference in a higher one overrules it.
    let mut users = [splat(simd, true); TILE];
    for digit in digits {
        if least & 1 == 1 {
            for at in 0..TILE {
                users[at] &= load(simd, &digit[at]);
            }
        } else {
            for at in 0..TILE {
                users[at] |= load(simd, &digit[at]);
            }
        }
        least >>= 1;
    }
    users
}
