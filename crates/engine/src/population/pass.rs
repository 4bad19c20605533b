//! Running a query over all blocks. Nothing here knows what the query computes.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rayon::ThreadPool;

use super::Population;
use super::block::Block;
use super::buffer::Pool;
use super::grid::{Grid, Shape};
use crate::Result;
use crate::source::{Bitmaps, Input, Source, Unpaused, cost, pace, poll_once};
use crate::vector::Backend;

/// What queries run on.
#[derive(Clone)]
pub struct Hardware {
    pub backend: Backend,
    /// Threads besides the caller's. They run only while the caller waits for them.
    pub workers: Option<Arc<ThreadPool>>,
}

/// Inputs that stay put for one turn, as other threads see them.
struct Pinned<'t> {
    strings: &'t [&'t [u8]],
    work: Cell<usize>,
}

impl Bitmaps for Pinned<'_> {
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
    /// Folds every block into a tally; each thread has its own, and takes its blocks in ascending order.
    pub(super) async fn fold<T: Send>(
        &self,
        shape: Shape,
        start: impl Fn() -> T,
        fold: impl AsyncFn(&Block, &mut T) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let workers = self.hardware.workers.as_deref().filter(|_| self.source.deadline().is_some());
        let grid = Grid::new(
            self.source,
            self.hardware.backend,
            &shape,
            1 + workers.map_or(0, ThreadPool::current_num_threads),
        )?;
        let mut lanes: Vec<_> =
            (0..grid.threads).map(|_| Lane { pool: Pool::default(), tally: start(), work: Ok(0) }).collect();
        if let Some(workers) = workers.filter(|_| grid.threads > 1) {
            let (next, inputs) = (AtomicUsize::new(0), shape.by_id());
            while next.load(Ordering::Relaxed) < grid.count() {
                pace(self.source, cost::CLOCK).await?;
                Unpaused::run(|unpaused| {
                    let strings = inputs
                        .iter()
                        .map(|input| input.map_or(Ok(&[][..]), |input| self.source.bytes(unpaused, input)));
                    let (strings, deadline) = (strings.collect::<Result<Vec<_>>>()?, self.source.deadline());
                    together(workers, &mut lanes, |lane| {
                        let pinned = Pinned { strings: &strings, work: Cell::new(0) };
                        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                        for index in indexes.take_while(|index| *index < grid.count()) {
                            let block = grid.block(index, &pinned, &lane.pool);
                            poll_once(fold(&block, &mut lane.tally)).expect("pinned inputs never pause")?;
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
