//! Reads both sides of a copy again, and finds the check-ins that only one of them has.
//!
//! The sides come in different orders and are too large to keep. So each is summed up for each day, in a count and a
//! sum of the users' hashes. Only on the days where those differ are the hashes themselves kept and matched.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use indicatif::ProgressBar;
use signin_engine::day::{Day, Span};

use crate::dataset::KeyPattern;
use crate::failure::Result;
use crate::numbers::counted;
use crate::pipeline::{CheckIns, Faults, Piles, Rejection, Sink, StoredKeys, Target};

/// So many of the last days are matched at once. They differ whenever an application is writing.
const LIVE_DAYS: i32 = 3;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Source,
    Destination,
}

/// A user's hash, a day and a side, in bytes that sort in that order.
type Entry = [u8; 13];

/// What one side has on one day.
#[derive(Clone, Copy, Default, PartialEq)]
struct Digest {
    users: u64,
    sum_of_hashes: u64,
}

/// What two sides have.
#[derive(Default)]
pub struct Comparison {
    /// How many check-ins are in both.
    shared: u64,
    /// For each day that has any, how many only the source has, and how many only the destination.
    missing: BTreeMap<Day, u64>,
    extra: BTreeMap<Day, u64>,
}

impl Comparison {
    /// How many check-ins the destination lacks.
    pub fn missing(&self) -> u64 {
        self.missing.values().sum()
    }

    /// For the summary.
    pub fn describe(&self, pattern: &KeyPattern) -> String {
        let shared = counted(self.shared, "check-in");
        if self.missing.is_empty() && self.extra.is_empty() {
            return format!("Compared both sides: the source and {} hold the same {shared}.", pattern.quoted());
        }
        let mut text = format!("Compared both sides: the source and {} share {shared}.", pattern.quoted());
        for (label, by_day, side) in [("missing:", &self.missing, "source"), ("extra:", &self.extra, "destination")] {
            let Some((first, last)) = by_day.keys().next().zip(by_day.keys().next_back()) else { continue };
            let days = match by_day.len() {
                1 => first.to_string(),
                days => format!("{days} days from {first} to {last}"),
            };
            let check_ins = counted(by_day.values().sum(), "check-in");
            text.push_str(&format!("\n  {label:<10} {check_ins} that only the {side} has, on {days}"));
        }
        text
    }

    /// Counts in the check-ins of the days that were kept.
    fn add_entries(&mut self, entries: Piles<{ size_of::<Entry>() }>) -> Result<()> {
        for pile in entries.into_piles() {
            let mut pile = pile?;
            pile.sort_unstable();
            for alike in pile.chunk_by(|one, other| one[..12] == other[..12]) {
                let [.., a, b, c, d, side] = alike[0];
                let day = Day(i32::from_be_bytes([a, b, c, d]));
                if side != alike[alike.len() - 1][12] {
                    self.shared += 1;
                } else if side == Side::Source as u8 {
                    *self.missing.entry(day).or_default() += 1;
                } else {
                    *self.extra.entry(day).or_default() += 1;
                }
            }
        }
        Ok(())
    }
}

/// The two sides of a copy.
pub struct Sides<'a, 'source, 'destination> {
    pub source: &'a mut StoredKeys<'source>,
    pub destination: &'a mut StoredKeys<'destination>,
    /// Says which users were left out, since they have no place in the destination.
    pub target: &'a Target,
    pub bar: &'a ProgressBar,
}

impl Sides<'_, '_, '_> {
    pub fn compare(mut self, days: Span) -> Result<Comparison> {
        let mut comparison = Comparison::default();
        let live_days = days.days().rev().take(LIVE_DAYS as usize).collect();
        let [source, destination] = self.read(days, &live_days, &mut comparison)?;
        let mut doubtful = BTreeSet::new();
        for ((day, source), destination) in days.days().zip(source).zip(destination) {
            match (source.users, destination.users) {
                _ if live_days.contains(&day) => {}
                _ if source == destination => comparison.shared += source.users,
                (0, extra) => drop(comparison.extra.insert(day, extra)),
                (missing, 0) => drop(comparison.missing.insert(day, missing)),
                _ => drop(doubtful.insert(day)),
            }
        }
        if let Some((first, last)) = doubtful.first().zip(doubtful.last()) {
            self.read(Span::new(*first, *last), &doubtful, &mut comparison)?;
        }
        Ok(comparison)
    }

    /// Reads `days` of both sides, and adds those that are to be `matched` to `comparison`. Returns the digests of all.
    fn read(&mut self, days: Span, matched: &BTreeSet<Day>, comparison: &mut Comparison) -> Result<[Vec<Digest>; 2]> {
        let mut summer = Summer {
            target: self.target,
            hasher: RandomState::default(),
            first_day: days.first,
            is_matched: days.days().map(|day| matched.contains(&day)).collect(),
            entries: Piles::new(),
            side: Side::Source,
            digests: [(); 2].map(|()| vec![Digest::default(); days.len()]),
        };
        // The source comes first, so that what an application writes to both meanwhile can't seem to be missing.
        self.source.read(days, &mut summer, &mut Faults::ignored(), self.bar, "comparing the source")?;
        summer.side = Side::Destination;
        self.destination.read(days, &mut summer, &mut Faults::ignored(), self.bar, "comparing the destination")?;
        comparison.add_entries(summer.entries)?;
        Ok(summer.digests)
    }
}

/// The sink that sums up one side after the other.
struct Summer<'a> {
    target: &'a Target,
    hasher: RandomState,
    /// The day at which `is_matched` and the digests begin.
    first_day: Day,
    is_matched: Vec<bool>,
    entries: Piles<{ size_of::<Entry>() }>,
    side: Side,
    digests: [Vec<Digest>; 2],
}

impl Sink for Summer<'_> {
    fn add(&mut self, check_ins: CheckIns) -> Result<(), Rejection> {
        if self.side == Side::Source && self.target.check_user(check_ins).is_err() {
            return Ok(());
        }
        let hash = self.hasher.hash_one(check_ins.user);
        for day in check_ins.days {
            let index = (*day - self.first_day) as usize;
            let digest = &mut self.digests[self.side as usize][index];
            digest.users += 1;
            digest.sum_of_hashes = digest.sum_of_hashes.wrapping_add(hash);
            if self.is_matched[index] {
                let mut entry = [self.side as u8; size_of::<Entry>()];
                entry[..8].copy_from_slice(&hash.to_be_bytes());
                entry[8..12].copy_from_slice(&day.0.to_be_bytes());
                self.entries.push(hash, entry)?;
            }
        }
        Ok(())
    }
}
