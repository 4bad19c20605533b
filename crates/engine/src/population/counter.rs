//! A number for every user of a block, stored so that 512 of them are added or compared at once.
//!
//! The kernels in `vector/kernels.rs` describe the planes that hold the numbers.

use super::block::{Block, Group, Set};
use super::buffer::Buffer;
use crate::source::Input;
use crate::vector::{self, GROUP, LINE, OpenStreaks, Planes};
use crate::{Result, bits};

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

    /// Adds up to [`GROUP`] days to the counts.
    ///
    /// To count streaks, give `streaks`: the users whose streak has not ended, and for each day those who may miss it.
    /// The result then says whether anyone's streak goes on.
    pub async fn add(&mut self, days: &[Set<'a>], streaks: Option<(&mut Buffer<'a>, &[Set<'a>])>) -> Result<bool> {
        self.most += days.iter().filter(|day| !day.is_empty()).count();
        let before = self.planes;
        let needed = planes_for(self.most);
        self.planes.used = needed;
        // The kernel takes a whole group. It is filled up with days that everyone missed and may miss, which change
        // neither a count nor a streak.
        let nobody = Set::Empty;
        let everyone = Set::Everyone;
        let (counting, excused) = streaks.unzip();
        let sets = (0..GROUP).map(|day| days.get(day).unwrap_or(&nobody));
        let excused = excused.into_iter().flat_map(|sets| (0..GROUP).map(|day| sets.get(day).unwrap_or(&everyone)));
        let kernel = |lines: &[&[_]]| {
            let streaks = counting
                .map(|counting| OpenStreaks { counting, excused: std::array::from_fn(|day| lines[GROUP + day]) });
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
        let bit_in_block = bit - self.block.start as u64 * 8;
        let line = bits::byte_of(bit_in_block) / LINE;
        let bit_in_line = bit_in_block % (LINE as u64 * 8);
        let planes = &self.buffer[line * self.planes.stride..][..self.planes.used];
        planes.iter().rev().fold(0, |count, plane| count << 1 | usize::from(bits::is_set(plane, bit_in_line)))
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

    /// Fills in the histogram `N` counts at a time.
    async fn histogram_by<const N: usize>(&self, mask: &Set<'a>, totals: &mut [u64]) -> Result<()> {
        for (first, totals) in (0..).step_by(N).zip(totals[..=self.most].chunks_mut(N)) {
            self.charge_for_one_read();
            let kernel =
                |mask: &[&[_]]| vector::histogram::<N>(self.block.backend, &self.buffer, self.planes, mask[0], first);
            let counts = self.block.with_lines([mask], kernel).await?;
            totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        }
        Ok(())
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
