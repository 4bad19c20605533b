//! Text as one [`Record`] after another, in fixed memory.

use std::io::BufRead;

use super::delimited::{DelimitedRecords, Delimiter, Quoting};
use super::json::{Framing, JsonRecords};
use super::record::Record;
use crate::failure::Result;

/// How a file's text is cut into rows and cells.
#[derive(Clone, Debug, PartialEq)]
pub enum Syntax {
    Delimited(Delimiter, Quoting),
    /// Objects, of which the fields at these paths are the cells.
    Json(Framing, Vec<Vec<u8>>),
}

/// Reads one record after another into the same buffers.
pub enum Records<R> {
    Delimited(Box<DelimitedRecords<R>>),
    Json(Box<JsonRecords<R>>),
}

impl<R: BufRead> Records<R> {
    pub fn new(input: R, syntax: &Syntax) -> Self {
        match syntax {
            Syntax::Delimited(delimiter, quoting) => {
                Self::Delimited(DelimitedRecords::new(input, *delimiter, *quoting).into())
            }
            Syntax::Json(framing, paths) => Self::Json(JsonRecords::new(input, *framing, paths).into()),
        }
    }

    /// The next record, or `None` at the end of the text.
    #[inline]
    pub fn read(&mut self) -> Result<Option<&Record>> {
        match self {
            Self::Delimited(records) => records.read(),
            Self::Json(records) => records.read(),
        }
    }
}
