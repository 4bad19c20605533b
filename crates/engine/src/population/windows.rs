//! Counting the users of many overlapping runs of rosters, at a constant number of unions a run.

use std::ops::Range;

use super::block::{Block, Set};
use crate::Result;
use crate::source::Input;

pub(super) struct Window<'w, 'a> {
    /// Indexes into the rosters.
    pub rosters: Range<usize>,
    /// Only these users count.
    pub mask: &'w Set<'a>,
    /// Where in the tally the count goes.
    pub cell: usize,
}

/// Adds each window's distinct users to its cell. Starts and ends must both ascend.
///
/// The windows that start before the first one ends all contain that end. Each is therefore the union of a part
/// before it, built up from the last of them backward, and a part after it, built up forward. This holds one set for
/// each such window.
pub(super) async fn count_windows<'a>(
    block: &Block<'a>,
    rosters: &[Input],
    mut windows: &[Window<'_, 'a>],
    tally: &mut [u64],
) -> Result<()> {
    let stored = |range: Range<usize>| block.all_stored(&rosters[range]);
    while let Some(first) = windows.first() {
        let pivot = first.rosters.end;
        let (group, rest) = windows.split_at(windows.partition_point(|window| window.rosters.start < pivot).max(1));
        windows = rest;
        if group.len() == 1 {
            tally[first.cell] += block.count_union(stored(first.rosters.clone()), first.mask).await?;
            continue;
        }
        let (mut befores, mut from) = (Vec::<Set>::with_capacity(group.len()), pivot);
        for window in group.iter().rev() {
            let before = befores.last().cloned().into_iter().chain(stored(window.rosters.start..from));
            befores.push(block.union(before).await?);
            from = window.rosters.start;
            block.pace(0).await?;
        }
        let (mut after, mut to) = (Set::Empty, pivot);
        for window in group {
            after = block.union([after].into_iter().chain(stored(to..window.rosters.end))).await?;
            to = window.rosters.end;
            let parts = [befores.pop().unwrap_or_default(), after.clone()];
            tally[window.cell] += block.count_union(parts, window.mask).await?;
        }
    }
    Ok(())
}
