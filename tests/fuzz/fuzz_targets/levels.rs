//! Tiers that parse have distinct names, and more days never give a lower one.

#![no_main]

use std::collections::HashSet;

use signin_engine::day::MAX_DAYS;
use signin_engine::tiers::{INACTIVE, Tiers, WeeklyTiers};
use signin_fuzz::accepted;

fn check(tiers: &Tiers, most_days: u32) {
    let names: Vec<_> = tiers.names().collect();
    assert_eq!(names.iter().collect::<HashSet<_>>().len(), names.len());
    assert_eq!(tiers.name(0), INACTIVE);
    assert_eq!(Some(&tiers.name(most_days)), names.last());
    assert!([0, 1, 2, 7, 30, 365, 36_600].map(|days| tiers.rank(days)).is_sorted());
}

libfuzzer_sys::fuzz_target!(|list: &[u8]| {
    if let Some(tiers) = accepted(Tiers::parse(list)) {
        check(&tiers, MAX_DAYS as u32);
    }
    if let Some(weekly) = accepted(WeeklyTiers::parse(list)) {
        for days in [1, 7, 30, MAX_DAYS as usize] {
            check(&weekly.scaled(days), days as u32);
        }
    }
});
