//! New, returning, resurrected and dormant users, period by period.

use super::audience::Audience;
use super::keeper::Keeper;
use super::query::Population;
use super::rosters::Period;
use super::rows::Rows;
use super::split::{PerGroup, append};
use super::workload::{Workload, longest};
use crate::Result;
use crate::day::{Day, Span};
use crate::source::{Input, Source, cost, pace};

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
    pub async fn lifecycle(&self, rows: Rows) -> Result<PerGroup<Vec<Lifecycle>>> {
        self.check_zone(rows.asked).await?;
        if rows.count == 0 {
            return Ok(vec![Vec::new(); self.split.len().max(1)]);
        }
        let span = rows.by.days(rows.first - 1, rows.last());
        let rosters = self.rosters(self.pattern, vec![Span::new(Day::FIRST, span.last)]).await?;
        let audience = self.audience()?;
        let range = rosters.range(span);
        let keeper = self.keeper(("lifecycle", rows.by, rows.first), &rosters.inputs, &audience);
        let earlier = keeper.union(&rosters.inputs[..range.start]).await?;
        let periods = rosters.periods(rows.by, range);

        let mut days: Vec<_> = periods.iter().map(|period| &rosters.inputs[period.rosters.clone()]).collect();
        let open = days.pop_if(|last| keeper.sets_today_apart(last));
        let mut totals = count_stages(&keeper, &earlier, &[], &days, &audience).await?;
        if let Some(open) = open {
            let earlier = keeper.union(&rosters.inputs[..rosters.inputs.len() - open.len()]).await?;
            let previous = keeper.union(days.last().copied().unwrap_or_default()).await?;
            let last_row = count_stages(&keeper, &earlier, &previous, &[&keeper.union(open).await?], &audience).await?;
            append(&mut totals, last_row);
        }
        let mut tables = Vec::with_capacity(totals.len());
        for totals in totals {
            tables.push(stages_of_rows(rows, &periods, &totals));
            pace(self.source, rows.count * cost::STEP).await?;
        }
        Ok(tables)
    }
}

/// The table that follows from the `totals` of [`count_stages`] for the `periods` that have rosters.
fn stages_of_rows(rows: Rows, periods: &[Period], totals: &[u64]) -> Vec<Lifecycle> {
    // The counts at index 0 are those of the period before the first row.
    let mut counts = vec![[0; 3]; rows.count + 1];
    for (period, totals) in periods.iter().zip(totals.as_chunks().0) {
        counts[(period.number - rows.first + 1) as usize] = *totals;
    }
    let row = |pair: &[[u64; 3]]| {
        let [active_before, ..] = pair[0];
        let [active, also_in_previous, seen_before] = pair[1];
        // If the period just before has no rosters, `also_in_previous` refers to an earlier one, and nobody returns.
        let returning = also_in_previous.min(active_before);
        Lifecycle {
            // A check-in during a pause can show in one count and not in the other.
            new: active.saturating_sub(seen_before),
            returning,
            resurrected: seen_before.saturating_sub(returning),
            dormant: active_before - returning,
        }
    };
    counts.windows(2).map(row).collect()
}

/// Three counts for each of `periods`: its users, those who are also in the period before it in the list, and those who
/// were seen before. `earlier` holds all who were seen before the first period, and `previous` stands before it.
async fn count_stages(
    keeper: &Keeper<'_, '_, impl Source>,
    earlier: &[Input],
    previous: &[Input],
    periods: &[&[Input]],
    audience: &Audience,
) -> Result<PerGroup<Vec<u64>>> {
    let recent = periods.concat();
    let mut workload = Workload::new(&[earlier, previous, &recent].concat(), audience);
    workload.extent = workload.extent.min(longest(&recent));
    workload.sets_held = 4;
    workload.passes += periods.len();
    workload.passes_a_group = 2 * periods.len();
    let lengths: Vec<_> = [earlier, previous].iter().chain(periods).map(|rosters| rosters.len()).collect();
    let totals = keeper.sum_groups(("lifecycle", lengths), workload, 3 * periods.len(), async |block, tally| {
        let audience = audience.in_block(block).await?;
        if audience.is_empty() {
            return Ok(());
        }
        let mut seen = block.union_of(earlier).await?;
        let mut previous = block.union_of(previous).await?;
        for (index, rosters) in periods.iter().enumerate() {
            if index > 0 {
                seen = block.union([seen, previous.clone()]).await?;
            }
            let active = block.and(&block.union_of(rosters).await?, &audience).await?;
            tally.add_each(block, (3 * index..).zip([active.clone(), previous, seen.clone()]), &active).await?;
            previous = active;
        }
        Ok(())
    });
    totals.await
}
