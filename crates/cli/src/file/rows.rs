//! A record as a check-in.

use signin_engine::day::Day;
use signin_engine::text::Quoted;
use signin_engine::zone::Zone;
use signin_engine::{Result, ensure, error};

use super::columns::{Columns, UserSource};
use super::conditions::Filter;
use super::days::{Days, Problem};
use super::delimited::Delimiter;
use super::header::says_utc;
use super::record::Record;
use super::records::Syntax;
use super::users::{User, Users};
use crate::numbers::counted;

/// One check-in, and the line that it stands on.
pub struct Row<'a> {
    pub user: User<'a>,
    /// Today, in a file that has no days.
    pub day: Day,
    /// The cell of `--split`. It is empty if there is no such column, or the cell says "nothing".
    pub value: &'a [u8],
    pub line: u64,
}

/// Reads the records of one file.
pub struct Rows {
    pub columns: Columns,
    pub days: Days,
    users: Users,
    /// How the values of JSON are read, and the users that it gives as numbers.
    json_numbers: Option<Users>,
    given_user: Option<User<'static>>,
    filter: Filter,
    /// A bit for each cell whose field some JSON object has had.
    fields_seen: u64,
    /// Titles, repeated headers and rows of empty cells.
    other_rows: u64,
    /// The last cell that was read as a day: in a sorted file, the next one is the same.
    last_cell: Vec<u8>,
    last_day: Option<Day>,
}

impl Rows {
    /// Fails if the user of `--user-id` doesn't suit the keys.
    pub fn new(columns: Columns, users: Users, mut days: Days) -> Result<Self> {
        let given_user = match &columns.user {
            UserSource::Column(_) => None,
            UserSource::Given(text) => {
                let User { text, number } = users.read(text).map_err(|error| error.about("--user-id"))?;
                Some(User { text: text.into_owned().into(), number })
            }
        };
        if columns.header.as_ref().zip(columns.day).is_some_and(|(names, day)| says_utc(&names[day])) {
            days.assume_file_zone(Zone::UTC);
        }
        Ok(Self {
            // No spreadsheet has had its hands on a JSON string, and JSON has a null of its own.
            users: Users { verbatim: users.verbatim || columns.is_json() && !users.numeric, ..users },
            json_numbers: columns.is_json().then_some(users),
            given_user,
            filter: Filter::new(&columns.conditions),
            fields_seen: 0,
            other_rows: 0,
            last_cell: Vec::new(),
            last_day: None,
            columns,
            days,
        })
    }

