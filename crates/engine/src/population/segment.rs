//! The users who meet conditions on their days and streaks: how many, which, or as a bitmap.

use std::hash::Hash;
use std::ops::{ControlFlow, Range};

use super::audience::Audience;
use super::block::{Block, Set};
use super::buffer::BufferPool;
use super::counter::{Counter, planes_for};
use super::day_counts::DayCounts;
use super::grid::Grid;
use super::intersection::Intersection;
use super::keeper::Keeper;
use super::query::Population;
use super::scores::Score;
use super::split::PerGroup;
use super::streak_plan::StreakPlan;
use super::workload::{Workload, longest};
use crate::day::Span;
use crate::pattern::Pattern;
use crate::source::{Input, Source, cost};
use crate::vector::{LINE, Line, count_union};
use crate::{Result, ensure};

/// For a condition that asks for all or none of up to so many days, intersecting them is quicker than counting.
const FEW_DAYS: usize = 4;

/// A user meets this with a score from `least` to `most`.
#[derive(Clone, Debug)]
pub struct Condition<'a> {
    pub score: Score<'a>,
    /// The rosters that the score is counted in, if not the population's own.
    pub pattern: Option<Pattern<'a>>,
    pub least: usize,
    pub most: usize,
}

impl Condition<'_> {
    /// Asks for `least` to `most` days of `span` in the population's own rosters.
    pub fn days(span: Span, least: usize, most: usize) -> Self {
        Self { score: Score::Days(span), pattern: None, least, most }
    }
}

/// The scores that meet a condition.
#[derive(Clone, Copy, Hash)]
struct Bounds {
    least: usize,
    most: usize,
}

impl Bounds {
    /// Whether, over so many `days` with rosters, it only matters if a user has any.
    fn is_any_or_none(self, days: usize) -> bool {
        self.most == 0 || (self.least == 1 && self.most >= days)
    }

    /// The score from which on all are alike: within the bounds, or past them.
    fn decisive(self) -> usize {
        self.most.checked_add(1).unwrap_or(self.least)
    }
}

/// What a segment needs in every block.
struct Segment {
    /// The rosters of the conditions on days, one pattern after another.
    rosters: Vec<Input>,
    audience: Audience,
    /// The conditions on days that some user could fail, each with the indexes of its rosters.
    conditions: Vec<(Bounds, Range<usize>)>,
    /// For each of those, what stands in for its rosters. This is empty unless summaries are used.
    kept: Vec<DayCounts>,
    streaks: Vec<(Bounds, StreakPlan)>,
}

