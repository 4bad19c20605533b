//! Running a query over all blocks. Nothing here knows what the query computes.

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rayon::ThreadPool;

use super::Population;
use super::block::{Block, MAX_BLOCK};
use super::buffer::Pool;
use super::rosters::Audience;
use crate::Result;
use crate::source::{Bitmaps, Input, Source, Turn, cost, pace, unpaused};
use crate::vector::{Backend, GROUP, LINE};

/// A query that reads each byte once takes blocks that add up to this over its inputs, within these sizes.
const STREAMING_WORK: usize = 1 << 20;
const STREAMING_BLOCK: RangeInclusive<usize> = 32 << 10..=MAX_BLOCK;
/// For one that counts days: the counter should stay in the first-level cache.
pub(super) const COUNTING_BLOCK: usize = 8 << 10;
/// For one that comes back to a month or two of rosters, which should still be in the second-level cache.
pub(super) const REREADING_BLOCK: usize = 8 << 10;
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
/// Threads need all inputs opened at the start of every slice.
const MAX_THREAD_INPUTS: usize = 512;

/// What queries run on.
#[derive(Clone)]
pub struct Machine {
    pub backend: Backend,
    /// Threads besides the caller's. They run only while the caller waits for them.
    pub workers: Option<Arc<ThreadPool>>,
}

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

    fn by_id(&self) -> Vec<Option<Input>> {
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
            && self.extent * self.passes >= MIN_THREAD_WORK;
        (threads == 1 || shared)
            .then(|| (1 << bytes.max(LINE).ilog2()).min(self.extent.next_multiple_of(LINE)).max(LINE))
    }
}

/// The blocks of a query.
pub(super) struct Grid {
    /// By ID; empty if they are small.
    inputs: Vec<Option<Input>>,
    backend: Backend,
    extent: usize,
    pub bytes: usize,
}

impl Grid {
    pub fn count(&self) -> usize {
        self.extent.div_ceil(self.bytes)
    }

    pub fn block<'a>(&self, index: usize, bitmaps: &'a dyn Bitmaps, pool: &'a Pool) -> Block<'a> {
        let start = index * self.bytes;
        let lines = self.bytes.min(self.extent - start).div_ceil(LINE);
        Block {
            bitmaps,
            pool,
            backend: self.backend,
            start,
            lines,
            room: self.bytes / LINE,
            cold: self.inputs.iter().copied().map(Cell::new).collect(),
        }
    }
}

/// Inputs that stay put for one turn, as other threads see them.
struct Pinned<'t> {
    strings: &'t [&'t [u8]],
    work: Cell<usize>,
}

impl Bitmaps for Pinned<'_> {
    fn bytes<'t>(&'t self, _: &'t Turn, input: Input) -> Result<&'t [u8]> {
        Ok(self.strings[input.id])
    }

    fn spend(&self, work: usize) {
        self.work.set(self.work.get() + work);
    }

    fn due(&self) -> Result<bool> {
        Ok(false)
    }
}

/// One thread's share of a query, on cache lines of its own.
#[repr(align(128))]
struct Lane<T> {
    pool: Pool,
    tally: T,
    /// What it did in the last turn.
    work: Result<usize>,
}

/// Runs `work` on the first lane here, and on the others in `workers`.
fn together<T: Send>(workers: &ThreadPool, lanes: &mut [Lane<T>], work: impl Fn(&mut Lane<T>) -> Result<usize> + Sync) {
    /// Going to sleep and waking up takes longer than the others need to finish their blocks.
    const PATIENCE: Duration = Duration::from_micros(200);
    let unfinished = AtomicUsize::new(lanes.len());
    let run = |lane: &mut Lane<T>| {
        lane.work = work(lane);
        unfinished.fetch_sub(1, Ordering::Relaxed);
    };
    let (own, others) = lanes.split_first_mut().expect("there is a lane");
    workers.in_place_scope(|scope| {
        others.iter_mut().for_each(|lane| scope.spawn(|_| run(lane)));
        run(own);
        let finished = Instant::now();
        while unfinished.load(Ordering::Relaxed) > 0 && finished.elapsed() < PATIENCE {
            std::thread::yield_now();
        }
    });
}

