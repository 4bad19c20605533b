//! Distinct users, in one range or period by period.

use super::grid::{REREADING_BLOCK, Shape};
use super::windows::{Window, count_windows};
use super::{Population, Rows};
use crate::Result;
use crate::day::Span;
use crate::source::{Source, cost, pace};

impl<S: Source> Population<'_, S> {
    pub async fn active(&self, span: Span) -> Result<u64> {
        self.check_zone(span).await?;
        self.distinct(span).await
    }

    pub(super) async fn distinct(&self, span: Span) -> Result<u64> {
        let (rosters, audience) = (self.rosters(self.pattern, vec![span]).await?, self.audience()?);
        let totals = self.sum(Shape::new(&rosters.inputs, &audience), 1, async |block, tally| {
            let audience = audience.in_block(block).await?;
            tally[0] += block.count_union(block.all_stored(&rosters.inputs), &audience).await?;
            Ok(())
        });
        Ok(totals.await?[0])
    }

    /// For each row, the distinct users of the `width` periods that end with it.
    pub async fn trend(&self, rows: Rows, width: i32) -> Result<Vec<u64>> {
        self.check_zone(rows.asked).await?;
        let window_of = |period: i32| rows.by.days(period + 1 - width, period);
        let span = Span::new(window_of(rows.first).first, window_of(rows.last()).last);
        let spans = if rows.count == 0 { Vec::new() } else { vec![span] };
        let (rosters, audience) = (self.rosters(self.pattern, spans).await?, self.audience()?);

        // Rows that cover the same rosters share a count.
        let (mut ranges, mut cells) = (Vec::new(), Vec::with_capacity(rows.count));
        for period in rows.periods() {
            let range = rosters.range(window_of(period));
            if !range.is_empty() && ranges.last() != Some(&range) {
                ranges.push(range.clone());
            }
            cells.push((!range.is_empty()).then(|| ranges.len() - 1));
            pace(self.source, 4 * cost::STEP).await?;
        }

        let mut shape = Shape::new(&rosters.inputs, &audience);
        if width > 1 {
            shape.held = ranges.len().min(width as usize);
            shape.passes += rosters.inputs.len() + 2 * ranges.len();
            shape.block = REREADING_BLOCK;
        }
        let totals = self.sum(shape, ranges.len(), async |block, tally| {
            let mask = &audience.in_block(block).await?;
            let windows = ranges.iter().cloned().enumerate().map(|(cell, rosters)| Window { rosters, mask, cell });
            count_windows(block, &rosters.inputs, &windows.collect::<Vec<_>>(), tally).await
        });
        let totals = totals.await?;
        Ok(cells.iter().map(|cell| cell.map_or(0, |cell| totals[cell])).collect())
    }
}
