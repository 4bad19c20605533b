//! `SPLIT`: a report's counts for each of several groups of users.
//!
//! A query builds the sets of a block once, for its whole audience, and hands them to a [`Tally`], which counts them
//! within each group. Without a split there is one group, which holds everyone, so a query is written only once.

use std::hash::Hash;

use arrayvec::ArrayVec;

use super::block::{Block, SIDE_BY_SIDE, Set, filled};
use super::grid::groups_at_once;
use super::keeper::Keeper;
use super::workload::{Workload, longest};
use crate::source::{Input, Source, cost, pace};
use crate::{Result, ensure};

/// The most values that all groups of a split have together. This keeps the counts and the reply under 16 MB.
pub const MAX_SPLIT_VALUES: usize = 250_000;

/// An answer for each key of the split, in their order. Without a split, it is the one answer.
pub type PerGroup<T> = Vec<T>;

/// Puts each group's counts from a further pass behind those that it has.
pub(super) fn append(totals: &mut PerGroup<Vec<u64>>, more: PerGroup<Vec<u64>>) {
    totals.iter_mut().zip(more).for_each(|(totals, more)| totals.extend(more));
}

/// Refuses a split into so many `groups` if each has too many `values`.
pub fn check_split_size(groups: usize, values: usize) -> Result<()> {
    ensure!(
        groups * values <= MAX_SPLIT_VALUES,
        "SPLIT: {groups} keys with {values} values each are over the limit of {MAX_SPLIT_VALUES} values in all; give fewer \
         keys at a time, or ask for fewer days"
    );
    Ok(())
}

impl<S: Source> Keeper<'_, '_, S> {
    /// Like [`Self::sum`], with `cells` counts for each group.
    ///
    /// That is one pass, unless the groups are so much work that threads could no longer share it. They are then taken
    /// in batches, beside which reading the rosters again costs little.
    pub async fn sum_groups(
        &self,
        question: impl Hash,
        workload: Workload,
        cells: usize,
        fold: impl AsyncFn(&Block, &mut Tally) -> Result<()> + Sync,
    ) -> Result<PerGroup<Vec<u64>>> {
        let pass = async |workload: Workload, groups: Option<&[Input]>| {
            let batch = groups.map(<[Input]>::len);
            let all_cells = batch.unwrap_or(1) * cells;
            let fold = async |block: &Block<'_>, counts: &mut Vec<u64>| {
                fold(block, &mut Tally { groups, cells, counts }).await
            };
            self.sum((&question, batch), workload, all_cells, fold).await
        };
        let Self { population, groups: split, .. } = self;
        if split.is_empty() {
            return Ok(vec![pass(workload, None).await?]);
        }
        check_split_size(split.len(), cells)?;

        // A group whose key is missing has nobody, and needs no reading.
        let (places, groups): (Vec<_>, Vec<_>) =
            split.iter().enumerate().filter_map(|(place, group)| Some((place, (*group)?))).unzip();
        let mut totals = Vec::with_capacity(split.len());
        population.source.reserve(split.len() * cells * size_of::<u64>())?;
        for _ in split {
            totals.push(vec![0; cells]);
            pace(population.source, cost::STEP + 16 * cells * size_of::<u64>()).await?;
        }
        let batch_size = groups_at_once(&workload, cells, population.hardware.threads());
        for (places, groups) in places.chunks(batch_size).zip(groups.chunks(batch_size)).filter(|_| cells > 0) {
            let counts = pass(with_groups(&workload, groups), Some(groups)).await?;
            for (place, counts) in places.iter().zip(counts.chunks(cells)) {
                totals[*place].copy_from_slice(counts);
            }
            population.source.release(size_of_val(&counts[..]));
        }
        Ok(totals)
    }
}

/// The work of doing `workload` for all of `groups`.
fn with_groups(workload: &Workload, groups: &[Input]) -> Workload {
    Workload {
        inputs: [&workload.inputs, groups].concat(),
        extent: workload.extent.min(longest(groups)),
        sets_held: workload.sets_held + SIDE_BY_SIDE,
        passes: workload.passes + groups.len() + (groups.len() - 1) * workload.passes_a_group,
        ..workload.clone()
    }
}

