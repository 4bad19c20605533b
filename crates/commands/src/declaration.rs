//! What is declared about each command. The server's flags, arity and docs come from it, and so does all that
//! `signin-cli` knows of a report.

use signin_engine::Result;

use crate::options::Options;
use crate::syntax::{Opt, Value};

/// Everything about a command but its code.
pub struct Declaration {
    pub name: &'static str,
    pub summary: &'static str,
    pub complexity: &'static str,
    pub effect: Effect,
    /// What the first argument, the one key that the server sees, is called.
    pub key: &'static str,
    /// The arguments that must follow it.
    pub values: &'static [Value],
    /// In groups, so that families of commands can share them.
    pub options: &'static [&'static [Opt]],
    /// Set for a report about everyone. Any other command is a user's request, and the module serves those first.
    pub report: Option<Report>,
}

/// What a command does to the keys of its first argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// Writes them.
    WritesKey,
    /// Reads them, and writes another key.
    WritesElsewhere,
}

/// A report's reply as a table, and how to put together the replies for separate groups of users.
pub struct Report {
    pub columns: &'static [&'static str],
    /// Names the columns that follow those, where they depend on the call's options.
    pub further_columns: fn(&Options) -> Result<Vec<String>>,
    pub rows: RowShape,
    pub merge: Merge,
}

/// How a reply holds the rows of its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowShape {
    /// One number.
    Single,
    /// An array of rows. An array inside a row holds further cells.
    Rows,
    /// A map, with a row for each pair.
    Pairs,
    /// An array of numbers. The first column is their position, from 1.
    Numbered,
    /// An array of rows whose first cell is a user.
    UserRows,
    /// A cursor and an array of users. The first value of the call is the cursor, and 0 follows the last page.
    UserPages,
}

/// How the replies for separate groups of users, such as buckets, make the reply for all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    /// The numbers add up, and everything else is the same in each reply.
    Sum,
    /// Rows that have the same first cell add up, and are sorted by it.
    SumByFirstCell,
    /// The rows with the highest second cell, as many as the first value of the call says. Ties go to the lower bit.
    Best,
    /// One list follows the other.
    Concatenate,
    /// The replies can't be merged. Each user's rank follows from their score, and the merged numbers of users with each.
    Ranks,
}

impl Report {
    /// A report with the same columns in every call.
    pub const fn new(columns: &'static [&'static str], rows: RowShape, merge: Merge) -> Self {
        Self { columns, further_columns: |_| Ok(Vec::new()), rows, merge }
    }
}

impl Declaration {
    /// All options that the command accepts.
    pub fn options(&self) -> impl Iterator<Item = Opt> {
        self.options.iter().flat_map(|group| group.iter().copied())
    }

    pub fn accepts(&self, option: Opt) -> bool {
        self.options().any(|own| own == option)
    }

    /// The fewest words of a call, counting the command's own name.
    pub fn least_arguments(&self) -> usize {
        2 + self.values.len()
    }

    /// Whether a call may have more words than that.
    pub fn takes_more(&self) -> bool {
        !self.options.is_empty() || matches!(self.values.last(), Some(Value::Many(_)))
    }

    /// The command with the arguments that it requires, as in `SIGNIN.ACTIVE pattern from to`.
    pub fn usage(&self) -> String {
        self.values.iter().fold(format!("{} {}", self.name, self.key), |usage, value| format!("{usage} {value}"))
    }
}
