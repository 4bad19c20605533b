//! Key patterns, and the keys and bits that they give to days.

use std::collections::HashSet;

use proptest::prelude::*;
use signin_engine::day::{Day, Span};
use signin_engine::keys::{Keys, User};
use signin_engine::pattern::{Layout, MAX_TEXT, Pattern, holds_field};
use signin_engine::slot::slot;

use crate::support::{day, key_name, pattern, refused, seeded, span};

fn name(keys: &Keys, day: Day, user: &[u8]) -> Vec<u8> {
    keys.with_name(keys.key(day), User { text: user, bit: 0 }, <[u8]>::to_vec)
}

#[test]
fn fields_decide_the_layout_and_the_name() {
    for (text, layout, expected) in [
        ("sign:%Y%m%d", Layout::Roster, "sign:20250307"),
        ("{b3}:%F:x", Layout::Roster, "{b3}:2025-03-07:x"),
        ("%-d.%-m.%Y", Layout::Roster, "7.3.2025"),
        ("%Y%-m%d", Layout::Roster, "2025307"),
        ("%y%m%d", Layout::Roster, "250307"),
        ("%Y%j", Layout::Roster, "2025066"),
        ("{%j}%d/%y", Layout::Roster, "{066}07/25"),
        ("{%u}:%y%m", Layout::Month, "{%Y}:2503"),
        ("%y", Layout::Year, "25"),
        ("%u:%Y-%m", Layout::Month, "%Y:2025-03"),
        ("{42}:%Y", Layout::Year, "{42}:2025"),
        ("%u/%u", Layout::Plain, "%Y/%Y"),
        ("100%%d", Layout::Plain, "100%d"),
        ("sign:2025", Layout::Plain, "sign:2025"),
        ("", Layout::Plain, ""),
    ] {
        let keys = Keys::new(pattern(text).into_owned());
        assert_eq!(keys.pattern.layout(), layout, "{text}");
        assert_eq!(keys.need_user(), layout == Layout::Roster || text.contains("%u"), "{text}");
        assert_eq!(name(&keys, day("2025-03-07"), b"%Y"), expected.as_bytes(), "{text}");
    }
}

#[test]
fn every_refusal_of_a_pattern() {
    for (reason, texts) in [
        ("is not a field", &["%J", "%-j", "%F%H", "%", "%F%", "%-", "%-Y", "%b", "%%%"][..]),
        ("needs a year", &["%m", "%j", "%d", "%m%d", "%u:%-m"]),
        ("has a day but no month", &["%Y%d", "%y%d", "%Y:%-d"]),
        ("can't have %u", &["%u:%F", "%u:%y%j", "%Y%m%d:%u"]),
        ("more than 4 %u", &["%u%u%u%u%u"]),
        ("more than 32 fields", &[&"%F".repeat(33)]),
        ("is ambiguous", &["%Y%-m%-d", "%-d%y%-m", "%-d%Y%-m", "%Y:%-m1%-d", "%Y:%u%-m", "%-m%Y%u"]),
        ("the limit is 1024", &[&"x".repeat(MAX_TEXT + 1)]),
    ] {
        texts.iter().for_each(|text| refused(Pattern::parse(text.as_bytes()), reason));
    }
}

#[test]
fn a_pattern_knows_whether_its_tag_holds_a_field() {
    for text in ["{%F}", "{%u}:%Y", "{a%%}:%F", "%Y{x%m}{a}"] {
        assert!(pattern(text).has_field_in_tag(), "{text}");
    }
    for text in ["%F", "{a}:%F", "{a}{%u}", "{}{%u}", "{%u", "plain"] {
        assert!(!pattern(text).has_field_in_tag(), "{text}");
    }
}

#[test]
fn a_plain_key_may_have_a_percent_sign_but_no_field() {
    for name in ["%Y", "a%y", "%m", "%-m", "%d", "%-d", "%j", "%F", "%u", "%%%F", "%-%u"] {
        assert!(holds_field(name.as_bytes()), "{name}");
    }
    for name in ["", "paid", "10%", "a%20b", "%b", "%%Y", "%-"] {
        assert!(!holds_field(name.as_bytes()), "{name}");
    }
}

#[test]
fn a_two_digit_year_has_keys_for_one_century() {
    let keys = Keys::new(pattern("%y%m%d"));
    assert_eq!(keys.days(), span("2000-01-01", "2099-12-31"));
    assert_eq!(keys.pattern.day_named(b"991231"), Some(day("2099-12-31")));
    assert_eq!(keys.covering(span("1999-12-01", "2100-02-01")).count(), keys.days().len());
    for outside in [keys.days().first - 1, keys.days().last + 1] {
        assert_eq!(keys.pattern.with_roster(outside, <[u8]>::to_vec), None);
        refused(keys.check_writable(outside), "%y stands for the years 2000 to 2099");
    }
    assert_eq!([keys.days().first, keys.days().last].map(|day| keys.check_writable(day)), [Ok(()), Ok(())]);
}

#[test]
fn a_day_of_the_year_is_one_that_the_year_has() {
    let pattern = pattern("%Y%j");
    assert_eq!(pattern.day_named(b"2024366"), Some(day("2024-12-31")));
    for name in ["2025366", "2025000", "202506", "20250061", "1969365"] {
        assert_eq!(pattern.day_named(name.as_bytes()), None, "{name}");
    }
}

