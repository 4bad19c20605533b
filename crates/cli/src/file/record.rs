//! One row of a file, cut into cells, whatever its syntax was.

use signin_engine::Error;

/// The most that one row may hold.
pub const MAX_BYTES: usize = 4 << 20;
pub const MAX_CELLS: usize = 1 << 15;

/// A row, in buffers that serve one row after another.
pub struct Record {
    /// Where it begins, from 1.
    pub line: u64,
    /// Whether a quoted cell holds a line break.
    pub spans_lines: bool,
    /// Why the row couldn't be cut into cells. It then has none.
    pub flaw: Option<Error>,
    /// A bit for each cell that JSON gave as something other than a string.
    pub not_strings: u64,
    /// A bit for each cell whose field the JSON object has, even if it is null.
    pub present: u64,
    /// The text of all the cells.
    pub(super) bytes: Vec<u8>,
    /// Where each cell ends in `bytes`. Only the first `cells` entries belong to this record.
    pub(super) ends: Vec<usize>,
    pub(super) cells: usize,
}

impl Record {
    /// `room` is for a parser that writes into `bytes` itself. [`Self::push`] makes its own.
    pub(super) fn new(room: usize) -> Self {
        Self {
            line: 0,
            spans_lines: false,
            flaw: None,
            not_strings: 0,
            present: 0,
            bytes: vec![0; room],
            ends: vec![0; MAX_CELLS],
            cells: 0,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.cells
    }

    /// A cell past the end is empty.
    #[inline]
    pub fn cell(&self, index: usize) -> &[u8] {
        let Some(&end) = self.ends[..self.cells].get(index) else { return b"" };
        &self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before])..end]
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> + Clone {
        (0..self.len()).map(|index| self.cell(index))
    }

    /// Whether it is empty, or a rule or closing line of the tables that `psql`, `mysql` and `pg_dump` print.
    pub fn is_blank(&self) -> bool {
        let text = self.bytes[..self.length()].trim_ascii();
        let row_count = text.starts_with(b"(") && (text.ends_with(b" rows)") || text == b"(1 row)");
        text.iter().all(|byte| b" \t-+".contains(byte)) || self.len() == 1 && (row_count || text == b"\\.")
    }

    /// Makes it a row without cells, to be filled by [`Self::push`].
    #[inline]
    pub(super) fn restart(&mut self, line: u64) {
        self.line = line;
        self.flaw = None;
        self.cells = 0;
    }

    /// Adds a cell. The caller sees to it that there are at most [`MAX_CELLS`].
    #[inline]
    pub(super) fn push(&mut self, cell: &[u8]) {
        self.ends[self.cells] = self.length();
        self.cells += 1;
        self.extend_last(cell);
    }

    /// Adds text to the last cell.
    #[inline]
    pub(super) fn extend_last(&mut self, text: &[u8]) {
        let start = self.length();
        let end = start + text.len();
        if end > self.bytes.len() {
            self.bytes.resize(end, 0);
        }
        self.bytes[start..end].copy_from_slice(text);
        self.ends[self.cells - 1] = end;
    }

    /// The bytes in all cells.
    #[inline]
    fn length(&self) -> usize {
        self.cells.checked_sub(1).map_or(0, |last| self.ends[last])
    }
}
