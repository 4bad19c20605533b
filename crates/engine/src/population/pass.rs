//! Running a query over all blocks. Nothing here knows what the query computes.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rayon::ThreadPool;

use super::block::Block;
use super::buffer::BufferPool;
use super::grid::Grid;
use super::query::Population;
use super::workload::Workload;
use crate::Result;
use crate::source::{Bitmaps, Input, Source, Unpaused, cost, pace, poll_once};

/// The inputs as all threads see them between two pauses. The server is not running then, so their bytes can't move.
struct LentInputs<'t> {
    strings: &'t [&'t [u8]],
    work: Cell<usize>,
}

impl Bitmaps for LentInputs<'_> {
    fn bytes<'t>(&'t self, _: &'t Unpaused, input: Input) -> Result<&'t [u8]> {
        Ok(self.strings[input.id])
    }

    fn spend(&self, work: usize) {
        self.work.set(self.work.get() + work);
    }

    fn due(&self) -> Result<bool> {
        Ok(false)
    }
}

/// What one thread keeps during a query. It is aligned so that two threads never write to the same cache line.
#[repr(align(128))]
struct ThreadState<T> {
    pool: BufferPool,
    tally: T,
    /// How much work it has done since the last pause, or the error that stopped it.
    work: Result<usize>,
}

/// Runs `work` once for each of `threads`: for the first on the calling thread, and for the others on `workers`.
fn run_on_all_threads<T: Send>(
    workers: &ThreadPool,
    threads: &mut [ThreadState<T>],
    work: impl Fn(&mut ThreadState<T>) -> Result<usize> + Sync,
) {
    /// How long the caller waits for the workers before it goes to sleep. They usually finish their last blocks in less
    /// time than it takes to sleep and wake up.
    const MAX_SPIN: Duration = Duration::from_micros(200);
    let unfinished = AtomicUsize::new(threads.len());
    let run = |thread: &mut ThreadState<T>| {
        thread.work = work(thread);
        unfinished.fetch_sub(1, Ordering::Relaxed);
    };
    let (own, others) = threads.split_first_mut().expect("there is at least one thread");
    workers.in_place_scope(|scope| {
        others.iter_mut().for_each(|thread| scope.spawn(|_| run(thread)));
        run(own);
        let finished = Instant::now();
        while unfinished.load(Ordering::Relaxed) > 0 && finished.elapsed() < MAX_SPIN {
            std::thread::yield_now();
        }
    });
}

impl<S: Source> Population<'_, S> {
    /// Calls `fold` to add each block to a tally, and returns the tallies. Each thread has its own, which `start`
    /// makes, and takes its blocks in ascending order.
    pub(super) async fn fold<T: Send>(
        &self,
        workload: Workload,
        start: impl Fn() -> T,
        fold: impl AsyncFn(&Block, &mut T) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let grid = Grid::new(self.source, self.hardware.backend, &workload, self.hardware.threads())?;
        let tallies = self.fold_grid(&grid, &workload, start, fold).await?;
        self.source.release(grid.memory - grid.threads * workload.tally_bytes);
        Ok(tallies)
    }

    /// Like [`Self::fold`], for the blocks of `grid`.
    pub(super) async fn fold_grid<T: Send>(
        &self,
        grid: &Grid,
        workload: &Workload,
        start: impl Fn() -> T,
        fold: impl AsyncFn(&Block, &mut T) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let workers = self.hardware.workers.as_deref();
        let mut threads: Vec<_> = (0..grid.threads)
            .map(|_| ThreadState { pool: BufferPool::default(), tally: start(), work: Ok(0) })
            .collect();
        if let Some(workers) = workers.filter(|_| grid.threads > 1) {
            let next = AtomicUsize::new(0);
            let inputs = workload.inputs_by_id();
            while next.load(Ordering::Relaxed) < grid.count() {
                pace(self.source, cost::CLOCK).await?;
                Unpaused::run(|unpaused| {
                    let strings = inputs
                        .iter()
                        .map(|input| input.map_or(Ok(&[][..]), |input| self.source.bytes(unpaused, input)));
                    let strings = strings.collect::<Result<Vec<_>>>()?;
                    let deadline = self.source.deadline();
                    run_on_all_threads(workers, &mut threads, |thread| {
                        let lent = LentInputs { strings: &strings, work: Cell::new(0) };
                        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                        for index in indexes.take_while(|index| *index < grid.count()) {
                            let block = grid.block(index, &lent, &thread.pool);
                            poll_once(fold(&block, &mut thread.tally)).expect("lent inputs never pause")?;
                            if Instant::now() >= deadline {
                                break;
                            }
                        }
                        Ok(lent.work.get())
                    });
                    threads.iter().try_for_each(|thread| thread.work.clone().map(|work| self.source.spend(work)))
                })?;
            }
        } else {
            let ThreadState { pool, tally, .. } = &mut threads[0];
            for index in 0..grid.count() {
                pace(self.source, cost::STEP).await?;
                fold(&grid.block(index, self.source, pool), tally).await?;
            }
        }
        Ok(threads.into_iter().map(|thread| thread.tally).collect())
    }

    /// Like [`Self::fold`] for a tally of `cells` counts, and adds up the tallies of all threads. The totals stay
    /// reserved.
    pub(super) async fn sum(
        &self,
        workload: Workload,
        cells: usize,
        fold: impl AsyncFn(&Block, &mut Vec<u64>) -> Result<()> + Sync,
    ) -> Result<Vec<u64>> {
        let mut tallies = self.fold(Workload { tally_bytes: cells * 8, ..workload }, || vec![0; cells], fold).await?;
        let mut totals = tallies.swap_remove(0);
        for tally in tallies {
            totals.iter_mut().zip(tally).for_each(|(total, count)| *total += count);
            self.source.release(cells * size_of::<u64>());
        }
        Ok(totals)
    }
}
