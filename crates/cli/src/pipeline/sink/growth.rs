//! Decides whether the rows of an import justify the memory that their rosters would take.
//!
//! A roster is as long as its highest user, so one row with a large ID can cost 32 MB. Growth is out of proportion if
//! the rows are too few for it, or if a few users lie far beyond all the others. Either may still change as more rows
//! are read, so the sender holds its batches back for as long as it is so.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use indicatif::DecimalBytes;
use redis::Value;

use super::batches::{Batch, Source};
use super::target::Place;
use super::targets::Targets;
use super::used_ids::BLOCK_BITS;
use crate::failure::{Failure, Result, failure};
use crate::numbers::counted;
use crate::server::{Call, Server};

/// Any import may take this much more than its rows justify.
pub const TOLERATED_BYTES: u64 = 128_000_000;
/// What one row justifies. That is a day on which one user in 8,000 comes.
pub const BYTES_PER_ROW: u64 = 1000;
/// A roster may be this many times as long as the ranges of IDs that the file uses.
const MAX_SPREAD: u64 = 64;
/// A roster may be this long wherever its users lie, since many systems count their IDs from ten million.
const SHORT_ROSTER_BYTES: u64 = 2_000_000;

/// A roster's length in bytes, before the import and after the rows so far.
struct Length {
    before: u64,
    after: u64,
}

/// The growth that the batches so far would cause.
pub struct Growth<'a> {
    targets: &'a Targets,
    /// The server itself refuses to grow a roster past this bit.
    max_bit: u64,
    /// For each day and bucket, the roster of each pattern.
    rosters: HashMap<Place, Vec<Length>>,
    bytes: u64,
    rows: u64,
    used_blocks: u64,
    /// The call with the highest bit, and that bit.
    highest: Option<(Source, u64)>,
}

impl<'a> Growth<'a> {
    /// `None` if no row can cost more than it justifies.
    pub fn watch(targets: &'a Targets, max_bit: Option<u64>) -> Option<Self> {
        targets.first().has_rosters_over(8 * BYTES_PER_ROW).then(|| Self {
            targets,
            max_bit: max_bit.unwrap_or(u64::MAX),
            rosters: HashMap::default(),
            bytes: 0,
            rows: 0,
            used_blocks: 0,
            highest: None,
        })
    }

    /// Counts in what a batch would add. Without a server, rosters are taken to be empty.
    pub fn add(&mut self, batch: &Batch, server: Option<&mut Server>) -> Result<()> {
        self.measure_new_rosters(batch, server)?;
        self.used_blocks = batch.used_blocks;
        for source in &batch.sources {
            let lengths = self.rosters.get_mut(&source.place).expect("every roster was measured");
            self.rows += source.rows as u64;
            let bit = self.targets.get(source.place.target).bit(source.highest_user);
            let Some(bit) = bit.filter(|bit| *bit <= self.max_bit) else { continue };
            for length in lengths {
                let added = (bit / 8 + 1).saturating_sub(length.after);
                length.after += added;
                self.bytes = self.bytes.saturating_add(added);
            }
            if self.highest.is_none_or(|(_, highest)| bit > highest) {
                self.highest = Some((*source, bit));
            }
        }
        Ok(())
    }

    /// Whether the rows so far justify the growth so far.
    pub fn is_justified(&self) -> bool {
        let patterns = self.targets.first().roster_count() as u64;
        let beyond_rows = self.bytes.saturating_sub(self.rows * patterns * BYTES_PER_ROW);
        self.bytes <= TOLERATED_BYTES || beyond_rows.max(self.bytes_for_outliers()) <= TOLERATED_BYTES
    }

    /// The error for growth that the rows don't justify.
    pub fn refusal(&self) -> Failure {
        let (source, _) = self.highest.expect("only a row makes a roster grow");
        failure!(
            File,
            "{} would make the rosters grow by {}, because each is as long as its highest user, such as {}{}. \
             For large or sparse IDs give --ids, or cut the users into buckets with %b and a small --bucket-size. \
             If that memory is meant, give --allow-sparse",
            counted(self.rows, "row"),
            DecimalBytes(self.bytes),
            source.highest_user,
            source.line.map(|line| format!(" on line {line}")).unwrap_or_default()
        )
    }

    /// The growth of rosters beyond the length that the IDs in use explain.
    fn bytes_for_outliers(&self) -> u64 {
        let explained = (self.used_blocks * BLOCK_BITS / 8 * MAX_SPREAD).max(SHORT_ROSTER_BYTES);
        let excess =
            self.rosters.values().flatten().map(|length| length.after.saturating_sub(length.before.max(explained)));
        excess.fold(0, u64::saturating_add)
    }

    /// Asks how long the rosters are that the batch is the first to name.
    fn measure_new_rosters(&mut self, batch: &Batch, server: Option<&mut Server>) -> Result<()> {
        let mut places = Vec::new();
        let mut calls = Vec::new();
        for place in batch.sources.iter().map(|source| source.place) {
            if let Entry::Vacant(entry) = self.rosters.entry(place) {
                entry.insert(Vec::new());
                for name in self.targets.get(place.target).roster_names(place)? {
                    places.push(place);
                    calls.push(Call::keyed(&[b"STRLEN", &name[..]]));
                }
            }
        }
        let answers = server.map(|server| server.pipeline(&calls)).transpose().map_err(|failed| failed.1)?;
        for (index, place) in places.into_iter().enumerate() {
            // A login may be denied STRLEN. If the key has another type, the write will say so.
            let before = match answers.as_ref().map(|answers| &answers[index]) {
                Some(Ok(Value::Int(bytes))) => bytes.unsigned_abs(),
                _ => 0,
            };
            self.rosters.entry(place).or_default().push(Length { before, after: before });
        }
        Ok(())
    }
}
