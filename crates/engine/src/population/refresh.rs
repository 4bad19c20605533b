//! Bringing a summary up to date: finding the blocks that have changed, and computing them again.

use std::ops::Range;
use std::rc::Rc;

use super::block::Block;
use super::grid::Grid;
use super::query::Population;
use super::workload::Workload;
use crate::Result;
use crate::source::{Input, Source, Unpaused, cost, pace};
use crate::summaries::{CHUNK, Stamp, Summary, Visit, Watched};

/// Blocks are computed in batches that read about this many bytes. A write from outside the module spoils the batch
/// that it falls in, so these are short, but long enough for starting one to cost little.
const BATCH_INPUT: usize = 64 << 20;
/// The most bytes that the results of a batch take, unless it has only one block.
const BATCH_OUTPUT: usize = 2 << 20;

/// What a pass has computed for some bytes of the rosters. These may be part of a summary's block, or several blocks.
#[derive(Default)]
pub(super) struct Piece {
    bytes: Range<usize>,
    pub counts: Vec<u64>,
    pub sets: Vec<Vec<u8>>,
}

/// One call's work on one summary.
pub(super) struct Refresh<'p, S> {
    pub population: &'p Population<'p, S>,
    pub visit: Visit<'p>,
    pub summary: Rc<Summary>,
    /// The call's inputs for [`Summary::direct`].
    pub strings: Vec<Input>,
}

