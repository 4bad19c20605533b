//! The spellings of dates and times that are read without `--date-format`.

use std::cell::Cell;

use chrono::DateTime;
use signin_engine::day::Day;
use signin_engine::text::{decimal, split_once};

use super::date_format::{DateFormat, Stamp, time_after_date};

/// Dates with one reading. Dots put the day first wherever they are in use. chrono's `%B` and `%A` take short names too.
const SURE: [&str; 19] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y年%m月%d日",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%B %d, %Y",
    "%B %d %Y",
    "%A, %B %d, %Y",
    "%A, %d %B %Y",
    // JavaScript's Date.
    "%A %B %d %Y",
    // C's ctime, and with a zone Java's Date, Go's UnixDate and date(1).
    "%A %B %d %T%.f %Y",
    "%A %B %d %T%.f %Z %Y",
    "%A %B %d %I:%M:%S %p %Z %Y",
    "%A %d %B %Y",
    "%A %d %B %T %Z %Y",
    // The logs of web servers.
    "%d/%b/%Y:%T",
];
/// Each with the day first, and with the month first.
const EITHER_ORDER: [[&str; 2]; 2] = [["%d/%m/%Y", "%m/%d/%Y"], ["%d-%m-%Y", "%m-%d-%Y"]];

/// What a cell may say.
pub enum Reading<'a> {
    Sure(Stamp),
    /// The cell is like `03/04/2025`. These are its readings with the day first and with the month first, of which at
    /// least one exists, and the two formats.
    ByOrder([Option<Stamp>; 2], &'a [DateFormat; 2]),
}

/// The built-in formats.
pub struct Spellings {
    sure: Vec<DateFormat>,
    /// Which of those fitted last. It is tried first, since a file keeps to one.
    last_sure: Cell<usize>,
    without_separators: DateFormat,
    either_order: [[DateFormat; 2]; 2],
}

impl Spellings {
    pub fn new() -> Self {
        let format = |text| DateFormat::new(text).expect("the built-in formats are valid");
        Self {
            sure: SURE.map(format).into(),
            last_sure: Cell::new(0),
            without_separators: format("%Y%m%d"),
            either_order: EITHER_ORDER.map(|pair| pair.map(format)),
        }
    }

    /// `None` if the cell is in none of the spellings. No cell is in two.
    pub fn read(&self, cell: &str) -> Option<Reading<'_>> {
        if let Some(stamp) = read_iso(cell) {
            return Some(Reading::Sure(stamp));
        }
        let digits = cell.bytes().take_while(u8::is_ascii_digit).count();
        if matches!(digits, 1 | 2)
            && let Some(reading) = self.read_in_either_order(cell)
        {
            return Some(reading);
        }
        let stamp = match digits {
            // 20250131, 20250131T235959Z or 20250131235959.
            8 | 14 => self.without_separators.read(cell),
            9.. => unix_seconds(cell.as_bytes()).map(Stamp::Moment),
            _ => self.read_sure(cell),
        };
        stamp.map(Reading::Sure)
    }

    fn read_sure(&self, cell: &str) -> Option<Stamp> {
        let mut order = [self.last_sure.get()].into_iter().chain(0..self.sure.len());
        order.find_map(|index| self.sure[index].read(cell).inspect(|_| self.last_sure.set(index)))
    }

    fn read_in_either_order(&self, cell: &str) -> Option<Reading<'_>> {
        self.either_order.iter().find_map(|formats| {
            let stamps = formats.each_ref().map(|format| format.read(cell));
            stamps.iter().any(Option::is_some).then_some(Reading::ByOrder(stamps, formats))
        })
    }
}

/// Reads a cell that begins like `2025-01-31`. Most do, and chrono's general parser is much slower than these two.
fn read_iso(cell: &str) -> Option<Stamp> {
    if cell.len() >= "2025-01-31T16:30:00Z".len()
        && let Ok(moment) = DateTime::parse_from_rfc3339(cell)
    {
        return Some(Stamp::Moment(moment.timestamp()));
    }
    let (date, rest) = cell.split_at_checked("2025-01-31".len())?;
    let day = Day::from_iso(date.as_bytes())?;
    if rest.is_empty() {
        return Some(Stamp::Date(day));
    }
    time_after_date(rest).map(|(time, zone)| Stamp::Local(day.date().and_time(time), zone))
}

/// Unix seconds, milliseconds, microseconds or nanoseconds, told apart by their length. A fraction is dropped.
fn unix_seconds(cell: &[u8]) -> Option<i64> {
    let (whole, fraction) = split_once(cell, b'.').unwrap_or((cell, b"0"));
    let per_second = match whole.len() {
        9 | 10 => 1,
        13 => 1_000,
        16 => 1_000_000,
        19 => 1_000_000_000,
        _ => return None,
    };
    decimal(fraction).and(decimal(whole)).map(|ticks| (ticks / per_second) as i64)
}
