//! The top rows of a delimited file, as one delimiter cuts them.

use super::delimited::{DelimitedRecords, Delimiter, Quoting};
use super::spaced::Spaced;

/// How far down a header may stand.
pub const MAX_TITLE_ROWS: usize = 50;
/// The rows below a header that may help to choose between its columns.
const ROWS_BELOW: usize = 20;

/// A row that is not blank.
pub struct TopRow {
    pub line: u64,
    pub cells: Vec<Vec<u8>>,
}

impl TopRow {
    /// A cell past the end is empty.
    pub fn cell(&self, index: usize) -> &[u8] {
        self.cells.get(index).map_or(b"", |cell| cell)
    }
}

/// One way to read the start of a file.
pub struct Table {
    pub delimiter: Delimiter,
    pub rows: Vec<TopRow>,
}

impl Table {
    /// A table for each delimiter, the likeliest first.
    pub fn all(head: &[u8], quoting: Quoting) -> Vec<Self> {
        let delimiters = Delimiter::SINGLE.map(Delimiter::Byte).into_iter();
        let delimiters = delimiters.chain([Delimiter::TwoColons, Delimiter::Spaces(Spaced::default())]);
        delimiters.map(|delimiter| Self::read(head, delimiter, quoting)).collect()
    }

    fn read(head: &[u8], delimiter: Delimiter, quoting: Quoting) -> Self {
        let mut records = DelimitedRecords::new(head, delimiter, quoting);
        let mut rows = Vec::new();
        while rows.len() <= MAX_TITLE_ROWS + ROWS_BELOW
            && let Ok(Some(record)) = records.read()
        {
            if !record.is_blank() {
                rows.push(TopRow { line: record.line, cells: record.cells().map(Into::into).collect() });
            }
        }
        Self { delimiter, rows }
    }

    /// The rows that could be the header, each with the rows below it.
    pub fn possible_headers(&self) -> impl Iterator<Item = (&TopRow, &[TopRow])> {
        let rows = self.rows.iter().enumerate().take(MAX_TITLE_ROWS + 1);
        rows.map(|(index, row)| (row, &self.rows[index + 1..]))
            .filter(|(row, below)| self.suits(row) && below.first().is_none_or(|next| self.suits(next)))
    }

    /// Whether a row may have this delimiter. Titles and the names in a CSV header have spaces too, so spaces are
    /// believed only in a row of several words that has no other delimiter.
    pub fn suits(&self, row: &TopRow) -> bool {
        let has_other = |cell: &Vec<u8>| cell.iter().any(|byte| Delimiter::SINGLE.contains(byte));
        !matches!(self.delimiter, Delimiter::Spaces(_))
            || row.cells.len() > 1 && !row.cells.iter().take(2).any(has_other)
    }
}