    /// `None` for a title, a header, a blank row, or one that `--where` leaves out.
    #[inline]
    pub fn read<'a>(&mut self, record: &'a Record) -> Result<Option<Row<'a>>, Problem> {
        // A header or a rule fails to read as a day, so most files need this test only for the rows that fail.
        let could_pass_for_data = self.columns.day.is_none() || !self.filter.is_empty();
        if record.line >= self.columns.line && !(could_pass_for_data && self.columns.is_no_data(record)) {
            match self.row(record) {
                Err(_) if self.columns.is_no_data(record) => {}
                row => return row,
            }
        }
        self.other_rows += u64::from(record.line != self.columns.line);
        Ok(None)
    }

    /// The user's, the day's and the value's cell of a record.
    #[inline]
    pub fn cells<'a>(&self, record: &'a Record) -> [&'a [u8]; 3] {
        let cell = |column: Option<usize>| column.map_or(&b""[..], |column| record.cell(column));
        [cell(self.columns.user_column()), cell(self.columns.day), cell(self.columns.value)]
    }

    /// The check-in that the [`Self::cells`] of a record give.
    #[inline]
    pub fn read_cells<'a>(&mut self, [user, day, value]: [&'a [u8]; 3], line: u64) -> Result<Row<'a>, Problem> {
        let user = match &self.given_user {
            Some(given) => given.clone(),
            None => self.users.read(user)?,
        };
        // A value gets the same key whether or not the users go through an ID map.
        let values = self.json_numbers.unwrap_or(self.users);
        Ok(Row { user, day: self.day(day)?, value: values.read_value(value)?, line })
    }

    /// What the user should know of `--where`, once all rows are read.
    pub fn warnings(&self) -> Vec<String> {
        self.filter.warnings()
    }

    /// Fails if no JSON object had a field of `--where` or `--split`. In a long file that shows only at the end.
    pub fn check_fields_seen(&self) -> Result<()> {
        let Syntax::Json(_, paths) = &self.columns.syntax else { return Ok(()) };
        for (column, option) in self.columns.that_may_be_empty() {
            ensure!(
                self.fields_seen >> column & 1 == 1,
                "there is no field {} for {option} in any object, so it was empty in every row; check its spelling, \
                 and give the whole path of a nested field. The first objects also have {}",
                Quoted(&paths[column]),
                self.columns.describe_ignored().unwrap_or("no other fields".into())
            );
        }
        Ok(())
    }

    /// Fails if `--where` has left out every row, which is more likely a slip than what was meant.
    pub fn check_some_passed(&self) -> Result<()> {
        if self.filter.passed > 0 || self.filter.left_out == 0 {
            return Ok(());
        }
        let cause = self.filter.describe_unseen().unwrap_or("none meets all the conditions".into());
        Err(error!("--where leaves out every row: {cause}"))
    }

    /// The lines of the summary that are about the file, by their labels.
    pub fn describe(&self) -> Vec<(&'static str, Option<String>)> {
        let not_data = || format!("{} (title, blank or the header again)", counted(self.other_rows, "row"));
        let filtered = || {
            let unseen = self.filter.describe_unseen().map_or(String::new(), |unseen| format!("; {unseen}"));
            format!("{} left out by --where{unseen}", counted(self.filter.left_out, "row"))
        };
        vec![
            ("dates:", self.days.describe_order()),
            ("times:", self.days.describe_zones()),
            ("columns:", Some(self.columns.describe())),
            ("ignored:", self.columns.describe_ignored()),
            ("filtered:", (!self.filter.is_empty()).then(filtered)),
            ("not data:", (self.other_rows > 0).then(not_data)),
        ]
    }

    #[inline]
    fn row<'a>(&mut self, record: &'a Record) -> Result<Option<Row<'a>>, Problem> {
        if record.len() != self.columns.width || record.spans_lines {
            self.check_shape(record)?;
        }
        self.fields_seen |= record.present;
        let cells = self.cells(record);
        if !self.filter.is_empty() && !self.filter.passes(record) {
            return self.days.learn_order_from(cells[1]).map(|()| None);
        }
        if let Some(users) = self.json_numbers {
            self.check_json_types(record, users)?;
        }
        self.read_cells(cells, record.line).map(Some)
    }

    #[inline]
    fn day(&mut self, cell: &[u8]) -> Result<Day, Problem> {
        if let Some(day) = self.last_day.filter(|_| self.last_cell == cell) {
            return Ok(day);
        }
        let day = if self.columns.day.is_some() { self.days.read(cell)? } else { self.days.clock().today() };
        cell.clone_into(&mut self.last_cell);
        self.last_day = Some(day);
        Ok(day)
    }

    /// A user is a string or a whole number, and a value is no list or object.
    #[inline]
    fn check_json_types(&self, record: &Record, users: Users) -> Result<()> {
        let unless_string = |column: Option<usize>| {
            column.filter(|column| record.not_strings >> column & 1 == 1).map(|column| record.cell(column))
        };
        if let Some(user) = unless_string(self.columns.user_column()) {
            ensure!(
                matches!(user, [b'0'..=b'9' | b'-', ..]),
                "the user {} is neither a string nor a number",
                Quoted(user)
            );
            if !users.numeric {
                users.read(user)?;
            }
        }
        if let Some(value) = unless_string(self.columns.value) {
            ensure!(!matches!(value, [b'{' | b'[', ..]), "the value {} is a list or an object", Quoted(value));
        }
        Ok(())
    }

    /// A stray delimiter shifts the columns, and a stray quote swallows the rows below it.
    fn check_shape(&self, record: &Record) -> Result<()> {
        let Syntax::Delimited(delimiter, _) = self.columns.syntax else {
            return record.flaw.clone().map_or(Ok(()), Err);
        };
        let Columns { width, day, .. } = self.columns;
        // Between spaces an empty cell leaves no trace, so there too few cells are as bad as too many.
        let may_be_short = !matches!(delimiter, Delimiter::Spaces(_));
        ensure!(
            record.cells().skip(width).all(|cell| cell.trim_ascii().is_empty())
                && (may_be_short || record.len() >= width),
            "the row has {} cells and the first has {width}, so its columns may be shifted; \
             quote cells that hold the delimiter, or see --quoting",
            record.len()
        );
        if let Some((column, option)) = self.columns.that_may_be_empty().find(|(column, _)| *column >= record.len()) {
            return Err(error!(
                "the row ends before column {}, which {option} reads; is it cut short? An empty cell needs its delimiter",
                column + 1
            ));
        }
        let is_row = |line: &[u8]| {
            let cells = delimiter.split(line);
            match day {
                Some(day) => {
                    cells.len() > day.max(self.columns.user_column().unwrap_or(0)) && self.days.resembles(cells[day])
                }
                None => cells.len() == width,
            }
        };
        ensure!(
            !record.cells().flat_map(|cell| cell.split(|byte| *byte == b'\n').skip(1)).any(is_row),
            "a quote opens here and takes in the rows below; close it, or give --quoting none"
        );
        Ok(())
    }
}
