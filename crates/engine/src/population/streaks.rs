//! Everyone's streaks: how many of each length, and the longest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow;

use super::Population;
use super::block::{Block, Group, Set};
use super::counter::{Counter, planes_for};
use super::grid::Shape;
use super::rosters::Audience;
use crate::Result;
use crate::clock::Timeline;
use crate::day::Span;
use crate::keys::{Keys, User};
use crate::source::{Input, Source, Unpaused, cost, pace};
use crate::user::{Question, Records, Streak, UserDays};
use crate::vector::GROUP;

/// One day of the walk back.
struct Step {
    roster: Option<Input>,
    /// The rosters of those who may miss it, or `None` if everyone may.
    excused: Option<Vec<Input>>,
}

struct Walk {
    steps: Vec<Step>,
    audience: Audience,
    /// The longest streak there can be.
    most: usize,
}

/// Orders leaders best first: the longest streak, then the lowest bit.
type Rank = (Reverse<usize>, u64);

impl<S: Source> Population<'_, S> {
    /// The users with a streak of 1, 2, 3… days, from index 1. An excuse is a roster, or a history of holidays.
    pub async fn streaks(&self, streak: Streak, excuses: &[Keys<'_>]) -> Result<Vec<u64>> {
        let walk = self.plan_walk(streak, excuses).await?;
        self.sum(walk.shape(), walk.most + 1, async |block, tally| {
            walk.lengths(block).await?.histogram(&Set::Everyone, tally).await
        })
        .await
    }

    /// The bits and streaks of the `n` best.
    pub async fn top(&self, n: usize, streak: Streak, excuses: &[Keys<'_>]) -> Result<Vec<(u64, usize)>> {
        let walk = self.plan_walk(streak, excuses).await?;
        let shape = Shape { tally: (n + 1) * size_of::<Rank>(), ..walk.shape() };
        let mut heaps =
            self.fold(shape, BinaryHeap::new, async |block, best| walk.challenge(block, n, best).await).await?;
        let mut best = heaps.swap_remove(0);
        for rank in heaps.into_iter().flatten() {
            admit(&mut best, n, rank);
            pace(self.source, 4 * cost::STEP).await?;
        }
        let mut leaders = Vec::with_capacity(best.len());
        while let Some((Reverse(length), bit)) = best.pop() {
            leaders.push((bit, length));
            pace(self.source, 4 * cost::STEP).await?;
        }
        leaders.reverse();
        Ok(leaders)
    }

    /// Goes back to the first day that nobody can get past.
    async fn plan_walk(&self, streak: Streak, excuses: &[Keys<'_>]) -> Result<Walk> {
        self.check_zone(streak.asked()).await?;
        let (rosters, holidays): (Vec<_>, Vec<_>) = excuses.iter().cloned().partition(Keys::are_rosters);
        let span = Span::new(streak.rules.since, streak.day);
        for pattern in excuses.iter().map(|keys| &keys.pattern).chain([self.pattern]) {
            self.source.watch(pattern, span);
        }
        let (keys, timeline) = (Keys::new(self.pattern.clone()), Timeline::Dates(self.clock.clone()));
        let records = Records { keys: &keys, excuses: &holidays, timeline: &timeline, roster_check: None };
        let mut steps = Vec::new();
        for day in span.days().rev() {
            let for_all = streak.rules.grace && day == streak.day
                || Unpaused::run(|unpaused| {
                    UserDays::new(self.source, unpaused, records, self.known, User::UNNAMED)
                        .is_excused(day, streak.rules.rest)
                })?;
            let excused = rosters.iter().filter_map(|keys| self.roster(&keys.pattern, day).transpose());
            let excused = if for_all { None } else { Some(excused.collect::<Result<Vec<_>>>()?) };
            match (self.roster(self.pattern, day)?, excused) {
                (None, None) => {}
                (None, Some(excused)) if excused.is_empty() => break,
                (roster, excused) => steps.push(Step { roster, excused }),
            }
            pace(self.source, cost::STEP).await?;
        }
        let most = steps.iter().filter(|step| step.roster.is_some()).count();
        Ok(Walk { steps, audience: self.audience()?, most })
    }
}

impl Walk {
    fn shape(&self) -> Shape {
        let inputs = self.steps.iter().flat_map(|step| step.roster.iter().chain(step.excused.iter().flatten()));
        let shape = Shape::new(&inputs.copied().collect::<Vec<_>>(), &self.audience);
        Shape { held: planes_for(self.most) + GROUP, reads_all: false, ..shape }
    }

    async fn lengths<'b, 'a>(&self, block: &'b Block<'a>) -> Result<Counter<'b, 'a>> {
        let mut lengths = Counter::new(block, self.most);
        let audience = self.audience.in_block(block).await?;
        if audience.is_empty() {
            return Ok(lengths);
        }
        let mut alive = block.copy(&audience).await?;
        for steps in self.steps.chunks(GROUP) {
            let (mut days, mut excused) = (Group::new(), Group::new());
            for step in steps {
                days.push(step.roster.map_or(Set::Empty, |roster| block.stored(roster)));
                excused.push(match &step.excused {
                    Some(rosters) => block.union_of(rosters).await?,
                    None => Set::Everyone,
                });
            }
            if !lengths.add(&days, Some((&mut alive, &excused))).await? {
                break;
            }
        }
        Ok(lengths)
    }

    /// Adds the block's best to `best`. All of those have lower bits, so only a longer streak displaces one.
    async fn challenge(&self, block: &Block<'_>, n: usize, best: &mut BinaryHeap<Rank>) -> Result<()> {
        let mut least = best.peek().filter(|_| best.len() == n).map_or(1, |(Reverse(length), _)| length + 1);
        if least > self.most {
            return Ok(());
        }
        let lengths = self.lengths(block).await?;
        let from = async |least| lengths.between(least, usize::MAX, &Set::Everyone).await;
        let mut contenders = from(least).await?;
        let mut ties = Set::Empty;
        if block.count(&contenders).await? > n as u64 {
            // Find the longest streak that n users reach, so that no more than 2n are looked at one by one.
            let mut unreached = lengths.most() + 1;
            while least + 1 < unreached {
                let middle = least.midpoint(unreached);
                if block.count(&from(middle).await?).await? >= n as u64 { least = middle } else { unreached = middle }
            }
            (contenders, ties) = (from(least + 1).await?, lengths.between(least, least, &Set::Everyone).await?);
        }
        for users in [contenders, ties] {
            let mut left = n;
            let visit = |bit| {
                admit(best, n, (Reverse(lengths.get(bit)), bit));
                left -= 1;
                if left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            block.each_bit(&users, 0, visit).await?;
        }
        Ok(())
    }
}

/// Keeps the best `n`, with the worst of them on top.
fn admit(best: &mut BinaryHeap<Rank>, n: usize, rank: Rank) {
    if best.len() < n {
        best.push(rank);
    } else if let Some(mut worst) = best.peek_mut().filter(|worst| rank < **worst) {
        *worst = rank;
    }
}