impl<S: Source> Population<'_, S> {
    /// How many users meet all `conditions`.
    pub async fn segment(&self, conditions: &[Condition<'_>]) -> Result<PerGroup<u64>> {
        let mut segment = self.plan_segment(conditions).await?;
        let inputs = segment.inputs();
        let keeper = self.keeper(segment.question(), &inputs, &segment.audience);
        if keeper.sets_today_apart(&inputs) {
            segment.keep_finished_days(&keeper).await?;
        }
        let totals = keeper.sum_groups(segment.question(), segment.workload(), 1, async |block, tally| {
            tally.add_union(block, 0, [segment.users(block).await?], &Set::Everyone).await
        });
        Ok(totals.await?.concat())
    }

    /// The bits of the first `count` users who meet all `conditions`, from the bit `cursor` on.
    pub async fn scan(&self, conditions: &[Condition<'_>], cursor: u64, count: usize) -> Result<Vec<u64>> {
        let segment = self.plan_segment(conditions).await?;
        // A page often needs only a few thousand users, so small blocks waste less.
        let workload =
            Workload { preferred_block: 4 << 10, reads_all: false, tally_bytes: count * 8, ..segment.workload() };
        let grid = Grid::new(self.source, self.hardware.backend, &workload, 1)?;
        let pool = BufferPool::default();
        let mut bits = Vec::new();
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

    /// How many users meet all `conditions`, and their bitmap, which ends with the last of them; `None` if there is
    /// nobody. The bitmap is written into the zeros that `allocate` is asked for.
    pub async fn bitmap<B: AsMut<[u8]>>(
        &self,
        conditions: &[Condition<'_>],
        allocate: impl AsyncFn(usize) -> Result<B>,
    ) -> Result<Option<(u64, B)>> {
        let segment = self.plan_segment(conditions).await?;
        let workload = segment.workload();
        let pool = BufferPool::default();
        let grid = Grid::new(self.source, self.hardware.backend, &workload, 1)?;
        self.source.reserve(workload.extent)?;
        let mut found = None;
        // Going backward, the first user who turns up tells how long the bitmap is.
        for index in (0..grid.count()).rev() {
            let block = grid.block(index, self.source, &pool);
            let mut users = segment.users(&block).await?;
            if users.is_empty() {
                continue;
            }
            let (size, bitmap) = match &mut found {
                Some(found) => found,
                None => {
                    // In a copy, no write during a pause can change who is last.
                    let copy = block.copy(&users).await?;
                    let Some(length) = bytes_in_use(&copy) else { continue };
                    users = Set::built(copy, true);
                    found.insert((0, allocate(block.start + length).await?))
                }
            };
            let rest = &mut bitmap.as_mut()[block.start..];
            let length = rest.len().min(block.end - block.start);
            // The users are counted and copied without a pause in between, so that no write can make the two disagree.
            let copy = |users: &[&[Line]]| {
                rest[..length].copy_from_slice(&users[0].as_flattened()[..length]);
                count_union(block.backend, [users[0]], None)
            };
            *size += block.with_lines([&users], copy).await?;
            block.pace(length).await?;
        }
        Ok(found)
    }

    async fn plan_segment(&self, conditions: &[Condition<'_>]) -> Result<Segment> {
        ensure!(
            self.says_who_exists() || conditions.iter().any(|condition| condition.least > 0),
            "every condition has a min of 0, so nothing says who exists; give one a min over 0, or add a FILTER of all users"
        );
        let mut rosters = Vec::new();
        let mut on_days = Vec::new();
        let mut streaks = Vec::new();
        let pattern_of = |index: usize| conditions[index].pattern.as_ref().unwrap_or(self.pattern);
        // The conditions on one pattern are planned together, so that a roster which they share is opened once.
        let mut unplanned: Vec<_> = (0..conditions.len()).collect();
        while let Some(pattern) = unplanned.first().map(|index| pattern_of(*index)) {
            let population = Population { pattern, ..*self };
            let mut spans = Vec::new();
            for index in
                unplanned.extract_if(.., |index| pattern_of(*index).text() == pattern.text()).collect::<Vec<_>>()
            {
                let Condition { ref score, least, most, .. } = conditions[index];
                let bounds = Bounds { least, most };
                match score {
                    Score::Days(span) => spans.push((bounds, *span)),
                    Score::Streak { streak, excuses } => {
                        streaks.push((bounds, population.plan_streaks(*streak, excuses, bounds.decisive()).await?));
                    }
                }
            }
            on_days.extend(population.plan_days(&spans, &mut rosters).await?);
        }
        on_days.retain(|(bounds, days)| bounds.least > 0 || bounds.most < days.len());
        // The conditions that are likeliest to leave nobody come first, so that a block can skip the others.
        on_days.sort_by_key(|(bounds, days)| (bounds.least == 0, days.len().saturating_sub(bounds.least)));
        Ok(Segment { rosters, audience: self.audience()?, conditions: on_days, kept: Vec::new(), streaks })
    }

    /// Adds the rosters of some conditions on days to `rosters`, and gives each condition the indexes of its own.
    async fn plan_days(
        &self,
        conditions: &[(Bounds, Span)],
        rosters: &mut Vec<Input>,
    ) -> Result<Vec<(Bounds, Range<usize>)>> {
        let spans: Vec<_> = conditions.iter().map(|(_, span)| *span).collect();
        let suspect = self.clock.begun_elsewhere();
        if let Some(span) = spans.iter().find(|span| suspect.is_some_and(|day| span.contains(day))) {
            self.check_zone(*span).await?;
        }
        let found = self.rosters(self.pattern, spans).await?;
        let offset = rosters.len();
        rosters.extend(&found.inputs);
        let among_all = |range: Range<usize>| offset + range.start..offset + range.end;
        Ok(conditions.iter().map(|(bounds, span)| (*bounds, among_all(found.range(*span)))).collect())
    }
}

impl Segment {
    /// The most rosters that one condition has.
    fn most_days(&self) -> usize {
        self.conditions.iter().map(|(_, days)| days.len()).max().unwrap_or(0)
    }

    /// All that the users depend on, apart from the inputs and the audience.
    fn question(&self) -> impl Hash + use<'_> {
        let kept: Vec<_> = self.kept.iter().map(DayCounts::shape).collect();
        let streaks: Vec<_> = self.streaks.iter().map(|(bounds, plan)| (bounds, plan.question())).collect();
        ("segment", &self.conditions, kept, streaks)
    }

    /// All that is read, apart from the audience.
    fn inputs(&self) -> Vec<Input> {
        let kept = self.kept.iter().flat_map(|kept| &kept.inputs);
        let mut inputs = if self.kept.is_empty() { self.rosters.clone() } else { kept.copied().collect() };
        inputs.extend(self.streaks.iter().flat_map(|(_, plan)| plan.inputs()));
        inputs
    }

    /// Replaces each condition's finished days with their union or their counts, as far as `keeper` keeps those.
    async fn keep_finished_days(&mut self, keeper: &Keeper<'_, '_, impl Source>) -> Result<()> {
        for (condition, days) in &self.conditions {
            let rosters = &self.rosters[days.clone()];
            self.kept.push(if rosters.len() <= FEW_DAYS {
                DayCounts::new(rosters)
            } else if condition.is_any_or_none(rosters.len()) {
                DayCounts::new(&keeper.union(rosters).await?)
            } else {
                DayCounts::kept(keeper, rosters).await?
            });
        }
        for (_, plan) in &mut self.streaks {
            plan.keep_finished_days(keeper).await?;
        }
        Ok(())
    }

    /// What is read for the condition with this index.
    fn inputs_of(&self, index: usize) -> &[Input] {
        self.kept.get(index).map_or(&self.rosters[self.conditions[index].1.clone()], |kept| &kept.inputs)
    }

    fn workload(&self) -> Workload {
        let required = self.conditions.iter().filter(|(condition, _)| condition.least > 0);
        // Past the end of all rosters of a condition that asks for at least one day, nobody meets it.
        let mut extents: Vec<_> = required.map(|(_, days)| longest(&self.rosters[days.clone()])).collect();
        let mut workload = Workload {
            sets_held: planes_for(self.most_days()),
            passes: (0..self.conditions.len()).map(|index| self.inputs_of(index).len() + 1).sum::<usize>()
                + self.audience.inputs().count(),
            reads_all: self.conditions.len() == 1 && self.streaks.is_empty() && self.audience.inputs().next().is_none(),
            ..Workload::new(&self.inputs(), &self.audience)
        };
        for (bounds, plan) in &self.streaks {
            let own = plan.workload(&Audience::everyone());
            workload.sets_held += own.sets_held;
            workload.passes += own.passes;
            extents.extend((bounds.least > 0).then_some(own.extent));
        }
        Workload { extent: extents.into_iter().chain(self.audience.extent()).min().unwrap_or(0), ..workload }
    }

    /// The block's users who meet all conditions.
    async fn users<'a>(&self, block: &Block<'a>) -> Result<Set<'a>> {
        let mut users = Intersection::new(block, self.audience.in_block(block).await?);
        for (index, (condition, days)) in self.conditions.iter().enumerate() {
            let inputs = self.inputs_of(index);
            let Bounds { least, most } = *condition;
            if days.len() <= FEW_DAYS && (most == 0 || least == days.len()) {
                for day in inputs {
                    users.narrow(block.stored(*day), most == 0).await?;
                }
                continue;
            }
            // The other conditions take longer, so it is worth finding out first whether anyone is left.
            let so_far = users.users().await?;
            if so_far.is_empty() {
                break;
            } else if condition.is_any_or_none(days.len()) {
                users.narrow(block.union_of(inputs).await?, most == 0).await?;
            } else {
                let counter = match self.kept.get(index) {
                    Some(kept) => kept.in_block(block, self.most_days()).await?,
                    None => Counter::of_days(block, inputs, self.most_days()).await?,
                };
                users = Intersection::new(block, counter.between(least, most, &so_far).await?);
            }
        }
        for (bounds, plan) in &self.streaks {
            let so_far = users.users().await?;
            if !so_far.is_empty() {
                let lengths = plan.lengths(block, &so_far, bounds.decisive()).await?;
                users = Intersection::new(block, lengths.between(bounds.least, bounds.most, &so_far).await?);
            }
        }
        block.pace(cost::STEP).await?;
        users.users().await
    }
}

/// How many bytes of `lines` there are up to the last user, or `None` if there is nobody.
fn bytes_in_use(lines: &[Line]) -> Option<usize> {
    let last = lines.iter().rposition(|line| *line != [0; LINE])?;
    Some(last * LINE + lines[last].iter().rposition(|byte| *byte != 0)? + 1)
}
