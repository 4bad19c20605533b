//! Cutting the users into blocks that suit a query, the caches and the threads.

use std::cell::Cell;
use std::ops::Range;

use super::block::{Block, MAX_BLOCK};
use super::buffer::BufferPool;
use super::workload::Workload;
use crate::Result;
use crate::source::{Bitmaps, Input, Source};
use crate::vector::{Backend, GROUP, LINE};

/// Inputs that add up to fewer bytes than this are probably in the CPU's cache already.
const CACHED_BYTES: usize = 8 << 20;
/// How many buffers any query needs on each thread, beside the sets that it holds, for the operation at hand.
const SCRATCH_BUFFERS: usize = 4;
/// The most bytes that the buffers of one query take up, on all its threads together.
const WORKING_MEMORY: usize = 8 << 20;
/// A worker thread can't pause inside a block, so one of its blocks may take at most this many bytes of reading.
const MAX_THREAD_BLOCK: usize = 6 << 20;
/// Threads are not used with smaller blocks than this, because memory is slow to deliver such short pieces.
const MIN_THREAD_BLOCK: usize = 8 << 10;
/// A query that reads fewer bytes than this is over before another thread wakes up.
const MIN_THREAD_WORK: usize = 6 << 20;
/// The largest tally for which threads are used, because their tallies are added up without a pause.
const MAX_THREAD_TALLY: usize = 256 << 10;
/// The most inputs for which threads are used, because all inputs must then be opened again after every pause.
const MAX_THREAD_INPUTS: usize = 512;
/// The last block is split in two only if that saves copying this many bytes of each input.
const MIN_COPY_SAVED: usize = 2 << 10;
/// A short first block, which aligns all others, is used only for rosters of at least this many bytes.
const MIN_EXTENT_TO_ALIGN: usize = 32 << 10;

/// The size of a block in bytes for so many threads, or `None` if that many can't share the work.
fn block_size(workload: &Workload, threads: usize) -> Option<usize> {
    let has_many_inputs = workload.inputs.len() > MAX_THREAD_INPUTS;
    // Inputs are opened again after every pause. With many of them, long blocks make up for that cost.
    let preferred = if has_many_inputs { MAX_BLOCK } else { workload.preferred_block };
    let mut bytes = preferred.min(WORKING_MEMORY / threads / (workload.sets_held + SCRATCH_BUFFERS));
    if threads > 1 {
        bytes = bytes.min(MAX_THREAD_BLOCK / workload.passes.max(1));
        let can_share = bytes >= MIN_THREAD_BLOCK
            && !has_many_inputs
            && workload.tally_bytes <= MAX_THREAD_TALLY
            && workload.extent * workload.passes >= MIN_THREAD_WORK;
        if !can_share {
            return None;
        }
    }
    let power_of_two = 1 << bytes.max(LINE).ilog2();
    Some(workload.extent.next_multiple_of(LINE).min(power_of_two).max(LINE))
}

/// How many groups of a split, each with so many `cells`, one pass should count.
pub(super) fn groups_at_once(workload: &Workload, cells: usize, threads: usize) -> usize {
    let with_small_tally = (MAX_THREAD_TALLY / size_of::<u64>() / cells.max(1)).max(1);
    let passes_a_group = workload.passes_a_group + 1;
    let spare_passes = (MAX_THREAD_BLOCK / MIN_THREAD_BLOCK).saturating_sub(workload.passes);
    let for_threads = (1 + spare_passes / passes_a_group).min(MAX_THREAD_INPUTS.saturating_sub(workload.inputs.len()));
    // Threads are worth further passes only if reading the rosters again is a small part of each.
    let suits_threads =
        threads > 1 && spare_passes > 0 && for_threads * passes_a_group >= 4 * workload.inputs.len().max(1);
    if suits_threads { for_threads.min(with_small_tally) } else { with_small_tally }
}

