//! The users who meet conditions on their days: how many, which, or as a bitmap.

use std::ops::{ControlFlow, Range};

use super::Population;
use super::block::{Block, Set};
use super::buffer::Pool;
use super::counter::{Counter, planes_for};
use super::grid::{Grid, Shape};
use super::rosters::{Audience, Rosters};
use crate::day::Span;
use crate::source::{Source, cost};
use crate::vector::{Line, count_union};
use crate::{Result, ensure};

/// For "all of so many days", intersecting is quicker than counting.
const FEW_DAYS: usize = 4;

/// From `least` to `most` days checked in within `span`.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub span: Span,
    pub least: usize,
    pub most: usize,
}

struct Segment {
    rosters: Rosters,
    audience: Audience,
    /// Those that narrow anything, each with its rosters.
    conditions: Vec<(Condition, Range<usize>)>,
}

impl<S: Source> Population<'_, S> {
    pub async fn segment(&self, conditions: &[Condition]) -> Result<u64> {
        let segment = self.plan_segment(conditions).await?;
        let totals = self.sum(segment.shape(), 1, async |block, tally| {
            tally[0] += block.count(&segment.users(block).await?).await?;
            Ok(())
        });
        Ok(totals.await?[0])
    }

    /// The first `count` bits of the segment from `cursor` on.
    pub async fn scan(&self, conditions: &[Condition], cursor: u64, count: usize) -> Result<Vec<u64>> {
        let segment = self.plan_segment(conditions).await?;
        // A page often needs only a few thousand users, so small blocks waste less.
        let shape = Shape { block: 4 << 10, reads_all: false, tally: count * 8, ..segment.shape() };
        let (grid, pool, mut bits) =
            (Grid::new(self.source, self.hardware.backend, &shape, 1)?, Pool::default(), Vec::new());
        for index in grid.index_near((cursor / 8) as usize)..grid.count() {
            let block = grid.block(index, self.source, &pool);
            let users = segment.users(&block).await?;
            let visit = |bit| {
                bits.push(bit);
                if bits.len() == count { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            block.each_bit(&users, cursor, visit).await?;
            if bits.len() == count {
                break;
            }
        }
        Ok(bits)
    }

    /// The segment's number of users, and its bitmap up to the last of them.
    pub async fn bitmap(&self, conditions: &[Condition]) -> Result<(u64, Vec<u8>)> {
        let segment = self.plan_segment(conditions).await?;
        let (shape, pool) = (segment.shape(), Pool::default());
        let grid = Grid::new(self.source, self.hardware.backend, &shape, 1)?;
        // The bitmap, and the copy that storing it makes.
        self.source.reserve(2 * shape.extent)?;
        let (mut bitmap, mut size, mut used) = (Vec::with_capacity(shape.extent), 0, 0);
        for index in 0..grid.count() {
            let block = grid.block(index, self.source, &pool);
            let users = segment.users(&block).await?;
            // Counted and copied at one moment, so that the two agree whatever is written meanwhile.
            let copy = |users: &[&[Line]]| {
                bitmap.extend_from_slice(&users[0].as_flattened()[..block.end - block.start]);
                count_union(block.backend, [users[0]], None)
            };
            let count = block.lend([&users], copy).await?;
            (size, used) = (size + count, if count > 0 { block.end } else { used });
            block.pace(2 * (block.end - block.start)).await?;
        }
        bitmap.truncate(bitmap[..used].iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1));
        Ok((size, bitmap))
    }

    async fn plan_segment(&self, conditions: &[Condition]) -> Result<Segment> {
        ensure!(
            !self.filters.is_empty() || conditions.iter().any(|condition| condition.least > 0),
            "every DAYS has a min of 0, so nothing says who exists; give one a min over 0, or add a FILTER of all users"
        );
        let suspect = self.clock.begun_elsewhere();
        if let Some(condition) =
            conditions.iter().find(|condition| suspect.is_some_and(|day| condition.span.contains(day)))
        {
            self.check_zone(condition.span).await?;
        }
        let rosters = self.rosters(self.pattern, conditions.iter().map(|condition| condition.span).collect()).await?;
        let mut conditions: Vec<_> =
            conditions.iter().map(|condition| (*condition, rosters.range(condition.span))).collect();
        conditions.retain(|(condition, days)| condition.least > 0 || condition.most < days.len());
        // Those that are likeliest to leave a block empty come first.
        conditions.sort_by_key(|(condition, days)| (condition.least == 0, days.len().saturating_sub(condition.least)));
        Ok(Segment { rosters, audience: self.audience()?, conditions })
    }
}

impl Segment {
    fn most_days(&self) -> usize {
        self.conditions.iter().map(|(_, days)| days.len()).max().unwrap_or(0)
    }

    fn shape(&self) -> Shape {
        let shape = Shape::new(&self.rosters.inputs, &self.audience);
        let required = self.conditions.iter().filter(|(condition, _)| condition.least > 0);
        let longest = required.map(|(_, days)| self.rosters.inputs[days.clone()].iter().map(|input| input.len).max());
        Shape {
            extent: longest.map(|bytes| bytes.unwrap_or(0)).chain(self.audience.extent()).min().unwrap_or(0),
            held: planes_for(self.most_days()),

            passes: self.conditions.iter().map(|(_, days)| days.len() + 1).sum::<usize>()
                + self.audience.inputs().count(),
            reads_all: self.conditions.len() == 1 && self.audience.inputs().next().is_none(),
            ..shape
        }
    }

    async fn users<'a>(&self, block: &Block<'a>) -> Result<Set<'a>> {
        let mut users = self.audience.in_block(block).await?;
        for (condition, days) in &self.conditions {
            if users.is_empty() {
                break;
            }
            let (days, Condition { least, most, .. }) = (&self.rosters.inputs[days.clone()], *condition);
            if most == 0 {
                users = block.and_not(&users, &block.union_of(days).await?).await?;
            } else if least == 1 && most >= days.len() {
                users = block.and(&users, &block.union_of(days).await?).await?;
            } else if least == days.len() && least <= FEW_DAYS {
                for day in days {
                    users = block.and(&users, &block.stored(*day)).await?;
                }
            } else {
                users = Counter::of_days(block, days, self.most_days()).await?.between(least, most, &users).await?;
            }
        }
        block.pace(cost::STEP).await?;
        Ok(users)
    }
}
