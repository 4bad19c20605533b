//! What a sink has written, for the summary.

use std::time::Duration;

use crate::numbers::{counted, grouped};

/// The lines of a summary below its first, each with a label such as `days:`. A line without a text is left out.
pub type Details = Vec<(&'static str, Option<String>)>;

/// What became of all the rows.
pub struct Outcome {
    /// Whether they were only checked.
    pub dry_run: bool,
    /// What changed on the server.
    pub changes: Details,
    /// What else there is to say of the keys.
    pub notes: Details,
}

impl Outcome {
    /// The summary of a command that has `done` so many `rows` of `days`, with the `details` of its source.
    pub fn summary(self, done: &str, rows: u64, took: Duration, days: Option<String>, details: Details) -> String {
        let seconds = took.as_secs_f64();
        let rate = grouped((rows as f64 / seconds) as u64);
        let rows = counted(rows, "row");
        let mut summary = match self.dry_run {
            true => format!("Checked {rows}; nothing was written."),
            false => format!("{done} {rows} in {seconds:.2} s ({rate} a second)."),
        };
        let changes = self.changes.into_iter().filter(|_| !self.dry_run);
        for (label, detail) in changes.chain([("days:", days)]).chain(self.notes).chain(details) {
            summary.extend(detail.map(|detail| format!("\n  {label:<10} {detail}")));
        }
        summary
    }
}