/// Where the blocks of a query lie in the rosters.
///
/// The blocks from `head` to `tail` have one size. There may be a shorter one before them, and one after them:
///
/// - The first ends where the first input reaches the start of a cache line. The allocator aligns strings of similar
///   size alike, so from there on hardly any load straddles two cache lines.
/// - The last starts just before the first place where an input ends. An input that ends inside a block is copied and
///   padded with zeros, and this keeps those copies short.
pub(super) struct Grid {
    /// How many threads share the blocks.
    pub threads: usize,
    /// The working memory that was reserved for it.
    pub memory: usize,
    backend: Backend,
    /// The inputs by ID; empty if they are small enough to be cached already.
    uncached_inputs: Vec<Option<Input>>,
    block_bytes: usize,
    head: usize,
    tail: usize,
    extent: usize,
    /// The bytes of each block, if only some of the users are read.
    chosen: Option<Vec<Range<usize>>>,
}

impl Grid {
    /// Plans for as many of `max_threads` as can share the work, and charges the work and the memory to `source`.
    pub fn new(source: &impl Source, backend: Backend, workload: &Workload, max_threads: usize) -> Result<Self> {
        let Workload { ref inputs, extent, .. } = *workload;
        let total_bytes = inputs.iter().map(|input| input.len.min(extent)).sum();
        if workload.reads_all {
            source.expect(total_bytes)?;
        }
        let choice = (1..=max_threads).rev().find_map(|threads| Some((threads, block_size(workload, threads)?)));
        let (threads, block_bytes) = choice.expect("one thread can always run");
        let block_bytes = block_bytes.min(source.longest_piece());
        let buffers = threads * (workload.sets_held + SCRATCH_BUFFERS) + GROUP;
        let memory = buffers * (block_bytes + LINE) + threads * workload.tally_bytes;
        source.reserve(memory)?;

        let head = inputs.first().filter(|_| extent >= MIN_EXTENT_TO_ALIGN).map_or(0, |input| input.to_line.into());
        let whole_blocks_end = head + (extent - head) / block_bytes * block_bytes;
        let input_ends = inputs.iter().map(|input| input.len).filter(|len| *len > whole_blocks_end);
        let copy_saved = (input_ends.fold(extent, usize::min) - whole_blocks_end) / LINE * LINE;
        let tail = whole_blocks_end + if copy_saved >= MIN_COPY_SAVED { copy_saved } else { 0 };
        let uncached_inputs = if total_bytes < CACHED_BYTES { Vec::new() } else { workload.inputs_by_id() };
        Ok(Self { threads, memory, backend, uncached_inputs, block_bytes, head, tail, extent, chosen: None })
    }

    /// Replaces the blocks with ones of at most `longest` bytes that cover just these `runs` of whole lines.
    pub fn cover_only(&mut self, runs: impl Iterator<Item = Range<usize>>, longest: usize) {
        let step = self.block_bytes.min(longest);
        let cut = |run: Range<usize>| run.clone().step_by(step).map(move |start| start..run.end.min(start + step));
        self.chosen = Some(runs.flat_map(cut).collect());
    }

    fn middle_blocks(&self) -> usize {
        (self.tail - self.head).div_ceil(self.block_bytes)
    }

    /// The number of blocks.
    pub fn count(&self) -> usize {
        let all = || usize::from(self.head > 0) + self.middle_blocks() + usize::from(self.tail < self.extent);
        self.chosen.as_ref().map_or_else(all, Vec::len)
    }

    /// The index of the block that holds `byte`, or of one just before it.
    pub fn index_near(&self, byte: usize) -> usize {
        byte.saturating_sub(self.head) / self.block_bytes
    }

    /// The bytes of a roster that belong to the block with this index.
    fn bytes_of(&self, index: usize) -> Range<usize> {
        if let Some(chosen) = &self.chosen {
            return chosen[index].clone();
        }
        match index.checked_sub(usize::from(self.head > 0)) {
            None => 0..self.head,
            Some(nth) if nth < self.middle_blocks() => {
                let start = self.head + nth * self.block_bytes;
                start..self.tail.min(start + self.block_bytes)
            }
            Some(_) => self.tail..self.extent,
        }
    }

    /// The block with this index, which reads from `bitmaps` and builds its sets in buffers from `pool`.
    pub fn block<'a>(&self, index: usize, bitmaps: &'a dyn Bitmaps, pool: &'a BufferPool) -> Block<'a> {
        let Range { start, end } = self.bytes_of(index);
        let lines = (end - start).div_ceil(LINE);
        let uncached = self.uncached_inputs.iter().copied().map(Cell::new).collect();
        pool.set_block_size(lines);
        Block { bitmaps, pool, backend: self.backend, start, end, lines, uncached }
    }
}
