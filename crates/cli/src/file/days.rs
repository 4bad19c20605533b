//! A cell as a day: in which zone its time lies, and whether the file puts the day or the month first.

use chrono::NaiveDateTime;
use signin_engine::clock::Clock;
use signin_engine::day::Day;
use signin_engine::text::Quoted;
use signin_engine::zone::Zone;
use signin_engine::{Error, Result, ensure, error};

use super::date_format::{DateFormat, Stamp, ZoneName};
use super::spellings::{Reading, Spellings};
use super::users::is_missing;

/// Why a row gives no check-in.
#[derive(Debug)]
pub enum Problem {
    Bad(Error),
    /// The date is like `03/04/2025`, and must wait for the end of the file. Only then is it sure which of the
    /// numbers is the month, since a last row could still contradict all others.
    OrderUnknown,
    /// The date contradicts the order that an earlier one showed, so no such date in the file can be trusted.
    MixedOrders(Error),
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::Bad(error)
    }
}

/// Which of day and month comes first. As a number, it is a position in [`Reading::ByOrder`].
#[derive(Clone, Copy, PartialEq)]
enum Order {
    DayFirst,
    MonthFirst,
}

impl Order {
    fn describe(self) -> &'static str {
        match self {
            Self::DayFirst => "the day first",
            Self::MonthFirst => "the month first",
        }
    }
}

/// Reads the days of one file.
pub struct Days {
    clock: Clock,
    format: Option<DateFormat>,
    spellings: Spellings,
    /// The zone of times that name none, if it isn't the clock's.
    file_zone: Option<Zone>,
    /// The order that the file has shown, and the cell that showed it.
    order: Option<(Order, String)>,
    has_ended: bool,
    saw_times: bool,
    saw_times_without_zone: bool,
}

impl Days {
    pub fn new(clock: Clock, format: Option<DateFormat>, file_zone: Option<Zone>) -> Result<Self> {
        if let Some(word) = format.as_ref().and_then(DateFormat::abbreviation) {
            ensure!(
                file_zone.is_some(),
                "--date-format has {word}, which may mean several zones; say which with --file-tz"
            );
        }
        Ok(Self {
            clock,
            format,
            spellings: Spellings::new(),
            file_zone,
            order: None,
            has_ended: false,
            saw_times: false,
            saw_times_without_zone: false,
        })
    }

    /// Sets the zone of times that name none, unless one was given.
    pub fn assume_file_zone(&mut self, zone: Zone) {
        self.file_zone.get_or_insert(zone);
    }

    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// The day of the next row. It takes no `today` or `yesterday`: a file must mean the same whenever it is imported.
    pub fn read(&mut self, cell: &[u8]) -> Result<Day, Problem> {
        let cell = cell.trim_ascii();
        let stamp = match self.reading(cell).ok_or_else(|| self.not_a_day(cell))? {
            Reading::Sure(stamp) => stamp,
            Reading::ByOrder([Some(one), Some(other)], formats) => self.choose(cell, [one, other], formats)?,
            Reading::ByOrder([Some(stamp), None], _) => self.note_order(Order::DayFirst, cell).map(|()| stamp)?,
            Reading::ByOrder([None, Some(stamp)], _) => self.note_order(Order::MonthFirst, cell).map(|()| stamp)?,
            Reading::ByOrder([None, None], _) => return Err(self.not_a_day(cell).into()),
        };
        let day = self.day_of(&stamp, cell)?;
        self.check_range(day, cell)?;
        self.saw_times |= !matches!(stamp, Stamp::Date(_));
        self.saw_times_without_zone |= matches!(stamp, Stamp::Local(_, None));
        Ok(day)
    }

    /// Whether the cell is meant as a day, though it may be ambiguous.
    pub fn resembles(&self, cell: &[u8]) -> bool {
        match self.reading(cell.trim_ascii()) {
            Some(Reading::Sure(Stamp::Local(_, Some(ZoneName::Abbreviation(_))))) => true,
            Some(Reading::Sure(stamp)) => self.day_of(&stamp, cell).and_then(|day| self.check_range(day, cell)).is_ok(),
            reading => reading.is_some(),
        }
    }

    /// Takes note of the order of day and month in a row that is left out.
    #[inline]
    pub fn learn_order_from(&mut self, cell: &[u8]) -> Result<(), Problem> {
        let cell = cell.trim_ascii();
        if !cell.iter().take(3).any(|byte| b"/-".contains(byte)) {
            return Ok(());
        }
        match self.reading(cell) {
            Some(Reading::ByOrder([Some(_), None], _)) => self.note_order(Order::DayFirst, cell),
            Some(Reading::ByOrder([None, Some(_)], _)) => self.note_order(Order::MonthFirst, cell),
            _ => Ok(()),
        }
    }

