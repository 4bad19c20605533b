//! How a query uses summaries.
//!
//! A query takes a [`Keeper`] and runs its passes through it. The first time that a question is asked, those are plain
//! passes. From the second time on their results are kept, and only the blocks that have changed are computed again.
//!
//! That is all that a question about finished days needs. Today's roster changes in nearly every block between two
//! calls, so a query that reads it should also ask [`Keeper::sets_today_apart`]. If so, it counts what today can't
//! change in one pass, and the rest in another, in which [`Keeper::union`] or [`Keeper::sets`] stand in for the
//! finished days.
//!
//! A pass is named by a `question`, which must hold every value that the pass depends on apart from its inputs and its
//! audience. The pass must treat each user alone, and count nobody past the extent of its workload.

use std::cell::{Cell, RefCell};
use std::hash::Hash;
use std::rc::Rc;

use super::audience::Audience;
use super::block::{Block, MAX_BLOCK, Set};
use super::query::Population;
use super::refresh::{Piece, Refresh};
use super::workload::Workload;
use crate::Result;
use crate::source::{Input, Source, cost, pace};
use crate::summaries::{CHUNK, KeptBitmap, Recipe, Shape, Summary, Visit};

/// A question that reads fewer bytes of finished days than this takes microseconds, and is not worth a summary.
pub(super) const MIN_BYTES: usize = 256 << 10;
/// A question about more rosters gets none, because they are all gone over without a pause. This also keeps a counter
/// within the planes that one kernel can take.
const MAX_INPUTS: usize = 4000;
/// The most bytes of built sets that stay in the CPU's second-level cache beside the inputs that pass through it.
const CACHED_SETS: usize = 320 << 10;
/// A union of many days is kept in two steps, so that a make-up doesn't have the whole history read again. The second
/// step has from one to three times this many days.
const RECENT_DAYS: usize = 16;

/// A kept bitmap that this call has made one of its inputs.
struct KeptInput {
    id: usize,
    summary: Rc<Summary>,
    /// Which of the summary's bitmaps it is.
    index: usize,
}

/// Runs the passes of one question.
pub(super) struct Keeper<'p, 'a, S> {
    pub population: &'p Population<'a, S>,
    /// The groups of the question's audience.
    pub groups: Vec<Option<Input>>,
    /// `None` if nothing is kept for this question.
    visit: Option<Visit<'a>>,
    kept_inputs: RefCell<Vec<KeptInput>>,
    /// Whether every summary that was wanted so far existed.
    is_hit: Cell<bool>,
    was_refused: Cell<bool>,
}

impl<'a, S: Source> Population<'a, S> {
    /// The keeper for a `question` about `rosters`. Here the question only serves to tell whether it is a repeat.
    pub(super) fn keeper(&self, question: impl Hash, rosters: &[Input], audience: &Audience) -> Keeper<'_, 'a, S> {
        let inputs = || rosters.iter().chain(audience.inputs()).chain(audience.groups.iter().flatten());
        let finished = || inputs().filter(|input| !input.is_today);
        let is_worth_it =
            || rosters.len() <= MAX_INPUTS && finished().map(|input| input.len).sum::<usize>() >= MIN_BYTES;
        let visit = self.summaries.filter(|visit| is_worth_it() && visit.host.allows_summaries()).filter(|visit| {
            let mut recipe = Recipe::of((question, visit.host.command(), visit.host.database()));
            finished().for_each(|input| visit.host.with_name(*input, &mut |name| recipe.add(name)));
            let is_repeated = visit.host.store().is_repeated(&recipe);
            if !is_repeated {
                visit.host.store().count_question(false);
            }
            is_repeated
        });
        Keeper {
            population: self,
            groups: audience.groups.clone(),
            visit,
            kept_inputs: RefCell::default(),
            is_hit: true.into(),
            was_refused: false.into(),
        }
    }
}

impl<S: Source> Keeper<'_, '_, S> {
    /// Whether it pays to join today to the finished days of `inputs` in a pass of its own.
    pub fn sets_today_apart(&self, inputs: &[Input]) -> bool {
        self.visit.is_some() && !self.was_refused.get() && inputs.iter().any(|input| input.is_today)
    }

