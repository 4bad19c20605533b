//! More records than memory holds, dealt into piles that are then worked through one at a time.

use std::io::{self, BufWriter, Read, Seek, Write};

use tempfile::{SpooledTempFile, spooled_tempfile};

use crate::failure::{Failure, Result};

/// Each pile may become an open file, and some systems allow only 256 of those.
const PILES: usize = 128;
/// A pile moves to a temporary file when it is larger than this.
const BYTES_IN_MEMORY: usize = 256 << 10;

/// Records of `SIZE` bytes.
pub struct Piles<const SIZE: usize>(Vec<BufWriter<SpooledTempFile>>);

impl<const SIZE: usize> Piles<SIZE> {
    pub fn new() -> Self {
        Self((0..PILES).map(|_| BufWriter::new(spooled_tempfile(BYTES_IN_MEMORY))).collect())
    }

    /// Records with the same `hash` go onto the same pile.
    #[inline]
    pub fn push(&mut self, hash: u64, record: [u8; SIZE]) -> Result<()> {
        self.0[hash as usize % PILES].write_all(&record).map_err(in_temporary_file)
    }

    /// Each pile, with its records in the order in which they came.
    pub fn into_piles(self) -> impl ExactSizeIterator<Item = Result<Vec<[u8; SIZE]>>> {
        self.0.into_iter().map(|pile| {
            let read = || {
                let mut file = pile.into_inner()?;
                let mut records = vec![[0; SIZE]; file.stream_position()? as usize / SIZE];
                file.rewind()?;
                file.read_exact(records.as_flattened_mut())?;
                Ok(records)
            };
            read().map_err(in_temporary_file)
        })
    }
}

fn in_temporary_file(error: io::Error) -> Failure {
    Failure::from(error).about("can't use a temporary file; TMPDIR says where they go")
}
