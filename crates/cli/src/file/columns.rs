//! Finds, in the start of a file, its delimiter, the two columns and the line where the rows begin.

use signin_engine::text::{Quoted, decimal};

use super::days::Days;
use super::header::ColumnQuery;
use super::options::FormatOptions;
use super::records::{Record, Records};
use crate::failure::{Failure, Result, failure, require};

const DELIMITERS: [u8; 4] = *b",\t;|";
/// How far down a header may stand.
const MAX_TITLE_ROWS: usize = 50;

/// Where a file has its users and days.
#[derive(Debug, PartialEq)]
pub struct Columns {
    pub delimiter: u8,
    pub user: usize,
    pub day: usize,
    /// Cells in a row.
    pub width: usize,
    /// The line of the header or, without one, of the first row.
    pub line: u64,
    /// The names of the user's and the day's column.
    pub header: Option<[Vec<u8>; 2]>,
}

impl Columns {
    pub fn find(head: &[u8], options: &FormatOptions, days: &Days) -> Result<Self> {
        let finder = Finder {
            head,
            options,
            days,
            user: ColumnQuery::user(options.user.as_deref()),
            day: ColumnQuery::day(options.day.as_deref()),
        };
        let mut found = Vec::new();
        for delimiter in DELIMITERS {
            found.extend(finder.under_header(delimiter)?.or_else(|| finder.without_header(delimiter)));
        }
        let columns = found.into_iter().min_by_key(|columns| (columns.header.is_none(), columns.line));
        let columns = columns.ok_or_else(|| not_found(head))?;
        finder.check_title(&columns)?;
        Ok(columns)
    }

    /// Whether `row` is the header again, as where several exports were joined.
    pub fn is_header(&self, row: &Record) -> bool {
        self.header.as_ref().is_some_and(|[user, day]| row.cell(self.user).ends_with(user) && row.cell(self.day) == day)
    }

    /// For the summary.
    pub fn describe(&self) -> String {
        match &self.header {
            Some([user, day]) => {
                format!("users in {}, days in {} (header on line {})", Quoted(user), Quoted(day), self.line)
            }
            None => format!("users in column {}, days in column {} (no header)", self.user + 1, self.day + 1),
        }
    }
}

/// The search for the columns in the `head` of a file.
struct Finder<'a> {
    head: &'a [u8],
    options: &'a FormatOptions,
    days: &'a Days,
    user: ColumnQuery<'a>,
    day: ColumnQuery<'a>,
}

impl Finder<'_> {
    /// The first thing that `look` finds in the top rows.
    fn search<T>(&self, delimiter: u8, mut look: impl FnMut(&Record) -> Option<T>) -> Option<T> {
        let mut records = Records::new(self.head, delimiter, self.options.quoting);
        for _ in 0..=MAX_TITLE_ROWS {
            if let Some(found) = Some(records.read().ok()??).filter(|row| !row.is_blank()).and_then(&mut look) {
                return Some(found);
            }
        }
        None
    }

    fn under_header(&self, delimiter: u8) -> Result<Option<Columns>> {
        let found = self.search(delimiter, |row| {
            let users = self.user.candidates(row);
            let days = self.day.candidates(row);
            let names = [row.cell(*users.first()?), row.cell(*days.first()?)];
            // Columns given by number match any row. It is a header only if both cells have letters, and the day's
            // has no digits.
            let is_name = |cell: &[u8]| String::from_utf8_lossy(cell).contains(char::is_alphabetic);
            if !names.into_iter().all(is_name)
                || self.day.position().is_some() && names[1].iter().any(u8::is_ascii_digit)
            {
                return None;
            }
            Some(self.user.choose(row, &users).and_then(|user| {
                let day = self.day.choose(row, &days)?;
                require!(user != day, Usage, "--user and --day are the same column");
                let header = Some(names.map(<[u8]>::to_vec));
                Ok(Columns { delimiter, user, day, width: row.len(), line: row.line, header })
            }))
        });
        found.transpose()
    }

    /// The columns of a file that has no header, as SELECT INTO OUTFILE and COPY write by default.
    fn without_header(&self, delimiter: u8) -> Option<Columns> {
        self.search(delimiter, |row| {
            let columns = self.positions(row).filter(|(user, day)| *user.max(day) < row.len() && user != day);
            Some(columns.map(|(user, day)| Columns {
                delimiter,
                user,
                day,
                width: row.len(),
                line: row.line,
                header: None,
            }))
        })?
    }

    /// The indexes of the user's and the day's column: as given by number, or as a row of two cells shows them.
    fn positions(&self, row: &Record) -> Option<(usize, usize)> {
        if self.options.user.is_some() || self.options.day.is_some() {
            return self.user.position().zip(self.day.position());
        }
        // A bare number such as 20250131 may be a user, so a cell like 2025-01-31 is the likelier day.
        let likeness = |index| {
            let cell = row.cell(index).trim_ascii();
            self.days.resembles(cell).then(|| decimal(cell).is_none())
        };
        let [first, second] = [0, 1].map(likeness);
        (row.len() == 2 && first != second).then_some(if first > second { (1, 0) } else { (0, 1) })
    }

    /// What stands above the header is passed over, so it must not be data.
    fn check_title(&self, columns: &Columns) -> Result<()> {
        let data = self.search(columns.delimiter, |row| {
            let is_data = decimal(row.cell(columns.user)).is_some() && self.days.resembles(row.cell(columns.day));
            is_data.then_some(row.line)
        });
        match data.filter(|line| *line < columns.line) {
            Some(line) => Err(failure!(File, "line {line}: a row stands above the header on line {}", columns.line)),
            None => Ok(()),
        }
    }
}

