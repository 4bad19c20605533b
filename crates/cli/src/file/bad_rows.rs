//! The rows that were left out, grouped by cause so that a thousand of one kind take a few lines.

use signin_engine::Error;

use crate::numbers::{counted, grouped};

/// Of each kind, this many rows are shown in full, and of this many more the lines are listed.
const SHOWN: u64 = 3;
const LISTED: usize = 10;
/// Rows of further kinds than this are counted together.
const MAX_KINDS: usize = 30;

/// Rows with one cause.
struct Kind {
    cause: String,
    first_line: u64,
    rows: u64,
    /// The first lines that were not shown, and the last line of all.
    further_lines: Vec<u64>,
    last_line: u64,
}

/// All bad rows so far.
#[derive(Default)]
pub struct BadRows {
    kinds: Vec<Kind>,
    of_other_kinds: u64,
}

impl BadRows {
    /// Counts a row, and tells whether it is one of the first of its kind, which the caller should show.
    pub fn add(&mut self, line: u64, error: &Error) -> bool {
        let cause = cause(&error.to_string());
        let Some(kind) = self.kinds.iter_mut().find(|kind| kind.cause == cause) else {
            let has_room = self.kinds.len() < MAX_KINDS;
            if has_room {
                self.kinds.push(Kind { cause, first_line: line, rows: 1, further_lines: Vec::new(), last_line: line });
            } else {
                self.of_other_kinds += 1;
            }
            return has_room;
        };
        kind.rows += 1;
        kind.last_line = line;
        if kind.rows > SHOWN && kind.further_lines.len() < LISTED {
            kind.further_lines.push(line);
        }
        kind.rows <= SHOWN
    }

    pub fn count(&self) -> u64 {
        self.kinds.iter().map(|kind| kind.rows).sum::<u64>() + self.of_other_kinds
    }

    /// A line for each kind of which not all rows were shown.
    pub fn describe_rest(&self) -> Vec<String> {
        let describe = |kind: &Kind| {
            let mut lines: Vec<_> = kind.further_lines.iter().map(u64::to_string).collect();
            let more = kind.rows - SHOWN;
            if more > LISTED as u64 {
                lines.push(format!("... {}", kind.last_line));
            }
            let noun = if more == 1 { "line" } else { "lines" };
            format!("{} like line {}: {noun} {}", counted(more, "more row"), kind.first_line, lines.join(", "))
        };
        let others =
            (self.of_other_kinds > 0).then(|| format!("{} more with other causes", grouped(self.of_other_kinds)));
        self.kinds.iter().filter(|kind| kind.rows > SHOWN).map(describe).chain(others).collect()
    }
}

/// A message without what differs from row to row: the cell that it quotes, and its numbers.
fn cause(message: &str) -> String {
    let opening = if message.starts_with('\'') { Some(("", message)) } else { message.split_once(" '") };
    let (before, after) = match opening {
        Some((before, quoted)) => (before, quoted.split_once("' ").map_or("", |(_, after)| after)),
        None => (message, ""),
    };
    before.chars().chain(after.chars()).filter(|c| !c.is_ascii_digit()).collect()
}
