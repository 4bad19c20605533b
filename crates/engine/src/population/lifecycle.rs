//! New, returning, resurrected and dormant users, period by period.

use super::block::Set;
use super::query::Population;
use super::rows::Rows;
use super::workload::{Workload, longest};
use crate::Result;
use crate::day::{Day, Span};
use crate::source::Source;

/// How many users are in each stage in one period.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lifecycle {
    /// Active in this period, and never before.
    pub new: u64,
    /// Active in this period and in the one before.
    pub returning: u64,
    /// Active in this period and in an earlier one, but not in the one just before.
    pub resurrected: u64,
    /// Active in the period before, and not in this one.
    pub dormant: u64,
}

impl<S: Source> Population<'_, S> {
    /// The stages of the users in each row's period.
    pub async fn lifecycle(&self, rows: Rows) -> Result<Vec<Lifecycle>> {
        self.check_zone(rows.asked).await?;
        if rows.count == 0 {
            return Ok(Vec::new());
        }
        let span = rows.by.days(rows.first - 1, rows.last());
        let rosters = self.rosters(self.pattern, vec![Span::new(Day::FIRST, span.last)]).await?;
        let audience = self.audience()?;
        let range = rosters.range(span);
        let (earlier, recent) = rosters.inputs.split_at(range.start);
        let periods = rosters.periods(rows.by, range);

        let mut workload = Workload::new(&rosters.inputs, &audience);
        workload.extent = workload.extent.min(longest(recent));
        workload.sets_held = 4;
        workload.passes += periods.len();
        // Each period has three counts: its users, those also in the last period with rosters, and those seen before.
        let totals = self.sum(workload, 3 * periods.len(), async |block, tally| {
            let audience = audience.in_block(block).await?;
            if audience.is_empty() {
                return Ok(());
            }
            let mut seen = block.union_of(earlier).await?;
            let mut previous = Set::Empty;
            for (period, tally) in periods.iter().zip(tally.chunks_exact_mut(3)) {
                let active =
                    block.and(&block.union_of(&rosters.inputs[period.rosters.clone()]).await?, &audience).await?;
                let [counts] = block.count_pairs([&active], [&active, &previous, &seen]).await?;
                tally.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
                seen = block.union([seen, active.clone()]).await?;
                previous = active;
            }
            Ok(())
        });

        // The counts at index 0 are those of the period before the first row.
        let mut counts = vec![[0; 3]; rows.count + 1];
        for (period, totals) in periods.iter().zip(totals.await?.as_chunks().0) {
            counts[(period.number - rows.first + 1) as usize] = *totals;
        }
        let row = |pair: &[[u64; 3]]| {
            let [active_before, ..] = pair[0];
            let [active, also_in_previous, seen_before] = pair[1];
            // If the period just before has no rosters, `also_in_previous` refers to an earlier one, and nobody
            // returns.
            let returning = also_in_previous.min(active_before);
            Lifecycle {
                new: active - seen_before,
                returning,
                // A check-in for a past day during a pause can show in one count and not in the other.
                resurrected: seen_before.saturating_sub(returning),
                dormant: active_before - returning,
            }
        };
        Ok(counts.windows(2).map(row).collect())
    }
}
