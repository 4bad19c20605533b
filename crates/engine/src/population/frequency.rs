//! How many users have how many days.

use super::counter::{Counter, planes_for};
use super::query::Population;
use super::workload::Workload;
use crate::Result;
use crate::day::Span;
use crate::source::Source;

impl<S: Source> Population<'_, S> {
    /// How many users have exactly 0, 1, 2… days, up to the most that anyone can have. The count for 0 days means
    /// something only if there is a filter, because nothing else says which users exist.
    pub async fn frequency(&self, span: Span) -> Result<Vec<u64>> {
        self.check_zone(span).await?;
        let rosters = self.rosters(self.pattern, vec![span]).await?;
        let audience = self.audience()?;
        let days = rosters.inputs.len();
        let mut workload = Workload::new(&rosters.inputs, &audience);
        // A filter's users past the end of every roster still count, with 0 days.
        workload.extent = audience.extent().unwrap_or(workload.extent);
        workload.sets_held = planes_for(days);
        self.sum(workload, days + 1, async |block, tally| {
            let audience = audience.in_block(block).await?;
            if audience.is_empty() {
                return Ok(());
            }
            Counter::of_days(block, &rosters.inputs, days).await?.histogram(&audience, tally).await
        })
        .await
    }
}
