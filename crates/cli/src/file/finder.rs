//! Finds, in the start of a file, its syntax, its columns and the line where the rows begin.

use std::cmp::Reverse;

use signin_engine::text::{Quoted, decimal};

use super::columns::{Columns, UserSource};
use super::days::Days;
use super::delimited::Delimiter;
use super::diagnosis;
use super::header::{ColumnQuery, Likeness, Role};
use super::json::Framing;
use super::json_fields::MAX_PATHS;
use super::json_table::JsonTable;
use super::options::FormatOptions;
use super::records::Syntax;
use super::spaced::{Spaced, time_words};
use super::table::{Table, TopRow};
use crate::failure::{Result, failure, require};

/// How much of a file is searched.
pub const HEAD_BYTES: usize = 256 << 10;

impl Columns {
    /// `head` is the start of the text, of up to [`HEAD_BYTES`].
    pub fn find(head: &[u8], options: &FormatOptions, days: &Days) -> Result<Self> {
        require!(options.user_id.is_none() || !options.without_days, Usage, "--user-id needs date fields in --key");
        diagnosis::check_is_text(head)?;
        let finder = Finder { options, days, queries: options.queries() };
        let columns = match Framing::of(head) {
            Some(framing) => finder.in_json(head, framing)?,
            None => finder.in_delimited(head)?,
        };
        let user = columns.user_column();
        require!(user.is_none() || user != columns.day, Usage, "--user and --day are the same column");
        require!(user.is_none() || user != columns.value, Usage, "--user and --split are the same column");
        Ok(columns)
    }
}

/// A row that names every column.
struct Header<'t> {
    table: &'t Table,
    row: &'t TopRow,
    below: &'t [TopRow],
    likeness: Likeness,
}

impl Header<'_> {
    /// Of several, the one with the least doubt is the header, and those above it are titles. A title is more likely
    /// to have only spaces between its words, or only similar names, as `Account,Report date` has.
    fn doubt(&self) -> (bool, bool, u64, Reverse<usize>) {
        let is_prose = matches!(self.table.delimiter, Delimiter::Spaces(_)) || self.row.cells.len() == 1;
        (is_prose, self.likeness == Likeness::Similar, self.row.line, Reverse(self.row.cells.len()))
    }
}

/// The search for the columns. A *choice* is the index of a column for each of the `queries`.
struct Finder<'a> {
    options: &'a FormatOptions,
    days: &'a Days,
    queries: Vec<ColumnQuery<'a>>,
}

