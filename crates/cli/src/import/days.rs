//! A cell as a day. The spellings of exports are rewritten into the module's, and its clock does the rest.

use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;
use signin_engine::clock::Clock;
use signin_engine::day::Day;
use signin_engine::text::{Quoted, decimal, split_once};
use signin_engine::{Error, Result, ensure, error};

/// Spellings with one reading. Dots put the day first wherever they are in use.
const SURE: &str = "%Y-%m-%d|%Y/%m/%d|%Y.%m.%d|%Y年%m月%d日|%d.%m.%Y|%d %B %Y|%d %b %Y|%d-%b-%Y|%d-%b-%y|\
                    %B %d, %Y|%b %d, %Y|%B %d %Y|%b %d %Y|%A, %B %d, %Y|%A, %d %B %Y|%a, %d %b %Y";
/// Day first and month first.
const PAIRS: [[&str; 2]; 2] = [["%d/%m/%Y", "%m/%d/%Y"], ["%d-%m-%Y", "%m-%d-%Y"]];
const OTHER_TIMES: [&str; 3] = ["%I:%M:%S%.f %p", "%I:%M %p", "%H%M%S"];

pub struct Days {
    clock: Clock,
    format: Option<String>,
}

impl Days {
    pub fn new(clock: Clock, format: Option<String>) -> Self {
        Self { clock, format }
    }

    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    #[inline]
    pub fn read(&self, cell: &[u8]) -> Result<Day> {
        let cell = cell.trim_ascii();
        let day = match &self.format {
            Some(format) => self.in_format(format, cell).ok_or_else(|| {
                error!("{} is not a day in the --date-format {}", Quoted(cell), Quoted(format.as_bytes()))
            })?,
            None => self.as_the_module_does(cell).map_or_else(|| self.in_other_spelling(cell), Ok)?,
        };
        ensure!(
            day <= self.clock.today(),
            "{} is after today, which is {} in {}; is --tz right?",
            Quoted(cell),
            self.clock.today(),
            self.clock.zone()
        );
        Ok(day)
    }

    /// Whether the cell is meant as a day, though it may be ambiguous.
    pub fn resembles(&self, cell: &[u8]) -> bool {
        self.read(cell).is_ok() || PAIRS.as_flattened().iter().any(|format| self.in_format(format, cell).is_some())
    }

    /// Not `today` or `yesterday`: a file must mean the same whenever it is imported.
    #[inline]
    fn as_the_module_does(&self, cell: &[u8]) -> Option<Day> {
        cell.first().filter(|first| first.is_ascii_digit()).and_then(|_| self.clock.parse_day(cell).ok())
    }

    fn in_other_spelling(&self, cell: &[u8]) -> Result<Day> {
        if let Some(seconds) = unix_seconds(cell) {
            return Ok(self.clock.day_at(seconds));
        }
        for [day_first, month_first] in PAIRS {
            match [day_first, month_first].map(|format| self.in_format(format, cell)) {
                [Some(one), Some(other)] if one != other => {
                    return Err(error!(
                        "{} could be {one} or {other}; say which with --date-format '{day_first}' or '{month_first}'",
                        Quoted(cell)
                    ));
                }
                [Some(day), _] | [_, Some(day)] => return Ok(day),
                [None, None] => {}
            }
        }
        // Without separators, only the full width has one reading: 20250131235959 or 20250131T235959Z.
        let compact = (cell.len() >= 14).then_some("%Y%m%d");
        SURE.split('|').chain(compact).find_map(|format| self.in_format(format, cell)).ok_or_else(|| not_a_day(cell))
    }

    /// Reads a cell that begins in `format` and may go on with a time.
    fn in_format(&self, format: &str, cell: &[u8]) -> Option<Day> {
        let (fields, length) = BrokenDownTime::parse_prefix(format, cell).ok()?;
        let rest = str::from_utf8(&cell[length..]).ok()?;
        if let Ok(moment) = fields.to_timestamp() {
            return Some(self.clock.day_at(moment.as_second())).filter(|day| rest.is_empty() && *day >= Day::FIRST);
        }
        let date = fields.to_date().ok()?;
        match (fields.hour(), rest) {
            (None, "") => Day::from_civil(date.year() as u64, date.month() as u64, date.day() as u64)
                .filter(|day| *day >= Day::FIRST),
            (None, time) => self.at_time(date, time.trim_start_matches([',', ' ', 'T'])),
            (Some(_), zone) => self.at_time(date, &format!("{}{zone}", fields.to_time().ok()?)),
        }
    }

