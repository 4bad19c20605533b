//! Where a file has its users and days.

use signin_engine::text::Quoted;

use super::conditions::Condition;
use super::record::Record;
use super::records::Syntax;
use crate::numbers::listed;

/// Where the users come from.
#[derive(Debug, PartialEq)]
pub enum UserSource {
    Column(usize),
    /// All rows are those of the user of `--user-id`.
    Given(Vec<u8>),
}

/// The syntax of a file, and the columns that an import reads.
#[derive(Debug, PartialEq)]
pub struct Columns {
    pub syntax: Syntax,
    pub user: UserSource,
    /// `None` in a file that only gives each user a value.
    pub day: Option<usize>,
    /// The column of `--split`.
    pub value: Option<usize>,
    /// Each `--where`, with its column.
    pub conditions: Vec<(usize, Condition)>,
    /// Cells in a row.
    pub width: usize,
    /// The line of the header or, without one, of the first row. It is 0 for JSON.
    pub line: u64,
    /// The names of the cells.
    pub header: Option<Vec<Vec<u8>>>,
    /// The columns that are not read, each as a message shows it.
    pub ignored: Vec<String>,
}

impl Columns {
    #[inline]
    pub fn user_column(&self) -> Option<usize> {
        if let UserSource::Column(column) = self.user { Some(column) } else { None }
    }

    /// The columns in which an empty cell has a meaning, so that a lost one would go unnoticed. Each comes with its option.
    pub fn that_may_be_empty(&self) -> impl Iterator<Item = (usize, &'static str)> {
        let conditions = self.conditions.iter().map(|(column, _)| (*column, "--where"));
        self.value.map(|column| (column, "--split")).into_iter().chain(conditions)
    }

    pub fn is_json(&self) -> bool {
        matches!(self.syntax, Syntax::Json(..))
    }

    /// Whether a row holds no data: it is blank, or the header again, as where several exports were joined.
    pub fn is_no_data(&self, row: &Record) -> bool {
        let is_header = |names: &Vec<Vec<u8>>| {
            let mut columns = [self.user_column(), self.day.or(self.value)].into_iter().flatten();
            // The first name may follow the byte-order mark of the joined file.
            columns
                .all(|column| matches!(row.cell(column).strip_suffix(&names[column][..]), Some(b"" | b"\xef\xbb\xbf")))
        };
        !self.is_json() && (row.is_blank() || self.header.as_ref().is_some_and(is_header))
    }

    /// For the summary.
    pub fn describe(&self) -> String {
        let place = |what, column: usize| match &self.header {
            Some(names) => format!("{what} in {}", Quoted(&names[column])),
            None => format!("{what} in column {}", column + 1),
        };
        let mut places = vec![match &self.user {
            UserSource::Column(column) => place("users", *column),
            UserSource::Given(user) => format!("user {} from --user-id", Quoted(user)),
        }];
        places.extend(self.day.map(|column| place("days", column)));
        places.extend(self.value.map(|column| place("values", column)));
        match self.header {
            _ if self.is_json() => format!("{} (JSON)", places.join(", ")),
            Some(_) => format!("{} (header on line {})", places.join(", "), self.line),
            None => format!("{} (no header)", places.join(", ")),
        }
    }

    /// For the summary, if any column is not read.
    pub fn describe_ignored(&self) -> Option<String> {
        (!self.ignored.is_empty()).then(|| listed(&self.ignored))
    }
}
