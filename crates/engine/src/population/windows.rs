//! Counting the distinct users of many overlapping windows of days. The cost of a window doesn't grow with its length.

use std::ops::Range;

use super::block::{Block, SIDE_BY_SIDE, Set};
use super::split::Tally;
use crate::Result;
use crate::source::Input;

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
    tally: &mut Tally<'_>,
) -> Result<()> {
    let stored = |range: Range<usize>| block.all_stored(&rosters[range]);
    while let Some(first) = windows.first() {
        let is_like_first = |window: &&Window| window.rosters.len() == 1 && std::ptr::eq(window.mask, first.mask);
        let singles = windows.iter().take(SIDE_BY_SIDE).take_while(is_like_first).count();
        if singles > 1 {
            let (group, rest) = windows.split_at(singles);
            // The rows of a daily table have one roster each and the same mask, and are read side by side.
            let sets = group.iter().map(|window| (window.cell, block.stored(rosters[window.rosters.start])));
            tally.add_each(block, sets, first.mask).await?;
            windows = rest;
            continue;
        }
        let pivot = first.rosters.end;
        let (group, rest) = windows.split_at(windows.partition_point(|window| window.rosters.start < pivot).max(1));
        windows = rest;
        if group.len() == 1 {
            tally.add_union(block, first.cell, stored(first.rosters.clone()), first.mask).await?;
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
            tally.add_union(block, window.cell, parts, window.mask).await?;
        }
    }
    Ok(())
}
