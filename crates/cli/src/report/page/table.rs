//! Rows of values, as the page shows them and as a CSV file.

use askama::Template;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use signin_engine::day::Day;

use crate::numbers::{grouped, percent};
use crate::report::language::Language;
use crate::spreadsheet::guarded;

/// Without this at the start of a file, Excel reads it in the system's old encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";
/// The bytes that are escaped in a `data:` URL.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b',').remove(b'-').remove(b'.');

/// What one cell holds.
#[derive(Clone)]
pub enum Value {
    Text(String),
    /// A day or a period: its first day, and its name on the page.
    Date(Day, String),
    Count(u64),
    /// From 0 to 1.
    Share(f64),
    Empty,
}

impl Value {
    /// For a person.
    pub fn shown(&self) -> String {
        match self {
            Self::Text(text) | Self::Date(_, text) => text.clone(),
            Self::Count(count) => grouped(*count),
            Self::Share(share) => percent(*share),
            Self::Empty => String::new(),
        }
    }

    /// For a spreadsheet, which must read numbers and dates as such, and text as text.
    fn in_csv(&self) -> Vec<u8> {
        match self {
            Self::Text(text) => guarded(text.as_bytes()),
            Self::Date(day, _) => day.to_string().into(),
            Self::Count(count) => count.to_string().into(),
            Self::Share(share) => format!("{share:.6}").into(),
            Self::Empty => Vec::new(),
        }
    }
}

/// Text that came from a user, for a cell that may be copied into a spreadsheet.
///
/// If the spreadsheet would run or reformat it, it gets an apostrophe that is copied but not seen.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"{% if needs_apostrophe() %}<span class="apostrophe" aria-hidden="true">'</span>{% endif -%}
                <bdi>{{ self.0 }}</bdi>"#
)]
pub struct CellText<'a>(pub &'a str);

impl CellText<'_> {
    fn needs_apostrophe(&self) -> bool {
        guarded(self.0.as_bytes()).starts_with(b"'")
    }
}

impl askama::filters::HtmlSafe for CellText<'_> {}

/// A table whose first column names its rows.
#[derive(Template)]
#[template(path = "table.html")]
pub struct Table {
    pub language: Language,
    /// The name of its CSV file, without the ending. No other table of the page has it.
    pub name: &'static str,
    pub headings: Vec<String>,
    pub rows: Vec<Vec<Value>>,
    /// If the rows are periods, how many of them are over. The page marks the others, and the file has a column for it.
    pub finished_rows: Option<usize>,
}

impl askama::filters::HtmlSafe for Table {}

impl Table {
    pub fn new(
        language: Language,
        name: &'static str,
        headings: impl IntoIterator<Item = String>,
        rows: impl IntoIterator<Item = Vec<Value>>,
    ) -> Self {
        let headings = headings.into_iter().collect();
        Self { language, name, headings, rows: rows.into_iter().collect(), finished_rows: None }
    }

    /// Whether the row at `index` is anything but a period that is still under way.
    pub fn is_finished(&self, index: usize) -> bool {
        self.finished_rows.is_none_or(|count| index < count)
    }

    /// A link that holds the whole table as a file.
    pub fn download(&self) -> Download {
        let url = format!("data:text/csv;charset=utf-8,{}", percent_encode(&self.csv(), ESCAPED));
        Download { language: self.language, name: self.name, url }
    }

    fn csv(&self) -> Vec<u8> {
        const IN_MEMORY: &str = "rows of one length can be written to memory";
        let language = self.language;
        let mut file = csv::Writer::from_writer(Vec::from(BYTE_ORDER_MARK));
        let mut write = |cells: Vec<Vec<u8>>, finished: String| {
            let last_cell = self.finished_rows.map(|_| finished.into_bytes());
            file.write_record(cells.into_iter().chain(last_cell)).expect(IN_MEMORY);
        };
        write(self.headings.iter().map(|heading| guarded(heading.as_bytes())).collect(), language.finished_heading());
        for (index, row) in self.rows.iter().enumerate() {
            let finished = if self.is_finished(index) { language.yes() } else { language.no() };
            write(row.iter().map(Value::in_csv).collect(), finished);
        }
        file.into_inner().expect(IN_MEMORY)
    }
}

/// The link that saves a table as CSV.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<a class="download" download="{{ name }}.csv" href="{{ url }}">{{ language.download_csv() }}</a>"#
)]
pub struct Download {
    language: Language,
    name: &'static str,
    url: String,
}

impl askama::filters::HtmlSafe for Download {}
