//! A record as a check-in.

use signin_engine::day::Day;
use signin_engine::{Result, ensure};

use super::columns::Columns;
use super::days::{Days, Problem};
use super::records::Record;
use super::users::{User, Users};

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
    users: Users,
    pub days: Days,
    /// The last cell that was read as a day: in a sorted file, the next one is the same.
    last_cell: Vec<u8>,
    last_day: Option<Day>,
}

impl Rows {
    pub fn new(columns: Columns, users: Users, days: Days) -> Self {
        Self { columns, users, days, last_cell: Vec::new(), last_day: None }
    }

    /// The line of the header or, without one, of the first row.
    pub fn first_line(&self) -> u64 {
        self.columns.line
    }

    /// `None` for a title, a header or a blank row.
    #[inline]
    pub fn read<'a>(&mut self, record: &'a Record) -> Result<Option<Row<'a>>, Problem> {
        if record.line < self.columns.line {
            return Ok(None);
        }
        match self.row(record) {
            // Without a day to fail on, a header or a rule may read as a row.
            Ok(_) if self.columns.day.is_none() && (record.is_blank() || self.columns.is_header(record)) => Ok(None),
            Err(_) if record.is_blank() || self.columns.is_header(record) => Ok(None),
            row => row.map(Some),
        }
    }

    /// The user's, the day's and the value's cell of a record.
    #[inline]
    pub fn cells<'a>(&self, record: &'a Record) -> [&'a [u8]; 3] {
        let optional = |column: Option<usize>| column.map_or(&b""[..], |column| record.cell(column));
        [record.cell(self.columns.user), optional(self.columns.day), optional(self.columns.value)]
    }

    /// The check-in that the [`Self::cells`] of a record give.
    #[inline]
    pub fn read_cells<'a>(&mut self, [user, day, value]: [&'a [u8]; 3], line: u64) -> Result<Row<'a>, Problem> {
        Ok(Row { user: self.users.read(user)?, day: self.day(day)?, value: self.users.read_value(value)?, line })
    }

    #[inline]
    fn row<'a>(&mut self, record: &'a Record) -> Result<Row<'a>, Problem> {
        if record.len() > self.columns.width || record.spans_lines {
            self.check_shape(record)?;
        }
        self.read_cells(self.cells(record), record.line)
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

    /// A stray delimiter shifts the columns, and a stray quote swallows the rows below it.
    fn check_shape(&self, record: &Record) -> Result<()> {
        let Columns { width, delimiter, day, user, .. } = self.columns;
        ensure!(
            record.cells().skip(width).all(|cell| cell.trim_ascii().is_empty()),
            "the row has {} cells and the first has {width}, so its columns may be shifted; \
             quote cells that hold the delimiter, or see --quoting",
            record.len()
        );
        let is_row = |line: &[u8]| {
            let cells: Vec<_> = line.split(|byte| *byte == delimiter).collect();
            match day {
                Some(day) => cells.len() > day.max(user) && self.days.resembles(cells[day]),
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
