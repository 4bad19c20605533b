//! Delimited text as records of cells, with true line numbers and in fixed memory.
//!
//! This drives `csv_core` itself: `csv::Reader` lets one unclosed quote pull a whole file into memory, and gives a
//! record the line number of the blank line or CRLF before it.

use std::io::BufRead;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use super::record::{MAX_BYTES, MAX_CELLS, Record};
use super::spaced::Spaced;
use crate::failure::{Result, failure};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Quoting {
    /// "a ""b""", as spreadsheets and PostgreSQL write CSV
    #[default]
    Doubled,
    /// "a \"b\"", as MySQL writes with ENCLOSED BY
    Backslash,
    /// A quote is a character like any other
    None,
}

/// What stands between the cells of a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delimiter {
    Byte(u8),
    TwoColons,
    /// One space or several.
    Spaces(Spaced),
}

impl Delimiter {
    pub const SINGLE: [u8; 4] = *b",\t;|";

    /// The byte at which rows are cut. The pieces of the longer delimiters are put together afterwards.
    fn byte(self) -> u8 {
        match self {
            Self::Byte(byte) => byte,
            Self::TwoColons => b':',
            Self::Spaces(_) => b' ',
        }
    }

    /// Roughly the cells of a line, without regard to quotes.
    pub fn split(self, line: &[u8]) -> Vec<&[u8]> {
        let pieces = line.split(|byte| *byte == self.byte());
        pieces.filter(|piece| matches!(self, Self::Byte(_)) || !piece.is_empty()).collect()
    }
}

/// Fills `record` with the cells between `::`, from `pieces`, which was cut at every single colon.
fn regroup_at_two_colons(pieces: &Record, record: &mut Record) {
    record.push(pieces.cell(0));
    let mut next = 1;
    while next < pieces.len() {
        if pieces.cell(next).is_empty() && next + 1 < pieces.len() {
            record.push(pieces.cell(next + 1));
            next += 2;
        } else {
            record.extend_last(b":");
            record.extend_last(pieces.cell(next));
            next += 1;
        }
    }
}

/// Reads one record after another into the same buffers.
pub struct DelimitedRecords<R> {
    input: R,
    parser: Reader,
    delimiter: Delimiter,
    /// The row as it is cut at the delimiter's byte, and as it is put together again if the delimiter is longer.
    record: Record,
    regrouped: Record,
    line: u64,
    last_byte: u8,
}

impl<R: BufRead> DelimitedRecords<R> {
    pub fn new(input: R, delimiter: Delimiter, quoting: Quoting) -> Self {
        let parser = ReaderBuilder::new()
            .delimiter(delimiter.byte())
            .quoting(quoting != Quoting::None)
            .escape((quoting == Quoting::Backslash).then_some(b'\\'))
            .build();
        Self {
            input,
            parser,
            delimiter,
            record: Record::new(MAX_BYTES),
            regrouped: Record::new(0),
            line: 1,
            last_byte: 0,
        }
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
        Ok(Some(if let Delimiter::Byte(_) = self.delimiter { &self.record } else { self.regroup() }))
    }

    fn regroup(&mut self) -> &Record {
        self.regrouped.restart(self.record.line);
        self.regrouped.spans_lines = self.record.spans_lines;
        match self.delimiter {
            Delimiter::Spaces(spaced) => spaced.regroup(&self.record, &mut self.regrouped),
            _ => regroup_at_two_colons(&self.record, &mut self.regrouped),
        }
        &self.regrouped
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
                let mut records = DelimitedRecords::new(input, Delimiter::Byte(b','), Quoting::Doubled);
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
        let mut records = DelimitedRecords::new(text.as_bytes(), Delimiter::Byte(b','), Quoting::Doubled);
        records.read().unwrap();
        assert!(records.read().err().unwrap().message.starts_with("line 2: "));
    }
}
