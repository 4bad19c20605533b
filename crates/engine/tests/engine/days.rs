//! Days, ranges, weekdays and periods.

use proptest::prelude::*;
use signin_engine::day::{Day, MAX_DAYS, Rest, Span, Weekday, spell_all};
use signin_engine::period::By;

use crate::support::{day, jiff_date, refused, seeded, span, weekday};

const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

#[test]
fn days_run_from_1970_to_9999() {
    assert_eq!(Day::from_civil(1970, 1, 1), Some(Day::FIRST));
    assert_eq!(Day::from_civil(9999, 12, 31), Some(Day::LAST));
    assert_eq!(&Day::LAST.spelled(), b"9999-12-31");
}

#[test]
fn only_real_dates_are_days() {
    assert_eq!(Day::from_civil(2000, 2, 29), Some(Day(11_016)));
    let impossible = [(2100, 2, 29), (2025, 2, 29), (2025, 4, 31), (2025, 0, 1), (2025, 13, 1), (2025, 1, 0)];
    let wrapping = [(10_000, 1, 1), (65_536 + 2025, 1, 1), (2025, 257, 1), (2025, 1, 257)];
    for (year, month, day) in impossible.into_iter().chain(wrapping) {
        assert_eq!(Day::from_civil(year, month, day), None, "{year}-{month}-{day}");
    }
}

#[test]
fn weekdays_have_a_short_and_a_long_name_in_any_case() {
    for (number, name) in (0..).zip(WEEKDAYS) {
        for text in [name, &name[..3], &name.to_uppercase(), &name[..3].to_lowercase()] {
            assert_eq!(Weekday::parse(text.as_bytes()), Ok(weekday(number)));
        }
    }
    for text in ["", "mo", "tues", "1", "mon "] {
        refused(Weekday::parse(text.as_bytes()), "is not a weekday");
    }
}

#[test]
fn every_rest_mask_marks_its_weekdays_back_from_every_weekday() {
    assert_eq!(Rest::default().back_from(Day(5)), 0);
    for chosen in 1..0x7f {
        let rests = |weekday: u8| chosen >> weekday & 1 == 1;
        let names: Vec<_> = (0..7).filter(|weekday| rests(*weekday)).map(|at| WEEKDAYS[usize::from(at)]).collect();
        let rest = Rest::parse(names.join(", ").as_bytes()).unwrap();
        for last in (0..7).map(Day) {
            let expected = (0..64).map(|back| u64::from(rests((last - back).weekday().0 as u8)) << back).sum::<u64>();
            assert_eq!(rest.back_from(last), expected, "{names:?} back from {last}");
        }
    }
}

#[test]
fn rest_days_may_repeat_but_not_fill_the_week() {
    assert_eq!(Rest::parse(b"sun,sat,sun"), Rest::parse(b"sat,sun"));
    refused(Rest::parse(WEEKDAYS.join(",").as_bytes()), "all seven");
    for list in ["", "sat,", "sat sun"] {
        refused(Rest::parse(list.as_bytes()), "is not a weekday");
    }
}

#[test]
fn periods_are_named_in_any_case() {
    let parse = |text: &str| By::parse(text.as_bytes(), weekday(6));
    assert_eq!(["day", "Week", "MONTH"].map(parse), [By::Day, By::Week(weekday(6)), By::Month].map(Ok));
    for text in ["", "year", "days"] {
        refused(parse(text), "is not a period");
    }
}

#[test]
fn a_range_widens_to_whole_periods() {
    let range = span("2023-12-31", "2024-02-01");
    assert_eq!(By::Day.widen(range), range);
    assert_eq!(By::Week(weekday(0)).widen(range), span("2023-12-25", "2024-02-04"));
    assert_eq!(By::Week(weekday(6)).widen(range), span("2023-12-31", "2024-02-03"));
    assert_eq!(By::Month.widen(range), span("2023-12-01", "2024-02-29"));
    assert_eq!(By::Week(weekday(0)).widen(Span::one(Day::FIRST)).first, day("1969-12-29"));
    assert_eq!(By::Month.widen(Span::one(Day::LAST)), span("9999-12-01", "9999-12-31"));
}

#[test]
fn the_reach_of_periods_is_the_longest_range() {
    assert_eq!([By::Day, By::Week(weekday(0)), By::Month].map(By::reach), [MAX_DAYS as u64, 5228, 1202]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_day_agrees_with_the_calendar(number in 0..=Day::LAST.0) {
        let day = Day(number);
        let date = jiff_date(day);
        prop_assert_eq!(Day::from_date(day.date()), day);
        prop_assert_eq!(Day::from_iso(date.to_string().as_bytes()), Some(day));
        prop_assert_eq!(day.to_string(), date.to_string());
        prop_assert_eq!(day.spelled().to_vec(), date.to_string().into_bytes());
        prop_assert_eq!(day.weekday(), weekday(date.weekday().to_monday_zero_offset() as u8));
    }

    #[test]
    fn days_in_any_order_are_spelled_together_as_one_by_one(
        start in 0..Day::LAST.0 - 100,
        steps in prop::collection::vec(0..100, 0..40),
    ) {
        let days = steps.iter().map(|step| Day(start + step));
        prop_assert!(spell_all(days.clone()).eq(days.map(Day::spelled)));
    }

    #[test]
    fn a_span_is_the_set_of_its_days(ends in prop::array::uniform4((0..20).prop_map(Day))) {
        let one = Span::new(ends[0], ends[1]);
        let other = Span::new(ends[2], ends[3]);
        let common: Vec<_> = (0..20).map(Day).filter(|day| one.contains(*day) && other.contains(*day)).collect();
        let both = one.within(other);
        prop_assert_eq!((both.len(), both.is_empty()), (common.len(), common.is_empty()));
        prop_assert_eq!(both.days().collect::<Vec<_>>(), common);
    }

    #[test]
    fn periods_tile_the_days(day in (0..Day::LAST.0 - 40).prop_map(Day), start in (0..7u8).prop_map(weekday)) {
        let week = By::Week(start).widen(Span::one(day));
        let month = By::Month.widen(Span::one(day));
        prop_assert!(week.contains(day));
        prop_assert_eq!((week.len(), week.first.weekday()), (7, start));
        prop_assert_eq!(jiff_date(month.first), jiff_date(day).first_of_month());
        prop_assert_eq!(jiff_date(month.last), jiff_date(day).last_of_month());
        for (by, days) in [(By::Day, Span::one(day)), (By::Week(start), week), (By::Month, month)] {
            let around = [days.first - 1, days.first, days.last, days.last + 1];
            prop_assert_eq!(around.map(|other| by.period(other) - by.period(day)), [-1, 0, 0, 1]);
        }
    }
}