#[test]
fn the_longest_names_fit() {
    let dates = format!("{:x<MAX_TEXT$}", "%F".repeat(32));
    let longest = name(&Keys::new(pattern(&dates)), Day::LAST, b"");
    assert_eq!(longest, key_name(&dates, Day::LAST, ""));
    assert_eq!(pattern(&dates).day_named(&longest), Some(Day::LAST));

    let users = format!("{:x<MAX_TEXT$}", "%u".repeat(4) + &"%Y".repeat(28));
    let user = "u".repeat(MAX_TEXT);
    assert_eq!(name(&Keys::new(pattern(&users)), Day::LAST, user.as_bytes()), key_name(&users, Day::LAST, &user));
}

#[test]
fn other_names_are_no_day_of_a_pattern() {
    let pattern = pattern("s:%Y-%-m-%d");
    for name in ["", "s:", "s:2025-03-07", "s:2025-3-7", "s:2025-3-07x", "t:2025-3-07", "s:2025-2-30", "s:1969-12-31"] {
        assert_eq!(pattern.day_named(name.as_bytes()), None, "{name}");
    }
}

#[test]
fn a_key_holds_its_days_from_the_first_bit_on() {
    let leap = day("2024-02-29");
    let user = User { text: b"u", bit: 77 };
    for (text, days, bit) in [
        ("%F", Span::one(leap), 77),
        ("%Y%m", span("2024-02-01", "2024-02-29"), 29),
        ("%Y", span("2024-01-01", "2024-12-31"), 60),
        ("plain", span("2024-02-20", "9999-12-31"), 9),
    ] {
        let keys = Keys { pattern: pattern(text), first_bit: 1, origin: day("2024-02-20") };
        assert_eq!((keys.key(leap).days, keys.bit(keys.key(leap), leap, user)), (days, bit), "{text}");
    }
}

#[test]
fn a_range_is_covered_by_each_of_its_keys_once() {
    for (text, range, expected) in [
        ("%Y%m%d", span("2024-02-28", "2024-03-01"), "20240228 20240229 20240301"),
        ("%Y-%-m", span("2024-11-30", "2025-01-01"), "2024-11 2024-12 2025-1"),
        ("%Y", span("9998-12-31", "9999-12-31"), "9998 9999"),
        ("plain", span("2020-01-01", "2030-01-01"), "plain"),
        ("plain", span("2020-01-01", "2024-12-31"), ""),
    ] {
        let keys = Keys { origin: day("2025-01-01"), ..Keys::new(pattern(text)) };
        let names: Vec<_> = keys.covering(range).map(|key| name(&keys, key.days.first, b"")).collect();
        assert_eq!(names.join(&b' '), expected.as_bytes());
    }
}

/// The fields of a whole date in any order, among other fields, digits and separators.
fn roster_patterns() -> impl Strategy<Value = String> {
    let any_of = |pieces: &'static [&'static str]| prop::sample::select(pieces);
    let extras = prop::collection::vec(any_of(&["-", ":", "1", "0", "%%", "%-m", "%-d", "%F", "%j", "{t}"]), 0..5);
    let month_and_day = (any_of(&["%m", "%-m"]), any_of(&["%d", "%-d"])).prop_map(|(month, day)| vec![month, day]);
    (any_of(&["%Y", "%Y", "%y"]), prop_oneof![3 => month_and_day, 1 => Just(vec!["%j"])], extras)
        .prop_map(|(year, within_year, extras)| [vec![year], within_year, extras].concat())
        .prop_shuffle()
        .prop_map(|pieces| pieces.concat())
        .prop_filter("ambiguous", |text| Pattern::parse(text.as_bytes()).is_ok())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, ..seeded() })]

    #[test]
    fn a_pattern_with_the_user_written_out_names_the_same_keys(
        text in prop::sample::select(&["s:{%u}:%Y%m", "%u%%u%u", "%y%u", "%%%u"]),
        user in "[%uYb{}a-]{1,6}",
    ) {
        let written_out = pattern(text).text_for_user(user.as_bytes());
        let own = Keys::new(Pattern::parse(&written_out).unwrap());
        prop_assert!(!own.pattern.has_user());
        let day = day("2025-03-07");
        prop_assert_eq!(name(&own, day, b""), name(&Keys::new(pattern(text)), day, user.as_bytes()));
    }

    /// 2011 and 2111 are the years whose digits are most easily taken for a month's or a day's.
    #[test]
    fn distinct_days_have_distinct_names_that_lead_back(
        text in roster_patterns(),
        first in prop_oneof![Just(day("2011-01-01")), Just(day("2111-01-01")), (0..Day::LAST.0 - 365).prop_map(Day)],
    ) {
        let pattern = pattern(&text);
        let mut names = HashSet::new();
        for day in Span::new(first, first + 365).days() {
            let name = pattern.with_roster(day, <[u8]>::to_vec);
            prop_assert_eq!(name.is_some(), !text.contains("%y") || day.to_string().starts_with("20"));
            let Some(name) = name else { continue };
            prop_assert_eq!(&name, &key_name(&text, day, ""));
            prop_assert_eq!(pattern.day_named(&name), Some(day));
            prop_assert!(!text.contains('{') || slot(&name) == slot(b"t"), "the slot of {}", day);
            prop_assert!(names.insert(name));
        }
    }
}
