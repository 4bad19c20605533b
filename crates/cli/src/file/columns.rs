//! Finds, in the start of a file, its delimiter, its columns and the line where the rows begin.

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
    /// `None` in a file that only gives each user a value.
    pub day: Option<usize>,
    /// The column of `--split`.
    pub value: Option<usize>,
    /// Cells in a row.
    pub width: usize,
    /// The line of the header or, without one, of the first row.
    pub line: u64,
    /// The names of all the columns.
    pub header: Option<Vec<Vec<u8>>>,
}

impl Columns {
    pub fn find(head: &[u8], options: &FormatOptions, days: &Days) -> Result<Self> {
        let user = if options.without_days { ColumnQuery::user_of_table } else { ColumnQuery::user };
        let finder = Finder {
            head,
            options,
            days,
            user: user(options.user.as_deref()),
            day: (!options.without_days).then(|| ColumnQuery::day(options.day.as_deref())),
            value: options.split.as_deref().map(ColumnQuery::value),
        };
        let mut found = Vec::new();
        for delimiter in DELIMITERS {
            found.extend(finder.under_header(delimiter)?.or_else(|| finder.without_header(delimiter)));
        }
        let columns = found.into_iter().min_by_key(|columns| (columns.header.is_none(), columns.line));
        let columns = columns.ok_or_else(|| not_found(head, options))?;
        finder.check_title(&columns)?;
        Ok(columns)
    }

    /// Whether `row` is the header again, as where several exports were joined.
    pub fn is_header(&self, row: &Record) -> bool {
        self.header.as_ref().is_some_and(|names| {
            row.cell(self.user).ends_with(&names[self.user])
                && self.day.or(self.value).is_some_and(|other| row.cell(other) == names[other])
        })
    }

    /// For the summary.
    pub fn describe(&self) -> String {
        let name = |column: usize| match &self.header {
            Some(names) => Quoted(&names[column]).to_string(),
            None => format!("column {}", column + 1),
        };
        let columns = [("users", Some(self.user)), ("days", self.day), ("values", self.value)].into_iter();
        let places: Vec<_> =
            columns.filter_map(|(what, column)| Some(format!("{what} in {}", name(column?)))).collect();
        match self.header {
            Some(_) => format!("{} (header on line {})", places.join(", "), self.line),
            None => format!("{} (no header)", places.join(", ")),
        }
    }
}

