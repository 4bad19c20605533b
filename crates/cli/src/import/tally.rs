//! What an import has read, and its summary.

use std::time::Duration;

use crate::file::Rows;
use crate::numbers::counted;
use crate::pipeline::{Count, Outcome};

/// Counts of a file's rows.
#[derive(Default)]
pub struct Tally {
    pub good: Count,
    pub bad_rows: u64,
    /// Titles, repeated headers and rows of empty cells.
    pub other_rows: u64,
}

impl Tally {
    /// The lines that end an import.
    pub fn summary(&self, file: &Rows, outcome: Outcome, took: Duration) -> String {
        let not_data = || format!("{} (title, blank or the header again)", counted(self.other_rows, "row"));
        let details = vec![
            ("dates:", file.days.describe_order()),
            ("times:", file.days.describe_zones()),
            ("columns:", Some(file.columns.describe())),
            ("not data:", (self.other_rows > 0).then(not_data)),
            ("left out:", (self.bad_rows > 0).then(|| counted(self.bad_rows, "bad row"))),
        ];
        let days = self.good.describe_days().filter(|_| file.columns.day.is_some());
        outcome.summary("Imported", self.good.rows, took, days, details)
    }
}
