//! The small values in options.

use signin_engine::period::By;
use signin_engine::population::After;
use signin_engine::text::{Quoted, canonical_decimal, decimal};
use signin_engine::vector::Backend;

use crate::support::{refused, weekday};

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
