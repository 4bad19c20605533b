//! A number for each user, by which users are counted, ranked or picked: their days in a range, or their streak.

use std::hash::Hash;

use super::audience::Audience;
use super::block::{Block, Set};
use super::counter::{Counter, planes_for};
use super::day_counts::DayCounts;
use super::keeper::Keeper;
use super::query::Population;
use super::streak_plan::StreakPlan;
use super::workload::Workload;
use crate::Result;
use crate::day::Span;
use crate::keys::Keys;
use crate::source::{Input, Source};
use crate::user::Streak;

/// What a user's score is.
#[derive(Clone, Debug)]
pub enum Score<'a> {
    /// The number of checked-in days in a range.
    Days(Span),
    /// The length of a streak. Each of `excuses` is a roster, or a history of holidays that applies to everyone.
    Streak { streak: Streak, excuses: Vec<Keys<'a>> },
}

/// What it takes to work out a [`Score`] in every block.
pub(super) enum Scores {
    Days(DayCounts),
    Streaks(StreakPlan),
}

impl<S: Source> Population<'_, S> {
    /// Opens the rosters that `score` depends on.
    pub(super) async fn plan_scores(&self, score: &Score<'_>) -> Result<Scores> {
        Ok(match score {
            Score::Days(span) => {
                self.check_zone(*span).await?;
                Scores::Days(DayCounts::new(&self.rosters(self.pattern, vec![*span]).await?.inputs))
            }
            Score::Streak { streak, excuses } => {
                Scores::Streaks(self.plan_streaks(*streak, excuses, usize::MAX).await?)
            }
        })
    }
}

impl Scores {
    /// The highest score there can be.
    pub fn most(&self) -> usize {
        match self {
            Self::Days(counts) => counts.most,
            Self::Streaks(plan) => plan.most,
        }
    }

    pub fn inputs(&self) -> Vec<Input> {
        match self {
            Self::Days(counts) => counts.inputs.clone(),
            Self::Streaks(plan) => plan.inputs(),
        }
    }

    /// All that the scores depend on, apart from the inputs.
    pub fn question(&self) -> impl Hash + use<'_> {
        match self {
            Self::Days(counts) => (Some(counts.shape()), None),
            Self::Streaks(plan) => (None, Some(plan.question())),
        }
    }

    pub fn workload(&self, audience: &Audience) -> Workload {
        match self {
            Self::Days(counts) => {
                let workload = Workload::new(&counts.inputs, audience);
                let planes = planes_for(counts.most);
                Workload { sets_held: planes, passes: workload.passes + planes, ..workload }
            }
            Self::Streaks(plan) => plan.workload(audience),
        }
    }

    /// Replaces the finished days with everyone's score over them, if `keeper` keeps that.
    pub async fn keep_finished_days(&mut self, keeper: &Keeper<'_, '_, impl Source>) -> Result<()> {
        match self {
            Self::Days(counts) => *counts = DayCounts::kept(keeper, &counts.inputs).await?,
            Self::Streaks(plan) => plan.keep_finished_days(keeper).await?,
        }
        Ok(())
    }

    /// The score of each of the block's users in `audience`. The others' counts mean nothing.
    pub async fn in_block<'b, 'a>(&self, block: &'b Block<'a>, audience: &Set<'a>) -> Result<Counter<'b, 'a>> {
        match self {
            Self::Days(counts) => counts.in_block(block, counts.most).await,
            Self::Streaks(plan) => plan.lengths(block, audience, usize::MAX).await,
        }
    }
}
