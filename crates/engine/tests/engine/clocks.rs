//! Zones, the spellings of days, and clock changes.

use proptest::prelude::*;
use signin_engine::clock::{Clock, Timeline};
use signin_engine::day::{Day, Span};
use signin_engine::zone::{DayStart, Zone};

use crate::support::{clock, day, jiff_date, moment, refused, seeded, span, weekday};

/// Half past midnight on 1 February in Shanghai.
const NOW: &str = "2025-01-31T16:30:00Z";

#[test]
fn zones_are_names_or_offsets() {
    for (shown, spellings) in [
        ("Asia/Shanghai", &["Asia/Shanghai", "asia/SHANGHAI"][..]),
        ("UTC", &["UTC", "utc", "Z", "+00:00", "-0", "UTC+0"]),
        ("+08:00", &["+08:00", "+8:00", "+0800", "+08", "+8", "UTC+8", "gmt+08:00"]),
        ("-03:30", &["-03:30", "-0330", "UTC-3:30"]),
        ("-00:30", &["-00:30"]),
        ("+14:00", &["+14"]),
    ] {
        for text in spellings {
            assert_eq!(Zone::parse(text.as_bytes()).unwrap().to_string(), shown, "{text}");
        }
    }
    for text in ["", "8", "+", "UTC+", "+14:01", "-15", "+08:60", "+800", "+08:0", "Shanghai", "Etc/Unknown", " UTC"] {
        refused(Zone::parse(text.as_bytes()), "is not a time zone");
    }
    refused(Zone::parse(b"\xff"), "is not a time zone");
}

#[test]
fn a_day_starts_at_hours_and_minutes() {
    assert_eq!(DayStart::parse(b"00:00"), Ok(DayStart::default()));
    assert_eq!(DayStart::parse(b"4:30").unwrap(), DayStart::parse(b"04:30").unwrap());
    for text in ["", "4", "0400", "24:00", "04:60", "04:0", "004:00", "04:00:00", "-1:00", ":30"] {
        refused(DayStart::parse(text.as_bytes()), "is not a time of day");
    }
}

#[test]
fn every_spelling_of_a_day() {
    let clock = clock("Asia/Shanghai", "00:00", NOW);
    for (date, spellings) in [
        ("2025-01-05", &["2025-01-05", "2025-1-5", "2025-01-5", "2025/01/05", "2025/1/5", "20250105", "today-27"][..]),
        ("2025-02-01", &["today", "TODAY", "today-0", "today+0", "1738339200", "1738339200000"]),
        ("2025-02-01", &["2025-01-31T16:00:00Z", "2025-01-31t16:00z", "2025-01-31T11:00:00-05:00", "2025-2-1 0:00"]),
        ("2025-02-01", &["2025-01-31 17:00:00 +0100", "2025-01-31 16:00:00+00", "2025/02/01 23:59:59"]),
        ("2025-01-31", &["yesterday", "Yesterday", "today-1", "1738339199", "1738339199999", "2025-01-31 23:10:00"]),
        ("2025-01-31", &["2025-01-31T15:59:59.999999999Z", "2025-01-31T15:59:60Z", "2025-02-01T00:59:59+09:00"]),
        ("2025-02-02", &["today+1"]),
        ("1970-01-01", &["1970-01-01", "0000000000", "1969-12-31T16:00:00Z"]),
        ("9999-12-31", &["99991231"]),
    ] {
        for text in spellings {
            assert_eq!(clock.parse_day(text.as_bytes()), Ok(day(date)), "{text}");
        }
    }
}

