//! The histogram of users' days, worked out while the rosters are still being read.
//!
//! Adding up rosters mostly waits for memory, and a histogram only keeps the processor busy. One after the other they
//! take nearly twice as long as the reading. So a block is cut into parts, and the loop that adds eight days to one part
//! also counts eight scores of the part before it.

use super::audience::Audience;
use super::block::{Block, Group, MAX_BLOCK, Set};
use super::counter::Counter;
use super::workload::Workload;
use crate::Result;
use crate::source::Input;
use crate::vector::GROUP;

/// The bytes of each roster in a part. Only the histogram of a block's last part is not hidden, so parts are short.
const PART: usize = 16 << 10;

/// The work of [`count_days`], given that of counting the days in whole blocks.
pub(super) fn workload(in_whole_blocks: Workload) -> Workload {
    // The counters of two parts take about as much memory as two sets of the block.
    Workload { preferred_block: MAX_BLOCK, sets_held: 2, ..in_whole_blocks }
}

/// Adds to `totals[n]` the block's users of `audience` who are in n of `rosters`.
pub(super) async fn count_days(
    block: &Block<'_>,
    rosters: &[Input],
    audience: &Audience,
    totals: &mut [u64],
) -> Result<()> {
    let parts = block.parts(PART);
    let mut earlier: Option<(Counter, Set)> = None;
    for part in &parts {
        let users = match audience.in_block(part).await? {
            Set::Empty => continue,
            // These users are needed while the next part is read, in which a stored set would stand for other bytes.
            stored @ Set::Stored(_) => Set::built(part.copy(&stored).await?, true),
            users => users,
        };
        let mut counter = Counter::new(part, rosters.len());
        // The scores of the earlier part that are below this one are counted.
        let mut counted = 0;
        let mut days = part.all_stored(rosters).peekable();
        while days.peek().is_some() {
            let group: Group = days.by_ref().take(GROUP).collect();
            match earlier.as_ref().filter(|(earlier, _)| counter.can_count_beside(earlier, counted)) {
                Some((earlier, users)) => {
                    counter.add_beside_histogram(&group, earlier, users, counted, totals).await?;
                    counted += GROUP;
                }
                None => counter.add(&group).await?,
            }
        }
        if let Some((earlier, users)) = earlier.replace((counter, users)) {
            earlier.histogram_from(counted, &users, totals).await?;
        }
    }
    match earlier {
        Some((last, users)) => last.histogram(&users, totals).await,
        None => Ok(()),
    }
}
