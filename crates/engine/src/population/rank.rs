//! Where some users stand among everyone.
//!
//! A rank follows from the user's own score and from how many users have each score. So one pass serves any number of
//! users, and its summary serves later calls about other users.

use super::audience::Audience;
use super::block::{Block, Set};
use super::buffer::BufferPool;
use super::query::Population;
use super::scores::Score;
use crate::Result;
use crate::bits::{byte_of, is_set};
use crate::clock::Timeline;
use crate::keys::{Keys, User};
use crate::source::{Source, cost};
use crate::user::{Count, Records, ask_batch};

/// How many users have a higher score than each score.
pub struct Board {
    above: Vec<u64>,
}

/// One user's place on a [`Board`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Standing {
    /// One more than the number of users with a higher score. `None` at a score of 0, or outside the audience.
    pub rank: Option<u64>,
    pub score: u32,
    /// How many users of the audience have a score.
    pub ranked: u64,
}

impl Board {
    /// `counts` has the number of users with each score, from 0 on.
    pub fn new(mut counts: Vec<u64>) -> Self {
        let mut higher = 0;
        for count in counts.iter_mut().rev() {
            higher += std::mem::replace(count, higher);
        }
        Self { above: counts }
    }

    /// The standing of a user with `score`, which must have been read after the counts. A check-in between the two
    /// then can't put the user above themselves.
    pub fn standing(&self, score: u32, is_in_audience: bool) -> Standing {
        let above = |score: u32| self.above.get(score as usize).copied().unwrap_or(0);
        let rank = (is_in_audience && score > 0).then(|| 1 + above(score));
        // Such a check-in may also have been the user's first.
        Standing { rank, score, ranked: above(0).max(rank.unwrap_or(0)) }
    }
}

impl<S: Source> Population<'_, S> {
    /// The standing of each of `users`, in order.
    pub async fn rank(&self, score: &Score<'_>, users: &[User<'_>]) -> Result<Vec<Standing>> {
        let scores = self.plan_scores(score).await?;
        let audience = self.audience()?;
        let board = Board::new(self.count_scores(scores, &audience).await?.swap_remove(0));
        self.source.reserve(users.len() * (size_of::<Standing>() + size_of::<(u64, usize)>()))?;
        let pool = BufferPool::default();
        let scores = self.scores_of(score, users).await?;
        let mut standings = vec![Standing::default(); users.len()];
        // In the order of their bits, a source that fetches bitmaps piece by piece fetches each piece once.
        let mut in_order: Vec<_> = users.iter().map(|user| user.bit).zip(0..).collect();
        in_order.sort_unstable();
        for (bit, index) in in_order {
            let score = scores[index];
            standings[index] = board.standing(score, score > 0 && self.is_in(&audience, bit, &pool).await?);
        }
        Ok(standings)
    }

    /// Each user's own score. It comes from the rosters alone, as everyone else's does.
    async fn scores_of(&self, score: &Score<'_>, users: &[User<'_>]) -> Result<Vec<u32>> {
        let keys = Keys::new(self.pattern.clone());
        let timeline = Timeline::Dates(self.clock.clone());
        let records = Records { keys: &keys, older: None, excuses: &[], timeline: &timeline, roster_check: None };
        Ok(match score {
            Score::Days(span) => {
                let counts = ask_batch(self.source, &records, self.known, users, &Count(*span)).await?;
                counts.iter().map(|count| count.days).collect()
            }
            Score::Streak { streak, excuses } => {
                let streaks =
                    ask_batch(self.source, &Records { excuses, ..records }, self.known, users, streak).await?;
                streaks.iter().map(|streak| streak.length).collect()
            }
        })
    }

    /// Whether the user at `bit` is in `audience`, which is worked out for a block of one byte.
    async fn is_in(&self, audience: &Audience, bit: u64, pool: &BufferPool) -> Result<bool> {
        let start = byte_of(bit);
        let backend = self.hardware.backend;
        let block =
            Block { bitmaps: self.source, pool, backend, start, end: start + 1, lines: 1, uncached: Vec::new() };
        block.pace(cost::STEP + audience.inputs().count() * cost::TOUCH).await?;
        match audience.in_block(&block).await? {
            Set::Everyone => Ok(true),
            users => block.with_lines([&users], |lines| is_set(&lines[0][0], bit % 8)).await,
        }
    }
}