    fn at_time(&self, date: Date, time: &str) -> Option<Day> {
        let other = OTHER_TIMES.iter().find_map(|format| {
            let (fields, length) = BrokenDownTime::parse_prefix(format, time).ok()?;
            Some(format!("{}{}", fields.to_time().ok()?, time.get(length..)?))
        });
        let time = other.as_deref().unwrap_or(time);
        let in_utc = time.strip_suffix("UTC").or_else(|| time.strip_suffix("GMT"));
        let moment = in_utc.map_or_else(|| format!("{date}T{time}"), |time| format!("{date}T{}Z", time.trim_end()));
        self.as_the_module_does(moment.as_bytes())
    }
}

/// What the module doesn't take: seconds before 2001 or with a fraction, microseconds and nanoseconds.
fn unix_seconds(cell: &[u8]) -> Option<i64> {
    let (whole, fraction) = split_once(cell, b'.').unwrap_or((cell, b"0"));
    let per_second = match whole.len() {
        9 | 10 => 1,
        16 => 1_000_000,
        19 => 1_000_000_000,
        _ => return None,
    };
    decimal(fraction).and(decimal(whole)).map(|ticks| (ticks / per_second) as i64)
}

fn not_a_day(cell: &[u8]) -> Error {
    let number = str::from_utf8(cell).ok().and_then(|text| text.parse::<f64>().ok());
    if super::users::is_missing(cell) {
        error!("the day is missing")
    } else if number.is_some_and(|number| (25_569.0..100_000.0).contains(&number)) {
        error!("{} looks like a spreadsheet's serial number; format the column as dates and save again", Quoted(cell))
    } else {
        error!(
            "{} is not a real day since 1970 in a spelling with one reading; write it like 2025-01-31 or \
             2025-01-31 16:30:00, or give --date-format, such as '%d/%m/%y'",
            Quoted(cell)
        )
    }
}

#[cfg(test)]
mod tests {
    use signin_engine::zone::{DayStart, Zone};

    use super::*;

    impl Days {
        /// In Shanghai, in June 2025.
        pub fn for_tests(format: Option<&str>) -> Self {
            let clock = Clock::new(Zone::parse(b"Asia/Shanghai").ok(), DayStart::default(), 1_750_000_000);
            Self::new(clock, format.map(Into::into))
        }
    }

    fn read(cell: &str, format: Option<&str>) -> String {
        Days::for_tests(format).read(cell.as_bytes()).map_or_else(|error| error.to_string(), |day| day.to_string())
    }

    #[test]
    fn usual_spellings() {
        let spellings = "2025-01-31| 2025/1/31 |20250131|2025.01.31|2025年1月31日|31.01.2025|31/01/2025|1/31/2025|\
            31-01-2025|31 Jan 2025|31-JAN-25|31-Jan-2025|January 31, 2025|Jan 31, 2025|Friday, January 31, 2025|\
            2025-01-31 23:59:59.123456|2025-01-30 16:00:00+00|2025-01-30 16:00:00 UTC|1/31/2025 11:05 PM|\
            1/31/2025, 12:05:00 AM|31.01.2025 7:05|Thu, 30 Jan 2025 16:00:00 GMT|20250131235959|20250130T160000Z|\
            1738252800|1738252800000|1738252800.25|1738252800000000|1738252800000000000";
        for cell in spellings.split('|') {
            assert_eq!(read(cell, None), "2025-01-31", "{cell}");
        }
        assert_eq!(read("03/03/2025", None), "2025-03-03");
        assert_eq!(read("852076800", None), "1997-01-01");
    }

    #[test]
    fn doubts_name_their_cause() {
        for (cell, cause) in [
            ("03/04/2025", "could be 2025-04-03 or 2025-03-04"),
            ("03/04/2025 10:00", "--date-format"),
            ("13/04/25", "--date-format"),
            ("25-01-13", "--date-format"),
            ("13.04.25", "--date-format"),
            ("45688", "serial number"),
            ("202511", "not a real day"),
            ("2025111", "not a real day"),
            ("\\N", "missing"),
            ("today", "not a real day"),
            ("2025-02-30", "not a real day"),
            ("0000-00-00 00:00:00", "not a real day"),
            ("2025-01-31 10:00 CST", "not a real day"),
            ("2026-01-01", "after today, which is 2025-06-15 in Asia/Shanghai"),
        ] {
            assert!(read(cell, None).contains(cause), "{cell}: {}", read(cell, None));
        }
    }

    #[test]
    fn a_format_settles_it() {
        assert_eq!(read("03/04/2025", Some("%d/%m/%Y")), "2025-04-03");
        assert_eq!(read("3/4/25 11:00 PM", Some("%m/%d/%y")), "2025-03-04");
        assert_eq!(read("20h00 03/04/2025 +0000", Some("%Hh%M %d/%m/%Y %z")), "2025-04-04");
        assert!(read("2025-04-03", Some("%d/%m/%Y")).contains("not a day in the --date-format"));
        assert!(read("03/04/2025", Some("%d/%m/%y")).contains("not a day in the --date-format"));
    }
}
