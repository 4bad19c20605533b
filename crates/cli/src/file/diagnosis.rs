//! Says why the columns of a file could not be found.

use serde::de::IgnoredAny;
use signin_engine::text::Quoted;

use super::days::Days;
use super::header::{ColumnQuery, Likeness, Role};
use super::json_fields::explain;
use super::json_table::JsonTable;
use super::table::{MAX_TITLE_ROWS, Table, TopRow};
use crate::failure::{Failure, Result, failure, require};
use crate::numbers::listed;

/// Kinds of file that can't be read: where they have which bytes, and what to do with them.
const OTHER_KINDS: [(usize, &[u8], &str); 10] = [
    (0, b"PK\x03\x04", "a workbook or a ZIP archive; save a workbook as CSV, or pipe an archive in with unzip -p"),
    (0, b"\xd0\xcf\x11\xe0", "an old Excel workbook; save it as CSV"),
    (4, b"1AY&SY", "compressed with bzip2; pipe it in with bzcat"),
    (0, b"\xfd7zXZ\0", "compressed with xz; pipe it in with xzcat"),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive; unpack it first"),
    (257, b"ustar\0", "a tar archive; pipe its file in with tar -xOf"),
    (257, b"ustar  \0", "a tar archive; pipe its file in with tar -xOf"),
    (0, b"PAR1\x15", "a Parquet file; convert it to CSV or JSON lines"),
    (0, b"SQLite format 3\0", "an SQLite database; export a query with sqlite3 -csv -header"),
    (0, b"%PDF-", "a PDF document; export the rows as CSV"),
];

/// Refuses an empty file, and one of a known kind that is not text.
pub fn check_is_text(head: &[u8]) -> Result<()> {
    require!(!head.trim_ascii().is_empty(), File, "it is empty");
    match OTHER_KINDS.iter().find(|(at, bytes, _)| head.get(*at..).is_some_and(|rest| rest.starts_with(bytes))) {
        Some((_, _, what)) => Err(failure!(File, "it is {what}")),
        None => match head {
            [1..=127, 0, 1..=127, 0, ..] => {
                Err(failure!(File, "it seems to be UTF-16 without a byte-order mark; give --encoding utf-16le"))
            }
            [0, 1..=127, 0, 1..=127, ..] => {
                Err(failure!(File, "it seems to be UTF-16 without a byte-order mark; give --encoding utf-16be"))
            }
            _ => Ok(()),
        },
    }
}

/// The failure for a JSON file in which one of the `queries` finds nothing.
pub fn in_json(head: &[u8], table: &JsonTable, queries: &[ColumnQuery]) -> Failure {
    let take_out = |path: &str| {
        format!(
            "pipe the file through jq -c {} (jq before 1.7 rounds long IDs)",
            Quoted(format!(".{path}[]").as_bytes())
        )
    };
    match &table.inner_list {
        Some(path) if table.objects == 1 => {
            failure!(
                File,
                "it is one JSON object, and the rows seem to be in its list {}; {}",
                Quoted(path.as_bytes()),
                take_out(path)
            )
        }
        _ if table.objects > 0 => failure!(File, "{}", missing(queries, &table.paths, "field")),
        _ => match serde_json::from_slice::<IgnoredAny>(head) {
            Err(error) if !error.is_eof() => failure!(File, "line {}: {}", error.line(), explain(&error, head)),
            _ => failure!(
                File,
                "its first JSON object is cut short, or has over 256 KB; if the rows are a list inside it, {}",
                take_out("NAME")
            ),
        },
    }
}

