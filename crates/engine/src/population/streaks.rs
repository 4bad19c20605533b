//! Everyone's streaks: how many of each length, and the longest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::Hash;
use std::ops::ControlFlow;

use super::audience::Audience;
use super::block::{Block, Group, Set};
use super::counter::{Counter, planes_for};
use super::keeper::Keeper;
use super::query::Population;
use super::workload::Workload;
use crate::Result;
use crate::clock::Timeline;
use crate::day::Span;
use crate::keys::{Keys, User};
use crate::source::{Input, Source, Unpaused, cost, pace};
use crate::user::{Question, Records, Streak, UserDays};
use crate::vector::GROUP;

/// One of the days that streaks are counted over.
#[derive(Clone)]
struct StreakDay {
    roster: Option<Input>,
    /// The rosters of those who may miss it, or `None` if everyone may.
    excused: Option<Vec<Input>>,
}

impl StreakDay {
    fn inputs(&self) -> impl Iterator<Item = Input> {
        self.roster.iter().chain(self.excused.iter().flatten()).copied()
    }

    /// The block's users who checked in.
    fn present<'a>(&self, block: &Block<'a>) -> Set<'a> {
        self.roster.map_or(Set::Empty, |roster| block.stored(roster))
    }

    /// The block's users who may miss it.
    async fn excused<'a>(&self, block: &Block<'a>) -> Result<Set<'a>> {
        match &self.excused {
            Some(rosters) => block.union_of(rosters).await,
            None => Ok(Set::Everyone),
        }
    }
}

/// What counting streaks needs in every block.
struct StreakPlan {
    /// The days from late to early, without those that can neither lengthen nor end a streak.
    steps: Vec<StreakDay>,
    /// The planes of everyone's streak over the finished days, if those are kept. Only today is then among the steps.
    kept: Vec<Input>,
    audience: Audience,
    /// The longest streak there can be.
    most: usize,
}

/// Orders leaders best first: the longest streak, then the lowest bit.
type Rank = (Reverse<usize>, u64);

