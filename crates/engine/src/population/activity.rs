//! Distinct users, in one range or period by period.

use std::ops::Range;

use super::audience::Audience;
use super::keeper::Keeper;
use super::query::Population;
use super::rows::Rows;
use super::split::PerGroup;
use super::windows::{Window, count_windows};
use super::workload::{REREADING_BLOCK, Workload};
use crate::Result;
use crate::clock::zone_not_chosen;
use crate::day::Span;
use crate::source::{Input, Source, cost, pace};

impl<S: Source> Population<'_, S> {
    /// How many users checked in on any day of `span`.
    pub async fn active(&self, span: Span) -> Result<PerGroup<u64>> {
        self.check_zone(span).await?;
        self.count_distinct(span).await
    }

    /// Fails if nobody chose a zone, and `asked` includes a day that has data but is still in the future in UTC.
    /// Reading that day as empty would hide real check-ins.
    pub(super) async fn check_zone(&self, asked: Span) -> Result<()> {
        let Some(day) = self.clock.begun_elsewhere().filter(|day| asked.contains(*day)) else { return Ok(()) };
        let users = Box::pin(Self { known: Span::one(day), ..*self }.count_distinct(Span::one(day))).await?;
        if users.iter().any(|users| *users > 0) { Err(zone_not_chosen(day)) } else { Ok(()) }
    }

    async fn count_distinct(&self, span: Span) -> Result<PerGroup<u64>> {
        let rosters = self.rosters(self.pattern, vec![span]).await?;
        let audience = self.audience()?;
        count_union(&self.keeper("active", &rosters.inputs, &audience), &rosters.inputs, &audience).await
    }

    /// For each row, the distinct users of the `width` periods that end with it.
    pub async fn trend(&self, rows: Rows, width: i32) -> Result<PerGroup<Vec<u64>>> {
        self.check_zone(rows.asked).await?;
        let window_of = |period: i32| rows.by.days(period + 1 - width, period);
        let span = Span::new(window_of(rows.first).first, window_of(rows.last()).last);
        let spans = if rows.count == 0 { Vec::new() } else { vec![span] };
        let rosters = self.rosters(self.pattern, spans).await?;
        let audience = self.audience()?;

        // Rows that cover the same rosters share a cell of the tally, and a row without rosters has none.
        let mut ranges = Vec::new();
        let mut cells = Vec::with_capacity(rows.count);
        for period in rows.periods() {
            let range = rosters.range(window_of(period));
            if !range.is_empty() && ranges.last() != Some(&range) {
                ranges.push(range.clone());
            }
            cells.push((!range.is_empty()).then(|| ranges.len() - 1));
            pace(self.source, 4 * cost::STEP).await?;
        }

        let keeper = self.keeper(("trend", rows.by, width), &rosters.inputs, &audience);
        // Only the last row can have today in it.
        let open = ranges.pop_if(|last| keeper.sets_today_apart(&rosters.inputs[last.clone()]));
        let mut totals = count_ranges(&keeper, &rosters.inputs, &ranges, width, &audience).await?;
        if let Some(range) = open {
            let last_row = count_union(&keeper, &rosters.inputs[range], &audience).await?;
            totals.iter_mut().zip(last_row).for_each(|(totals, count)| totals.push(count));
        }
        for totals in &mut totals {
            *totals = cells.iter().map(|cell| cell.map_or(0, |cell| totals[cell])).collect();
            pace(self.source, cells.len() * cost::STEP).await?;
        }
        Ok(totals)
    }
}

/// How many users of the audience are in any of `rosters`.
async fn count_union(
    keeper: &Keeper<'_, '_, impl Source>,
    rosters: &[Input],
    audience: &Audience,
) -> Result<PerGroup<u64>> {
    let inputs = if keeper.sets_today_apart(rosters) { keeper.union(rosters).await? } else { rosters.to_vec() };
    let totals = keeper.sum_groups("active", Workload::new(&inputs, audience), 1, async |block, tally| {
        let audience = audience.in_block(block).await?;
        tally.add_union(block, 0, block.all_stored(&inputs), &audience).await
    });
    Ok(totals.await?.concat())
}

/// The same for each of the `ranges` of `rosters`, which ascend and are `width` periods long.
async fn count_ranges(
    keeper: &Keeper<'_, '_, impl Source>,
    rosters: &[Input],
    ranges: &[Range<usize>],
    width: i32,
    audience: &Audience,
) -> Result<PerGroup<Vec<u64>>> {
    let rosters = &rosters[..ranges.last().map_or(0, |last| last.end)];
    let mut workload = Workload::new(rosters, audience);
    workload.passes_a_group = ranges.len().div_ceil(3);
    if width > 1 {
        workload.sets_held = ranges.len().min(width as usize);
        workload.passes += rosters.len() + 2 * ranges.len();
        workload.preferred_block = REREADING_BLOCK;
    }
    let totals = keeper.sum_groups(("trend", ranges), workload, ranges.len(), async |block, tally| {
        let mask = &audience.in_block(block).await?;
        let windows = ranges.iter().cloned().enumerate().map(|(cell, rosters)| Window { rosters, mask, cell });
        count_windows(block, rosters, &windows.collect::<Vec<_>>(), tally).await
    });
    totals.await
}
