//! Rows as a table for the eye, as CSV or as JSON. Text stays text in each.

use std::io::{self, Write};

use signin_engine::text::canonical_decimal;
use unicode_width::UnicodeWidthStr;

use super::table::Cell;
use crate::numbers::grouped;

/// A spreadsheet shows a longer number as 1.23457E+11, and saves it so.
const SPREADSHEET_DIGITS: usize = 11;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Aligned columns
    Table,
    /// For a spreadsheet: an apostrophe guards text that it would run as a formula or round as a number
    Csv,
    /// For a program: CSV with every text byte for byte
    RawCsv,
    /// An array of objects; users are strings
    Json,
}

pub trait Output {
    fn row(&mut self, cells: Vec<Cell>) -> io::Result<()>;
    fn finish(&mut self) -> io::Result<()>;
}

impl Format {
    pub fn start<'a>(self, columns: Vec<String>, out: impl Write + 'a) -> io::Result<Box<dyn Output + 'a>> {
        Ok(match self {
            Self::Table => Box::new(Table { out, lines: vec![columns], is_text: Vec::new() }),
            Self::Csv | Self::RawCsv => {
                let mut out = csv::Writer::from_writer(out);
                out.write_record(columns)?;
                Box::new(Csv { out, guarded: self == Self::Csv })
            }
            Self::Json => Box::new(Json { out, columns, is_empty: true }),
        })
    }
}

struct Table<W> {
    out: W,
    lines: Vec<Vec<String>>,
    is_text: Vec<bool>,
}

impl<W: Write> Output for Table<W> {
    fn row(&mut self, cells: Vec<Cell>) -> io::Result<()> {
        self.is_text = cells.iter().map(|cell| matches!(cell, Cell::Text(_))).collect();
        let shown = |cell: Cell| match cell {
            Cell::Nil => "-".into(),
            Cell::Count(count) => grouped(count.unsigned_abs()),
            Cell::Text(text) => printable(&text),
        };
        self.lines.push(cells.into_iter().map(shown).collect());
        // A list of users has nothing to line up, and may be too long to hold.
        if self.is_text == [true] { self.finish() } else { Ok(()) }
    }

    fn finish(&mut self) -> io::Result<()> {
        let width = |column: usize| self.lines.iter().map(|line| line[column].width()).max().unwrap_or(0);
        let widths: Vec<_> = (0..self.lines.first().map_or(0, Vec::len)).map(width).collect();
        for line in self.lines.drain(..) {
            let padded = line.iter().zip(&widths).enumerate().map(|(column, (text, width))| {
                let padding = " ".repeat(if self.is_text == [true] { 0 } else { width - text.width() });
                if self.is_text.get(column) == Some(&true) { text.clone() + &padding } else { padding + text }
            });
            writeln!(self.out, "{}", padded.collect::<Vec<_>>().join("  "))?;
        }
        Ok(())
    }
}

/// With nothing that a terminal would obey.
fn printable(text: &[u8]) -> String {
    let mut shown = String::new();
    for c in String::from_utf8_lossy(text).chars() {
        if c.is_control() { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

struct Csv<W: Write> {
    out: csv::Writer<W>,
    guarded: bool,
}

impl<W: Write> Output for Csv<W> {
    fn row(&mut self, cells: Vec<Cell>) -> io::Result<()> {
        Ok(self.out.write_record(cells.into_iter().map(|cell| match cell {
            Cell::Nil => Vec::new(),
            Cell::Count(count) => count.to_string().into(),
            Cell::Text(text) if self.guarded && spreadsheet_would_change(&text) => [b"'", &text[..]].concat(),
            Cell::Text(text) => text,
        }))?)
    }

    fn finish(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

fn spreadsheet_would_change(text: &[u8]) -> bool {
    let text = text.trim_ascii();
    let is_number = str::from_utf8(text).is_ok_and(|text| text.parse::<f64>().is_ok_and(f64::is_finite));
    let survives = canonical_decimal(text).is_some() && text.len() <= SPREADSHEET_DIGITS;
    matches!(text, [b'=' | b'+' | b'-' | b'@' | b'\'', ..]) || is_number && !survives
}

struct Json<W> {
    out: W,
    columns: Vec<String>,
    is_empty: bool,
}

impl<W: Write> Output for Json<W> {
    fn row(&mut self, cells: Vec<Cell>) -> io::Result<()> {
        let fields = self.columns.iter().zip(cells).map(|(name, cell)| {
            let value: serde_json::Value = match cell {
                Cell::Nil => ().into(),
                Cell::Count(count) => count.into(),
                Cell::Text(text) => String::from_utf8_lossy(&text).into(),
            };
            (name.clone(), value)
        });
        self.out.write_all(if std::mem::take(&mut self.is_empty) { b"[\n  " } else { b",\n  " })?;
        Ok(serde_json::to_writer(&mut self.out, &serde_json::Map::from_iter(fields))?)
    }

    fn finish(&mut self) -> io::Result<()> {
        self.out.write_all(if self.is_empty { b"[]\n" } else { b"\n]\n" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(format: Format, rows: &[(&str, Cell)]) -> String {
        let mut bytes = Vec::new();
        let mut output = format.start(vec!["user".into(), "streak".into()], &mut bytes).unwrap();
        for (user, count) in rows {
            output.row(vec![Cell::Text(user.as_bytes().into()), count.clone()]).unwrap();
        }
        output.finish().unwrap();
        drop(output);
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn a_table_lines_up_wide_characters_and_disarms_escapes() {
        let table = written(Format::Table, &[("张三丰", Cell::Count(1234)), ("\n", Cell::Nil)]);
        assert_eq!(table, "user    streak\n张三丰   1,234\n\\n           -\n");
    }

    #[test]
    fn json_keeps_the_order_of_columns() {
        assert_eq!(written(Format::Json, &[("1", Cell::Nil)]), "[\n  {\"user\":\"1\",\"streak\":null}\n]\n");
        assert_eq!(written(Format::Json, &[]), "[]\n");
    }

    #[test]
    fn only_what_a_spreadsheet_would_change_is_guarded() {
        for text in ["=1+1", "\t@SUM(A1)", "-2", "007", "12e45", "10200000000000001", "1.10"] {
            assert!(spreadsheet_would_change(text.as_bytes()), "{text}");
        }
        for text in ["42", "13800138000", "2025-01-31", "nan", "ann@example.com"] {
            assert!(!spreadsheet_would_change(text.as_bytes()), "{text}");
        }
    }
}