    /// Says that the file has ended. A date with two readings now has the order that the file showed, or is a bad one.
    pub fn stop_waiting_for_order(&mut self) {
        self.has_ended = true;
    }

    /// For the summary: the order of day and month, if the file had to show it.
    pub fn describe_order(&self) -> Option<String> {
        let (order, cell) = self.order.as_ref()?;
        Some(format!("{}, as in {cell}", order.describe()))
    }

    /// For the summary: the zones that were applied, if the file has times.
    pub fn describe_zones(&self) -> Option<String> {
        let zone = self.clock.zone();
        self.saw_times.then(|| match (self.saw_times_without_zone, &self.file_zone) {
            (false, _) => format!("put into the days of {zone}"),
            (true, Some(file_zone)) => format!("read as {file_zone} if they name no zone; put into the days of {zone}"),
            (true, None) => format!("assumed to be in {zone} if they name no zone (see --file-tz)"),
        })
    }

    fn reading(&self, cell: &[u8]) -> Option<Reading<'_>> {
        let cell = str::from_utf8(cell).ok()?;
        match &self.format {
            Some(format) => format.read(cell).map(Reading::Sure),
            None => self.spellings.read(cell),
        }
    }

    /// Picks one of the two readings of a date like `03/04/2025`.
    fn choose(&self, cell: &[u8], stamps: [Stamp; 2], formats: &[DateFormat; 2]) -> Result<Stamp, Problem> {
        if let Some((order, _)) = self.order {
            return if self.has_ended { Ok(stamps[order as usize].clone()) } else { Err(Problem::OrderUnknown) };
        }
        let one = self.day_of(&stamps[0], cell)?;
        let other = self.day_of(&stamps[1], cell)?;
        if one == other {
            Ok(stamps[0].clone())
        } else if !self.has_ended {
            Err(Problem::OrderUnknown)
        } else {
            Err(Problem::Bad(error!(
                "{} could be {one} or {other}; say which with --date-format '{}' or '{}'",
                Quoted(cell),
                formats[0].text(),
                formats[1].text()
            )))
        }
    }

    /// Records the order of a date that has only one reading.
    fn note_order(&mut self, order: Order, cell: &[u8]) -> Result<(), Problem> {
        match &self.order {
            Some((shown, _)) if *shown == order => {}
            Some((shown, earlier)) => {
                return Err(Problem::MixedOrders(error!(
                    "{} has {}, but {earlier} above has {}; export the dates again in one spelling, such as 2025-01-31",
                    Quoted(cell),
                    order.describe(),
                    shown.describe()
                )));
            }
            None => self.order = Some((order, Quoted(cell).to_string())),
        }
        Ok(())
    }

    fn day_of(&self, stamp: &Stamp, cell: &[u8]) -> Result<Day> {
        match stamp {
            Stamp::Date(day) => Ok(*day),
            // Such a moment has no day, and its number would overflow one.
            Stamp::Moment(seconds) if seconds.unsigned_abs() > 1 << 40 => Err(self.not_a_day(cell)),
            Stamp::Moment(seconds) => Ok(self.clock.day_at(*seconds)),
            Stamp::Local(local, Some(ZoneName::Sure(zone))) => self.day_in_zone(*local, zone, cell),
            Stamp::Local(local, Some(ZoneName::Abbreviation(word))) => self.day_in_file_zone(*local, word, cell),
            Stamp::Local(local, None) => match &self.file_zone {
                Some(zone) => self.day_in_zone(*local, zone, cell),
                None => Ok(self.clock.day_at_local(local.and_utc().timestamp())),
            },
        }
    }

    /// The day of a time with an abbreviation, which must be the one that the file's zone had at that time.
    fn day_in_file_zone(&self, local: NaiveDateTime, word: &str, cell: &[u8]) -> Result<Day> {
        let shown = Quoted(cell);
        let Some(zone) = &self.file_zone else {
            return Err(error!(
                "{shown} has {word}, which may mean several zones; name the zone with --file-tz, such as Asia/Shanghai"
            ));
        };
        let mut moments = zone.moments_of(local).into_iter().flatten();
        let moment = moments.find(|moment| zone.abbreviation_at(*moment) == word);
        let moment = moment
            .ok_or_else(|| error!("{shown} has {word}, which {zone} did not use at that time; check --file-tz"))?;
        Ok(self.clock.day_at(moment))
    }

    /// The day of a time on the clocks of `zone`. A clock change can make one such time stand for two moments.
    fn day_in_zone(&self, local: NaiveDateTime, zone: &Zone, cell: &[u8]) -> Result<Day> {
        let [earlier, later] = zone.moments_of(local).ok_or_else(|| self.not_a_day(cell))?;
        let day = self.clock.day_at(earlier);
        ensure!(
            earlier == later || self.clock.day_at(later) == day,
            "{} falls into a clock change in {zone}, so it could be {day} or {}; give it an offset",
            Quoted(cell),
            self.clock.day_at(later)
        );
        Ok(day)
    }

    fn check_range(&self, day: Day, cell: &[u8]) -> Result<()> {
        ensure!(day >= Day::FIRST, "{} is before 1970", Quoted(cell));
        ensure!(
            day <= self.clock.today(),
            "{} is after today, which is {} in {}; is --tz right?",
            Quoted(cell),
            self.clock.today(),
            self.clock.zone()
        );
        Ok(())
    }

    /// The error for a cell that can't be read, with the likeliest cause.
    #[cold]
    fn not_a_day(&self, cell: &[u8]) -> Error {
        let shown = Quoted(cell);
        let text = String::from_utf8_lossy(cell);
        if is_missing(cell) {
            error!("the day is missing")
        } else if let Some(format) = &self.format {
            error!("{shown} is not a day in the --date-format {}", Quoted(format.text().as_bytes()))
        } else if text.parse().is_ok_and(|number| (25_569.0..100_000.0).contains(&number)) {
            error!("{shown} looks like a spreadsheet's serial number; format the column as dates and save again")
        } else {
            error!(
                "{shown} is not a real day since 1970 in a spelling with one reading; write it like 2025-01-31 or \
                 2025-01-31 16:30:00, or give --date-format, such as '%d/%m/%y'"
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use signin_engine::zone::{DayStart, Zone};

    use super::*;

    impl Days {
        /// In Shanghai, in June 2025.
        pub fn for_tests(format: Option<&str>, file_zone: Option<&str>) -> Self {
            let clock = Clock::new(Zone::parse(b"Asia/Shanghai").ok(), DayStart::default(), 1_750_000_000);
            let format = format.map(|format| DateFormat::new(format).unwrap());
            Self::new(clock, format, file_zone.map(|zone| Zone::parse(zone.as_bytes()).unwrap())).unwrap()
        }
    }

    fn read_in(days: &mut Days, cell: &str) -> String {
        days.stop_waiting_for_order();
        match days.read(cell.as_bytes()) {
            Ok(day) => day.to_string(),
            Err(Problem::Bad(error) | Problem::MixedOrders(error)) => error.to_string(),
            Err(Problem::OrderUnknown) => unreachable!(),
        }
    }

    fn read(cell: &str, format: Option<&str>) -> String {
        read_in(&mut Days::for_tests(format, None), cell)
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
    fn what_programs_print_by_default() {
        let spellings = "Fri Jan 31 00:00:00 2025|Thu Jan 30 16:00:00 UTC 2025|Thu Jan 30 11:00:00 -0500 2025|\
            Thu Jan 30 17:00:00 GMT+01:00 2025|Thu Jan 30 11:00:00 2025 -0500|Thu Jan 30 04:00:00 PM UTC 2025|\
            Thu 30 Jan 2025 04:00:00 PM UTC|Thu 30 Jan 16:00:00 GMT 2025|Fri Jan 31 2025|\
            Thu Jan 30 2025 11:00:00 GMT-0500 (Eastern Standard Time)|Thu Jan 30 2025 17:00:00 GMT+0100|\
            Fri Jan 31 2025 00:00:00 GMT+0800 (中国标准时间)|1/31/2025, 11:00:00\u{202f}PM|\
            2025-01-30 16:00:00 +0000 UTC|2025-01-30 10:00:00.123456789 -0600 CST m=+0.000012|\
            2025-01-30 20:00:00 +0400 +04|2025-01-30T11:00-05:00[America/New_York]|2025-01-30T16:00:00.5Z[UTC]|\
            2025-01-30T11:00:00[America/New_York]|Jan 31, 2025, 11:00:00\u{202f}PM|January 31, 2025 at 11:00 PM|\
            2025-01-31 23:59:59,123|30/Jan/2025:16:00:00 +0000";
        for cell in spellings.split('|') {
            assert_eq!(read(cell, None), "2025-01-31", "{cell}");
        }
        assert_eq!(read("Mon Jan  6 18:00:09 2025", None), "2025-01-06");
        for cell in ["Mon Jan 31 00:00:00 2025", "2025-01-30 20:00:00 UTC +08:00", "2025-01-30 20:00:00 +0100 +04"] {
            assert!(read(cell, None).contains("not a real day"), "{cell}");
        }
    }

    #[test]
    fn an_abbreviation_must_be_that_of_the_files_zone() {
        let mut days = Days::for_tests(None, Some("America/Chicago"));
        assert_eq!(read_in(&mut days, "Thu Jan 30 10:00:00 CST 2025"), "2025-01-31");
        assert_eq!(read_in(&mut days, "Fri May 30 10:59:59 CDT 2025"), "2025-05-30");
        assert!(read_in(&mut days, "Fri May 30 10:00:00 CST 2025").contains("did not use at that time"));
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
            ("2025-01-31 10:00 CST", "--file-tz"),
            ("2025-01-31 10:00 CET", "--file-tz"),
            ("2025-01-31 1000", "not a real day"),
            ("Jan 2025", "not a real day"),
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

    #[test]
    fn a_zone_counts_however_the_format_gives_it() {
        for (cell, format) in [
            ("2025-01-30 11:00:00 America/New_York", "%F %T %Q"),
            ("2025-01-30 11:00:00 America/New_York", "%F %T"),
            ("2025-01-30 11:00:00 America/New_York", "%F"),
            ("2025-01-30 11:00:00 America/New_York", "%F %T America/New_York"),
            ("2025-01-30 11:00:00-05:00[America/New_York]", "%F %T%:z[%Q]"),
            ("2025-01-30 11:00:00 -05:00", "%F %T %:Q"),
            ("2025-01-30 11:00:00-05:00", "%F %T-05:00"),
            ("2025-01-30 11:00:00 GMT-0500", "%F %T GMT%z"),
            ("2025-01-30T16:00:00Z", "%FT%TZ"),
            ("2025-01-30T16:00:00.000Z", "%FT%T.000Z"),
            ("2025-01-30T16:00:00.250Z", "%FT%T%.fZ"),
            ("2025-01-30T16:00:00.250Z", "%FT%T"),
            ("Thu Jan 30 16:00:00 UTC 2025", "%a %b %d %T UTC %Y"),
            ("Thu Jan 30 16:00:00 UTC 2025", "%a %b %d %T %Z %Y"),
            ("2025-01-30 16 (UTC)", "%F %H (UTC)"),
            ("1738252800", "%s"),
        ] {
            assert_eq!(read(cell, Some(format)), "2025-01-31", "{format}");
        }
        assert!(read("2025-01-30 11:00:00 EST", Some("%F %T %Z")).contains("--file-tz"));
        assert!(read("2025-01-30 11:00:00 Mars/Olympus", Some("%F %T %Q")).contains("not a day"));
    }

    #[test]
    fn the_files_zone_is_for_times_that_name_none() {
        let mut days = Days::for_tests(None, Some("America/New_York"));
        for (cell, day) in [
            ("2025-01-30 10:59:59", "2025-01-30"),
            ("2025-01-30 11:00:00", "2025-01-31"),
            ("2025-05-30 11:59:59", "2025-05-30"),
            ("2025-01-30 11:00:00Z", "2025-01-30"),
            ("2025-01-30", "2025-01-30"),
            ("2024-11-03 01:30:00", "2024-11-03"),
        ] {
            assert_eq!(read_in(&mut days, cell), day, "{cell}");
        }
    }

    #[test]
    fn a_time_that_a_clock_change_repeats_must_have_one_day() {
        let clock = Clock::new(Zone::parse(b"-06:00").ok(), DayStart::default(), 1_750_000_000);
        let mut days = Days::new(clock, None, Zone::parse(b"America/New_York").ok()).unwrap();
        assert!(read_in(&mut days, "2024-11-03 01:30:00").contains("could be 2024-11-02 or 2024-11-03"));
    }

    #[test]
    fn one_order_holds_for_the_whole_file() {
        let mut days = Days::for_tests(None, None);
        assert!(matches!(days.read(b"01/06/2025"), Err(Problem::OrderUnknown)));
        assert!(days.read(b"1/13/2025").is_ok());
        assert!(matches!(days.read(b"01/06/2025"), Err(Problem::OrderUnknown)));
        assert_eq!(read_in(&mut days, "01/06/2025"), "2025-01-06");
        assert!(matches!(days.read(b"14-01-2025"), Err(Problem::MixedOrders(_))));
    }
}