#[test]
fn every_refusal_of_a_day() {
    let clock = clock("", "00:00", NOW);
    let words = ["", "now", "tomorrow", "today-", "today+-1", "today1", "today -1", "yesterday-1", " today", "-1"];
    let dates =
        ["2025-02-29", "2025-13-01", "20250132", "2025-01", "2025-01/31", "25-01-31", "2025-001-1", "31/01/2025"];
    let numbers = ["0", "2025", "2025013", "173833920", "17383392000", "17383392000000", "1738339200.5"];
    let times =
        ["T", " ", "x", "T16", "T24:00", "T16:60", "T16:30:61", "T16:30:00.", "T16:30.5", "T16:30+15", "T1:00ZZ"];
    let times = times.map(|time| format!("2025-01-31{time}"));
    for text in words.into_iter().chain(dates).chain(numbers).chain(times.iter().map(String::as_str)) {
        refused(clock.parse_day(text.as_bytes()), &format!("'{text}' is not a day"));
    }
    refused(clock.parse_day(format!("2025-01-31T16:30:00.{}", "0".repeat(64)).as_bytes()), "is not a day");
    for text in ["1969-12-31", "00010101", "1970-01-01T00:00:00+01:00", "today-20120", "today+4294967296"] {
        refused(clock.parse_day(text.as_bytes()), "is not in the years 1970 to 9999");
    }
}

#[test]
fn the_day_start_moves_moments_but_not_dates() {
    let clock = clock("Asia/Shanghai", "04:00", NOW);
    for text in ["today", "2025-01-31", "2025-01-31 04:00", "2025-02-01 03:59:59", "2025-01-31T19:59:59Z"] {
        assert_eq!(clock.parse_day(text.as_bytes()), Ok(day("2025-01-31")), "{text}");
    }
    assert_eq!(clock.parse_day(b"2025-02-01 04:00"), Ok(day("2025-02-01")));
}

#[test]
fn a_day_ends_for_good_across_gaps_and_folds() {
    for (zone, start, date, end, next) in [
        ("", "00:00", "2024-02-28", "2024-02-29T00:00:00Z", 1),
        ("+05:45", "23:59", "2024-02-28", "2024-02-29T23:59:00+05:45", 1),
        // Havana skips 00:00 to 01:00 in March, and repeats it in November.
        ("America/Havana", "00:00", "2024-03-09", "2024-03-10T01:00:00-04:00", 1),
        ("America/Havana", "00:30", "2024-03-09", "2024-03-10T01:00:00-04:00", 1),
        ("America/Havana", "00:00", "2024-11-02", "2024-11-03T00:00:00-04:00", 1),
        ("America/Havana", "00:30", "2024-11-02", "2024-11-03T00:30:00-05:00", 1),
        // Sydney skips 02:00 to 03:00 in October, and repeats it in April.
        ("Australia/Sydney", "00:00", "2024-10-06", "2024-10-07T00:00:00+11:00", 1),
        ("Australia/Sydney", "02:30", "2024-10-05", "2024-10-06T03:00:00+11:00", 1),
        ("Australia/Sydney", "02:00", "2024-04-06", "2024-04-07T02:00:00+11:00", 1),
        ("Australia/Sydney", "02:30", "2024-04-06", "2024-04-07T02:30:00+10:00", 1),
        ("Australia/Sydney", "03:00", "2024-04-06", "2024-04-07T03:00:00+10:00", 1),
        // Lord Howe skips 02:00 to 02:30, and repeats 01:30 to 02:00.
        ("Australia/Lord_Howe", "02:15", "2024-10-05", "2024-10-06T02:30:00+11:00", 1),
        ("Australia/Lord_Howe", "01:45", "2024-04-06", "2024-04-07T01:45:00+10:30", 1),
        // Apia had no 30 December 2011.
        ("Pacific/Apia", "00:00", "2011-12-29", "2011-12-31T00:00:00+14:00", 2),
        ("Pacific/Apia", "04:00", "2011-12-29", "2011-12-31T00:00:00+14:00", 1),
        ("Pacific/Apia", "04:00", "2011-12-30", "2011-12-31T04:00:00+14:00", 1),
    ] {
        let clock = clock(zone, start, NOW);
        let day = day(date);
        let end = moment(end);
        assert_eq!(clock.end_of(day), Some(end), "{zone} {start} {date}");
        assert_eq!([clock.day_at(end - 1), clock.day_at(end)], [day, day + next], "{zone} {start} {date}");
    }
}

#[test]
fn a_skipped_day_ends_with_the_one_before() {
    let clock = clock("Pacific/Apia", "00:00", NOW);
    assert_eq!(clock.end_of(day("2011-12-30")), Some(moment("2011-12-31T00:00:00+14:00")));
}