    /// Calls `fold` to add each block to a tally of `cells` counts, and returns the totals, which stay reserved.
    pub async fn sum(
        &self,
        question: impl Hash,
        workload: Workload,
        cells: usize,
        fold: impl AsyncFn(&Block, &mut Vec<u64>) -> Result<()> + Sync,
    ) -> Result<Vec<u64>> {
        let Some(refresh) = self.find_or_add(question, &workload, cells, 0).await? else {
            return self.population.sum(workload, cells, fold).await;
        };
        let compute = async |block: &Block<'_>, piece: &mut Piece| {
            piece.counts.resize(cells, 0);
            fold(block, &mut piece.counts).await
        };
        // A pass with few inputs would take blocks so long that the sets which it holds don't stay in the cache.
        let preferred_block = workload.preferred_block.min(CACHED_SETS / workload.sets_held.max(1));
        refresh.run(Workload { tally_bytes: cells * size_of::<u64>(), preferred_block, ..workload }, compute).await?;
        self.population.source.reserve(cells * size_of::<u64>())?;
        Ok(refresh.summary.totals())
    }

    /// Keeps the `count` sets that `build` makes of each block, and returns them as inputs for later passes. Returns
    /// `None` if they are not kept, because there is no room or they would not save much.
    pub async fn sets(
        &self,
        question: impl Hash,
        workload: Workload,
        count: usize,
        build: impl for<'b> AsyncFn(&Block<'b>) -> Result<Vec<Set<'b>>> + Sync,
    ) -> Result<Option<Vec<Input>>> {
        if count == 0 || workload.inputs.len() <= 2 * count {
            return Ok(None);
        }
        let Some(refresh) = self.find_or_add(question, &workload, 0, count).await? else { return Ok(None) };
        let len = workload.extent;
        let compute = async |block: &Block<'_>, piece: &mut Piece| {
            for set in build(block).await? {
                piece.sets.push(block.with_lines([&set], |lines| lines[0].as_flattened().to_vec()).await?);
            }
            Ok(())
        };
        refresh.run(workload, compute).await?;
        let add_input = |(index, bitmap): (usize, &Rc<KeptBitmap>)| {
            let input = refresh.visit.host.add_input(bitmap.clone(), len);
            self.kept_inputs.borrow_mut().push(KeptInput { id: input.id, summary: refresh.summary.clone(), index });
            input
        };
        Ok(Some(refresh.summary.bitmaps.iter().enumerate().map(add_input).collect()))
    }

    /// Inputs that have the same union as `rosters`: one for the finished days if that is kept, and today's.
    pub async fn union(&self, rosters: &[Input]) -> Result<Vec<Input>> {
        if self.visit.is_none() {
            return Ok(rosters.to_vec());
        }
        let (today, finished): (Vec<Input>, Vec<Input>) = rosters.iter().partition(|roster| roster.is_today);
        // Rounding lets unions that begin with the same day share their first step.
        let step = 2 * RECENT_DAYS;
        let (old, recent) = finished.split_at(finished.len().saturating_sub(RECENT_DAYS) / step * step);
        let old = self.merge(old).await?;
        Ok([self.merge(&[&old, recent].concat()).await?, today].concat())
    }

    /// The union of `inputs` as one input if that is kept, or else themselves.
    async fn merge(&self, inputs: &[Input]) -> Result<Vec<Input>> {
        let workload = Workload::new(inputs, &Audience::everyone());
        let kept = self.sets("union", workload, 1, async |block| Ok(vec![block.union_of(inputs).await?])).await?;
        Ok(kept.unwrap_or_else(|| inputs.to_vec()))
    }

    /// The summary of a pass, ready to be brought up to date, or `None` if the pass is not kept.
    async fn find_or_add(
        &self,
        question: impl Hash,
        workload: &Workload,
        cells: usize,
        bitmaps: usize,
    ) -> Result<Option<Refresh<'_, S>>> {
        let is_suitable = workload.extent > 0 && cells + bitmaps > 0 && workload.inputs.len() <= 2 * MAX_INPUTS;
        let Some(visit) = self.visit.filter(|_| is_suitable) else { return Ok(None) };
        let host = visit.host;
        pace(self.population.source, workload.inputs.len() * cost::STEP).await?;
        let shape = shape_of(workload, cells, bitmaps);
        let mut recipe = Recipe::of((question, shape, &workload.audience_shape, host.database()));
        let mut strings = Vec::new();
        let mut parts = Vec::<Rc<Summary>>::new();
        for input in &workload.inputs {
            let kept_inputs = self.kept_inputs.borrow();
            let kept = kept_inputs.iter().find(|kept| kept.id == input.id);
            recipe.add(kept.map(|kept| (kept.summary.id, kept.index)));
            match kept {
                Some(kept) if parts.iter().any(|part| part.id == kept.summary.id) => {}
                Some(kept) => parts.push(kept.summary.clone()),
                None => {
                    host.with_name(*input, &mut |name| recipe.add(name));
                    strings.push(*input);
                }
            }
        }
        host.begin_watching();
        let summary = host.store().find(&recipe).or_else(|| {
            self.is_hit.set(false);
            let mut named = Vec::with_capacity(strings.len());
            strings.iter().for_each(|input| host.with_name(*input, &mut |name| named.push((name.into(), input.len))));
            let indirect = parts.iter().flat_map(|part| part.strings().cloned()).collect();
            host.store().add(recipe, shape, host.database(), &named, indirect, |bytes| host.has_room_for(bytes))
        });
        self.was_refused.update(|was_refused| was_refused || summary.is_none());
        Ok(summary.map(|summary| Refresh { population: self.population, visit, summary, strings }))
    }
}

impl<S> Drop for Keeper<'_, '_, S> {
    fn drop(&mut self) {
        self.visit.iter().for_each(|visit| visit.host.store().count_question(self.is_hit.get()));
    }
}

/// How the result of a pass is cut into blocks.
fn shape_of(workload: &Workload, cells: usize, bitmaps: usize) -> Shape {
    // A summary reaches up to a sixteenth further than its rosters, so that it seldom has to be replaced as they grow.
    let unit = (workload.extent.next_power_of_two() / 32).max(CHUNK);
    // Most blocks of a pass that reads today are computed again by every call, and long ones are quicker to read.
    let reads_today = workload.inputs.iter().any(|input| input.is_today);
    let is_short = workload.inputs.len() <= 2 * RECENT_DAYS;
    let block_bytes = if reads_today && is_short { unit.min(MAX_BLOCK) } else { CHUNK };
    Shape { blocks: workload.extent.next_multiple_of(unit) / block_bytes, block_bytes, cells, bitmaps }
}
