//! What an import has read, and its summary.

use std::time::Duration;

use signin_engine::day::{Day, Span};

use super::progress::Acknowledged;
use crate::dataset::Definition;
use crate::file::Rows;
use crate::numbers::{counted, grouped};

/// Counts of a file's rows.
pub struct Tally {
    pub rows: u64,
    pub bad_rows: u64,
    /// Titles, repeated headers and rows of empty cells.
    pub other_rows: u64,
    /// Good rows that are older than `KEEP` allows in the first pattern.
    pub expired_rows: u64,
    days: Span,
}

impl Tally {
    pub fn new() -> Self {
        Self { rows: 0, bad_rows: 0, other_rows: 0, expired_rows: 0, days: Span::new(Day::LAST, Day::FIRST) }
    }

    /// Counts a good row.
    #[inline]
    pub fn add(&mut self, day: Day) {
        self.rows += 1;
        self.days = Span::new(self.days.first.min(day), self.days.last.max(day));
    }

    /// The lines that end an import. `acknowledged` is `None` after a dry run.
    pub fn summary(
        &self,
        file: &Rows,
        from_records: &Definition,
        acknowledged: Option<Acknowledged>,
        took: Duration,
    ) -> String {
        let rows = counted(self.rows, "row");
        let seconds = took.as_secs_f64();
        let mut summary = match acknowledged {
            None => format!("Checked {rows}; nothing was written."),
            Some(_) => {
                format!(
                    "Imported {rows} in {seconds:.2} s ({} a second).",
                    grouped((self.rows as f64 / seconds) as u64)
                )
            }
        };
        let not_data = || format!("{} (title, blank or the header again)", counted(self.other_rows, "row"));
        let expired = || format!("{}, which only the ALSO patterns hold", counted(self.expired_rows, "row"));
        let details = [
            ("check-ins:", acknowledged.map(describe_checkins)),
            ("days:", (!self.days.is_empty()).then(|| format!("{} to {}", self.days.first, self.days.last))),
            ("recorded:", Some(from_records.to_string()).filter(|options| !options.is_empty())),
            ("past KEEP:", (self.expired_rows > 0).then(expired)),
            ("dates:", file.days.describe_order()),
            ("times:", file.days.describe_zones()),
            ("columns:", Some(file.columns.describe())),
            ("not data:", (self.other_rows > 0).then(not_data)),
            ("left out:", (self.bad_rows > 0).then(|| counted(self.bad_rows, "bad row"))),
        ];
        for (label, detail) in details {
            summary.extend(detail.map(|detail| format!("\n  {label:<10} {detail}")));
        }
        summary
    }
}

fn describe_checkins(Acknowledged { new, already_there, sent_twice, .. }: Acknowledged) -> String {
    let known = format!("{} new, {} already there", grouped(new), grouped(already_there));
    match sent_twice {
        0 => known,
        _ => format!("{known}, {} sent twice after an interruption (stored, and perhaps new)", grouped(sent_twice)),
    }
}
