//! The sink that writes check-ins as lines of text.

use std::io::Write;

use signin_engine::day::{Day, spell_all};
use signin_engine::error;
use signin_engine::text::Quoted;

use crate::failure::{Failure, Result};
use crate::file::Users;
use crate::pipeline::{CheckIns, Rejection, Sink};
use crate::spreadsheet::MOST_DIGITS;

/// Lines are gathered until they take this much.
const BUFFER_BYTES: usize = 256 << 10;
/// A cell is quoted if it has a quote, a line break, or anything that a reader might take for the delimiter.
const QUOTED: &[u8] = b"\"\r\n,;\t|";

/// The values of `--format`.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// For import or a spreadsheet: an apostrophe guards a user that it would run as a formula or round as a number
    Csv,
    /// For a program: CSV with every user byte for byte
    RawCsv,
    /// An object on each line; users are strings
    Jsonl,
}

/// Writes one export. All the lines of a user begin alike, so that beginning is made once.
pub struct RowWriter<'a> {
    format: Format,
    out: &'a mut dyn Write,
    lines: Vec<u8>,
    /// What stands before the day in the lines of the latest user.
    opening: Vec<u8>,
    /// How each day since 1970 is written, as far as they have been needed.
    spellings: Vec<[u8; 10]>,
    rows: u64,
}

impl<'a> RowWriter<'a> {
    pub fn new(format: Format, out: &'a mut dyn Write) -> Self {
        let lines = if format == Format::Jsonl { Vec::new() } else { b"user,day\n".into() };
        Self { format, out, lines, opening: Vec::new(), spellings: Vec::new(), rows: 0 }
    }

    /// Writes the last lines. Returns how many rows there were.
    pub fn finish(self) -> Result<u64> {
        self.out.write_all(&self.lines)?;
        self.out.flush()?;
        Ok(self.rows)
    }

    fn begin_user(&mut self, CheckIns { user, number, .. }: CheckIns) -> Result<(), Rejection> {
        let text = || {
            str::from_utf8(user)
                .map_err(|_| error!("the user {} is not UTF-8; only --format raw-csv can hold it", Quoted(user)))
        };
        self.opening.clear();
        match self.format {
            Format::Jsonl => {
                self.opening.extend(b"{\"user\":");
                serde_json::to_writer(&mut self.opening, text()?).expect("a string can be written to memory");
                self.opening.extend(b",\"day\":\"");
            }
            Format::Csv | Format::RawCsv if number.is_some() && user.len() <= MOST_DIGITS => {
                self.opening.extend_from_slice(user);
                self.opening.push(b',');
            }
            Format::Csv => {
                self.push_cell(&Users::cell_for(text()?.as_bytes()));
            }
            Format::RawCsv => self.push_cell(user),
        }
        Ok(())
    }

    fn push_cell(&mut self, cell: &[u8]) {
        if cell.iter().any(|byte| QUOTED.contains(byte)) {
            let mut quoted = vec![0; 2 * cell.len()];
            let (_, _, length) = csv_core::quote(cell, &mut quoted, b'"', b'\\', true);
            self.opening.extend([b"\"", &quoted[..length], b"\""].concat());
        } else {
            self.opening.extend_from_slice(cell);
        }
        self.opening.push(b',');
    }
}

impl Sink for RowWriter<'_> {
    fn add(&mut self, check_ins: CheckIns) -> Result<(), Rejection> {
        self.begin_user(check_ins)?;
        let last_day = check_ins.days[check_ins.days.len() - 1];
        if self.spellings.len() <= last_day.0 as usize {
            self.spellings.extend(spell_all((self.spellings.len() as i32..=last_day.0).map(Day)));
        }
        for day in check_ins.days {
            self.lines.extend_from_slice(&self.opening);
            self.lines.extend_from_slice(&self.spellings[day.0 as usize]);
            match self.format {
                Format::Jsonl => self.lines.extend_from_slice(b"\"}\n"),
                Format::Csv | Format::RawCsv => self.lines.push(b'\n'),
            }
        }
        self.rows += check_ins.days.len() as u64;
        if self.lines.len() >= BUFFER_BYTES {
            self.out.write_all(&self.lines).map_err(Failure::from)?;
            self.lines.clear();
        }
        Ok(())
    }
}
