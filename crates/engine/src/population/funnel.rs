//! Funnels: how many users take some steps in order, within so many days of the first.

use std::hash::Hash;

use super::audience::Audience;
use super::block::{Block, Group, Set};
use super::buffer::Buffer;
use super::keeper::Keeper;
use super::query::Population;
use super::rosters::Rosters;
use super::split::PerGroup;
use super::workload::{REREADING_BLOCK, Workload, longest};
use crate::Result;
use crate::day::{Day, Span};
use crate::pattern::Pattern;
use crate::source::{Input, Source, cost, pace};
use crate::vector::{self, FunnelEvent, FunnelShape, GROUP, LINE};

/// Asks for a funnel. Its first step is to be in the population's own rosters.
pub struct Funnel<'a> {
    /// The days on which a user may take the first step.
    pub range: Span,
    /// The rosters of the further steps, of which there is at least one.
    pub steps: &'a [Pattern<'a>],
    /// The most days from the first step to any other.
    pub within: i32,
}

/// One step of a funnel.
struct Step {
    rosters: Rosters,
    /// Whether it has the same rosters as the step before, and so needs a later day.
    is_repeat: bool,
}

/// The rosters of all steps, in the order in which users go through them.
struct Route {
    shape: FunnelShape,
    /// The number of rosters of the first step.
    starts: usize,
    /// How much the renumberings have taken off the number of a start.
    taken_off: usize,
    events: Vec<FunnelEvent>,
    /// The roster of each event.
    rosters: Vec<Input>,
}

impl<S: Source> Population<'_, S> {
    /// How many users reach each step.
    pub async fn funnel(&self, query: &Funnel<'_>) -> Result<PerGroup<Vec<u64>>> {
        let steps = self.open_steps(query).await?;
        let audience = self.audience()?;
        let route = self.route(&steps, query.within, self.known.last).await?;
        let keeper = self.keeper(("funnel", route.question()), &route.rosters, &audience);
        if keeper.sets_today_apart(&route.rosters)
            && let Some(counts) = self.funnel_from_kept_days(&keeper, &steps, query.within, &audience).await?
        {
            return Ok(counts);
        }
        let question = ("funnel", route.question());
        let counts = keeper.sum_groups(question, route.workload(&audience), steps.len(), async |block, tally| {
            let audience = audience.in_block(block).await?;
            if audience.is_empty() {
                return Ok(());
            }
            let reached = route.follow(block).await?.reached().await?;
            tally.add_each(block, (0..).zip(reached), &audience).await
        });
        counts.await
    }

    async fn open_steps(&self, query: &Funnel<'_>) -> Result<Vec<Step>> {
        self.check_zone(query.range).await?;
        let starts = self.rosters(self.pattern, vec![query.range]).await?;
        let mut steps = vec![Step { rosters: starts, is_repeat: false }];
        let reach = Span::new(query.range.first, query.range.last + query.within);
        let mut pattern_before = self.pattern;
        for pattern in query.steps {
            Population { pattern, ..*self }.check_zone(query.range).await?;
            let rosters = self.rosters(pattern, vec![reach]).await?;
            steps.push(Step { rosters, is_repeat: name_the_same_keys(pattern, pattern_before) });
            pattern_before = pattern;
        }
        Ok(steps)
    }

    /// Puts the rosters up to `last_day` in order. It leaves out those that no start is `within` reach of.
    async fn route(&self, steps: &[Step], within: i32, last_day: Day) -> Result<Route> {
        let first_step = &steps[0].rosters;
        let starts = first_step.range(Span::new(Day::FIRST, last_day)).len();
        // The starts that are in time on one day must fit in half of the numbers, unless all starts fit in them.
        let highest_number = starts.clamp(1, (within as usize + 1).next_power_of_two());
        let shape = FunnelShape { steps: steps.len(), digits: highest_number.ilog2() as usize + 1 };
        let mut route = Route { shape, starts, taken_off: 0, events: Vec::new(), rosters: Vec::new() };
        let Some((first, last)) = first_step.days.first().zip(first_step.days.last()) else { return Ok(route) };
        let order = order_within_a_day(steps);
        for day in Span::new(*first, last_day.min(*last + within)).days() {
            let in_time = first_step.range(Span::new(day - within, day));
            let mut renumbers = in_time.end - route.taken_off == 1 << shape.digits;
            if renumbers {
                route.taken_off += 1 << (shape.digits - 1);
            }
            for &step in order.iter().filter(|_| !in_time.is_empty()) {
                if let Some(roster) = steps[step].rosters.on(day) {
                    let start = if step == 0 { in_time.end } else { in_time.start + 1 } - route.taken_off;
                    route.events.push(FunnelEvent { renumbers: std::mem::take(&mut renumbers), step, start });
                    route.rosters.push(roster);
                }
            }
            pace(self.source, 4 * steps.len() * cost::STEP).await?;
        }
        Ok(route)
    }

    /// The counts from today's rosters and from how far everyone had got by yesterday, if `keeper` keeps that.
    async fn funnel_from_kept_days(
        &self,
        keeper: &Keeper<'_, '_, S>,
        steps: &[Step],
        within: i32,
        audience: &Audience,
    ) -> Result<Option<PerGroup<Vec<u64>>>> {
        let today = self.clock.today();
        let finished = self.route(steps, within, today - 1).await?;
        let too_old = steps[0].rosters.range(Span::new(today - within, today)).start;
        let earliest_start = (too_old < finished.starts).then(|| too_old + 1 - finished.taken_off);
        let question = ("funnel so far", finished.question(), earliest_start);
        let mut workload = finished.workload(&Audience::everyone());
        workload.sets_held += steps.len();
        let kept = keeper.sets(question, workload, 2 * steps.len() - 1, async |block| {
            let progress = finished.follow(block).await?;
            let mut sets = progress.reached().await?;
            // For each step but the last, these users have got there and are still in time today.
            for step in 0..steps.len() - 1 {
                sets.push(if earliest_start.is_some() {
                    progress.read(step, earliest_start).await?
                } else {
                    Set::Empty
                });
            }
            Ok(sets)
        });
        let Some(kept) = kept.await? else { return Ok(None) };

        let (reached, waiting) = kept.split_at(steps.len());
        let todays: Vec<_> = steps.iter().map(|step| step.rosters.on(today)).collect();
        let inputs: Vec<_> = kept.iter().chain(todays.iter().flatten()).copied().collect();
        let shape: Vec<_> =
            steps.iter().zip(&todays).map(|(step, roster)| (step.is_repeat, roster.is_some())).collect();
        let mut workload = Workload::new(&inputs, audience);
        workload.sets_held = steps.len() + 2;
        workload.passes += 3 * steps.len();
        workload.passes_a_group = steps.len();
        let counts = keeper.sum_groups(("funnel today", shape), workload, steps.len(), async |block, tally| {
            let audience = audience.in_block(block).await?;
            // The users who have got through the step before by today's rosters. Everyone may take the first step.
            let mut arrived = Set::Everyone;
            for (index, step) in steps.iter().enumerate() {
                let going_on = if step.is_repeat { Set::Empty } else { arrived };
                let eligible = match index.checked_sub(1) {
                    Some(before) => block.union([going_on, block.stored(waiting[before])]).await?,
                    None => going_on,
                };
                arrived = block.and(&block.union_of(todays[index].as_slice()).await?, &eligible).await?;
                tally.add_union(block, index, [block.stored(reached[index]), arrived.clone()], &audience).await?;
            }
            Ok(())
        });
        counts.await.map(Some)
    }
}

