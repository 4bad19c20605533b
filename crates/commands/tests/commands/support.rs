//! What several topics share.

use proptest::test_runner::{Config, RngSeed};
use signin_commands::memory::{Memory, Stored};
use signin_engine::Result;
use signin_engine::day::Day;

/// The same cases on every run, and no files left behind.
pub fn seeded() -> Config {
    Config { failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..Config::default() }
}

#[track_caller]
pub fn refused<T>(outcome: Result<T>, reason: &str) {
    let message = outcome.err().expect("it is refused").to_string();
    assert!(message.contains(reason), "{message}");
}

/// Runs a line that must succeed, and returns its reply.
#[track_caller]
pub fn run(memory: &mut Memory, line: &str) -> String {
    memory.run(line).unwrap_or_else(|error| panic!("{line}: {error}"))
}

/// Runs a line that must be refused for `reason`, and must change nothing.
#[track_caller]
pub fn refuses(memory: &mut Memory, line: &str, reason: &str) {
    let before = memory.keys.clone();
    refused(memory.run(line), reason);
    assert_eq!(memory.keys, before, "{line}");
}

/// Rosters `s:%F` of `bytes` bytes for the `days` days up to 31 January 2025, with every other user in all of them.
pub fn with_rosters(days: i32, bytes: usize) -> Memory {
    let last = Day::from_civil(2025, 1, 31).unwrap();
    let roster = |back| (format!("s:{}", last - back).into_bytes(), Stored::String(vec![0xaa; bytes]));
    let mut memory = Memory::default();
    memory.keys.extend((0..days).map(roster));
    memory
}
