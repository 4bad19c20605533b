//! A number for every user of a block, bit-sliced so that 512 of them are added or compared at once.

use super::block::{Block, Group, Set};
use super::buffer::Buffer;
use crate::source::Input;
use crate::vector::{self, Chain, GROUP, LINE, Planes};
use crate::{Result, bits};

pub(super) struct Counter<'b, 'a> {
    block: &'b Block<'a>,
    buffer: Buffer<'a>,
    planes: Planes,
    /// No user's count is higher.
    most: usize,
}

/// The planes that counts up to `most` take.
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
        let (mut counter, mut days) = (Self::new(block, limit), block.all_stored(rosters));
        loop {
            let group: Group = days.by_ref().take(GROUP).collect();
            if group.is_empty() {
                return Ok(counter);
            }
            counter.add(&group, None).await?;
        }
    }

    /// Adds up to [`GROUP`] days. For a streak, `chain` has the users who are still counting and each day's excused
    /// ones, and the result says whether any go on.
    pub async fn add(&mut self, days: &[Set<'a>], chain: Option<(&mut Buffer<'a>, &[Set<'a>])>) -> Result<bool> {
        self.most += days.iter().filter(|day| !day.is_empty()).count();
        let (before, needed) = (self.planes, planes_for(self.most));
        self.planes.used = needed;
        // Days that fill up the group are missed by all and excused for all.
        let (nobody, everyone) = (Set::Empty, Set::Everyone);
        let (alive, excused) = chain.unzip();
        let sets = (0..GROUP).map(|day| days.get(day).unwrap_or(&nobody));
        let excused = excused.into_iter().flat_map(|sets| (0..GROUP).map(|day| sets.get(day).unwrap_or(&everyone)));
        let kernel = |lines: &[&[_]]| {
            let chain = alive.map(|alive| Chain { alive, excused: std::array::from_fn(|day| lines[GROUP + day]) });
            vector::add(
                self.block.backend,
                &mut self.buffer,
                (before, needed),
                std::array::from_fn(|day| lines[day]),
                chain,
            )
        };
        self.block.lend(sets.chain(excused), kernel).await
    }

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

    async fn histogram_by<const N: usize>(&self, mask: &Set<'a>, totals: &mut [u64]) -> Result<()> {
        for (first, totals) in (0..).step_by(N).zip(totals[..=self.most].chunks_mut(N)) {
            self.spend();
            let kernel =
                |mask: &[&[_]]| vector::histogram::<N>(self.block.backend, &self.buffer, self.planes, mask[0], first);
            let counts = self.block.lend([mask], kernel).await?;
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
        self.spend();
        let (mut out, bounds) = (self.block.buffer(1), (least, most.min(self.most)));
        let kernel =
            |mask: &[&[_]]| vector::between(self.block.backend, &self.buffer, self.planes, mask[0], bounds, &mut out);
        let any = self.block.lend([mask], kernel).await?;
        Ok(Set::built(out, any))
    }

    fn spend(&self) {
        self.block.bitmaps.spend(self.planes.used * self.block.lines * LINE / 8);
    }
}