impl Finder<'_> {
    fn in_json(&self, head: &[u8], framing: Framing) -> Result<Columns> {
        require!(self.queries.len() <= MAX_PATHS, Usage, "--where is given too often for a JSON file");
        let table = JsonTable::read(head, framing);
        let examples = [TopRow { line: 0, cells: table.examples.clone() }];
        let path_for = |query: &ColumnQuery| match (&query.candidates(&table.paths, Likeness::Similar)[..], query.given)
        {
            // In a long file the field may first appear further down. `Rows` tells if it never does.
            ([], Some(given)) if head.len() >= HEAD_BYTES && table.objects > 0 => Ok(given.into()),
            ([], _) => Err(diagnosis::in_json(head, &table, &self.queries)),
            (candidates, _) => Ok(table.paths[self.choose(*query, &table.paths, candidates, &examples)?].clone()),
        };
        let mut paths: Vec<Vec<u8>> = Vec::new();
        let mut choice = Vec::new();
        for path in self.queries.iter().map(path_for) {
            let path = path?;
            choice.push(paths.iter().position(|known| *known == path).unwrap_or_else(|| {
                paths.push(path);
                paths.len() - 1
            }));
        }
        let ignored = table.paths.iter().filter(|path| !paths.contains(path)).map(|path| Quoted(path).to_string());
        let header = TopRow { line: 0, cells: paths.clone() };
        Ok(Columns { ignored: ignored.collect(), ..self.columns(Syntax::Json(framing, paths), &choice, &header, true) })
    }

    fn in_delimited(&self, head: &[u8]) -> Result<Columns> {
        let tables = Table::all(head, self.options.quoting);
        let searches =
            tables.iter().flat_map(|table| [Likeness::Same, Likeness::Similar].map(|likeness| (table, likeness)));
        let headers = searches.filter_map(|(table, likeness)| self.header_in(table, likeness));
        if let Some(Header { table, row, below, likeness }) = headers.min_by_key(Header::doubt) {
            let choose =
                |query: &ColumnQuery| self.choose(*query, &row.cells, &query.candidates(&row.cells, likeness), below);
            let choice: Result<Vec<_>> = self.queries.iter().map(choose).collect();
            let choice = choice.map_err(|failure| failure.about(format_args!("line {}", row.line)))?;
            let columns = self.delimited_columns(table, &choice, row, true);
            self.check_title(table, &columns)?;
            return Ok(columns);
        }
        let without_header = tables.iter().filter_map(|table| {
            let row = table.rows.first().filter(|row| table.suits(row))?;
            let columns = self.delimited_columns(table, &self.choose_by_number(table, row)?, row, false);
            Some((columns.day.is_some_and(|day| !self.days.resembles(row.cell(day))), columns))
        });
        let best = without_header.min_by_key(|(lacks_a_day, _)| *lacks_a_day).map(|(_, columns)| columns);
        best.ok_or_else(|| diagnosis::in_delimited(head, &tables, &self.queries, self.days))
    }

    /// The first row of `table` that names every column.
    fn header_in<'t>(&self, table: &'t Table, likeness: Likeness) -> Option<Header<'t>> {
        // Without days, and with its values given by number, nothing tells a title from a row.
        let only_the_first =
            self.options.without_days && self.query(Role::Value).is_none_or(|value| value.position().is_some());
        let mut rows = table.possible_headers().take(if only_the_first { 1 } else { usize::MAX });
        let names_all = |row| self.queries.iter().all(|query| self.is_named_in(row, *query, likeness));
        // Any sentence may have the words `user` and `day`, so between spaces the rows below must bear a header out.
        let is_borne_out = |row: &TopRow, below: &[TopRow]| match (table.delimiter, self.query(Role::Day)) {
            (Delimiter::Spaces(_), Some(day)) => {
                day.candidates(&row.cells, likeness).iter().any(|column| self.holds_days(below, *column))
            }
            _ => true,
        };
        let (row, below) = rows.find(|(row, below)| names_all(row) && is_borne_out(row, below))?;
        Some(Header { table, row, below, likeness })
    }

    fn holds_days(&self, rows: &[TopRow], column: usize) -> bool {
        rows.iter().any(|row| self.days.resembles(row.cell(column)))
    }

    /// Whether `row` has the name of a column. One that was given by number is in any row, so its cell must be a name.
    fn is_named_in(&self, row: &TopRow, query: ColumnQuery, likeness: Likeness) -> bool {
        let Some(&column) = query.candidates(&row.cells, likeness).first() else { return false };
        let name = row.cell(column);
        let has_letters = String::from_utf8_lossy(name).contains(char::is_alphabetic);
        match query.role {
            Role::Day if query.position().is_some() => has_letters && !name.iter().any(u8::is_ascii_digit),
            Role::Day if query.given.is_none() => !self.days.resembles(name),
            Role::UserOfTable if self.queries.iter().all(|query| query.position().is_some()) => {
                ColumnQuery { given: None, ..query }.candidates(&row.cells, likeness).contains(&column)
            }
            Role::User | Role::UserOfTable | Role::Day => has_letters,
            Role::Value | Role::Condition => true,
        }
    }

    /// The only one of `candidates`. Of several for the day, those that hold no days in the rows `below` don't count.
    fn choose(&self, query: ColumnQuery, names: &[Vec<u8>], candidates: &[usize], below: &[TopRow]) -> Result<usize> {
        let with_days: Vec<_> = candidates.iter().copied().filter(|column| self.holds_days(below, *column)).collect();
        let candidates = if query.role == Role::Day && !with_days.is_empty() { &with_days } else { candidates };
        let [first, second, ..] = *candidates else { return Ok(candidates[0]) };
        Err(failure!(
            File,
            "both {} (column {}) and {} (column {}) could be meant; choose one with {}",
            Quoted(&names[first]),
            first + 1,
            Quoted(&names[second]),
            second + 1,
            query.option()
        ))
    }

    /// The choice in a file without a header, as SELECT INTO OUTFILE and COPY write by default. The day, if it has no
    /// number, is the one cell of `row` that looks like a day, and the user is the one cell that is left.
    fn choose_by_number(&self, table: &Table, row: &TopRow) -> Option<Vec<usize>> {
        let numbers = self.queries.iter().filter(|query| query.given.is_some()).map(|query| query.position());
        let numbers: Vec<_> =
            numbers.collect::<Option<_>>().filter(|all: &Vec<_>| all.iter().all(|at| *at < row.cells.len()))?;
        let mut free: Vec<_> = (0..row.cells.len()).filter(|column| !numbers.contains(column)).collect();
        let day = match self.query(Role::Day) {
            Some(day) => Some(day.position().or_else(|| self.only_day(row, &free))?),
            None => None,
        };
        if let Some(day) = day {
            let after_day = row.cells[day + 1..].iter().map(|cell| &cell[..]);
            let time_words = if matches!(table.delimiter, Delimiter::Spaces(_)) { time_words(after_day) } else { 0 };
            free.retain(|column| !(day..=day + time_words).contains(column));
        }
        let column_for = |query: &ColumnQuery| match (query.role, &free[..]) {
            (Role::Day, _) => day,
            (_, [only]) => query.position().or(Some(*only)),
            _ => query.position(),
        };
        self.queries.iter().map(column_for).collect()
    }

    /// The one of the `columns` that is likeliest a day. A bare number such as 20250131 may be a user, so a cell like
    /// 2025-01-31 goes before it.
    fn only_day(&self, row: &TopRow, columns: &[usize]) -> Option<usize> {
        let days: Vec<_> = columns.iter().copied().filter(|column| self.days.resembles(row.cell(*column))).collect();
        let spelled: Vec<_> =
            days.iter().copied().filter(|column| decimal(row.cell(*column).trim_ascii()).is_none()).collect();
        match (&spelled[..], &days[..]) {
            ([only], _) | ([], [only]) => Some(*only),
            _ => None,
        }
    }

    fn query(&self, role: Role) -> Option<ColumnQuery<'_>> {
        self.queries.iter().copied().find(|query| query.role == role)
    }

    fn delimited_columns(&self, table: &Table, choice: &[usize], row: &TopRow, is_header: bool) -> Columns {
        let mut columns =
            self.columns(Syntax::Delimited(table.delimiter, self.options.quoting), choice, row, is_header);
        let mut time = 0..0;
        if let Syntax::Delimited(Delimiter::Spaces(spaced), _) = &mut columns.syntax {
            *spaced = Spaced { day: columns.day, named_columns: is_header.then_some(row.cells.len()) };
            if let Some(day) = columns.day {
                time = day + 1..day + 1 + time_words(row.cells[day + 1..].iter().map(|cell| &cell[..]));
            }
        }
        let unread = (0..row.cells.len()).filter(|column| !choice.contains(column) && !time.contains(column));
        let name = |column: usize| match row.cell(column).trim_ascii() {
            // The bars at the edges of a printed table, and a delimiter at the end of each row, make no columns.
            b"" if table
                .rows
                .iter()
                .all(|other| other.line < row.line || other.cell(column).trim_ascii().is_empty()) =>
            {
                None
            }
            name if is_header && !name.is_empty() => Some(Quoted(name).to_string()),
            _ => Some(format!("column {}", column + 1)),
        };
        Columns { ignored: unread.filter_map(name).collect(), ..columns }
    }

    /// The columns for a `choice`, where `row` is the header or the first row.
    fn columns(&self, syntax: Syntax, choice: &[usize], row: &TopRow, is_header: bool) -> Columns {
        let chosen = || self.queries.iter().zip(choice.iter().copied());
        let with_role = |role| chosen().filter(move |(query, _)| query.role == role).map(|(_, column)| column);
        let user = chosen().find(|(query, _)| query.is_user()).map(|(_, column)| UserSource::Column(column));
        Columns {
            syntax,
            user: user.unwrap_or_else(|| UserSource::Given(self.options.user_id.clone().unwrap_or_default().into())),
            day: with_role(Role::Day).next(),
            value: with_role(Role::Value).next(),
            conditions: with_role(Role::Condition).zip(self.options.conditions.iter().cloned()).collect(),
            width: row.cells.len(),
            line: row.line,
            header: is_header.then(|| row.cells.clone()),
            ignored: Vec::new(),
        }
    }

    /// What stands above the header is passed over, so it must not be data.
    fn check_title(&self, table: &Table, columns: &Columns) -> Result<()> {
        let is_data = |row: &&TopRow| {
            let has_user = columns
                .user_column()
                .map_or(row.cells.len() == columns.width, |user| decimal(row.cell(user)).is_some());
            has_user && columns.day.map_or(row.cells.len() > 1, |day| self.days.resembles(row.cell(day)))
        };
        match table.rows.iter().take_while(|row| row.line < columns.line).find(is_data) {
            Some(row) => {
                Err(failure!(File, "line {}: a row stands above the header on line {}", row.line, columns.line))
            }
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(text: &str, user: Option<&str>, day: Option<&str>) -> Result<(char, usize, usize, u64, bool), String> {
        let options = FormatOptions { user: user.map(Into::into), day: day.map(Into::into), ..Default::default() };
        let found =
            Columns::find(text.as_bytes(), &options, &Days::for_tests(None, None)).map_err(|error| error.message)?;
        let Syntax::Delimited(Delimiter::Byte(delimiter), _) = found.syntax else { panic!("{found:?}") };
        Ok((delimiter.into(), found.user_column().unwrap(), found.day.unwrap(), found.line, found.header.is_some()))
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
