//! Cutting the users into blocks that suit a query, the caches and the threads.

use std::cell::Cell;
use std::ops::RangeInclusive;

use super::block::{Block, MAX_BLOCK};
use super::buffer::Pool;
use super::rosters::Audience;
use crate::Result;
use crate::source::{Bitmaps, Input, Source};
use crate::vector::{Backend, GROUP, LINE};

/// A query that reads each byte once takes blocks that add up to this over its inputs, within these sizes.
const STREAMING_WORK: usize = 1 << 20;
const STREAMING_BLOCK: RangeInclusive<usize> = 32 << 10..=MAX_BLOCK;
/// For one that comes back to a month or two of rosters, which should still be in the second-level cache.
pub(super) const REREADING_BLOCK: usize = 16 << 10;
/// Inputs that add up to less are probably in a cache.
const CACHED_BYTES: usize = 8 << 20;
/// The buffers that any query needs on each thread for the operation at hand.
const SCRATCH: usize = 4;
/// The buffers of all threads of one query, together.
const WORKING_MEMORY: usize = 8 << 20;
/// A worker thread can't pause inside a block, so its blocks are at most this much work.
const MAX_THREAD_BLOCK: usize = 6 << 20;
/// Smaller blocks waste too much of each memory stream to be worth sharing out.
const MIN_THREAD_BLOCK: usize = 8 << 10;
/// Less work than this is over before a thread wakes.
const MIN_THREAD_WORK: usize = 6 << 20;
/// The threads' tallies are added up in one go.
const MAX_THREAD_TALLY: usize = 256 << 10;
/// Threads need all inputs opened at the start of every slice.
const MAX_THREAD_INPUTS: usize = 512;
/// A block of its own for a ragged end pays if it spares this many bytes of each input a copy.
const MIN_SPARED: usize = 2 << 10;
/// One for the head pays if it aligns this many.
const MIN_ALIGNED: usize = 32 << 10;

/// What a query needs for each block.
pub(super) struct Shape {
    pub inputs: Vec<Input>,
    /// The bytes of a roster that can hold a user who counts.
    pub extent: usize,
    /// The size that suits the query's use of the cache.
    pub block: usize,
    /// The most sets that it holds at once.
    pub held: usize,
    /// The most times that it goes over a block.
    pub passes: usize,
    /// Whether it can't finish without reading all its inputs.
    pub reads_all: bool,
    /// The size of a tally.
    pub tally: usize,
}

impl Shape {
    /// A query that reads each of `rosters` once.
    pub fn new(rosters: &[Input], audience: &Audience) -> Self {
        let longest = rosters.iter().map(|input| input.len).max().unwrap_or(0);
        let inputs: Vec<_> = rosters.iter().chain(audience.inputs()).copied().collect();
        Self {
            extent: longest.min(audience.extent().unwrap_or(usize::MAX)),
            block: (STREAMING_WORK / inputs.len().max(1)).clamp(*STREAMING_BLOCK.start(), *STREAMING_BLOCK.end()),
            held: 0,
            passes: inputs.len(),
            reads_all: true,
            tally: 0,
            inputs,
        }
    }

    pub fn by_id(&self) -> Vec<Option<Input>> {
        let mut inputs = vec![None; self.inputs.iter().map(|input| input.id + 1).max().unwrap_or(0)];
        self.inputs.iter().for_each(|input| inputs[input.id] = Some(*input));
        inputs
    }

    /// The bytes of a block for `threads` threads, or `None` if that many can't share the work.
    fn block_for(&self, threads: usize) -> Option<usize> {
        let fits = WORKING_MEMORY / threads / (self.held + SCRATCH);
        // Every slice opens its inputs anew, so many inputs call for long blocks.
        let wanted = if self.inputs.len() > MAX_THREAD_INPUTS { MAX_BLOCK } else { self.block };
        let bytes = wanted.min(fits).min(if threads > 1 { MAX_THREAD_BLOCK / self.passes.max(1) } else { usize::MAX });
        let shared = bytes >= MIN_THREAD_BLOCK
            && self.inputs.len() <= MAX_THREAD_INPUTS
            && self.tally <= MAX_THREAD_TALLY
            && self.extent * self.passes >= MIN_THREAD_WORK;
        (threads == 1 || shared)
            .then(|| (1 << bytes.max(LINE).ilog2()).min(self.extent.next_multiple_of(LINE)).max(LINE))
    }
}

/// Blocks of one size from `head` to `tail`, and a smaller one before and after.
///
/// The head ends where the first input reaches a cache line. Strings of a size start alike, so from there on hardly a
/// load straddles two. The tail starts where the inputs begin to end, since only a block that an input ends in needs a
/// padded copy of it.
pub(super) struct Grid {
    pub threads: usize,
    backend: Backend,
    /// By ID; empty if they are small.
    inputs: Vec<Option<Input>>,
    bytes: usize,
    head: usize,
    tail: usize,
    extent: usize,
}

impl Grid {
    /// For as many of `threads` as can share the work.
    pub fn new(source: &impl Source, backend: Backend, shape: &Shape, threads: usize) -> Result<Self> {
        let extent = shape.extent;
        let size = shape.inputs.iter().map(|input| input.len.min(extent)).sum();
        if shape.reads_all {
            source.expect(size)?;
        }
        let shared = (1..=threads).rev().find_map(|threads| Some((shape.block_for(threads)?, threads)));
        let (bytes, threads) = shared.expect("one thread can always run");
        source.reserve((threads * (shape.held + SCRATCH) + GROUP) * (bytes + LINE) + threads * shape.tally)?;

        let head = shape.inputs.first().filter(|_| extent >= MIN_ALIGNED).map_or(0, |input| input.to_line.into());
        let last = head + (extent - head) / bytes * bytes;
        let first_end = shape.inputs.iter().map(|input| input.len).filter(|len| *len > last).fold(extent, usize::min);
        let spared = (first_end - last) / LINE * LINE;
        let tail = if spared >= MIN_SPARED { last + spared } else { last };
        let inputs = if size < CACHED_BYTES { Vec::new() } else { shape.by_id() };
        Ok(Self { threads, backend, inputs, bytes, head, tail, extent })
    }

    fn middle_blocks(&self) -> usize {
        (self.tail - self.head).div_ceil(self.bytes)
    }

    pub fn count(&self) -> usize {
        usize::from(self.head > 0) + self.middle_blocks() + usize::from(self.tail < self.extent)
    }

    /// The index of the block that holds `byte`, or of one just before it.
    pub fn index_near(&self, byte: usize) -> usize {
        byte.saturating_sub(self.head) / self.bytes
    }

    pub fn block<'a>(&self, index: usize, bitmaps: &'a dyn Bitmaps, pool: &'a Pool) -> Block<'a> {
        let (start, end) = match index.checked_sub(usize::from(self.head > 0)) {
            None => (0, self.head),
            Some(nth) if nth < self.middle_blocks() => {
                let start = self.head + nth * self.bytes;
                (start, self.tail.min(start + self.bytes))
            }
            Some(_) => (self.tail, self.extent),
        };
        let (lines, cold) = ((end - start).div_ceil(LINE), self.inputs.iter().copied().map(Cell::new).collect());
        pool.resize(lines);
        Block { bitmaps, pool, backend: self.backend, start, end, lines, cold }
    }
}
