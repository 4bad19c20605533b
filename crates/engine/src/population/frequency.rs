//! How many users have how many days.

use super::counter::planes_for;
use super::day_counts::DayCounts;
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
        let keeper = self.keeper("frequency", &rosters.inputs, &audience);
        let counts = if keeper.sets_today_apart(&rosters.inputs) {
            DayCounts::kept(&keeper, &rosters.inputs).await?
        } else {
            DayCounts::new(&rosters.inputs)
        };
        let mut workload = Workload::new(&counts.inputs, &audience);
        // A filter's users past the end of every roster still count, with 0 days.
        workload.extent = audience.extent().unwrap_or(workload.extent);
        workload.sets_held = planes_for(days);
        workload.passes += planes_for(days);
        keeper
            .sum(("frequency", counts.shape()), workload, days + 1, async |block, tally| {
                let audience = audience.in_block(block).await?;
                if audience.is_empty() {
                    return Ok(());
                }
                counts.in_block(block, days).await?.histogram(&audience, tally).await
            })
            .await
    }
}