/// Whether two patterns stand for the same rosters, as `a:%F` and `a:%Y-%m-%d` do.
fn name_the_same_keys(one: &Pattern, other: &Pattern) -> bool {
    // Every pattern has a key for this day, and no two of its fields are alike.
    const SAMPLE: Day = Day::from_civil(2031, 11, 23).unwrap();
    one.with_roster(SAMPLE, <[u8]>::to_vec) == other.with_roster(SAMPLE, <[u8]>::to_vec)
}

/// The indexes of the steps in the order in which one day's rosters are taken. A repeat goes before the step that it
/// repeats, and so sees only who took that step on an earlier day.
fn order_within_a_day(steps: &[Step]) -> Vec<usize> {
    let mut order: Vec<_> = (0..steps.len()).collect();
    order.chunk_by_mut(|_, next| steps[*next].is_repeat).for_each(<[usize]>::reverse);
    order
}

impl Route {
    /// All that the users' progress depends on, apart from the rosters.
    fn question(&self) -> impl Hash {
        (self.shape, &self.events)
    }

    fn workload(&self, audience: &Audience) -> Workload {
        let starts = self.events.iter().zip(&self.rosters).filter(|(event, _)| event.step == 0);
        let starts: Vec<_> = starts.map(|(_, roster)| *roster).collect();
        let mut workload = Workload::new(&self.rosters, audience);
        workload.extent = workload.extent.min(longest(&starts));
        workload.sets_held = self.shape.planes() + self.shape.steps;
        // Going over four planes in the cache takes about as long as reading a roster from memory.
        workload.passes += self.events.len() * self.shape.digits / 4;
        workload.passes_a_group = self.shape.steps;
        workload.preferred_block = REREADING_BLOCK;
        workload
    }

    /// Takes the users of `block` through all events.
    async fn follow<'b, 'a>(&self, block: &'b Block<'a>) -> Result<Progress<'b, 'a>> {
        let shape = self.shape;
        let mut state = block.pool.take(shape.state_lines(block.lines));
        for part in state.chunks_mut(block.lines) {
            part.as_flattened_mut().fill(0);
            block.pace(part.len() * LINE / 2).await?;
        }
        for (events, rosters) in self.events.chunks(GROUP).zip(self.rosters.chunks(GROUP)) {
            let rosters: Group = rosters.iter().map(|roster| block.stored(*roster)).collect();
            block.bitmaps.spend(events.len() * shape.digits * block.lines * LINE / 4);
            let kernel = |rosters: &[&[_]]| vector::follow_funnel(block.backend, shape, &mut state, events, rosters);
            block.with_lines(&rosters, kernel).await?;
        }
        Ok(Progress { block, shape, state })
    }
}

/// How far each user of a block has got.
struct Progress<'b, 'a> {
    block: &'b Block<'a>,
    shape: FunnelShape,
    state: Buffer<'a>,
}

impl<'a> Progress<'_, 'a> {
    /// For each step, the users who have reached it.
    async fn reached(&self) -> Result<Vec<Set<'a>>> {
        let mut sets = Vec::new();
        for step in 0..self.shape.steps {
            sets.push(self.read(step, None).await?);
        }
        Ok(sets)
    }

    /// The users who have reached `step`, or only those who have from `earliest_start` or a later one.
    async fn read(&self, step: usize, earliest_start: Option<usize>) -> Result<Set<'a>> {
        let mut users = self.block.buffer(1);
        vector::read_funnel(self.block.backend, self.shape, &self.state, step, earliest_start, &mut users);
        self.block.pace(self.shape.digits * users.len() * LINE / 4).await?;
        Ok(Set::built(users, true))
    }
}
