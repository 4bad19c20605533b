//! Sorting a call's words into options.

use proptest::prelude::*;
use signin_commands::options::Options;
use signin_commands::syntax::{AUDIENCE, MAX_USERS, NUMBERING, Opt, STREAK_RULES, WHO};
use signin_engine::text::number;

use crate::support::{refused, seeded};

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
    refused(options.reject(&[Opt::Grace, Opt::Day], "does not fit"), "DAY does not fit");
    assert_eq!(options.reject(&[Opt::Grace], ""), Ok(()));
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