/// The search for the columns in the `head` of a file.
struct Finder<'a> {
    head: &'a [u8],
    options: &'a FormatOptions,
    days: &'a Days,
    user: ColumnQuery<'a>,
    day: Option<ColumnQuery<'a>>,
    value: Option<ColumnQuery<'a>>,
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
        let mut rows_seen = 0;
        let found = self.search(delimiter, |row| {
            rows_seen += 1;
            // Without days, and with its values given by number, nothing tells a title from a row.
            let may_be_header = rows_seen == 1 || self.day.is_some() || self.value?.position().is_none();
            (may_be_header && self.is_header(row)).then(|| self.columns_under(row, delimiter))
        });
        found.transpose()
    }

    /// Whether `row` names every column that is looked for.
    fn is_header(&self, row: &Record) -> bool {
        let name = |query: ColumnQuery| query.candidates(row).first().map(|column| row.cell(*column));
        let has_letters = |cell: &[u8]| String::from_utf8_lossy(cell).contains(char::is_alphabetic);
        if !name(self.user).is_some_and(has_letters) || self.value.is_some_and(|value| name(value).is_none()) {
            return false;
        }
        // Columns given by number match any row. It is a header only if the day's cell has letters and no digits or,
        // without days, if the user's has a usual name.
        match self.day {
            Some(day) => name(day).is_some_and(|name| {
                has_letters(name) && (day.position().is_none() || !name.iter().any(u8::is_ascii_digit))
            }),
            None => match self.user.position().zip(self.value.and_then(ColumnQuery::position)) {
                Some((user, _)) => ColumnQuery::user_of_table(None).candidates(row).contains(&user),
                None => true,
            },
        }
    }

    fn columns_under(&self, header: &Record, delimiter: u8) -> Result<Columns> {
        let choose = |query: ColumnQuery| query.choose(header, &query.candidates(header));
        let user = choose(self.user)?;
        let day = self.day.map(choose).transpose()?;
        let value = self.value.map(choose).transpose()?;
        require!(Some(user) != day, Usage, "--user and --day are the same column");
        require!(Some(user) != value, Usage, "--user and --split are the same column");
        let names = header.cells().map(<[u8]>::to_vec).collect();
        Ok(Columns { delimiter, user, day, value, width: header.len(), line: header.line, header: Some(names) })
    }

    /// The columns of a file that has no header, as SELECT INTO OUTFILE and COPY write by default.
    fn without_header(&self, delimiter: u8) -> Option<Columns> {
        let value = match self.value {
            Some(value) => Some(value.position()?),
            None => None,
        };
        self.search(delimiter, |row| {
            let positions = match self.day {
                Some(day) => self.positions(row, day).map(|(user, day)| (user, Some(day))),
                None if self.options.user.is_none() && row.len() == 2 => Some((usize::from(value == Some(0)), None)),
                None => self.user.position().map(|user| (user, None)),
            };
            let fits = |(user, day): &(usize, Option<usize>)| {
                *user < row.len() && day.iter().chain(&value).all(|other| other != user && *other < row.len())
            };
            Some(positions.filter(fits).map(|(user, day)| Columns {
                delimiter,
                user,
                day,
                value,
                width: row.len(),
                line: row.line,
                header: None,
            }))
        })?
    }

    /// The indexes of the user's and the day's column: as given by number, or as a row of two cells shows them.
    fn positions(&self, row: &Record, day: ColumnQuery) -> Option<(usize, usize)> {
        if self.options.user.is_some() || self.options.day.is_some() {
            return self.user.position().zip(day.position());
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
            let has_day = |day| self.days.resembles(row.cell(day));
            let is_data = decimal(row.cell(columns.user)).is_some() && columns.day.map_or(row.len() > 1, has_day);
            is_data.then_some(row.line)
        });
        match data.filter(|line| *line < columns.line) {
            Some(line) => Err(failure!(File, "line {line}: a row stands above the header on line {}", columns.line)),
            None => Ok(()),
        }
    }
}

fn not_found(head: &[u8], options: &FormatOptions) -> Failure {
    match head.split(|byte| b"\r\n".contains(byte)).find(|line| !line.trim_ascii().is_empty()) {
        None => failure!(File, "it is empty"),
        Some(_) if head.contains(&0) => failure!(
            File,
            "it is not plain text; save a workbook as CSV, unpack an archive, or name the encoding with --encoding"
        ),
        Some(line) if options.split.is_some() => failure!(
            File,
            "can't find the columns of {}, or number them from 1. The file begins with {}",
            if options.without_days {
                "users and values; name them with --user and --split"
            } else {
                "users, days and values; name them with --user, --day and --split"
            },
            Quoted(line)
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
        Ok((found.delimiter.into(), found.user, found.day.unwrap(), found.line, found.header.is_some()))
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
    fn a_file_of_values_needs_no_days() {
        let describe = |text: &str, split: &str| {
            let options = FormatOptions { split: Some(split.into()), without_days: true, ..Default::default() };
            Columns::find(text.as_bytes(), &options, &Days::for_tests(None, None)).unwrap().describe()
        };
        assert_eq!(describe("id,email,Plan\n", "plan"), "users in 'id', values in 'Plan' (header on line 1)");
        assert_eq!(describe("uid,plan\n", "2"), "users in 'uid', values in 'plan' (header on line 1)");
        assert_eq!(describe("ann,free\nuser,paid\n", "2"), "users in column 1, values in column 2 (no header)");
    }

    #[test]
    fn doubts_are_errors() {
        assert!(find("user,day,date\n", None, None).unwrap_err().contains("choose one with --day"));
        assert!(find("1,2025-01-01\nuser,day\n", None, None).unwrap_err().contains("line 1: a row stands above"));
    }
}
