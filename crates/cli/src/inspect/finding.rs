//! What is known of one pattern that holds check-ins.

use std::collections::BTreeSet;

use signin_commands::syntax::Opt;
use signin_engine::day::Span;
use signin_engine::pattern::Layout;

use super::recorded::Recorded;
use super::sample::Count;
use super::users::Users;
use crate::dataset::KeyPattern;
use crate::pipeline::first_bit::Evidence;

/// A pattern, and what its keys and its record have shown.
pub struct Finding<'a> {
    pub key: KeyPattern,
    pub recorded: Option<&'a Recorded>,
    pub keys: Count,
    pub memory: Option<Count>,
    /// From the first day of the earliest key to that of the latest. `None` without keys, or without dates in them.
    pub dates: Option<Span>,
    /// Whether no key lies outside `dates`.
    pub has_all_dates: bool,
    /// The buckets or shards that have keys.
    pub parts: BTreeSet<u64>,
    /// The lengths of the shortest and the longest string that was measured, in bytes.
    pub shortest: u64,
    pub longest: u64,
    /// `None` for rosters.
    pub users: Option<Users>,
    /// `None` unless these are month or year histories.
    pub first_bit: Option<Evidence>,
    /// The memory of the recorded ID map.
    pub map_memory: Option<Count>,
    /// Another spelling of the date that fits the names as well.
    pub rival: Option<Vec<u8>>,
    /// How many patterns this one stands for, which differ only in a number.
    pub alike: usize,
    /// How many of the keys that were read hold no bitmap, and the name of one.
    pub strays: Option<(usize, Vec<u8>)>,
    /// The values of `--skip-keys` for the keys of other kinds that `copy` would find with this pattern.
    pub look_alikes: BTreeSet<String>,
}

impl Finding<'_> {
    pub fn layout(&self) -> Layout {
        self.key.parsed.layout()
    }

    /// The value that the record gives `option`.
    pub fn recorded_value(&self, option: Opt) -> Option<&str> {
        self.recorded?.definition.value(option)
    }

    /// A round bucket size that has room for the longest roster. Counts are right with any size that has.
    pub fn likely_bucket_size(&self) -> u64 {
        let bits = 8 * self.longest.max(1);
        let power_of_ten = 10u64.pow(bits.ilog10());
        let decimal = [1, 2, 5, 10].into_iter().map(|times| times * power_of_ten).find(|size| *size >= bits);
        decimal.unwrap_or(bits).min(bits.next_power_of_two())
    }
}
