//! The retention table, whose cells are the darker the more users came back.

use askama::Template;
use signin_engine::period::By;

use super::table::{CellText, Table, Value};
use crate::numbers::{grouped, percent};
use crate::report::cohorts::{Cell, Cohort, Cohorts};
use crate::report::figures::Figures;
use crate::report::language::Language;

/// A table with more cohorts than this is hard to read.
const MOST_COHORTS: usize = 26;
/// The style sheet has the classes `shade0` to `shade9`.
const DARKEST_SHADE: f64 = 9.0;

/// Some users, and how many of them came back in each later period.
struct Row<'a> {
    name: Value,
    /// Whether nobody more can join them.
    finished: bool,
    size: u64,
    cells: &'a [Option<Cell>],
}

/// Rows of retention rates, above the means of all users.
#[derive(Template)]
#[template(path = "heat_map.html")]
pub struct HeatMap<'a> {
    language: Language,
    by: By,
    /// The name of its CSV file.
    name: &'static str,
    /// What a row is.
    heading: String,
    rows: Vec<Row<'a>>,
    /// How many of the first rows only the file has.
    pub hidden_rows: usize,
    /// Whether the rows' cells are means too, each over a number of users that must be shown with it.
    rows_are_means: bool,
    /// The name of the last row.
    footer: String,
    means: &'a [Option<Cell>],
}

impl askama::filters::HtmlSafe for HeatMap<'_> {}

impl<'a> HeatMap<'a> {
    /// A row for each cohort.
    pub fn of_cohorts(language: Language, by: By, cohorts: &'a Cohorts) -> Self {
        let row = |cohort: &'a Cohort| Row {
            name: Value::Date(cohort.first, language.period(by, cohort.first)),
            finished: cohort.finished,
            size: cohort.size,
            cells: &cohort.cells,
        };
        Self {
            language,
            by,
            name: "retention",
            heading: language.cohort(),
            rows: cohorts.rows.iter().map(row).collect(),
            hidden_rows: cohorts.rows.len().saturating_sub(MOST_COHORTS),
            rows_are_means: false,
            footer: language.mean(),
            means: &cohorts.means,
        }
    }

    /// A row for each group, with the means of its cohorts.
    pub fn of_groups(language: Language, figures: &'a Figures) -> Self {
        let rows = figures.groups.iter().map(|group| Row {
            name: Value::Text(group.key.clone()),
            finished: true,
            size: group.cohorts.rows.iter().map(|cohort| cohort.size).sum(),
            cells: &group.cohorts.means,
        });
        let means = &figures.cohorts.means;
        Self {
            language,
            by: figures.range.by,
            name: "group-retention",
            heading: language.group(),
            rows: rows.collect(),
            hidden_rows: 0,
            rows_are_means: true,
            footer: language.everyone(),
            means: &means[..means.iter().flatten().count()],
        }
    }

    /// The same with one value a cell: all shares, then all counts, and how many of a row's periods are over.
    pub fn table(&self) -> Table {
        let language = self.language;
        let headings = [self.heading.clone(), language.users_heading()]
            .into_iter()
            .chain(self.periods().map(|period| language.share_in(period)))
            .chain(self.periods().map(|period| language.users_in(period)))
            .chain([language.finished_periods(language.unit(self.by))]);
        let values = |name: Value, size: Value, cells: &[Option<Cell>]| {
            let each = |value: fn(Cell) -> Value| self.padded(cells).map(move |cell| cell.map_or(Value::Empty, value));
            let finished = cells.iter().flatten().filter(|cell| cell.finished).count();
            [name, size]
                .into_iter()
                .chain(each(|cell| Value::Share(cell.share())))
                .chain(each(|cell| Value::Count(cell.returned)))
                .chain([Value::Count(finished as u64)])
                .collect()
        };
        let rows = self.rows.iter().map(|row| values(row.name.clone(), Value::Count(row.size), row.cells));
        let means = values(Value::Text(self.footer.clone()), Value::Empty, self.means);
        Table::new(language, self.name, headings, rows.chain([means]))
    }

    fn shown_rows(&self) -> &[Row<'a>] {
        &self.rows[self.hidden_rows..]
    }

    /// The headings of the columns of rates.
    fn periods(&self) -> impl Iterator<Item = String> {
        (1..=self.means.len()).map(|number| self.language.later_period(self.by, number))
    }

    /// A cell for each column, also where a row has fewer.
    fn padded(&self, cells: &[Option<Cell>]) -> impl Iterator<Item = Option<Cell>> {
        (0..self.means.len()).map(|column| cells.get(column).copied().flatten())
    }

    /// The largest share in a finished cell, which gets the darkest shade.
    fn highest_share(&self) -> f64 {
        let cells = self.shown_rows().iter().flat_map(|row| row.cells.iter().flatten());
        cells.filter(|cell| cell.finished).map(Cell::share).fold(0.01, f64::max)
    }
}

/// The class that colours a cell.
fn shade(cell: &Cell, highest_share: f64) -> String {
    if !cell.finished {
        return "unfinished".into();
    }
    format!("shade{}", (cell.share() / highest_share * DARKEST_SHADE).ceil().min(DARKEST_SHADE))
}
