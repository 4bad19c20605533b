//! Scratch memory for a block's sets, reused from block to block so that it stays in the cache.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};

use crate::vector::{LINE, Line};

/// One thread's buffers that are not in use.
#[derive(Default)]
pub(super) struct BufferPool {
    spare: RefCell<Vec<Vec<u8>>>,
    /// The size of the current block.
    block_lines: Cell<usize>,
}

/// Memory for some lines, aligned to a cache line. It is not cleared before use, and returns to the pool when dropped.
pub(super) struct Buffer<'a> {
    memory: Vec<u8>,
    lines: usize,
    pool: &'a BufferPool,
}

impl BufferPool {
    /// Frees the spare buffers if the size changes, because they would never be used again.
    pub fn set_block_size(&self, lines: usize) {
        if self.block_lines.replace(lines) != lines {
            self.spare.borrow_mut().clear();
        }
    }

    /// A spare buffer of so many lines, or else a new one.
    pub fn take(&self, lines: usize) -> Buffer<'_> {
        let mut spare = self.spare.borrow_mut();
        // The extra line leaves room to align the start.
        let bytes = (lines + 1) * LINE;
        // The buffer that was returned last is the likeliest to be in the CPU's cache still.
        let found = spare.iter().rposition(|memory| memory.len() == bytes);
        let memory = found.map_or_else(|| vec![0; bytes], |at| spare.remove(at));
        Buffer { memory, lines, pool: self }
    }
}

impl Buffer<'_> {
    /// The offset of the first aligned byte.
    fn start(&self) -> usize {
        self.memory.as_ptr().addr().wrapping_neg() % LINE
    }
}

impl Deref for Buffer<'_> {
    type Target = [Line];

    fn deref(&self) -> &[Line] {
        &self.memory[self.start()..].as_chunks().0[..self.lines]
    }
}

impl DerefMut for Buffer<'_> {
    fn deref_mut(&mut self) -> &mut [Line] {
        let start = self.start();
        &mut self.memory[start..].as_chunks_mut().0[..self.lines]
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        self.pool.spare.borrow_mut().push(std::mem::take(&mut self.memory));
    }
}
