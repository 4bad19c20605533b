//! Scratch memory for a block's sets, reused from block to block so that it stays in the cache.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};

use crate::vector::{LINE, Line};

#[derive(Default)]
pub(super) struct Pool {
    spare: RefCell<Vec<Vec<u8>>>,
    lines: Cell<usize>,
}

/// Aligned lines with whatever they held before. They go back to the pool when dropped.
pub(super) struct Buffer<'a> {
    memory: Vec<u8>,
    lines: usize,
    pool: &'a Pool,
}

impl Pool {
    /// Gives up the buffers of an earlier block size.
    pub fn resize(&self, lines: usize) {
        if self.lines.replace(lines) != lines {
            self.spare.borrow_mut().clear();
        }
    }

    pub fn take(&self, lines: usize) -> Buffer<'_> {
        let (mut spare, bytes) = (self.spare.borrow_mut(), (lines + 1) * LINE);
        // The latest of its size is the likeliest to be in the cache.
        let found = spare.iter().rposition(|memory| memory.len() == bytes);
        let memory = found.map_or_else(|| vec![0; bytes], |at| spare.remove(at));
        Buffer { memory, lines, pool: self }
    }
}

impl Buffer<'_> {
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
