//! Counting the distinct users of many overlapping windows of days. The cost of a window doesn't grow with its length.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::block::{Block, SIDE_BY_SIDE, Set};
use crate::Result;
use crate::source::{Input, cost};

/// Some consecutive rosters, whose distinct users are to be counted.
pub(super) struct Window<'w, 'a> {
    /// Indexes into the rosters.
    pub rosters: Range<usize>,
    /// Only these users count.
    pub mask: &'w Set<'a>,
    /// Where in the tally the count goes.
    pub cell: usize,
}

/// Adds each window's distinct users to its cell. The windows' starts must ascend, and so must their ends.
///
/// Call the end of the first window the pivot. The windows that start before the pivot form a group, and each of them
/// is the union of a part before the pivot and a part after it. Each part before is the next window's plus a few
/// rosters, and each part after is the previous window's plus a few. So a group needs about three unions and one set
/// for each window. The remaining windows are then grouped in the same way.
pub(super) async fn count_windows<'a>(
    block: &Block<'a>,
    rosters: &[Input],
    mut windows: &[Window<'_, 'a>],
    tally: &mut [u64],
) -> Result<()> {
    let stored = |range: Range<usize>| block.all_stored(&rosters[range]);
    while let Some(first) = windows.first() {
        let is_like_first = |window: &&Window| window.rosters.len() == 1 && std::ptr::eq(window.mask, first.mask);
        let singles = windows.iter().take(SIDE_BY_SIDE).take_while(is_like_first).count();
        if singles > 1 {
            let (group, rest) = windows.split_at(singles);
            count_single_rosters(block, rosters, group, tally).await?;
            windows = rest;
            continue;
        }
        let pivot = first.rosters.end;
        let (group, rest) = windows.split_at(windows.partition_point(|window| window.rosters.start < pivot).max(1));
        windows = rest;
        if group.len() == 1 {
            tally[first.cell] += block.count_union(stored(first.rosters.clone()), first.mask).await?;
            continue;
        }
        let mut befores = Vec::<Set>::with_capacity(group.len());
        let mut from = pivot;
        for window in group.iter().rev() {
            let before = befores.last().cloned().into_iter().chain(stored(window.rosters.start..from));
            befores.push(block.union(before).await?);
            from = window.rosters.start;
            block.pace(0).await?;
        }
        let mut after = Set::Empty;
        let mut to = pivot;
        for window in group {
            after = block.union([after].into_iter().chain(stored(to..window.rosters.end))).await?;
            to = window.rosters.end;
            let parts = [befores.pop().unwrap_or_default(), after.clone()];
            tally[window.cell] += block.count_union(parts, window.mask).await?;
        }
    }
    Ok(())
}

/// Counts up to [`SIDE_BY_SIDE`] windows that have one roster each and the same mask, as the rows of a daily table do.
async fn count_single_rosters<'a>(
    block: &Block<'a>,
    rosters: &[Input],
    windows: &[Window<'_, 'a>],
    tally: &mut [u64],
) -> Result<()> {
    let mask = windows[0].mask;
    let sets: ArrayVec<_, SIDE_BY_SIDE> =
        windows.iter().map(|window| block.stored(rosters[window.rosters.start])).collect();
    if mask.is_empty() || sets.iter().all(Set::is_empty) {
        return block.pace(cost::STEP).await;
    }
    for (window, count) in windows.iter().zip(block.count_each(&sets, mask).await?) {
        tally[window.cell] += count;
    }
    Ok(())
}
