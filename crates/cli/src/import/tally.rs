//! What an import has read, and its summary.

use std::time::Duration;

use crate::file::{BadRows, Rows};
use crate::numbers::counted;
use crate::pipeline::{Count, Outcome};

/// Counts of a file's rows.
#[derive(Default)]
pub struct Tally {
    pub good: Count,
    pub bad_rows: BadRows,
}

impl Tally {
    /// The lines that end an import.
    pub fn summary(&self, file: &Rows, outcome: Outcome, took: Duration) -> String {
        let bad_rows = self.bad_rows.count();
        let mut details = file.describe();
        details.push(("left out:", (bad_rows > 0).then(|| counted(bad_rows, "bad row"))));
        let days = self.good.describe_days().filter(|_| file.columns.day.is_some());
        outcome.summary("Imported", self.good.rows, took, days, details)
    }
}
