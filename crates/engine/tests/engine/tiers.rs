//! Tiers, as given and as scaled.

use signin_engine::tiers::{Tiers, WeeklyTiers};

use crate::support::refused;

fn levels(count: usize) -> String {
    (1..=count).map(|days| format!("t{days}:{days}")).collect::<Vec<_>>().join(",")
}

#[test]
fn the_highest_tier_reached_wins() {
    let tiers = Tiers::parse(b"low:2, mid : 3,top:36600").unwrap();
    let names: Vec<_> = tiers.names().collect();
    assert_eq!(names.join(&b' '), b"inactive low mid top");
    for (days, rank) in [(0, 0), (1, 0), (2, 1), (3, 2), (36_599, 2), (36_600, 3)] {
        assert_eq!((tiers.rank(days), tiers.name(days)), (rank, names[rank]), "{days}");
    }
}

#[test]
fn every_refusal_of_tiers() {
    assert_eq!(Tiers::parse(levels(100).as_bytes()).unwrap().rank(100), 100);
    for (reason, lists) in [
        ("is not name:days", &["", "low", ":1", "low:1,"][..]),
        ("from 1 to 36600", &["low:0", "low:", "low:-1", "low:36601", "low:1 high:2"]),
        ("ascending", &["a:2,b:2", "a:2,b:1"]),
        ("named twice", &["a:1,a:2"]),
        ("choose another name", &["inactive:1"]),
        ("at most 128 bytes", &[&("n".repeat(129) + ":1")]),
        ("the limit is 100", &[&levels(101)]),
    ] {
        lists.iter().for_each(|list| refused(Tiers::parse(list.as_bytes()), reason));
    }
    refused(WeeklyTiers::parse(levels(8).as_bytes()), "out of 7");
}

#[test]
fn weekly_tiers_scale_up_but_one_day_stays_one() {
    let weekly = WeeklyTiers::parse(b"low:1,regular:2,high:6").unwrap();
    for (range, expected) in [(1, [1, 1, 1]), (3, [1, 1, 3]), (7, [1, 2, 6]), (30, [1, 9, 26]), (365, [1, 105, 313])] {
        let tiers = weekly.scaled(range);
        assert_eq!([1, 2, 3].map(|rank| (0..).find(|days| tiers.rank(*days) >= rank).unwrap()), expected, "{range}");
    }
    assert_eq!(weekly.scaled(1).name(1), b"high");
}
