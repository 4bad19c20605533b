//! Delimited text as records of cells, with true line numbers and in fixed memory.
//!
//! This drives `csv_core` itself: `csv::Reader` lets one unclosed quote pull a whole file into memory, and gives a
//! record the line number of the blank line or CRLF before it.

use std::io::BufRead;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use crate::failure::{Result, failure};

const MAX_BYTES: usize = 4 << 20;
const MAX_CELLS: usize = 1 << 15;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Quoting {
    /// "a ""b""", as spreadsheets and PostgreSQL write CSV
    #[default]
    Doubled,
    /// "a \"b\"", as MySQL writes with ENCLOSED BY
    Backslash,
    /// A quote is a character like any other
    None,
}

/// One row of the file, cut into cells.
pub struct Record {
    /// Where it begins, from 1.
    pub line: u64,
    /// Whether a quoted cell holds a line break.
    pub spans_lines: bool,
    /// The text of all the cells, in a buffer of a fixed size.
    bytes: Vec<u8>,
    /// Where each cell ends in `bytes`. Only the first `cells` entries belong to this record.
    ends: Vec<usize>,
    cells: usize,
}

impl Record {
    pub(crate) fn len(&self) -> usize {
        self.cells
    }

    /// A cell past the end is empty.
    #[inline]
    pub fn cell(&self, index: usize) -> &[u8] {
        let Some(&end) = self.ends[..self.cells].get(index) else { return b"" };
        &self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before])..end]
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.cell(index))
    }

    /// Whether it is empty, or a rule or closing line of the tables that `psql`, `mysql` and `pg_dump` print.
    pub fn is_blank(&self) -> bool {
        let text = self.bytes[..self.ends[self.cells - 1]].trim_ascii();
        let row_count = text.starts_with(b"(") && (text.ends_with(b" rows)") || text == b"(1 row)");
        text.iter().all(|byte| b" \t-+".contains(byte)) || self.len() == 1 && (row_count || text == b"\\.")
    }
}

/// Reads one record after another into the same buffers.
pub struct Records<R> {
    input: R,
    parser: Reader,
    record: Record,
    line: u64,
    last_byte: u8,
}

impl<R: BufRead> Records<R> {
    pub fn new(input: R, delimiter: u8, quoting: Quoting) -> Self {
        let parser = ReaderBuilder::new()
            .delimiter(delimiter)
            .quoting(quoting != Quoting::None)
            .escape((quoting == Quoting::Backslash).then_some(b'\\'))
            .build();
        let record =
            Record { line: 0, spans_lines: false, bytes: vec![0; MAX_BYTES], ends: vec![0; MAX_CELLS], cells: 0 };
        Self { input, parser, record, line: 1, last_byte: 0 }
    }

    /// The next record, or `None` at the end of the text.
    #[inline]
    pub fn read(&mut self) -> Result<Option<&Record>> {
        self.skip_line_ends()?;
        let line = self.line;
        let newlines = self.parser.line();
        let mut length = 0;
        let mut cells = 0;
        loop {
            let input = self.input.fill_buf()?;
            let (state, read, written, ended) =
                self.parser.read_record(input, &mut self.record.bytes[length..], &mut self.record.ends[cells..]);
            self.last_byte = input[..read].last().copied().unwrap_or(0);
            self.input.consume(read);
            length += written;
            cells += ended;
            match state {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::Record => break,
                ReadRecordResult::End => return Ok(None),
                ReadRecordResult::OutputFull | ReadRecordResult::OutputEndsFull => {
                    return Err(failure!(
                        File,
                        "line {line}: the row has over 4 MB or {MAX_CELLS} cells; is a quote never closed?"
                    ));
                }
            }
        }
        let breaks = self.parser.line() - newlines - u64::from(self.last_byte == b'\n');
        self.line += breaks + 1;
        self.record.line = line;
        self.record.spans_lines = breaks > 0;
        self.record.cells = cells;
        Ok(Some(&self.record))
    }

    #[inline]
    fn skip_line_ends(&mut self) -> Result<()> {
        while let Some(&byte @ (b'\r' | b'\n')) = self.input.fill_buf()?.first() {
            self.line += u64::from((self.last_byte, byte) != (b'\r', b'\n'));
            self.last_byte = byte;
            self.input.consume(1);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use super::*;

    #[test]
    fn line_numbers_are_an_editors_at_any_buffer_size() {
        for ending in ["\n", "\r\n"] {
            let text = "a,1\n\n\nb,\"2\n2\"\nc,3\n\nd,4".replace('\n', ending);
            for capacity in 1..20 {
                let input = BufReader::with_capacity(capacity, text.as_bytes());
                let mut records = Records::new(input, b',', Quoting::Doubled);
                let mut seen = Vec::new();
                while let Some(record) = records.read().unwrap() {
                    seen.push((record.cell(0)[0], record.line, record.spans_lines));
                }
                assert_eq!(seen, [(b'a', 1, false), (b'b', 4, true), (b'c', 6, false), (b'd', 8, false)]);
            }
        }
    }

    #[test]
    fn an_endless_row_is_an_error() {
        let text = format!("a,1\nb,\"{}", "x".repeat(MAX_BYTES));
        let mut records = Records::new(text.as_bytes(), b',', Quoting::Doubled);
        records.read().unwrap();
        assert!(records.read().err().unwrap().message.starts_with("line 2: "));
    }
}
