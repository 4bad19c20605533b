//! What one pass computed for each block of users, and which blocks still hold.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use super::ledger::{Charge, KeptBitmap, Ledger};
use super::watched::{CHUNK, Stamp, Watched};
use crate::Result;
use crate::source::{Bitmaps, cost, pace};

/// How much a summary holds.
#[derive(Clone, Copy, Hash)]
pub struct Shape {
    pub blocks: usize,
    /// A multiple of [`CHUNK`].
    pub block_bytes: usize,
    /// The number of counts for each block.
    pub cells: usize,
    pub bitmaps: usize,
}

impl Shape {
    /// The bytes of a roster that belong to a block.
    pub fn bytes_of(self, block: usize) -> Range<usize> {
        block * self.block_bytes..(block + 1) * self.block_bytes
    }

    pub fn chunks_of(self, block: usize) -> Range<usize> {
        let bytes = self.bytes_of(block);
        bytes.start / CHUNK..bytes.end / CHUNK
    }

    /// The memory that one block's counts and users take.
    pub fn memory_of_block(self) -> usize {
        self.cells * size_of::<u64>() + self.bitmaps * self.block_bytes
    }

    /// The memory that all blocks and the totals take.
    pub(super) fn memory(self) -> usize {
        self.blocks * (self.memory_of_block() + size_of::<BlockState>()) + self.cells * size_of::<u64>()
    }
}

#[derive(Clone, Copy, Default)]
struct BlockState {
    /// What the block holds shows every change up to this moment.
    as_of: Stamp,
    /// Whether it was right when it was last examined.
    is_valid: bool,
}

/// The result of one pass, block by block.
pub struct Summary {
    /// No other summary of the store has ever had the same.
    pub id: Stamp,
    pub(super) database: i32,
    pub shape: Shape,
    /// The strings that the pass reads, in the order of its inputs.
    pub direct: Vec<Rc<Watched>>,
    /// The strings behind those of its inputs that are themselves kept.
    pub indirect: Vec<Rc<Watched>>,
    pub bitmaps: Vec<Rc<KeptBitmap>>,
    /// The counts of each block, one block after another.
    counts: RefCell<Vec<u64>>,
    totals: RefCell<Vec<u64>>,
    blocks: RefCell<Vec<BlockState>>,
    invalid_blocks: Cell<usize>,
    /// Every valid block shows all changes up to this moment.
    examined: Cell<Stamp>,
    pub(super) last_used: Cell<Duration>,
    _charge: Charge,
}

impl Summary {
    /// A summary of which no block is computed yet. `overhead` is the memory that it takes beyond its shape's.
    pub(super) fn new(
        ledger: &Rc<Ledger>,
        id: Stamp,
        database: i32,
        shape: Shape,
        direct: Vec<Rc<Watched>>,
        indirect: Vec<Rc<Watched>>,
        overhead: usize,
    ) -> Self {
        let len = shape.blocks * shape.block_bytes;
        Self {
            id,
            database,
            shape,
            direct,
            indirect,
            bitmaps: (0..shape.bitmaps).map(|_| Rc::new(KeptBitmap::new(ledger, len))).collect(),
            counts: vec![0; shape.blocks * shape.cells].into(),
            totals: vec![0; shape.cells].into(),
            blocks: vec![BlockState::default(); shape.blocks].into(),
            invalid_blocks: shape.blocks.into(),
            examined: 0.into(),
            last_used: Cell::default(),
            _charge: Charge::new(ledger, shape.memory() - shape.bitmaps * len + overhead),
        }
    }

    /// All strings that it depends on.
    pub fn strings(&self) -> impl Iterator<Item = &Rc<Watched>> {
        self.direct.iter().chain(&self.indirect)
    }

    /// The blocks that a call which `began` then has to compute. It must have checked the notices of all strings.
    pub async fn stale_blocks(&self, meter: &impl Bitmaps, began: Stamp) -> Result<Vec<usize>> {
        for string in self.strings() {
            if string.last_change() > self.examined.get() && self.invalid_blocks.get() < self.shape.blocks {
                self.invalidate_changes(string);
                pace(meter, self.shape.blocks * cost::STEP).await?;
            }
        }
        self.examined.update(|examined| examined.max(began));
        if self.invalid_blocks.get() == 0 {
            return Ok(Vec::new());
        }
        Ok((0..self.shape.blocks).filter(|block| self.wants(*block, began)).collect())
    }

    fn invalidate_changes(&self, string: &Watched) {
        for (block, state) in self.blocks.borrow_mut().iter_mut().enumerate().filter(|(_, state)| state.is_valid) {
            let as_of = state.as_of.max(self.examined.get());
            if string.last_change_in(self.shape.chunks_of(block)) > as_of {
                *state = BlockState { as_of, is_valid: false };
                self.invalid_blocks.update(|count| count + 1);
            }
        }
    }

    /// Whether a call that `began` then can improve on what the block holds. If not, that is good enough for the call.
    pub fn wants(&self, block: usize, began: Stamp) -> bool {
        let state = self.blocks.borrow()[block];
        !state.is_valid && state.as_of <= began
    }

    /// Records that a call which `began` then has filled in a block that [`Self::wants`] it. The call had checked the
    /// block against all notices up to the moment `checked`, and then read it.
    ///
    /// After a later notice the block is not valid even if its hashes turn out the same, because the call may have read
    /// a bit that was set and cleared again.
    pub fn mark_computed(&self, block: usize, began: Stamp, checked: Stamp) {
        let is_unchanged = |string: &Rc<Watched>| {
            string.last_change() <= began || string.last_change_in(self.shape.chunks_of(block)) <= began
        };
        let is_valid = self.direct.iter().all(|string| string.last_notice() <= checked)
            && self.indirect.iter().all(|string| string.last_notice() <= began)
            && self.strings().all(is_unchanged);
        self.blocks.borrow_mut()[block] = BlockState { as_of: began, is_valid };
        self.invalid_blocks.update(|count| count - usize::from(is_valid));
    }

    /// Replaces a block's counts with the sum of `parts`.
    pub fn set_counts<'c>(&self, block: usize, parts: impl Iterator<Item = &'c [u64]>) {
        let mut totals = self.totals.borrow_mut();
        let counts = &mut self.counts.borrow_mut()[block * self.shape.cells..][..self.shape.cells];
        totals.iter_mut().zip(&mut *counts).for_each(|(total, count)| *total -= std::mem::take(count));
        for part in parts {
            for ((total, count), more) in totals.iter_mut().zip(&mut *counts).zip(part) {
                *total += more;
                *count += more;
            }
        }
    }

    /// The counts of all blocks together.
    pub fn totals(&self) -> Vec<u64> {
        self.totals.borrow().clone()
    }
}
