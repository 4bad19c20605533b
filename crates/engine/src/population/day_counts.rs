//! Each user's number of days in a range, with the finished days taken from a summary where there is one.

use super::audience::Audience;
use super::block::{Block, Set};
use super::counter::{Counter, planes_for};
use super::keeper::Keeper;
use super::workload::Workload;
use crate::Result;
use crate::source::{Input, Source};

/// What it takes to count each user's days in some rosters.
pub(super) struct DayCounts {
    /// The rosters themselves, or else the planes of the kept counts and then today's roster if there is one.
    pub inputs: Vec<Input>,
    /// How many of the inputs are planes.
    planes: usize,
    /// The number of rosters.
    pub most: usize,
}

impl DayCounts {
    /// Counts that are read from the rosters.
    pub fn new(rosters: &[Input]) -> Self {
        Self { inputs: rosters.to_vec(), planes: 0, most: rosters.len() }
    }

    /// Counts whose finished days are kept, if `keeper` can do that.
    pub async fn kept(keeper: &Keeper<'_, '_, impl Source>, rosters: &[Input]) -> Result<Self> {
        let (finished, today) = rosters.split_at(rosters.partition_point(|roster| !roster.is_today));
        let days = finished.len();
        let planes = planes_for(days);
        let workload = Workload { sets_held: 2 * planes, ..Workload::new(finished, &Audience::everyone()) };
        let build = keeper.sets("days", workload, planes, async |block| {
            Counter::of_days(block, finished, days).await?.into_planes().await
        });
        let Some(kept) = build.await? else { return Ok(Self::new(rosters)) };
        Ok(Self { inputs: [&kept, today].concat(), planes, most: rosters.len() })
    }

    /// The rosters, unless kept counts stand in for them.
    pub fn rosters(&self) -> Option<&[Input]> {
        (self.planes == 0).then_some(&self.inputs)
    }

    /// What a pass that uses these counts must have in its question.
    pub fn shape(&self) -> [usize; 3] {
        [self.inputs.len(), self.planes, self.most]
    }

    /// The counts of a block's users, in a counter that has room for `limit`.
    pub async fn in_block<'b, 'a>(&self, block: &'b Block<'a>, limit: usize) -> Result<Counter<'b, 'a>> {
        let (planes, rosters) = self.inputs.split_at(self.planes);
        if planes.is_empty() {
            return Counter::of_days(block, rosters, limit).await;
        }
        Counter::resume(block, planes, &block.union_of(rosters).await?, &Set::Everyone, self.most).await
    }
}
