//! A number for every user of a block, stored so that 512 of them are added or compared at once.
//!
//! The kernels in `vector/kernels.rs` describe the planes that hold the numbers.

use std::ops::ControlFlow;

use super::block::{Block, Group, Set};
use super::buffer::Buffer;
use crate::Result;
use crate::source::{Input, cost};
use crate::vector::{self, GROUP, LINE, Line, OpenStreaks, Planes};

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

/// Who still counts a streak, and how many steps each may still miss. [`OpenStreaks`] describes the fields.
pub(super) struct Walkers<'a> {
    pub counting: Buffer<'a>,
    pub misses_left: Buffer<'a>,
    pub gap: u32,
}

/// How many planes it takes to count up to `most`. The kernels need at least three.
pub(super) fn planes_for(most: usize) -> usize {
    (most | 4).ilog2() as usize + 1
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
            counter.add(&group, None).await?;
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
    ///
    /// To count streaks, give `streaks`: the users whose streak has not ended, and for each day those who may miss it.
    /// The result then says whether anyone's streak goes on.
    pub async fn add(&mut self, days: &[Set<'a>], streaks: Option<(&mut Walkers<'a>, &[Set<'a>])>) -> Result<bool> {
        self.most += days.iter().filter(|day| !day.is_empty()).count();
        let before = self.planes;
        let needed = planes_for(self.most);
        self.planes.used = needed;
        // The kernel takes a whole group. It is filled up with days that everyone missed and may miss, which change
        // neither a count nor a streak.
        let nobody = Set::Empty;
        let everyone = Set::Everyone;
        let (walkers, excused) = streaks.unzip();
        let sets = (0..GROUP).map(|day| days.get(day).unwrap_or(&nobody));
        let excused = excused.into_iter().flat_map(|sets| (0..GROUP).map(|day| sets.get(day).unwrap_or(&everyone)));
        let kernel = |lines: &[&[_]]| {
            let streaks = walkers.map(|Walkers { counting, misses_left, gap }| {
                self.block.bitmaps.spend(2 * misses_left.len() * LINE);
                OpenStreaks { counting, misses_left, gap: *gap, excused: std::array::from_fn(|day| lines[GROUP + day]) }
            });
            vector::add(
                self.block.backend,
                &mut self.buffer,
                before,
                needed,
                std::array::from_fn(|day| lines[day]),
                streaks,
            )
        };
        self.block.with_lines(sets.chain(excused), kernel).await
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
            self.charge_for_one_read();
            let kernel =
                |mask: &[&[_]]| vector::histogram::<N>(self.block.backend, &self.buffer, self.planes, mask[0], first);
            let counts = self.block.with_lines([mask], kernel).await?;
            totals[first..=self.most].iter_mut().zip(counts).for_each(|(total, count)| *total += count);
            users_left = users_left.saturating_sub(counts.iter().sum());
        }
        Ok(())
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
        let most = most.min(self.most);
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
