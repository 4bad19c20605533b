//! Rows as a table for the eye, as CSV or as JSON. Text stays text in each.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::table::Cell;
use crate::numbers::grouped;
use crate::spreadsheet;

/// The values of `--format`.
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

/// Writes the rows of one answer.
pub trait Output {
    fn row(&mut self, cells: Vec<Cell>) -> io::Result<()>;
    /// Writes what is still held back. It must be called after the last row.
    fn finish(&mut self) -> io::Result<()>;
}

impl Format {
    /// Begins an answer with these column names.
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

/// Holds the lines back until the width of each column is known.
struct Table<W> {
    out: W,
    lines: Vec<Vec<String>>,
    /// For each column, whether it holds text, which is aligned left.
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

/// `text` with its control characters escaped, so that a terminal shows them and doesn't obey them.
fn printable(text: &[u8]) -> String {
    let mut shown = String::new();
    for c in String::from_utf8_lossy(text).chars() {
        if c.is_control() { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

struct Csv<W: Write> {
    out: csv::Writer<W>,
    /// Whether the file is meant for a spreadsheet.
    guarded: bool,
}

impl<W: Write> Output for Csv<W> {
    fn row(&mut self, cells: Vec<Cell>) -> io::Result<()> {
        Ok(self.out.write_record(cells.into_iter().map(|cell| match cell {
            Cell::Nil => Vec::new(),
            Cell::Count(count) => count.to_string().into(),
            Cell::Text(text) if self.guarded => spreadsheet::guarded(&text),
            Cell::Text(text) => text,
        }))?)
    }

    fn finish(&mut self) -> io::Result<()> {
        self.out.flush()
    }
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
}
