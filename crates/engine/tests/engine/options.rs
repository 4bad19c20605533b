//! Options, and the small values in them.

use proptest::prelude::*;
use signin_engine::options::Options;
use signin_engine::period::By;
use signin_engine::population::After;
use signin_engine::syntax::{AUDIENCE, MAX_USERS, NUMBERING, Opt, STREAK_RULES, WHO};
use signin_engine::text::{Quoted, canonical_decimal, decimal, number};
use signin_engine::vector::Backend;

use crate::support::{refused, seeded, weekday};

const ACCEPTED: &[&[Opt]] = &[WHO, STREAK_RULES, AUDIENCE, NUMBERING];

fn words(line: &str) -> Vec<&[u8]> {
    line.split_whitespace().map(str::as_bytes).collect()
}

#[test]
fn every_refusal_of_options() {
    for (line, reason) in [
        ("NOPE", "unknown option 'NOPE'; this command takes USER, USERS, DAY"),
        ("KEEP 1", "unknown option 'KEEP'"),
        ("REST sat sun", "unknown option 'sun' after REST weekday,..."),
        ("USERS 1 a b", "unknown option 'b' after USERS n id..."),
        ("GRACE grace", "GRACE is repeated"),
        ("DAY", "DAY has too few values"),
        ("BUCKET 1", "write BUCKET index size"),
        ("USERS", "USERS has too few values"),
        ("USERS 2 a", "USERS has too few values"),
        ("USERS 0", "USERS n: '0' is not a whole number from 1 to 10000"),
        ("USERS 10001 a", "from 1 to 10000"),
        (&"EXCUSE x ".repeat(9), "the limit is 8"),
        (&"FILTER x ".repeat(33), "the limit is 32"),
    ] {
        refused(Options::parse(ACCEPTED, &words(line)), reason);
    }
}

#[test]
fn the_longest_call_keeps_all_its_values() {
    let line = format!("USERS {MAX_USERS} {}{}DAY last", "u ".repeat(MAX_USERS), "FILTER f EXCLUDE e ".repeat(32));
    let given = words(&line);
    let options = Options::parse(ACCEPTED, &given).unwrap();
    assert_eq!(options.words(Opt::Users).unwrap(), vec![b"u"; MAX_USERS]);
    assert_eq!(options.each(Opt::Exclude, Ok).unwrap(), [b"e"; 32]);
    assert_eq!(options.get(Opt::Day, Ok), Ok(Some(&b"last"[..])));
}

#[test]
fn an_error_names_its_option() {
    let given = words("DAY 8 EXCUSE 1 EXCUSE x");
    let options = Options::parse(ACCEPTED, &given).unwrap();
    assert_eq!([Opt::Day, Opt::Since].map(|option| options.number(option, 1..=8)), [Ok(Some(8)), Ok(None)]);
    refused(options.number(Opt::Day, 1..=7), "DAY: '8' is not a whole number from 1 to 7");
    refused(options.each(Opt::Excuse, |text| number(text, 1..=7)), "EXCUSE: 'x'");
    refused(options.only_if(false, &[Opt::Grace, Opt::Day], "does not fit"), "DAY does not fit");
    assert_eq!(options.only_if(true, &[Opt::Day], ""), Ok(()));
    assert_eq!(options.only_if(false, &[Opt::Grace], ""), Ok(()));
}

#[test]
fn after_lists_keep_their_order_and_may_overlap() {
    let expected = [(7, Some(7)), (0, Some(0)), (2, Some(7)), (30, None), (7, Some(7))];
    let expected = expected.map(|(first, last)| After { first, last });
    assert_eq!(After::parse_list(b"7,0, 2-7 ,30+,7-7", By::Day).unwrap(), expected);
}

#[test]
fn every_refusal_of_an_after_list() {
    for list in ["", "1,", "x", "-1", "1-", "+", "+1", "1-2+", "1-2-3", "1 7"] {
        refused(After::parse_list(list.as_bytes(), By::Day), "is not like 1, 2-7 or 30+");
    }
    refused(After::parse_list(b"3-2", By::Day), "ends before it begins");
    refused(After::parse_list(["1"; 40_000].join(",").as_bytes(), By::Day), "the limit is 36600 columns");
    for (by, most) in [(By::Day, 36_600), (By::Week(weekday(0)), 5228), (By::Month, 1202)] {
        assert_eq!(After::parse_list(most.to_string().as_bytes(), by), Ok(vec![After::exactly(most)]));
        for list in [format!("{}+", most + 1), format!("1-{}", most + 1), "4294967297".into()] {
            refused(After::parse_list(list.as_bytes(), by), "reaches past the limit");
        }
    }
}

#[test]
fn a_decimal_is_digits_that_fit_64_bits() {
    assert_eq!(decimal(b"18446744073709551615"), Some(u64::MAX));
    assert_eq!([decimal(b"007"), canonical_decimal(b"007"), canonical_decimal(b"0")], [Some(7), None, Some(0)]);
    for text in ["", "+1", "-0", " 1", "1.0", "1:", "/1", "18446744073709551616", &"0".repeat(65)] {
        assert_eq!(decimal(text.as_bytes()), None, "{text}");
    }
}

#[test]
fn quoted_text_is_short_and_on_one_line() {
    assert_eq!(Quoted(b"a\r\nb\xff").to_string(), "'a\\r\\nb\u{fffd}'");
    assert_eq!(Quoted(&[b'x'; 129]).to_string(), format!("'{}...'", "x".repeat(128)));
}

#[test]
fn a_back_end_is_chosen_by_name() {
    let names: Vec<_> = Backend::available().into_iter().map(Backend::name).collect();
    assert_eq!((Backend::parse(b"auto").unwrap().name(), names.last()), (names[0], Some(&"portable")));
    for name in names {
        assert_eq!(Backend::parse(name.to_uppercase().as_bytes()).unwrap().name(), name);
    }
    refused(Backend::parse(b"mmx"), "is not a back end that this CPU has");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn options_come_in_any_order_and_case_and_values_may_look_like_keywords(
        given in prop::sample::subsequence(vec![
            ("users 2", "GRACE 2"),
            ("Grace", ""),
            ("DAY", "DAY"),
            ("bUcKeT", "3 100"),
            ("FILTER", "a"),
            ("filter", "b"),
        ], 0..=6).prop_shuffle(),
    ) {
        let all: Vec<_> = given.iter().flat_map(|(head, values)| [words(head), words(values)].concat()).collect();
        let options = Options::parse(ACCEPTED, &all).unwrap();
        for option in ACCEPTED.concat() {
            let own = given.iter().filter(|(head, _)| words(&head.to_uppercase())[0] == option.keyword().as_bytes());
            let expected: Vec<_> = own.map(|(_, values)| words(values)).collect();
            prop_assert_eq!(options.has(option), !expected.is_empty());
            prop_assert_eq!(options.all(option).collect::<Vec<_>>(), expected);
        }
    }
}