/// The counts of a pass: the same cells for each group.
pub(super) struct Tally<'t> {
    /// `None` if there is no split.
    groups: Option<&'t [Input]>,
    cells: usize,
    /// The cells of one group after another.
    counts: &'t mut [u64],
}

impl Tally<'_> {
    /// Adds to `cell` the users of `mask` who are in any of `sets`.
    pub async fn add_union<'a>(
        &mut self,
        block: &Block<'a>,
        cell: usize,
        sets: impl IntoIterator<Item = Set<'a>>,
        mask: &Set<'a>,
    ) -> Result<()> {
        if self.groups.is_none() {
            self.counts[cell] += block.count_union(sets, mask).await?;
        } else if !mask.is_empty() {
            self.add_each(block, [(cell, block.union(sets).await?)], mask).await?;
        }
        Ok(())
    }

    /// Adds to the cell of each of `sets` those of its users who are in `mask`.
    pub async fn add_each<'a>(
        &mut self,
        block: &Block<'a>,
        sets: impl IntoIterator<Item = (usize, Set<'a>)>,
        mask: &Set<'a>,
    ) -> Result<()> {
        let mut sets = sets.into_iter().filter(|(_, set)| !set.is_empty() && !mask.is_empty());
        loop {
            let (cells, some): (ArrayVec<_, SIDE_BY_SIDE>, SomeSets) = sets.by_ref().take(SIDE_BY_SIDE).unzip();
            if some.is_empty() {
                return block.pace(cost::STEP).await;
            }
            match self.groups {
                Some(groups) => self.add_in_groups(block, groups, &cells, some, mask).await?,
                None => self.add(0, &cells, block.count_each(&some, mask).await?),
            }
        }
    }

    /// Calls `count` for each group, with its users among those of `mask` and with its cells. This is for what
    /// [`Self::add_each`] can't count. A group that is known to have nobody is skipped.
    pub async fn for_each_group<'a>(
        &mut self,
        block: &Block<'a>,
        mask: &Set<'a>,
        count: impl AsyncFn(&Set<'a>, &mut [u64]) -> Result<()>,
    ) -> Result<()> {
        let Some(groups) = self.groups else { return count(mask, self.counts).await };
        for (group, cells) in groups.iter().zip(self.counts.chunks_mut(self.cells)) {
            let users = block.and(&block.stored(*group), mask).await?;
            if !users.is_empty() {
                count(&users, cells).await?;
            }
        }
        block.pace(groups.len() * cost::STEP).await
    }

    /// Intersects a few sets with a few groups at a time, so that each line that is loaded serves several counts.
    async fn add_in_groups<'a>(
        &mut self,
        block: &Block<'a>,
        groups: &[Input],
        cells: &[usize],
        mut sets: SomeSets<'a>,
        mask: &Set<'a>,
    ) -> Result<()> {
        for set in &mut sets {
            *set = block.and(set, mask).await?;
        }
        for (first, groups) in (0..).step_by(SIDE_BY_SIDE).zip(groups.chunks(SIDE_BY_SIDE)) {
            let groups: SomeSets = groups.iter().map(|group| block.stored(*group)).collect();
            let counts = if let [set] = &sets[..] {
                block.count_each(&groups, set).await?.map(|count| [count; SIDE_BY_SIDE])
            } else {
                let wanted = std::array::from_fn(|row| std::array::from_fn(|at| row < groups.len() && at < sets.len()));
                block.count_some_pairs(filled(&groups), filled(&sets), wanted).await?
            };
            for (group, counts) in (first..first + groups.len()).zip(counts) {
                self.add(group, cells, counts);
            }
        }
        Ok(())
    }

    fn add(&mut self, group: usize, cells: &[usize], counts: [u64; SIDE_BY_SIDE]) {
        for (cell, count) in cells.iter().zip(counts) {
            self.counts[group * self.cells + cell] += count;
        }
    }
}

/// As many sets as are counted side by side.
type SomeSets<'a> = ArrayVec<Set<'a>, SIDE_BY_SIDE>;
