//! Finds the bits of users in their ID map, and gives bits to those who have none.
//!
//! Only a check-in gives out a bit. So users who are new to the map are checked in to a scratch roster, which is deleted
//! at the end. When they come for real, they are already in the bitmap of their value.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use redis::from_redis_value;
use signin_commands::syntax::Opt;
use signin_commands::table::Command;
use signin_engine::day::Day;
use signin_engine::shard::Shard;

use super::assignment::{Assignment, Assignments, NO_VALUE};
use super::rewrite::write_all;
use crate::dataset::catalogue::Catalogue;
use crate::dataset::{Definition, Split, fill};
use crate::failure::Result;
use crate::pipeline::sink::progress::Progress;
use crate::server::{Call, Server, Writer};

/// The server takes about half a millisecond to add this many users to a map.
const USERS_A_CALL: usize = 500;
/// Users wait for others of their shard until they take this much memory.
const MAX_WAITING_BYTES: usize = 4 << 20;
/// What a waiting user takes beside their text.
const USER_BYTES: usize = 48;
/// Stands for the value in the scratch roster's name. No value is escaped to it.
const SCRATCH_NAME: &str = "~new";
const SCRATCH_DAY: Day = Day::FIRST;

/// A user whose bit is not known yet.
struct Waiting {
    text: Vec<u8>,
    value: u16,
}

/// The lookups of one import.
pub struct IdLookup<'a> {
    catalogue: &'a Catalogue,
    layout: &'a Definition,
    /// `None` in a dry run, which gives nobody a bit.
    progress: Option<&'a Progress>,
    waiting: BTreeMap<u64, Vec<Waiting>>,
    waiting_bytes: usize,
    /// The parts that have a scratch roster.
    scratched: BTreeSet<u64>,
    /// How many users have been given a bit.
    pub newcomers: u64,
}

impl<'a> IdLookup<'a> {
    pub fn new(catalogue: &'a Catalogue, layout: &'a Definition, progress: Option<&'a Progress>) -> Self {
        let waiting = BTreeMap::new();
        Self { catalogue, layout, progress, waiting, waiting_bytes: 0, scratched: BTreeSet::new(), newcomers: 0 }
    }

    /// Returns whether it is time to [`Self::flush`].
    pub fn add(&mut self, user: &[u8], value: u16) -> bool {
        let part = match self.layout.split() {
            Split::Shards { count } => Shard::of(user, count).index,
            _ => 0,
        };
        self.waiting.entry(part).or_default().push(Waiting { text: user.into(), value });
        self.waiting_bytes += user.len() + USER_BYTES;
        self.waiting_bytes > MAX_WAITING_BYTES
    }

    /// The part and the value of each waiting user who has a value.
    pub fn places(&self) -> impl Iterator<Item = (u64, u16)> {
        let all = self.waiting.iter().flat_map(|(part, users)| users.iter().map(|user| (*part, user.value)));
        all.filter(|(_, value)| *value != NO_VALUE)
    }

    /// Adds the waiting users to `assignments`. One who has neither a bit nor a value needs nothing.
    pub fn flush(&mut self, writer: &mut Writer, assignments: &mut Assignments) -> Result<()> {
        self.waiting_bytes = 0;
        for (part, users) in take(&mut self.waiting) {
            let mut bits = self.look_up(writer.server(), part, &users)?;
            let is_new = |(user, bit): &(&Waiting, &Option<u32>)| bit.is_none() && user.value != NO_VALUE;
            let newcomers: Vec<_> = users.iter().zip(&bits).filter(is_new).map(|(user, _)| &user.text[..]).collect();
            if let Some(progress) = self.progress.filter(|_| !newcomers.is_empty()) {
                self.enrol(writer, part, &newcomers, progress)?;
                bits = self.look_up(writer.server(), part, &users)?;
            }
            for (user, bit) in users.iter().zip(bits) {
                bit.map_or(Ok(()), |bit| assignments.push(Assignment { part, bit, value: user.value }))?;
            }
        }
        Ok(())
    }

    /// Deletes the scratch rosters and their records.
    pub fn clean_up(&mut self, writer: &mut Writer) -> Result<()> {
        let mut calls = Vec::new();
        for part in take(&mut self.scratched) {
            for suffix in ["%F", &SCRATCH_DAY.to_string()] {
                calls.push(Call::keyed(&[b"UNLINK", &self.scratch_key(part, suffix)?[..]]));
            }
        }
        write_all(writer, &calls).map(drop)
    }

    fn look_up(&self, server: &mut Server, part: u64, users: &[Waiting]) -> Result<Vec<Option<u32>>> {
        let map = fill(self.layout.value(Opt::Ids).unwrap_or_default(), part)?;
        let call = |users: &[Waiting]| {
            let opening = [Command::Id.declaration().name.as_bytes(), &map];
            Call::keyed(&opening.into_iter().chain(users.iter().map(|user| &user.text[..])).collect::<Vec<_>>())
        };
        let replies =
            server.run(&users.chunks(USERS_A_CALL).map(call).collect::<Vec<_>>()).map_err(|failed| failed.1)?;
        let mut bits = Vec::with_capacity(users.len());
        for reply in replies {
            bits.extend(from_redis_value::<Vec<Option<u32>>>(reply)?);
        }
        Ok(bits)
    }

    fn enrol(&mut self, writer: &mut Writer, part: u64, users: &[&[u8]], progress: &Progress) -> Result<()> {
        let word = |option: Opt| Vec::from(option.keyword());
        let mut opening = vec![Command::CheckIn.declaration().name.into(), self.scratch_key(part, "%F")?];
        opening.extend(self.layout.words(part)?);
        opening.extend([word(Opt::Day), SCRATCH_DAY.spelled().into(), word(Opt::Total), word(Opt::Users)]);
        let call = |users: &[&[u8]]| {
            let count = users.len().to_string();
            let words = opening.iter().map(Vec::as_slice).chain([count.as_bytes()]).chain(users.iter().copied());
            Call::keyed(&words.collect::<Vec<_>>())
        };
        progress.acknowledged().begun = true;
        self.scratched.insert(part);
        let replies = write_all(writer, &users.chunks(USERS_A_CALL).map(call).collect::<Vec<_>>())
            .map_err(|failure| failure.about("giving new users their bits"))?;
        for reply in replies {
            self.newcomers += from_redis_value::<u64>(reply)?;
        }
        Ok(())
    }

    fn scratch_key(&self, part: u64, suffix: &str) -> Result<Vec<u8>> {
        let key = String::from_utf8_lossy(&self.catalogue.key(SCRATCH_NAME, part)?).into_owned();
        // Where the roster's pattern has two percent signs, its key has one.
        Ok(format!("{}:{suffix}", if suffix == "%F" { key } else { key.replace("%%", "%") }).into())
    }
}
