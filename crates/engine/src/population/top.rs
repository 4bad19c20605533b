//! The users with the highest scores.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow;

use super::audience::Audience;
use super::block::{Block, Set};
use super::query::Population;
use super::scores::{Score, Scores};
use super::workload::Workload;
use crate::Result;
use crate::source::{Source, cost, pace};

/// Orders leaders best first: the highest score, then the lowest bit.
type SortKey = (Reverse<usize>, u64);

impl<S: Source> Population<'_, S> {
    /// The `n` users with the highest scores, best first, each as their bit and their score.
    pub async fn top(&self, n: usize, score: &Score<'_>) -> Result<Vec<(u64, usize)>> {
        let mut scores = self.plan_scores(score).await?;
        let audience = self.audience()?;
        let keeper = self.keeper(("top", scores.question()), &scores.inputs(), &audience);
        scores.keep_finished_days(&keeper).await?;
        // Once the leaders have the highest score there can be, nothing more is read.
        let workload =
            Workload { tally_bytes: (n + 1) * size_of::<SortKey>(), reads_all: false, ..scores.workload(&audience) };
        let add = async |block: &Block<'_>, best: &mut _| add_leaders(block, &scores, &audience, n, best).await;
        let mut heaps = self.fold(workload, BinaryHeap::new, add).await?;
        let mut best = heaps.swap_remove(0);
        for key in heaps.into_iter().flatten() {
            keep_if_among_best(&mut best, n, key);
            pace(self.source, 4 * cost::STEP).await?;
        }
        let mut leaders = Vec::with_capacity(best.len());
        while let Some((Reverse(score), bit)) = best.pop() {
            leaders.push((bit, score));
            pace(self.source, 4 * cost::STEP).await?;
        }
        leaders.reverse();
        Ok(leaders)
    }
}

/// Adds the block's leaders to `best`, which keeps the best `n`. The users in `best` come from earlier blocks and so win
/// a tie, which means that only a higher score can displace one.
async fn add_leaders(
    block: &Block<'_>,
    scores: &Scores,
    audience: &Audience,
    n: usize,
    best: &mut BinaryHeap<SortKey>,
) -> Result<()> {
    let mut least = best.peek().filter(|_| best.len() == n).map_or(1, |(Reverse(score), _)| score + 1);
    let audience = if least > scores.most() { Set::Empty } else { audience.in_block(block).await? };
    if audience.is_empty() {
        return Ok(());
    }
    let scores = scores.in_block(block, &audience).await?;
    let at_least = async |least| scores.between(least, usize::MAX, &audience).await;
    let mut contenders = at_least(least).await?;
    let mut ties = Set::Empty;
    if block.count(&contenders).await? > n as u64 {
        // Find the highest score that n users reach, so that no more than 2n are looked at one by one.
        let mut unreached = scores.most() + 1;
        while least + 1 < unreached {
            let middle = least.midpoint(unreached);
            if block.count(&at_least(middle).await?).await? >= n as u64 { least = middle } else { unreached = middle }
        }
        contenders = at_least(least + 1).await?;
        ties = scores.between(least, least, &audience).await?;
    }
    for users in [contenders, ties] {
        let mut left = n;
        let visit = |bit| {
            keep_if_among_best(best, n, (Reverse(scores.get(bit)), bit));
            left -= 1;
            if left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        block.each_bit(&users, 0, visit).await?;
    }
    Ok(())
}

/// Adds `rank` to `best` if it is among the best `n`. The top of the heap is the worst of them, which it then replaces.
fn keep_if_among_best(best: &mut BinaryHeap<SortKey>, n: usize, key: SortKey) {
    if best.len() < n {
        best.push(key);
    } else if let Some(mut worst) = best.peek_mut().filter(|worst| key < **worst) {
        *worst = key;
    }
}