#[test]
fn a_day_that_starts_inside_a_fold_starts_twice() {
    let clock = clock("Australia/Sydney", "02:30", NOW);
    let times = ["02:29:59+11:00", "02:30:00+11:00", "02:00:00+10:00", "02:30:00+10:00"];
    let days = times.map(|time| clock.day_at(moment(&format!("2024-04-07T{time}"))) - day("2024-04-06"));
    assert_eq!(days, [0, 1, 0, 1]);
}

#[test]
fn around_a_clock_change_a_day_ends_after_its_last_moment() {
    const QUARTER: i64 = 900;
    for (zone, dates) in [
        ("America/Havana", ["2024-03-10", "2024-11-03"]),
        ("America/Sao_Paulo", ["2018-02-18", "2018-11-04"]),
        ("Australia/Sydney", ["2024-04-07", "2024-10-06"]),
        ("Australia/Lord_Howe", ["2024-04-07", "2024-10-06"]),
        ("Pacific/Apia", ["2011-12-30", "2012-04-01"]),
    ] {
        for (hour, minute) in [23, 0, 1, 2, 3, 4].into_iter().flat_map(|hour| [0, 15, 30, 45].map(|at| (hour, at))) {
            let clock = clock(zone, &format!("{hour}:{minute:02}"), NOW);
            for day in dates.map(day).into_iter().flat_map(|change| Span::new(change - 2, change + 1).days()) {
                let mut quarters = (0..4 * 96).rev().map(|quarter| i64::from(day.0 - 1) * 86_400 + quarter * QUARTER);
                let last = quarters.find(|moment| clock.day_at(*moment) <= day).unwrap();
                assert_eq!(clock.end_of(day), Some(last + QUARTER), "{zone} {hour}:{minute} {day}");
            }
        }
    }
}

#[test]
fn tomorrow_has_begun_elsewhere_only_if_no_zone_was_chosen() {
    for (zone, start, time, begun) in [
        ("", "00:00", "09:59:59", None),
        ("", "00:00", "10:00:00", Some("2025-02-01")),
        ("", "00:00", "23:59:59", Some("2025-02-01")),
        ("", "04:00", "13:59:59", None),
        ("", "04:00", "14:00:00", Some("2025-02-01")),
        ("", "04:00", "03:59:59", Some("2025-01-31")),
        ("UTC", "00:00", "23:59:59", None),
    ] {
        let clock = clock(zone, start, &format!("2025-01-31T{time}Z"));
        assert_eq!(clock.begun_elsewhere(), begun.map(day), "{zone} {start} {time}");
    }
}

#[test]
fn a_range_is_ordered_and_limited() {
    let timeline = Timeline::Dates(clock("", "00:00", NOW));
    assert_eq!(timeline.past(), span("1970-01-01", "2025-01-31"));
    assert_eq!(timeline.parse_range(b"today-6", b"today+1"), Ok(span("2025-01-25", "2025-02-01")));
    assert_eq!(timeline.parse_range(b"today", b"today+36599").map(Span::len), Ok(36_600));
    refused(timeline.parse_range(b"today", b"today+36600"), "the limit is 36600");
    refused(timeline.parse_range(b"today", b"yesterday"), "is after");
    refused(timeline.parse_range(b"x", b"today"), "from: 'x'");
    refused(timeline.parse_range(b"today", b"x"), "to: 'x'");
}

#[test]
fn a_period_is_its_first_day_as_from_and_its_last_as_to() {
    let timeline = Timeline::Dates(clock("", "00:00", NOW));
    for (from, to, first, last) in [
        ("2024-02", "2024-02", "2024-02-01", "2024-02-29"),
        ("2024-02-02", "2024-03", "2024-02-02", "2024-03-31"),
        ("this-week", "THIS-WEEK", "2025-01-27", "2025-02-02"),
        ("last-week", "today", "2025-01-20", "2025-01-31"),
        ("last-month", "this-month", "2024-12-01", "2025-01-31"),
        ("this-year", "this-year", "2025-01-01", "2025-12-31"),
        ("1970-01", "1970-01", "1970-01-01", "1970-01-31"),
        ("9999-12", "9999-12", "9999-12-01", "9999-12-31"),
    ] {
        assert_eq!(timeline.parse_range(from.as_bytes(), to.as_bytes()), Ok(span(first, last)), "{from} {to}");
    }
    for text in ["2025-13", "2025-00", "2025-1", "2025-01-", "this-day", "next-week", "this-week-1", "thisweek"] {
        refused(timeline.parse_range(text.as_bytes(), b"today"), "or a period: 2025-01, this-week");
    }
    refused(timeline.parse_range(b"1969-12", b"today"), "is not in the years 1970 to 9999");
    refused(timeline.parse_range(b"this-month", b"last-month"), "is after");
    refused(timeline.parse_day(b"this-week"), "is not a day");
    refused(Timeline::Offsets.parse_range(b"2025-01", b"5"), "is not a bit offset");
}