/// The failure for a file in which no row is a header with all the `queries`, nor a first row that needs none.
pub fn in_delimited(head: &[u8], tables: &[Table], queries: &[ColumnQuery], days: &Days) -> Failure {
    let first_line =
        head.split(|byte| b"\r\n".contains(byte)).find(|line| !line.trim_ascii().is_empty()).unwrap_or_default();
    let begins = format!("it begins with {}", Quoted(first_line));
    if head.contains(&0) {
        return failure!(File, "it is not plain text; export it as CSV or JSON, or name its --encoding");
    }
    if first_line.trim_ascii().starts_with(b"<") {
        return failure!(File, "it is HTML or XML, not a table; {begins}");
    }
    if [&b"INSERT INTO "[..], b"CREATE TABLE "].iter().any(|sql| memchr::memmem::find(head, sql).is_some()) {
        return failure!(File, "it is an SQL dump; load it, and export the rows as CSV");
    }

    // The likeliest header has the most of the names, and as many cells as the rows below it.
    let rows = tables.iter().flat_map(Table::possible_headers);
    let best = rows.min_by_key(|(row, below)| {
        let found = queries
            .iter()
            .filter(|query| query.position().is_none() && !query.candidates(&row.cells, Likeness::Similar).is_empty());
        let is_like_the_rest =
            below.iter().rev().nth(1).or(below.first()).is_none_or(|last| last.cells.len() == row.cells.len());
        (row.cells.len() < 2, !is_like_the_rest, usize::MAX - found.count(), row.line, usize::MAX - row.cells.len())
    });
    let Some((row, _)) = best.filter(|(row, _)| row.cells.len() > 1 || queries.len() == 1) else {
        let is_one_users = tables[0].rows.iter().any(|row| days.resembles(row.cell(0)));
        return match is_one_users {
            true => failure!(File, "it has only a column of days; say whose they are with --user-id"),
            false => failure!(
                File,
                "no comma, tab, semicolon, bar, :: or space splits its first {MAX_TITLE_ROWS} rows into columns; {begins}"
            ),
        };
    };
    let cause = if row.cells.iter().any(|cell| days.resembles(cell)) {
        without_header(queries, row)
    } else if row.cells.iter().any(|cell| str::from_utf8(cell).is_err()) {
        "the header is not UTF-8; give the file's --encoding, such as gbk or windows-1252".into()
    } else {
        missing(queries, &row.cells, "column")
    };
    failure!(File, "line {}: {cause}", row.line)
}

/// What is wrong with the `queries`, where `row` is data and no header stands above it.
fn without_header(queries: &[ColumnQuery], row: &TopRow) -> String {
    let cells = row.cells.iter().enumerate().map(|(index, cell)| format!("{} is {}", index + 1, Quoted(cell)));
    let cells = listed(&cells.collect::<Vec<_>>());
    let cause = queries.iter().find_map(|query| match (query.given, query.position()) {
        (_, Some(position)) => (position >= row.cells.len()).then(|| out_of_range(*query, row.cells.len(), "column")),
        (Some(name), None) => Some(format!(
            "the file has no header, so {} needs a number in place of {}",
            query.option(),
            Quoted(name.as_bytes())
        )),
        (None, None) => None,
    });
    let cause = cause.unwrap_or_else(|| {
        let wanted: Vec<_> = queries.iter().filter(|query| query.given.is_none()).map(|query| query.option()).collect();
        format!("the file has no header, so choose by number with {}", wanted.join(" and "))
    });
    format!("{cause}. Column {cells}")
}

/// Says which of the `queries` find nothing among `names`. `noun` is what the file has: columns or fields.
fn missing(queries: &[ColumnQuery], names: &[Vec<u8>], noun: &str) -> String {
    let missing: Vec<_> =
        queries.iter().filter(|query| query.candidates(names, Likeness::Similar).is_empty()).collect();
    let causes = missing.iter().map(|query| match (query.given, query.role) {
        (Some(_), _) if query.position().is_some() => out_of_range(**query, names.len(), noun),
        (Some(name), _) => format!("there is no {noun} {} for {}", Quoted(name.as_bytes()), query.option()),
        (None, Role::Day) => format!("no {noun} has a usual name for days; choose one with --day"),
        (None, Role::User) => format!(
            "no {noun} has a usual name for users; choose one with --user, or give --user-id if all rows are one user's"
        ),
        (None, _) => format!("no {noun} has a usual name for users; choose one with --user"),
    });
    let mut causes: Vec<_> = causes.collect();
    if causes.is_empty() {
        causes.push("this is neither a header with the names that are needed, nor a row with a day".into());
    }
    let names: Vec<_> = names.iter().map(|name| Quoted(name.trim_ascii()).to_string()).collect();
    format!("{}. The {noun}s are {}", causes.join("; and "), listed(&names))
}

fn out_of_range(query: ColumnQuery, width: usize, noun: &str) -> String {
    format!("{} {} is past the last {noun}, which is {width}", query.option(), query.given.unwrap_or_default())
}
