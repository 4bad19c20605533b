//! A number for every user of a block, stored so that 512 of them are added or compared at once.
//!
//! The kernels in `vector/kernels.rs` describe the planes that hold the numbers.

use std::ops::ControlFlow;

use super::block::{Block, Group, Set, filled};
use super::buffer::Buffer;
use crate::Result;
use crate::source::{Input, cost};
use crate::vector::{self, GROUP, Histogram, LINE, Line, Planes, Steps, Walkers};

/// Counting one user alone takes about as long as one step of a histogram takes for so many bytes of users.
const BYTES_A_USER: usize = 48;

/// A count of days for each user of a block.
pub(super) struct Counter<'b, 'a> {
    block: &'b Block<'a>,
    buffer: Buffer<'a>,
    planes: Planes,
    /// No user's count is higher.
    most: usize,
}

/// How many planes it takes to count up to `most`. The kernels need at least three.
pub(super) fn planes_for(most: usize) -> usize {
    (most | 4).ilog2() as usize + 1
}

/// `sets`, with as many of `filler` as it takes to make the group that a kernel needs.
fn whole_group<'s, 'a>(sets: &'s [Set<'a>], filler: &'s Set<'a>) -> impl Iterator<Item = &'s Set<'a>> {
    (0..GROUP).map(move |index| sets.get(index).unwrap_or(filler))
}

