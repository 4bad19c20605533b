//! `--where`: the rows that count.

use std::collections::BTreeSet;

use signin_engine::text::Quoted;

use super::record::Record;
use crate::numbers::counted;

/// A message lists this many of a column's values.
const EXAMPLES: usize = 5;

/// One `--where`.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub column: String,
    value: String,
    /// False for `!=`.
    wants_equal: bool,
}

impl Condition {
    /// Reads `COLUMN=VALUE` or `COLUMN!=VALUE`. The value may be empty, or have further signs.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        const FORM: &str = "write COLUMN=VALUE or COLUMN!=VALUE";
        let (left, value) = text.split_once('=').ok_or(FORM)?;
        let column = left.strip_suffix('!').unwrap_or(left).trim();
        if column.is_empty() || column.ends_with(['<', '>']) {
            return Err(FORM);
        }
        Ok(Self { column: column.into(), value: value.trim().into(), wants_equal: !left.ends_with('!') })
    }
}

/// All conditions on one column. A cell must be one of the `wanted`, if there are any, and none of the `unwanted`.
struct ColumnTest {
    column: usize,
    name: String,
    wanted: Vec<Vec<u8>>,
    unwanted: Vec<Vec<u8>>,
    /// The values of `wanted` and `unwanted` that no cell has had yet. One that stays here may be misspelt.
    unseen: Vec<Vec<u8>>,
    /// The first different values that the column has had.
    examples: BTreeSet<Vec<u8>>,
    near_miss: Option<NearMiss>,
}

/// Cells that are almost the value of a condition. They count as other values, which may not be what was meant.
struct NearMiss {
    rows: u64,
    /// The first such cell, its line, and the value that it resembles.
    cell: Vec<u8>,
    line: u64,
    value: Vec<u8>,
}

/// Whether two texts are one number, as `1` and `1.0` are, or differ only in case, width and punctuation.
fn are_alike(cell: &[u8], value: &[u8]) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = char> {
        const FULL_WIDTH_OFFSET: u32 = '！' as u32 - '!' as u32;
        let narrow = |c| if let '！'..='～' = c { (c as u32 - FULL_WIDTH_OFFSET) as u8 as char } else { c };
        text.chars().map(narrow).filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    let (Ok(cell), Ok(value)) = (str::from_utf8(cell), str::from_utf8(value)) else { return false };
    if value.contains(char::is_alphabetic) {
        return letters(cell).eq(letters(value));
    }
    // Long whole numbers that differ may still be one float.
    (cell.contains('.') || value.contains('.')) && value.parse::<f64>().is_ok_and(|number| cell.parse() == Ok(number))
}

/// The cell without the spaces of any script around it.
#[inline]
fn trimmed(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        cell if cell.is_ascii() => cell,
        cell => str::from_utf8(cell).map_or(cell, |text| text.trim().as_bytes()),
    }
}

impl ColumnTest {
    #[inline]
    fn passes(&mut self, cell: &[u8], line: u64) -> bool {
        if !self.unseen.is_empty() {
            self.unseen.retain(|value| value != cell);
            if self.examples.len() < EXAMPLES && !self.examples.contains(cell) {
                self.examples.insert(cell.into());
            }
        }
        let is_among = |values: &[Vec<u8>]| values.iter().any(|value| value == cell);
        if is_among(&self.unwanted) || is_among(&self.wanted) {
            return !is_among(&self.unwanted);
        }
        if let Some(value) = self.wanted.iter().chain(&self.unwanted).find(|value| are_alike(cell, value)) {
            self.near_miss
                .get_or_insert_with(|| NearMiss { rows: 0, cell: cell.into(), line, value: value.clone() })
                .rows += 1;
        }
        self.wanted.is_empty()
    }
}

/// Applies the conditions to rows, and counts what comes of it.
pub struct Filter {
    tests: Vec<ColumnTest>,
    pub passed: u64,
    pub left_out: u64,
}

impl Filter {
    /// Each condition comes with the index of its column.
    pub fn new(conditions: &[(usize, Condition)]) -> Self {
        let mut tests = Vec::<ColumnTest>::new();
        for (column, condition) in conditions {
            let at = tests.iter().position(|test| test.column == *column).unwrap_or_else(|| {
                tests.push(ColumnTest {
                    column: *column,
                    name: condition.column.clone(),
                    wanted: Vec::new(),
                    unwanted: Vec::new(),
                    unseen: Vec::new(),
                    examples: BTreeSet::new(),
                    near_miss: None,
                });
                tests.len() - 1
            });
            let test = &mut tests[at];
            if condition.wants_equal { &mut test.wanted } else { &mut test.unwanted }
                .push(condition.value.clone().into());
            test.unseen.push(condition.value.clone().into());
        }
        Self { tests, passed: 0, left_out: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }

    /// Whether the row meets the conditions on all columns.
    #[inline]
    pub fn passes(&mut self, record: &Record) -> bool {
        // Every test sees every row, or a value would seem to be missing only because another test came first.
        let passes = self
            .tests
            .iter_mut()
            .fold(true, |all, test| test.passes(trimmed(record.cell(test.column)), record.line) & all);
        *(if passes { &mut self.passed } else { &mut self.left_out }) += 1;
        passes
    }

    /// A warning for each column that had near misses.
    pub fn warnings(&self) -> Vec<String> {
        let warning = |test: &ColumnTest| {
            let NearMiss { rows, cell, line, value } = test.near_miss.as_ref()?;
            Some(format!(
                "warning: {} in the column {} nearly matched {}, such as {} on line {line}; --where compares exactly, \
                 so give it again for each spelling",
                counted(*rows, "row"),
                Quoted(test.name.as_bytes()),
                Quoted(value),
                Quoted(cell)
            ))
        };
        self.tests.iter().filter_map(warning).collect()
    }

    /// A sentence on a value of a condition that no row had, if there is one.
    pub fn describe_unseen(&self) -> Option<String> {
        let test = self.tests.iter().find(|test| !test.unseen.is_empty() && !test.examples.is_empty())?;
        let examples: Vec<_> = test.examples.iter().map(|value| Quoted(value).to_string()).collect();
        Some(format!(
            "no row has {} in the column {}, whose values include {}",
            Quoted(&test.unseen[0]),
            Quoted(test.name.as_bytes()),
            examples.join(", ")
        ))
    }
}