impl<S: Source> Refresh<'_, S> {
    /// Makes the summary show every change up to the start of the call. `compute` adds a block to a piece.
    pub async fn run(
        &self,
        workload: Workload,
        compute: impl AsyncFn(&Block, &mut Piece) -> Result<()> + Sync,
    ) -> Result<()> {
        let Population { source, hardware, .. } = *self.population;
        let shape = self.summary.shape;
        for (input, watched) in self.strings() {
            self.check_string(input, watched).await?;
        }
        let stale = self.summary.stale_blocks(source, self.visit.began).await?;
        if stale.is_empty() {
            return Ok(());
        }
        for bitmap in &self.summary.bitmaps {
            if bitmap.allocate() {
                pace(source, cost::CLOCK).await?;
            }
        }

        // Counts can't be taken apart, so a piece with counts lies within one block.
        let longest_piece = if shape.cells > 0 { shape.block_bytes } else { usize::MAX };
        let workload = Workload { extent: stale.len() * shape.block_bytes, reads_all: false, ..workload };
        let mut grid = Grid::new(source, hardware.backend, &workload, hardware.threads())?;
        let blocks_read = BATCH_INPUT / (shape.block_bytes * workload.inputs.len());
        let batch_size = blocks_read.min(BATCH_OUTPUT / shape.memory_of_block()).clamp(1, stale.len());
        let output = batch_size * shape.memory_of_block();
        source.reserve(output)?;
        for batch in stale.chunks(batch_size) {
            // Another call may have done some of the work meanwhile.
            let batch: Vec<_> = batch.iter().copied().filter(|at| self.summary.wants(*at, self.visit.began)).collect();
            let checked = self.check_blocks(&batch).await?;
            let runs = batch.chunk_by(|block, next| shape.cells == 0 && block + 1 == *next);
            let runs = runs.map(|run| shape.bytes_of(run[0]).start..shape.bytes_of(run[run.len() - 1]).end);
            grid.cover_only(runs, longest_piece);
            let add_piece = async |block: &Block<'_>, pieces: &mut Vec<Piece>| {
                // Counts of one block of the summary add up in one piece, because each may be as large as the block's.
                let is_in_same_block =
                    |piece: &mut Piece| piece.bytes.start / shape.block_bytes == block.start / shape.block_bytes;
                let begun = pieces.pop_if(|piece| shape.cells > 0 && is_in_same_block(piece));
                let mut piece = begun.unwrap_or_else(|| Piece { bytes: block.start..block.end, ..Piece::default() });
                compute(block, &mut piece).await?;
                pieces.push(piece);
                Ok(())
            };
            let pieces = self.population.fold_grid(&grid, &workload, Vec::new, add_piece).await?;
            self.save(&batch, pieces.into_iter().flatten().collect(), checked).await?;
        }
        source.release(grid.memory + output);
        Ok(())
    }

    fn strings(&self) -> impl Iterator<Item = (Input, &Watched)> {
        self.strings.iter().copied().zip(self.summary.direct.iter().map(Rc::as_ref))
    }

    /// Finds out where a string has changed, as far as that is not known yet.
    async fn check_string(&self, input: Input, watched: &Watched) -> Result<()> {
        let source = self.population.source;
        let is_new = watched.since > self.visit.began;
        let notice = watched.last_notice();
        if !(is_new || watched.has_open_notice() || watched.lacks_hashes() && !input.is_today) {
            return Ok(());
        }
        let len = Unpaused::run(|unpaused| source.bytes(unpaused, input).map(<[u8]>::len))?;
        watched.set_len(len);
        if is_new && len > input.len {
            // The call ignores what a string gains after it is opened, and nobody was watching when this one did.
            watched.note_edit(input.len..len, self.visit.host.store().tick());
        }
        self.check_chunks(input, watched, 0..watched.grow_to(len.div_ceil(CHUNK))).await?;
        watched.set_checked(notice, !input.is_today);
        Ok(())
    }

    /// Checks these blocks against the notices that have come during the call. Returns the moment up to which it did.
    async fn check_blocks(&self, blocks: &[usize]) -> Result<Stamp> {
        let now = self.visit.host.store().tick();
        for (input, watched) in self.strings().filter(|(_, watched)| watched.has_open_notice()) {
            for block in blocks {
                self.check_chunks(input, watched, self.summary.shape.chunks_of(*block)).await?;
            }
        }
        Ok(now)
    }

    async fn check_chunks(&self, input: Input, watched: &Watched, chunks: Range<usize>) -> Result<()> {
        let source = self.population.source;
        for chunk in chunks {
            // Today's roster changes nearly everywhere, so hashing it would only double the reading.
            let bytes_read = Unpaused::run(|unpaused| {
                let bytes = (!input.is_today).then(|| source.bytes(unpaused, input)).transpose();
                bytes.map(|bytes| watched.check(chunk, bytes))
            })?;
            pace(source, cost::STEP + bytes_read).await?;
        }
        Ok(())
    }

    /// Puts the `pieces` that cover `blocks` into the summary. There is no pause within a block.
    async fn save(&self, blocks: &[usize], mut pieces: Vec<Piece>, checked: Stamp) -> Result<()> {
        let summary = &self.summary;
        pieces.sort_unstable_by_key(|piece| piece.bytes.start);
        for &block in blocks.iter().filter(|block| summary.wants(**block, self.visit.began)) {
            let bytes = summary.shape.bytes_of(block);
            let later = &pieces[pieces.partition_point(|piece| piece.bytes.end <= bytes.start)..];
            let own = &later[..later.partition_point(|piece| piece.bytes.start < bytes.end)];
            summary.set_counts(block, own.iter().map(|piece| &piece.counts[..]));
            for piece in own {
                let shared = bytes.start.max(piece.bytes.start)..bytes.end.min(piece.bytes.end);
                for (bitmap, set) in summary.bitmaps.iter().zip(&piece.sets) {
                    let part = &set[shared.start - piece.bytes.start..][..shared.len()];
                    bitmap.bytes.borrow_mut()[shared.clone()].copy_from_slice(part);
                }
            }
            summary.mark_computed(block, self.visit.began, checked);
            // The first write to a page of memory takes as long as reading dozens.
            let work = 16 * summary.shape.memory_of_block() + 32 * summary.strings().count();
            pace(self.population.source, cost::STEP + work).await?;
        }
        Ok(())
    }
}