/// The users who are in `least` or more of up to [`GROUP`] `sets`.
pub(super) async fn in_at_least<'a>(block: &Block<'a>, sets: &[Set<'a>], least: usize) -> Result<Set<'a>> {
    let mut out = block.buffer(1);
    let kernel = |sets: &[&[_]]| vector::at_least(block.backend, filled(sets.iter().copied()), least, &mut out);
    let any = block.with_lines(whole_group(sets, &Set::Empty), kernel).await?;
    Ok(Set::built(out, any))
}

impl<'b, 'a> Counter<'b, 'a> {
    /// Zero for everyone, with room to count up to `limit`.
    pub fn new(block: &'b Block<'a>, limit: usize) -> Self {
        let planes = Planes { stride: planes_for(limit), used: 0 };
        Self { block, buffer: block.buffer(planes.stride), planes, most: 0 }
    }

    /// Each user's number of days in `rosters`, of which there are at most `limit`.
    pub async fn of_days(block: &'b Block<'a>, rosters: &[Input], limit: usize) -> Result<Self> {
        let mut counter = Self::new(block, limit);
        let mut days = block.all_stored(rosters);
        loop {
            let group: Group = days.by_ref().take(GROUP).collect();
            if group.is_empty() {
                return Ok(counter);
            }
            counter.add(&group).await?;
        }
    }

    /// The counts in `planes`, plus one for the users of `plus`, and zero for those who are not `within` that set. None
    /// may be over `most`.
    pub async fn resume(
        block: &'b Block<'a>,
        planes: &[Input],
        plus: &Set<'a>,
        within: &Set<'a>,
        most: usize,
    ) -> Result<Self> {
        let mut counter = Self::new(block, most);
        counter.most = most;
        counter.planes.used = counter.planes.stride;
        let planes: Vec<_> = planes.iter().map(|plane| block.stored(*plane)).collect();
        let kernel = |sets: &[&[_]]| {
            vector::resume(block.backend, &sets[2..], sets[0], sets[1], &mut counter.buffer, counter.planes.stride)
        };
        block.with_lines([plus, within].into_iter().chain(&planes), kernel).await?;
        Ok(counter)
    }

    /// For each binary digit that it has room for, the users whose count has a 1 there. [`Self::resume`] takes these.
    pub async fn into_planes(self) -> Result<Vec<Set<'a>>> {
        let mut sets = vec![Set::Empty; self.planes.stride];
        for (plane, set) in sets.iter_mut().enumerate().take(self.planes.used) {
            let mut out = self.block.buffer(1);
            for (line, count) in out.iter_mut().zip(self.buffer.chunks_exact(self.planes.stride)) {
                *line = count[plane];
            }
            *set = Set::built(out, true);
            self.block.pace(self.block.lines * LINE).await?;
        }
        Ok(sets)
    }

    /// Adds up to [`GROUP`] days to the counts.
    pub async fn add(&mut self, days: &[Set<'a>]) -> Result<()> {
        let before = self.make_room_for(days);
        let kernel = |days: &[&[_]]| {
            vector::add(self.block.backend, &mut self.buffer, before, self.planes.used, filled(days.iter().copied()))
        };
        self.block.with_lines(whole_group(days, &Set::Empty), kernel).await
    }

    /// Takes `walkers` through up to [`GROUP`] steps, and adds those that they meet to their counts. For each step,
    /// `excused` has the users who may miss it. Returns whether anyone's streak goes on.
    pub async fn add_steps(&mut self, walkers: Walkers<'_>, met: &[Set<'a>], excused: &[Set<'a>]) -> Result<bool> {
        // The kernel skips the lines in which no streak goes on, so it can't clear planes as they come into use.
        if self.make_room_for(met).used == 0 {
            self.buffer.as_flattened_mut().fill(0);
        }
        self.block.bitmaps.spend(2 * walkers.misses_left.len() * LINE);
        // A short group is filled up with steps that everyone missed and may miss, which change no streak.
        let nobody = Set::Empty;
        let everyone = Set::Everyone;
        let has_excuses = whole_group(excused, &everyone).any(|users| !users.is_empty());
        let sets = whole_group(met, &nobody).chain(whole_group(excused, &everyone).filter(|_| has_excuses));
        let kernel = |lines: &[&[_]]| {
            let (met, excused) = lines.split_first_chunk().expect("there is a group of steps");
            let steps = Steps { met: *met, excused: excused.first_chunk().copied() };
            vector::walk(self.block.backend, &mut self.buffer, self.planes, walkers, steps)
        };
        self.block.with_lines(sets, kernel).await
    }

    /// Takes as many planes into use as the counts need after `days`, and returns the planes as they were.
    fn make_room_for(&mut self, days: &[Set<'a>]) -> Planes {
        self.most += days.iter().filter(|day| !day.is_empty()).count();
        let before = self.planes;
        self.planes.used = planes_for(self.most);
        before
    }

    /// Whether [`Self::add_beside_histogram`] can take `other`, and would find any count from `first` on in it.
    pub fn can_count_beside(&self, other: &Self, first: usize) -> bool {
        self.block.lines == other.block.lines && other.most > 0 && first <= other.most
    }

    /// Adds up to [`GROUP`] days to the counts. In the same loop, it fills in the [`Self::histogram`] of an `other`
    /// counter for as many counts, from the multiple `first` of that number on. `mask` is not a stored set, which would be
    /// read in the wrong block.
    pub async fn add_beside_histogram(
        &mut self,
        days: &[Set<'a>],
        other: &Self,
        mask: &Set<'a>,
        first: usize,
        totals: &mut [u64],
    ) -> Result<()> {
        let before = self.make_room_for(days);
        let nobody = Set::Empty;
        let sets = whole_group(days, &nobody);
        other.charge_for_one_read();
        let kernel = |lines: &[&[_]]| {
            let histogram = Histogram { counter: &other.buffer, planes: other.planes, mask: lines[GROUP], first };
            let days = std::array::from_fn(|day| lines[day]);
            vector::add_beside_histogram(
                self.block.backend,
                &mut self.buffer,
                before,
                self.planes.used,
                days,
                histogram,
            )
        };
        other.add_to_totals(first, self.block.with_lines(sets.chain([mask]), kernel).await?, totals);
        Ok(())
    }

    /// A number that no user's count exceeds.
    pub fn most(&self) -> usize {
        self.most
    }

    /// The count of the user at `bit` of a roster.
    pub fn get(&self, bit: u64) -> usize {
        let byte = (bit / 8) as usize - self.block.start;
        let planes = &self.buffer[byte / LINE * self.planes.stride..][..self.planes.used];
        let digit = |plane: &Line| usize::from(plane[byte % LINE] >> (7 - bit % 8) & 1);
        planes.iter().rev().fold(0, |count, plane| count << 1 | digit(plane))
    }

    /// Adds to `totals[n]` the users of `mask` whose count is n.
    pub async fn histogram(&self, mask: &Set<'a>, totals: &mut [u64]) -> Result<()> {
        if self.most == 0 {
            totals[0] += self.block.count(mask).await?;
            return Ok(());
        }
        if self.most < 8 {
            self.histogram_by::<8>(mask, totals).await
        } else {
            self.histogram_by::<16>(mask, totals).await
        }
    }

    /// Fills in the histogram `N` counts at a time. Few users have high counts, so once it is quicker to look at those
    /// who are left one by one, it does that.
    async fn histogram_by<const N: usize>(&self, mask: &Set<'a>, totals: &mut [u64]) -> Result<()> {
        let bytes = self.block.lines * LINE;
        let mut users_left = match mask {
            _ if self.most < N => u64::MAX,
            Set::Everyone => bytes as u64 * 8,
            _ => self.block.count(mask).await?,
        };
        for first in (0..=self.most).step_by(N) {
            let steps_left = (self.most - first) / N + 1;
            if users_left <= (steps_left * bytes / BYTES_A_USER) as u64 {
                return self.histogram_by_user(first, mask, totals).await;
            }
            users_left = users_left.saturating_sub(self.histogram_step::<N>(first, mask, totals).await?);
        }
        Ok(())
    }

    /// Like [`Self::histogram`], if the counts below `least`, which is a multiple of [`GROUP`], are filled in already.
    pub async fn histogram_from(&self, least: usize, mask: &Set<'a>, totals: &mut [u64]) -> Result<()> {
        if least == 0 {
            return self.histogram(mask, totals).await;
        }
        for first in (least..=self.most).step_by(GROUP) {
            self.histogram_step::<GROUP>(first, mask, totals).await?;
        }
        Ok(())
    }

    /// Fills in the `N` counts from `first` on, and returns how many users have any of them.
    async fn histogram_step<const N: usize>(&self, first: usize, mask: &Set<'a>, totals: &mut [u64]) -> Result<u64> {
        self.charge_for_one_read();
        let kernel = |mask: &[&[_]]| {
            let histogram = Histogram { counter: &self.buffer, planes: self.planes, mask: mask[0], first };
            vector::histogram::<N>(self.block.backend, histogram)
        };
        let counts = self.block.with_lines([mask], kernel).await?;
        self.add_to_totals(first, counts, totals);
        Ok(counts.iter().sum())
    }

    fn add_to_totals<const N: usize>(&self, first: usize, counts: [u64; N], totals: &mut [u64]) {
        totals[first..=self.most].iter_mut().zip(counts).for_each(|(total, count)| *total += count);
    }

    /// Fills in the histogram from the count `least` on, one user at a time.
    async fn histogram_by_user(&self, least: usize, mask: &Set<'a>, totals: &mut [u64]) -> Result<()> {
        let visit = |bit| {
            totals[self.get(bit)] += 1;
            self.block.bitmaps.spend(cost::STEP);
            ControlFlow::Continue(())
        };
        self.block.each_bit(&self.between(least, usize::MAX, mask).await?, 0, visit).await
    }

    /// The users of `mask` whose count is from `least` to `most`.
    pub async fn between(&self, least: usize, most: usize, mask: &Set<'a>) -> Result<Set<'a>> {
        if least > self.most || mask.is_empty() {
            return Ok(Set::Empty);
        }
        if least == 0 && most >= self.most {
            return Ok(mask.clone());
        }
        self.charge_for_one_read();
        let mut out = self.block.buffer(1);
        let most = if most < self.most { most } else { usize::MAX };
        let kernel = |mask: &[&[_]]| {
            vector::between(self.block.backend, &self.buffer, self.planes, mask[0], least, most, &mut out)
        };
        let any = self.block.with_lines([mask], kernel).await?;
        Ok(Set::built(out, any))
    }

    /// Records the work of going over the counter once.
    fn charge_for_one_read(&self) {
        self.block.bitmaps.spend(self.planes.used * self.block.lines * LINE / 8);
    }
}
