//! What an import has read, and its summary.

use std::time::Duration;

use signin_engine::day::{Day, Span};

use super::sender::Written;
use crate::numbers::{counted, grouped};

pub struct Tally {
    pub rows: u64,
    pub bad_rows: u64,
    /// Titles, repeated headers and rows of empty cells.
    pub other_rows: u64,
    days: Span,
}

impl Tally {
    pub fn new() -> Self {
        Self { rows: 0, bad_rows: 0, other_rows: 0, days: Span::new(Day::LAST, Day::FIRST) }
    }

    #[inline]
    pub fn add(&mut self, day: Day) {
        self.rows += 1;
        self.days = Span::new(self.days.first.min(day), self.days.last.max(day));
    }

    /// `written` is `None` after a dry run.
    pub fn summary(&self, columns: &str, written: Option<&Written>, took: Duration) -> String {
        let rows = counted(self.rows, "row");
        let mut lines = match written {
            None => vec![format!("Checked {rows}; nothing was written.")],
            Some(written) => vec![
                format!(
                    "Imported {rows} in {:.2} s ({} a second).",
                    took.as_secs_f64(),
                    grouped((self.rows as f64 / took.as_secs_f64()) as u64)
                ),
                format!(
                    "  check-ins: {} new, {} already there",
                    grouped(written.new),
                    grouped(written.rows - written.new)
                ),
            ],
        };
        if !self.days.is_empty() {
            lines.push(format!("  days:      {} to {}", self.days.first, self.days.last));
        }
        lines.push(format!("  columns:   {columns}"));
        if self.other_rows > 0 {
            lines.push(format!("  not data:  {} (title, blank or the header again)", counted(self.other_rows, "row")));
        }
        if self.bad_rows > 0 {
            lines.push(format!("  left out:  {}", counted(self.bad_rows, "bad row")));
        }
        lines.join("\n")
    }
}
