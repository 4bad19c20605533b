//! How many users have each score: so many days, or so long a streak.

use super::audience::Audience;
use super::block::{Block, SIDE_BY_SIDE};
use super::day_histogram::{self, count_days};
use super::query::Population;
use super::scores::{Score, Scores};
use super::split::PerGroup;
use crate::Result;
use crate::day::Span;
use crate::keys::Keys;
use crate::source::Source;
use crate::user::Streak;

impl<S: Source> Population<'_, S> {
    /// How many users have exactly 0, 1, 2… days, up to the most that anyone can have. The count for 0 days means
    /// something only if there is a filter or a split, because nothing else says which users exist.
    pub async fn frequency(&self, span: Span) -> Result<PerGroup<Vec<u64>>> {
        self.count_scores(self.plan_scores(&Score::Days(span)).await?, &self.audience()?).await
    }

    /// The same for the lengths of streaks; see [`Score::Streak`].
    pub async fn streaks(&self, streak: Streak, excuses: &[Keys<'_>]) -> Result<PerGroup<Vec<u64>>> {
        let scores = self.plan_scores(&Score::Streak { streak, excuses: excuses.to_vec() }).await?;
        self.count_scores(scores, &self.audience()?).await
    }

    /// At each index, how many users of `audience` have that score.
    pub(super) async fn count_scores(&self, mut scores: Scores, audience: &Audience) -> Result<PerGroup<Vec<u64>>> {
        let inputs = scores.inputs();
        let keeper = self.keeper(("scores", scores.question()), &inputs, audience);
        if keeper.sets_today_apart(&inputs) {
            scores.keep_finished_days(&keeper).await?;
        }
        let mut workload = scores.workload(audience);
        // A filter's users past the end of every roster still count, with a score of 0.
        workload.extent = audience.extent().unwrap_or(workload.extent);
        workload.passes_a_group = scores.most() / 2 + 1;
        let question = ("scores", scores.question());
        let cells = scores.most() + 1;
        if let Scores::Days(counts) = &scores
            && let Some(rosters) = counts.rosters().filter(|rosters| rosters.len() > SIDE_BY_SIDE)
            && audience.groups.is_empty()
        {
            let count =
                async |block: &Block<'_>, tally: &mut Vec<u64>| count_days(block, rosters, audience, tally).await;
            return Ok(vec![keeper.sum(question, day_histogram::workload(workload), cells, count).await?]);
        }
        let counts = keeper.sum_groups(question, workload, cells, async |block, tally| {
            let audience = audience.in_block(block).await?;
            if audience.is_empty() {
                return Ok(());
            }
            let scores = scores.in_block(block, &audience).await?;
            tally.for_each_group(block, &audience, async |users, counts| scores.histogram(users, counts).await).await
        });
        counts.await
    }
}