#[test]
fn a_fixed_day_is_any_but_a_relative_one() {
    let clock = clock("", "00:00", NOW);
    for text in ["2025-01-28", "2025/1/28", "20250128", "2025-01-28T10:00:00Z", "1738058400"] {
        assert_eq!(clock.parse_fixed_day(text.as_bytes()), Ok(day("2025-01-28")), "{text}");
    }
    for (text, date) in [("today", "2025-01-31"), ("Yesterday", "2025-01-30"), ("today-3", "2025-01-28")] {
        refused(clock.parse_fixed_day(text.as_bytes()), &format!("every night; give a date, such as {date}"));
    }
    refused(clock.parse_fixed_day(b"soon"), "is not a day");
}

#[test]
fn offsets_are_bits_and_have_no_today() {
    let all = Span::new(Day(0), Day(36_599));
    assert_eq!((Timeline::Offsets.parse_range(b"0", b"36599"), Timeline::Offsets.past()), (Ok(all), all));
    assert_eq!(Timeline::Offsets.suspect_day(all), None);
    for text in ["36600", "-1", "", "today", "2025-01-31", "20250131"] {
        refused(Timeline::Offsets.parse_day(text.as_bytes()), "is not a bit offset");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn named_periods_follow_today_and_the_week_start(today in (400..40_000).prop_map(Day), start in 0..7u8) {
        let clock = Clock::new(None, DayStart::default(), i64::from(today.0) * 86_400).with_week_start(weekday(start));
        let days = |name: &str| clock.parse_day_or_period(name.as_bytes()).unwrap();
        let dates = |name| [days(name).first, days(name).last].map(jiff_date);
        let week = days("this-week");
        prop_assert!(week.contains(today) && week.len() == 7);
        prop_assert_eq!(jiff_date(week.first).weekday().to_monday_zero_offset() as u8, start);
        prop_assert_eq!(days("last-week"), Span::new(week.first - 7, week.first - 1));
        let date = jiff_date(today);
        let month_before = date.first_of_month().yesterday().unwrap();
        prop_assert_eq!(dates("this-month"), [date.first_of_month(), date.last_of_month()]);
        prop_assert_eq!(dates("last-month"), [month_before.first_of_month(), month_before]);
        prop_assert_eq!(dates("this-year"), [date.first_of_year(), date.last_of_year()]);
    }

    #[test]
    fn a_moment_is_the_date_of_its_wall_clock_minus_the_day_start(
        zone in prop::sample::select(&["America/Havana", "Australia/Lord_Howe", "Pacific/Apia", "Asia/Kathmandu"]),
        start in 0..1440i64,
        now in 1_000_000_000..9_999_999_999i64,
    ) {
        let day_start = DayStart::parse(format!("{}:{:02}", start / 60, start % 60).as_bytes()).unwrap();
        let clock = Clock::new(Zone::parse(zone.as_bytes()).ok(), day_start, now);
        let zoned = jiff::Timestamp::from_second(now).unwrap().in_tz(zone).unwrap();
        let expected = day(&(zoned.datetime() - jiff::SignedDuration::from_mins(start)).date().to_string());
        prop_assert_eq!(clock.today(), expected);
        let formats = ["%s", "%s999", "%FT%T%:z", "%F %T %z", "%F %T"].map(|format| zoned.strftime(format).to_string());
        for text in formats.into_iter().chain([zoned.timestamp().to_string()]) {
            prop_assert_eq!(clock.parse_day(text.as_bytes()), Ok(expected), "{}", text);
        }
    }
}
