//! A call's own copy of its arguments. The server may move or free the originals once the command has returned.

use std::ptr::{copy_nonoverlapping, slice_from_raw_parts};

use signin_commands::syntax::MAX_USERS;
use signin_engine::{Result, ensure};

use crate::api::Argument;

/// The largest batch, and every option as often as it may be given.
const MAX_WORDS: usize = MAX_USERS + 400;
const MAX_BYTES: usize = 16 << 20;
/// The longest `AFTER` list fits.
const MAX_WORD_BYTES: usize = 512 << 10;

/// The words after a command's name. The memory is used again for the next call.
#[derive(Default)]
pub struct Arguments {
    /// The words lie one after another in its spare capacity.
    storage: Vec<u8>,
    /// Each points into `storage`.
    words: Vec<*const [u8]>,
}

impl Arguments {
    /// Replaces the words with copies of `arguments`. After an error there are none.
    #[inline]
    pub fn copy_from(&mut self, arguments: &[Argument]) -> Result<()> {
        self.words.clear();
        ensure!(arguments.len() < MAX_WORDS, "too many arguments; the limit is {MAX_USERS} users a call");
        let mut total = 0;
        self.words.extend(arguments.iter().map(Argument::bytes).map(|word| {
            total += word.len();
            word as *const [u8]
        }));
        if total > MAX_WORD_BYTES {
            self.check_lengths(total).inspect_err(|_| self.words.clear())?;
        }
        self.storage.reserve(total);
        let mut free = self.storage.as_mut_ptr();
        for word in &mut self.words {
            // SAFETY: the word is still the server's, and the storage has room for all words.
            unsafe {
                copy_nonoverlapping(word.cast(), free, word.len());
                *word = slice_from_raw_parts(free, word.len());
                free = free.add(word.len());
            }
        }
        Ok(())
    }

    #[cold]
    fn check_lengths(&self, total: usize) -> Result<()> {
        for word in &self.words {
            ensure!(word.len() <= MAX_WORD_BYTES, "an argument has {} bytes; the limit is 512 KB", word.len());
        }
        ensure!(total <= MAX_BYTES, "the arguments are over the limit of 16 MB");
        Ok(())
    }

    #[inline]
    pub fn words(&self) -> &[&[u8]] {
        // SAFETY: a reference has the layout of a pointer, and the storage only changes while `self` is borrowed mutably.
        unsafe { std::slice::from_raw_parts(self.words.as_ptr().cast(), self.words.len()) }
    }

    /// The bytes of memory that the copy holds.
    #[inline]
    pub fn memory(&self) -> usize {
        self.storage.capacity() + self.words.capacity() * size_of::<&[u8]>()
    }
}
