//! Up to 64 of a user's days in one number. It runs backward: bit i stands for the day i days before the last one.

use crate::day::{Day, Span};

/// `len` days that end with `last`, and which of them are checked in.
#[derive(Clone, Copy)]
pub(super) struct Word {
    pub bits: u64,
    pub last: Day,
    pub len: u32,
}

impl Word {
    #[inline]
    pub fn span(self) -> Span {
        Span::new(self.last - (self.len as i32 - 1), self.last)
    }

    /// All days of `span`, which has 1 to 64, put together from the shorter words that `read_back` returns for its end.
    #[inline]
    pub fn of_whole<E>(span: Span, mut read_back: impl FnMut(Span) -> Result<Self, E>) -> Result<Self, E> {
        let mut word = Self { bits: 0, last: span.last, len: 0 };
        while (word.len as usize) < span.len() {
            let earlier = read_back(Span::new(span.first, span.last - word.len as i32))?;
            word.bits |= earlier.bits << word.len;
            word.len += earlier.len;
        }
        Ok(word)
    }
}

/// A number with its lowest `n` bits set.
#[inline]
pub(super) fn lowest(n: u32) -> u64 {
    u64::MAX.checked_shr(64 - n).unwrap_or(0)
}
