//! Takes all users of a block through the steps of a streak at once.

use super::block::{Block, Group, Set};
use super::counter::{Counter, Walkers};
use crate::Result;
use crate::vector::{self, GROUP, LINE, gap_planes};

/// The streaks of a block's users as far as they have been counted, going back in time.
pub(super) struct Walk<'b, 'a> {
    block: &'b Block<'a>,
    lengths: Counter<'b, 'a>,
    walkers: Walkers<'a>,
    /// A user stops walking once their streak is this long.
    enough: usize,
    /// Who meets each of the steps that wait for a kernel's call, and who may miss it.
    met: Group<'a>,
    excused: Group<'a>,
    has_ended: bool,
}

impl<'b, 'a> Walk<'b, 'a> {
    /// Starts the walk of `users`, who can meet at `most` so many steps.
    pub async fn new(block: &'b Block<'a>, users: &Set<'a>, gap: u32, most: usize, enough: usize) -> Result<Self> {
        let mut misses_left = block.buffer(gap_planes(gap));
        vector::forgive_all(&mut misses_left, gap);
        Ok(Self {
            block,
            lengths: Counter::new(block, most),
            walkers: Walkers { counting: block.copy(users).await?, misses_left, gap },
            enough,
            met: Group::new(),
            excused: Group::new(),
            has_ended: false,
        })
    }

    /// Whether it is known that no further step can change anyone's streak.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Takes a step that the users of `met` meet, and those of `excused` may miss.
    pub async fn take(&mut self, met: Set<'a>, excused: Set<'a>) -> Result<()> {
        self.met.push(met);
        self.excused.push(excused);
        if self.met.is_full() { self.take_waiting_steps().await } else { Ok(()) }
    }

    /// Takes so many steps that everyone misses, in a time that hardly depends on their number.
    pub async fn miss(&mut self, steps: u32) -> Result<()> {
        if steps < GROUP as u32 {
            for _ in 0..steps {
                self.take(Set::Empty, Set::Empty).await?;
            }
            return Ok(());
        }
        self.take_waiting_steps().await?;
        let Walkers { counting, misses_left, gap } = &mut self.walkers;
        self.has_ended =
            self.has_ended || steps > *gap || !vector::miss(self.block.backend, counting, misses_left, steps);
        self.block.pace(self.block.lines * LINE).await
    }

    /// The length of each user's streak.
    pub async fn finish(mut self) -> Result<Counter<'b, 'a>> {
        self.take_waiting_steps().await?;
        Ok(self.lengths)
    }

    async fn take_waiting_steps(&mut self) -> Result<()> {
        let met = self.met.take();
        let excused = self.excused.take();
        if met.is_empty() || self.has_ended {
            return Ok(());
        }
        self.has_ended = !self.lengths.add(&met, Some((&mut self.walkers, &excused))).await?;
        if !self.has_ended && self.lengths.most() >= self.enough {
            let counting = Set::built(std::mem::replace(&mut self.walkers.counting, self.block.buffer(1)), true);
            let still_short = self.lengths.between(0, self.enough.saturating_sub(1), &counting).await?;
            self.has_ended = still_short.is_empty();
            self.walkers.counting = self.block.copy(&still_short).await?;
        }
        Ok(())
    }
}
