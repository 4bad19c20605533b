//! Rows that wait until the whole file has shown whether it puts the day or the month first.
//!
//! Those are the rows of twelve days in each month, so they wait in a temporary file.

use std::io::{self, Seek};

use csv::{ByteRecord, ReaderBuilder, Writer};
use signin_engine::text::decimal;
use tempfile::{SpooledTempFile, spooled_tempfile};

use crate::failure::{Failure, Result};

const BYTES_IN_MEMORY: usize = 4 << 20;

/// The file is made when the first row needs it.
#[derive(Default)]
pub struct HeldRows(Option<Writer<SpooledTempFile>>);

impl HeldRows {
    /// Keeps the user's, the day's and the value's cell of the row on `line`.
    pub fn push(&mut self, [user, day, value]: [&[u8]; 3], line: u64) -> Result<()> {
        let file = self.0.get_or_insert_with(|| Writer::from_writer(spooled_tempfile(BYTES_IN_MEMORY)));
        file.write_record([itoa::Buffer::new().format(line).as_bytes(), user, day, value]).map_err(in_temporary_file)
    }

    /// Hands each row to `each`, in the order in which they came.
    pub fn replay(self, mut each: impl FnMut([&[u8]; 3], u64) -> Result<()>) -> Result<()> {
        let Some(writer) = self.0 else { return Ok(()) };
        let mut file = writer.into_inner().map_err(|error| in_temporary_file(error.into_error()))?;
        file.rewind().map_err(in_temporary_file)?;
        let mut reader = ReaderBuilder::new().has_headers(false).from_reader(file);
        let mut record = ByteRecord::new();
        while reader.read_byte_record(&mut record).map_err(in_temporary_file)? {
            each([&record[1], &record[2], &record[3]], decimal(&record[0]).expect("push wrote a number"))?;
        }
        Ok(())
    }
}

fn in_temporary_file(error: impl Into<io::Error>) -> Failure {
    Failure::from(error.into()).about("can't keep rows in a temporary file, which --date-format would avoid")
}
