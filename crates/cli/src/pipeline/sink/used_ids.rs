//! How much of a roster the users of a file occupy.

use signin_engine::bucket::MAX_SIZE;

/// Bits are counted in blocks of this many.
pub const BLOCK_BITS: u64 = 8192;

/// The blocks in which any row has set a bit, on any day and in any bucket.
pub struct UsedIds {
    is_used: Vec<bool>,
    blocks: u64,
}

impl UsedIds {
    pub fn new() -> Self {
        Self { is_used: vec![false; (MAX_SIZE / BLOCK_BITS) as usize], blocks: 0 }
    }

    #[inline]
    pub fn add(&mut self, bit: u64) {
        if let Some(is_used) = self.is_used.get_mut((bit / BLOCK_BITS) as usize) {
            self.blocks += u64::from(!*is_used);
            *is_used = true;
        }
    }

    /// How many blocks are in use.
    pub fn blocks(&self) -> u64 {
        self.blocks
    }
}