fn not_found(head: &[u8]) -> Failure {
    match head.split(|byte| b"\r\n".contains(byte)).find(|line| !line.trim_ascii().is_empty()) {
        None => failure!(File, "it is empty"),
        Some(_) if head.contains(&0) => failure!(
            File,
            "it is not plain text; save a workbook as CSV, unpack an archive, or name the encoding with --encoding"
        ),
        Some(line) => failure!(
            File,
            "can't find the columns of users and days; name them with --user and --day, or number them from 1. \
             The file begins with {}",
            Quoted(line)
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(text: &str, user: Option<&str>, day: Option<&str>) -> Result<(char, usize, usize, u64, bool), String> {
        let options = FormatOptions { user: user.map(Into::into), day: day.map(Into::into), ..Default::default() };
        let found =
            Columns::find(text.as_bytes(), &options, &Days::for_tests(None, None)).map_err(|error| error.message)?;
        Ok((found.delimiter.into(), found.user, found.day, found.line, found.header.is_some()))
    }

    #[test]
    fn usual_names_are_found_in_any_case_and_order() {
        assert_eq!(find("id;Created At;User ID\n", None, None), Ok((';', 2, 1, 1, true)));
        assert_eq!(find("Check-ins, 2025\n\nuid\tcreated_at\tsign_date\n", None, None), Ok(('\t', 0, 2, 3, true)));
        assert_eq!(find("签到时间,用户ID\n", None, None), Ok((',', 1, 0, 1, true)));
    }

    #[test]
    fn id_is_not_taken_for_the_user() {
        assert!(find("id,day\n1,2025-01-31\n", None, None).unwrap_err().contains("--user"));
    }

    #[test]
    fn columns_can_be_named_or_numbered() {
        assert_eq!(find("id,who,when\n", Some("WHO"), Some("3")), Ok((',', 1, 2, 1, true)));
        assert_eq!(find("9,ann,31 Jan 2025\n", Some("2"), Some("3")), Ok((',', 1, 2, 1, false)));
    }

    #[test]
    fn two_columns_need_no_header() {
        assert_eq!(find("2025-01-31\t20250101\n", None, None), Ok(('\t', 1, 0, 1, false)));
        assert!(find("20250131,20250101\n", None, None).is_err());
    }

    #[test]
    fn doubts_are_errors() {
        assert!(find("user,day,date\n", None, None).unwrap_err().contains("choose one with --day"));
        assert!(find("1,2025-01-01\nuser,day\n", None, None).unwrap_err().contains("line 1: a row stands above"));
    }
}
