//! The kernel that follows users through the steps of a funnel.
//!
//! The days on which a funnel can be started are numbered from 1. For each step, a user has the number of the latest
//! start from which they have got that far, or 0. A later start leaves more time for the steps that follow, so no
//! earlier one needs to be remembered. These numbers are stored by binary digit, as a counter's are, and the work for a
//! roster is the same however many days the steps may take.

use fearless_simd::prelude::*;

use super::backend::Backend;
use super::lines::{Line, load, load_and_prefetch, splat, store, vectorized};

/// So many lines of users go through all rosters together. Their numbers stay in the first-level cache meanwhile.
const TILE: usize = 4;

/// How far the users have got with one step. It must begin as all zeros.
pub struct StepState<'a> {
    /// The planes of each user's latest start. This is empty for the last step, because nothing follows it.
    pub starts: &'a mut [Line],
    /// The users who have got here in time.
    pub reached: &'a mut [Line],
}

/// What one roster means for a funnel.
#[derive(Clone, Copy, Hash)]
pub struct FunnelEvent {
    /// The index of the step that its users take.
    pub step: usize,
    /// For the first step, the number of this start. For any other, that of the earliest start which is still in time.
    pub start: usize,
}

/// Takes the users through `events`, in order. Each has its users in `rosters`, and its start must fit in the planes.
pub fn follow_funnel(backend: Backend, steps: &mut [StepState], events: &[FunnelEvent], rosters: &[&[Line]]) {
    let lines = rosters[0].len();
    let planes = steps[0].starts.len() / lines;
    let in_whole_tiles = lines / TILE * TILE;
    vectorized!(backend, simd => {
        for first in (0..in_whole_tiles).step_by(TILE) {
            for (event, roster) in events.iter().zip(rosters) {
                take_step::<_, TILE>(simd, steps, planes, *event, roster, first);
            }
        }
        for first in in_whole_tiles..lines {
            for (event, roster) in events.iter().zip(rosters) {
                take_step::<_, 1>(simd, steps, planes, *event, roster, first);
            }
        }
    })
}

/// Applies one event to the `N` lines of users from the `first` on. Like the helpers in `lines.rs`, it must be inlined.
#[inline(always)]
fn take_step<S: Simd, const N: usize>(
    simd: S,
    steps: &mut [StepState],
    planes: usize,
    event: FunnelEvent,
    roster: &[Line],
    first: usize,
) {
    let (earlier_steps, later_steps) = steps.split_at_mut(event.step);
    let step = &mut later_steps[0];
    let tile = first * planes..(first + N) * planes;
    let starts = step.starts.get_mut(tile.clone()).unwrap_or_default().as_chunks_mut::<N>().0;
    let reached = &mut step.reached[first..][..N];
    let roster = &roster[first..][..N];
    let has_digit = |plane: usize| event.start >> plane & 1 == 1;
    let mut present = [splat(simd, false); N];

    let Some(step_before) = earlier_steps.last() else {
        for at in 0..N {
            present[at] = load_and_prefetch(simd, &roster[at]);
            store(load(simd, &reached[at]) | present[at], &mut reached[at]);
        }
        for (plane, digits) in starts.iter_mut().enumerate() {
            if has_digit(plane) {
                for at in 0..N {
                    store(load(simd, &digits[at]) | present[at], &mut digits[at]);
                }
            } else {
                for at in 0..N {
                    store(load(simd, &digits[at]) & !present[at], &mut digits[at]);
                }
            }
        }
        return;
    };

    // The comparison goes from the lowest digit up, so that a difference in a higher one overrules it.
    let starts_before = step_before.starts[tile].as_chunks::<N>().0;
    let mut in_time = [splat(simd, true); N];
    for (plane, digits) in starts_before.iter().enumerate().skip(event.start.trailing_zeros() as usize) {
        if has_digit(plane) {
            for at in 0..N {
                in_time[at] &= load(simd, &digits[at]);
            }
        } else {
            for at in 0..N {
                in_time[at] |= load(simd, &digits[at]);
            }
        }
    }
    for at in 0..N {
        present[at] = load_and_prefetch(simd, &roster[at]) & in_time[at];
        store(load(simd, &reached[at]) | present[at], &mut reached[at]);
    }
    for (digits, digits_before) in starts.iter_mut().zip(starts_before) {
        for at in 0..N {
            let own = load(simd, &digits[at]);
            store(own ^ ((own ^ load(simd, &digits_before[at])) & present[at]), &mut digits[at]);
        }
    }
}