impl<S: Source> Population<'_, S> {
    /// The blocks, and how many of up to `threads` threads share them.
    pub(super) fn grid(&self, shape: &Shape, threads: usize) -> Result<(Grid, usize)> {
        let size = shape.inputs.iter().map(|input| input.len.min(shape.extent)).sum();
        if shape.reads_all {
            self.source.expect(size)?;
        }
        let shared = (1..=threads).rev().find_map(|threads| Some((shape.block_for(threads)?, threads)));
        let (bytes, threads) = shared.expect("one thread can always run");
        // Inputs that end inside a block are copied, a group at a time.
        self.source.reserve((threads * (shape.held + SCRATCH) + GROUP) * (bytes + LINE) + threads * shape.tally)?;
        let inputs = if size < CACHED_BYTES { Vec::new() } else { shape.by_id() };
        Ok((Grid { inputs, backend: self.machine.backend, extent: shape.extent, bytes }, threads))
    }

    /// Folds every block into a tally; each thread has its own, and takes its blocks in ascending order.
    pub(super) async fn fold<T: Send>(
        &self,
        shape: Shape,
        start: impl Fn() -> T,
        fold: impl AsyncFn(&Block, &mut T) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let workers = self.machine.workers.as_deref().filter(|_| self.source.deadline().is_some());
        let (grid, threads) = self.grid(&shape, 1 + workers.map_or(0, ThreadPool::current_num_threads))?;
        let mut lanes: Vec<_> =
            (0..threads).map(|_| Lane { pool: Pool::default(), tally: start(), work: Ok(0) }).collect();
        if let Some(workers) = workers.filter(|_| threads > 1) {
            let (next, inputs) = (AtomicUsize::new(0), shape.by_id());
            while next.load(Ordering::Relaxed) < grid.count() {
                pace(self.source, cost::CLOCK).await?;
                Turn::take(|turn| {
                    let strings =
                        inputs.iter().map(|input| input.map_or(Ok(&[][..]), |input| self.source.bytes(turn, input)));
                    let (strings, deadline) = (strings.collect::<Result<Vec<_>>>()?, self.source.deadline());
                    together(workers, &mut lanes, |lane| {
                        let pinned = Pinned { strings: &strings, work: Cell::new(0) };
                        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                        for index in indexes.take_while(|index| *index < grid.count()) {
                            let block = grid.block(index, &pinned, &lane.pool);
                            unpaused(fold(&block, &mut lane.tally)).expect("pinned inputs never pause")?;
                            if deadline.is_none_or(|deadline| Instant::now() >= deadline) {
                                break;
                            }
                        }
                        Ok(pinned.work.get())
                    });
                    lanes.iter().try_for_each(|lane| lane.work.clone().map(|work| self.source.spend(work)))
                })?;
            }
        } else {
            let Lane { pool, tally, .. } = &mut lanes[0];
            for index in 0..grid.count() {
                pace(self.source, cost::STEP).await?;
                fold(&grid.block(index, self.source, pool), tally).await?;
            }
        }
        Ok(lanes.into_iter().map(|lane| lane.tally).collect())
    }

    /// [`Self::fold`] for a tally of `cells` counts that add up.
    pub(super) async fn sum(
        &self,
        shape: Shape,
        cells: usize,
        fold: impl AsyncFn(&Block, &mut Vec<u64>) -> Result<()> + Sync,
    ) -> Result<Vec<u64>> {
        let mut tallies = self.fold(Shape { tally: cells * 8, ..shape }, || vec![0; cells], fold).await?;
        let mut totals = tallies.swap_remove(0);
        for tally in tallies {
            totals.iter_mut().zip(tally).for_each(|(total, count)| *total += count);
        }
        Ok(totals)
    }
}