impl<S: Source> Population<'_, S> {
    /// At each index from 1 on, how many users have a streak of that length. Each of `excuses` is a roster, or a
    /// history of holidays that applies to everyone.
    pub async fn streaks(&self, streak: Streak, excuses: &[Keys<'_>]) -> Result<Vec<u64>> {
        let mut plan = self.plan_streaks(streak, excuses).await?;
        let keeper = self.keeper("streaks", &plan.inputs(), &plan.audience);
        if keeper.sets_today_apart(&plan.inputs()) {
            plan.keep_finished_days(&keeper).await?;
        }
        let counts = keeper.sum(("streaks", plan.question()), plan.workload(), plan.most + 1, async |block, tally| {
            plan.lengths(block).await?.histogram(&Set::Everyone, tally).await
        });
        counts.await
    }

    /// The `n` users with the longest streaks, best first, each as their bit and the length of their streak.
    pub async fn top(&self, n: usize, streak: Streak, excuses: &[Keys<'_>]) -> Result<Vec<(u64, usize)>> {
        let mut plan = self.plan_streaks(streak, excuses).await?;
        plan.keep_finished_days(&self.keeper("top", &plan.inputs(), &plan.audience)).await?;
        let workload = Workload { tally_bytes: (n + 1) * size_of::<Rank>(), ..plan.workload() };
        let mut heaps =
            self.fold(workload, BinaryHeap::new, async |block, best| plan.add_leaders(block, n, best).await).await?;
        let mut best = heaps.swap_remove(0);
        for rank in heaps.into_iter().flatten() {
            keep_if_among_best(&mut best, n, rank);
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

    /// Opens the rosters from the streak's day backward, until a day that nobody checked in on and nobody may miss.
    async fn plan_streaks(&self, streak: Streak, excuses: &[Keys<'_>]) -> Result<StreakPlan> {
        self.check_zone(streak.asked()).await?;
        let (rosters, holidays): (Vec<_>, Vec<_>) = excuses.iter().cloned().partition(Keys::are_rosters);
        let span = Span::new(streak.rules.since, streak.day);
        let keys = Keys::new(self.pattern.clone());
        let timeline = Timeline::Dates(self.clock.clone());
        let records = Records { keys: &keys, older: None, excuses: &holidays, timeline: &timeline, roster_check: None };
        let mut steps = Vec::new();
        for day in span.days().rev() {
            let everyone_is_excused = streak.rules.grace && day == streak.day
                || Unpaused::run(|unpaused| {
                    UserDays::new(self.source, unpaused, &records, self.known, User::UNNAMED)
                        .is_excused(day, streak.rules.rest)
                })?;
            let excused = rosters.iter().filter_map(|keys| self.roster(&keys.pattern, day).transpose());
            let excused = if everyone_is_excused { None } else { Some(excused.collect::<Result<Vec<_>>>()?) };
            match (self.roster(self.pattern, day)?, excused) {
                (None, None) => {}
                (None, Some(excused)) if excused.is_empty() => break,
                (roster, excused) => steps.push(StreakDay { roster, excused }),
            }
            pace(self.source, cost::STEP).await?;
        }
        Ok(StreakPlan::new(steps, self.audience()?))
    }
}

impl StreakPlan {
    fn new(steps: Vec<StreakDay>, audience: Audience) -> Self {
        Self { most: steps.iter().filter(|step| step.roster.is_some()).count(), steps, kept: Vec::new(), audience }
    }

    fn inputs(&self) -> Vec<Input> {
        self.steps.iter().flat_map(StreakDay::inputs).chain(self.kept.iter().copied()).collect()
    }

    /// What each of the inputs is for.
    fn question(&self) -> impl Hash + use<> {
        let shape = |step: &StreakDay| (step.roster.is_some(), step.excused.as_ref().map(Vec::len));
        self.steps.iter().map(shape).collect::<Vec<_>>()
    }

    fn workload(&self) -> Workload {
        let workload = Workload::new(&self.inputs(), &self.audience);
        Workload { sets_held: planes_for(self.most) + GROUP, reads_all: false, ..workload }
    }

    /// Replaces the finished days with everyone's streak over them, if `keeper` keeps that.
    async fn keep_finished_days(&mut self, keeper: &Keeper<'_, '_, impl Source>) -> Result<()> {
        let today = self.steps.first().is_some_and(|step| step.inputs().any(|input| input.is_today));
        let finished = Self::new(self.steps[today.into()..].to_vec(), Audience::everyone());
        let planes = planes_for(finished.most);
        let workload = Workload { sets_held: 2 * planes + GROUP, ..finished.workload() };
        let kept = keeper.sets(("streak lengths", finished.question()), workload, planes, async |block| {
            finished.lengths(block).await?.into_planes().await
        });
        if let Some(kept) = kept.await? {
            self.kept = kept;
            self.steps.truncate(today.into());
        }
        Ok(())
    }

    /// The same as [`Self::lengths`] for the users of `audience`, from the kept streaks and today.
    async fn resume<'b, 'a>(&self, block: &'b Block<'a>, audience: Set<'a>) -> Result<Counter<'b, 'a>> {
        let Some(today) = self.steps.first() else {
            return Counter::resume(block, &self.kept, &Set::Empty, &audience, self.most).await;
        };
        let present = today.present(block);
        let going_on = match today.excused(block).await? {
            Set::Everyone => audience,
            excused => block.and(&audience, &block.union([present.clone(), excused]).await?).await?,
        };
        Counter::resume(block, &self.kept, &present, &going_on, self.most).await
    }

    /// The length of the streak of each user of the block.
    async fn lengths<'b, 'a>(&self, block: &'b Block<'a>) -> Result<Counter<'b, 'a>> {
        let audience = self.audience.in_block(block).await?;
        if !self.kept.is_empty() && !audience.is_empty() {
            return self.resume(block, audience).await;
        }
        let mut lengths = Counter::new(block, self.most);
        if audience.is_empty() {
            return Ok(lengths);
        }
        let mut counting = block.copy(&audience).await?;
        for steps in self.steps.chunks(GROUP) {
            let mut days = Group::new();
            let mut excused = Group::new();
            for step in steps {
                days.push(step.present(block));
                excused.push(step.excused(block).await?);
            }
            if !lengths.add(&days, Some((&mut counting, &excused))).await? {
                break;
            }
        }
        Ok(lengths)
    }

    /// Adds the block's leaders to `best`, which keeps the best `n`. The users in `best` come from earlier blocks and
    /// so win a tie, which means that only a longer streak can displace one.
    async fn add_leaders(&self, block: &Block<'_>, n: usize, best: &mut BinaryHeap<Rank>) -> Result<()> {
        let mut least = best.peek().filter(|_| best.len() == n).map_or(1, |(Reverse(length), _)| length + 1);
        if least > self.most {
            return Ok(());
        }
        let lengths = self.lengths(block).await?;
        let at_least = async |least| lengths.between(least, usize::MAX, &Set::Everyone).await;
        let mut contenders = at_least(least).await?;
        let mut ties = Set::Empty;
        if block.count(&contenders).await? > n as u64 {
            // Find the longest streak that n users reach, so that no more than 2n are looked at one by one.
            let mut unreached = lengths.most() + 1;
            while least + 1 < unreached {
                let middle = least.midpoint(unreached);
                if block.count(&at_least(middle).await?).await? >= n as u64 {
                    least = middle
                } else {
                    unreached = middle
                }
            }
            contenders = at_least(least + 1).await?;
            ties = lengths.between(least, least, &Set::Everyone).await?;
        }
        for users in [contenders, ties] {
            let mut left = n;
            let visit = |bit| {
                keep_if_among_best(best, n, (Reverse(lengths.get(bit)), bit));
                left -= 1;
                if left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            block.each_bit(&users, 0, visit).await?;
        }
        Ok(())
    }
}

/// Adds `rank` to `best` if it is among the best `n`. The top of the heap is the worst of them, which it then replaces.
fn keep_if_among_best(best: &mut BinaryHeap<Rank>, n: usize, rank: Rank) {
    if best.len() < n {
        best.push(rank);
    } else if let Some(mut worst) = best.peek_mut().filter(|worst| rank < **worst) {
        *worst = rank;
    }
}
