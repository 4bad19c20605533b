//! Takes all users of a block through the steps of a streak at once.

use super::block::{Block, Group, Set};
use super::buffer::Buffer;
use super::counter::Counter;
use crate::Result;
use crate::vector::{self, GROUP, LINE, Walkers, gap_planes};

/// The memory of [`Walkers`].
struct State<'a> {
    counting: Buffer<'a>,
    gap: u32,
    misses_left: Buffer<'a>,
}

impl State<'_> {
    fn walkers(&mut self) -> Walkers<'_> {
        Walkers { counting: &mut self.counting, gap: self.gap, misses_left: &mut self.misses_left }
    }
}

/// The streaks of a block's users as far as they have been counted, going back in time.
pub(super) struct Walk<'b, 'a> {
    block: &'b Block<'a>,
    lengths: Counter<'b, 'a>,
    state: State<'a>,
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
        misses_left.as_flattened_mut().fill(0);
        Ok(Self {
            block,
            lengths: Counter::new(block, most),
            state: State { counting: block.copy(users).await?, misses_left, gap },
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
        if !self.has_ended {
            self.has_ended = steps > self.state.gap || !vector::miss(self.block.backend, self.state.walkers(), steps);
        }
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
        self.has_ended = !self.lengths.add_steps(self.state.walkers(), &met, &excused).await?;
        if !self.has_ended && self.lengths.most() >= self.enough {
            let counting = Set::built(std::mem::replace(&mut self.state.counting, self.block.buffer(1)), true);
            let still_short = self.lengths.between(0, self.enough.saturating_sub(1), &counting).await?;
            self.has_ended = still_short.is_empty();
            self.state.counting = self.block.copy(&still_short).await?;
        }
        Ok(())
    }
}
