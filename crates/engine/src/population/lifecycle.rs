//! New, returning, resurrected and dormant users, period by period.

use super::block::Set;
use super::grid::Shape;
use super::{Population, Rows};
use crate::Result;
use crate::day::{Day, Span};
use crate::source::Source;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lifecycle {
    /// Never seen before.
    pub new: u64,
    /// Also in the period before.
    pub returning: u64,
    /// Back after a gap.
    pub resurrected: u64,
    /// In the period before, and not in this one.
    pub dormant: u64,
}

impl<S: Source> Population<'_, S> {
    pub async fn lifecycle(&self, rows: Rows) -> Result<Vec<Lifecycle>> {
        self.check_zone(rows.asked).await?;
        if rows.count == 0 {
            return Ok(Vec::new());
        }
        let span = rows.by.days(rows.first - 1, rows.last());
        let rosters = self.rosters(self.pattern, vec![Span::new(Day::FIRST, span.last)]).await?;
        let (audience, range) = (self.audience()?, rosters.range(span));
        let (earlier, periods) = (&rosters.inputs[..range.start], rosters.periods(rows.by, range));

        let mut shape = Shape::new(&rosters.inputs, &audience);
        shape.extent =
            shape.extent.min(rosters.inputs[earlier.len()..].iter().map(|input| input.len).max().unwrap_or(0));
        (shape.held, shape.passes) = (4, shape.passes + periods.len());
        let totals = self.sum(shape, 3 * periods.len(), async |block, tally| {
            let audience = audience.in_block(block).await?;
            if audience.is_empty() {
                return Ok(());
            }
            let (mut seen, mut previous) = (block.union_of(earlier).await?, Set::Empty);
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

        // Row 0 is the period before the first. A make-up check-in during a pause can show in one count and not in
        // the next, hence the saturation.
        let mut counts = vec![[0; 3]; rows.count + 1];
        for (period, totals) in periods.iter().zip(totals.await?.as_chunks().0) {
            counts[(period.number - rows.first + 1) as usize] = *totals;
        }
        let row = |pair: &[[u64; 3]]| {
            let ([before, ..], [active, kept, known]) = (pair[0], pair[1]);
            // The previous period that has rosters need not be the one just before.
            let returning = kept.min(before);
            Lifecycle {
                new: active - known,
                returning,
                resurrected: known.saturating_sub(returning),
                dormant: before - returning,
            }
        };
        Ok(counts.windows(2).map(row).collect())
    }
}
