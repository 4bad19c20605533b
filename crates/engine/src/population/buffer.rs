//! Scratch memory for a block's sets, reused from block to block so that it stays in the cache.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use crate::vector::{LINE, Line};

#[derive(Default)]
pub(super) struct Pool(RefCell<Vec<Vec<u8>>>);

/// Aligned lines with whatever they held before. They go back to the pool when dropped.
pub(super) struct Buffer<'a> {
    memory: Vec<u8>,
    lines: usize,
    pool: &'a Pool,
}

impl Pool {
    /// `lines` lines of a buffer that has room for `room`. Buffers of equal room replace one another.
    pub fn take(&self, lines: usize, room: usize) -> Buffer<'_> {
        let (mut spare, bytes) = (self.0.borrow_mut(), (room + 1) * LINE);
        let found = spare.iter().rposition(|memory| memory.len() == bytes);
        Buffer { memory: found.map_or_else(|| vec![0; bytes], |at| spare.remove(at)), lines, pool: self }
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
        self.pool.0.borrow_mut().push(std::mem::take(&mut self.memory));
    }
}
