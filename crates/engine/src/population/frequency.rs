//! How many users have how many days.

use super::Population;
use super::counter::{Counter, planes_for};
use super::grid::Shape;
use crate::Result;
use crate::day::Span;
use crate::source::Source;

impl<S: Source> Population<'_, S> {
    /// The users with exactly 0, 1, 2… days, up to the most that anyone can have. Only a filter can say who has 0.
    pub async fn frequency(&self, span: Span) -> Result<Vec<u64>> {
        self.check_zone(span).await?;
        let (rosters, audience) = (self.rosters(self.pattern, vec![span]).await?, self.audience()?);
        let (days, shape) = (rosters.inputs.len(), Shape::new(&rosters.inputs, &audience));
        let shape = Shape { extent: audience.extent().unwrap_or(shape.extent), held: planes_for(days), ..shape };
        self.sum(shape, days + 1, async |block, tally| {
            let audience = audience.in_block(block).await?;
            if audience.is_empty() {
                return Ok(());
            }
            Counter::of_days(block, &rosters.inputs, days).await?.histogram(&audience, tally).await
        })
        .await
    }
}
