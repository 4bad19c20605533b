//! Reads rosters user by user: the same range of bytes from the roster of every day, and then the next range.

use std::collections::BTreeMap;

use signin_commands::syntax::Opt;
use signin_engine::bucket::MAX_USER;
use signin_engine::day::{Day, MAX_DAYS, Span};
use signin_engine::error;
use signin_engine::text::Quoted;

use super::delivery::{Delivery, Misplaced, day_to_come};
use super::id_texts::IdTexts;
use super::names::KeyNames;
use super::selection::Selection;
use crate::dataset::{Definition, KeyPattern};
use crate::failure::Result;
use crate::pipeline::bar;
use crate::pipeline::key_scan::KeyScan;
use crate::pipeline::ranges::{ByteRange, ones, read_lengths, read_ranges, word_at};
use crate::server::Server;

/// The ranges of all the days take this much together, and that of one day at most the second.
const BLOCK_BYTES: u64 = 16 << 20;
const MAX_RANGE_BYTES: u64 = 256 << 10;

/// A roster that exists.
pub struct Roster {
    day: Day,
    key: Vec<u8>,
    length: u64,
}

/// The rosters of each part, by day.
pub type RostersByPart = BTreeMap<u64, Vec<Roster>>;

/// The rosters of one pattern.
pub struct Rosters<'a> {
    pub key: &'a KeyPattern,
    pub names: &'a KeyNames,
    pub selection: &'a Selection,
    /// The latest day that has begun in any zone.
    pub latest_today: Day,
    /// The last day that a roster can have.
    pub horizon: Day,
    /// How the options that give the layout begin, as in `--from-`.
    pub option_prefix: &'a str,
}

impl Rosters<'_> {
    /// The rosters of all days. Without `%b`, asking for every day is quicker than a scan of a large database.
    pub fn find(&self, server: &mut Server) -> Result<RostersByPart> {
        let days = Span::new(Day::FIRST, self.horizon);
        let mut keys = Vec::new();
        if self.key.is_template {
            let mut scan = KeyScan::start(server, self.names.glob())?;
            while let Some(page) = scan.next_page(server)? {
                keys.extend(page.into_iter().filter(|key| self.names.read(key).is_some()));
            }
        } else {
            keys.extend(days.days().filter_map(|day| self.key.parsed.with_roster(day, <[u8]>::to_vec)));
        }
        keys.retain(|key| !self.selection.skips(key));
        let lengths = read_lengths(server, &keys)?;
        let mut parts = RostersByPart::new();
        for (key, length) in keys.into_iter().zip(lengths).filter(|(_, length)| *length > 0) {
            let Some((part, day)) = self.names.read(&key).map(|named| (named.part, named.day)) else { continue };
            if days.contains(day) {
                parts.entry(part).or_default().push(Roster { day, key, length });
            }
        }
        parts.values_mut().for_each(|rosters| rosters.sort_unstable_by_key(|roster| roster.day));
        Ok(parts)
    }

    /// Reads the check-ins of `days` from the rosters that were found.
    pub fn read(
        &self,
        server: &mut Server,
        mut parts: RostersByPart,
        definition: &Definition,
        days: Span,
        delivery: &mut Delivery,
    ) -> Result<()> {
        parts.values_mut().for_each(|rosters| rosters.retain(|roster| days.contains(roster.day)));
        bar::begin(delivery.bar, delivery.step, Some(parts.values().flatten().map(|roster| roster.length).sum()));
        for (part, rosters) in parts.iter().filter(|(_, rosters)| !rosters.is_empty()) {
            let days = Span::new(rosters[0].day, rosters[rosters.len() - 1].day);
            let mut users = self.users(definition, *part, days)?;
            let longest = rosters.iter().map(|roster| roster.length).max().unwrap_or(0);
            let step = (BLOCK_BYTES / rosters.len() as u64).min(MAX_RANGE_BYTES).next_multiple_of(8);
            for start in (0..longest).step_by(step as usize) {
                self.read_block(server, rosters, start..start + step, &mut users, delivery)?;
            }
        }
        Ok(())
    }

    fn users(&self, definition: &Definition, part: u64, days: Span) -> Result<Users> {
        if definition.has(Opt::Ids) {
            let days = Span::new(days.first.max(days.last - (MAX_DAYS - 1)), days.last);
            return Ok(Users::Texts(IdTexts::new(self.key, definition, part, days)?));
        }
        let Some(size) = definition.number(Opt::Bucket) else { return Ok(Users::Numbers { first: 0, size: u64::MAX }) };
        // The record of a single bucket, whose pattern has no %b, gives its index.
        let index = definition.values(Opt::Bucket)[0].parse().unwrap_or(part);
        Ok(Users::Numbers { first: index.saturating_mul(size), size })
    }

    /// Reads the users whose bits lie in `bytes`.
    fn read_block(
        &self,
        server: &mut Server,
        rosters: &[Roster],
        bytes: std::ops::Range<u64>,
        users: &mut Users,
        delivery: &mut Delivery,
    ) -> Result<()> {
        let rosters: Vec<_> = rosters.iter().filter(|roster| roster.length > bytes.start).collect();
        let range =
            |roster: &&Roster| ByteRange { key: roster.key.clone(), bytes: bytes.start..bytes.end.min(roster.length) };
        let pieces = read_ranges(server, &rosters.iter().map(range).collect::<Vec<_>>())?;
        let pieces = pieces.into_iter().collect::<Result<Vec<_>>>()?;
        let mut days_of_users: [Vec<Day>; 64] = std::array::from_fn(|_| Vec::new());
        for at in (0..pieces.iter().map(Vec::len).max().unwrap_or(0)).step_by(8) {
            let mut anyone = 0;
            for (roster, piece) in rosters.iter().zip(&pieces) {
                let word = word_at(piece, at);
                anyone |= word;
                ones(word).for_each(|user| days_of_users[user].push(roster.day));
            }
            for user in ones(anyone) {
                let bit = (bytes.start + at as u64) * 8 + user as u64;
                self.deliver(server, &rosters, bit, &days_of_users[user], users, delivery)?;
                days_of_users[user].clear();
            }
        }
        delivery.bar.inc(pieces.iter().map(|piece| piece.len() as u64).sum());
        Ok(())
    }

    /// Hands over the ascending `days` of the user who has `bit` in these `rosters`.
    fn deliver(
        &self,
        server: &mut Server,
        rosters: &[&Roster],
        bit: u64,
        mut days: &[Day],
        users: &mut Users,
        delivery: &mut Delivery,
    ) -> Result<()> {
        let key_of = |day: Day| &rosters[rosters.partition_point(|roster| roster.day < day)].key[..];
        while let Some((last, earlier)) = days.split_last().filter(|(last, _)| **last > self.latest_today) {
            delivery.fault(day_to_come(key_of(*last), *last))?;
            days = earlier;
        }
        if days.is_empty() {
            return Ok(());
        }
        match users {
            Users::Texts(texts) => texts.text(server, bit)?.map_or(Ok(()), |text| delivery.add(&text, days, &key_of)),
            Users::Numbers { first, size } => {
                match first.checked_add(bit).filter(|user| bit < *size && *user <= MAX_USER) {
                    Some(user) => delivery.add_number(user, days, &key_of),
                    None => days.iter().try_for_each(|day| {
                        let error = error!(
                            "the key {} has bit {bit} set, outside a bucket of {size} users; is {}bucket-size right?",
                            Quoted(key_of(*day)),
                            self.option_prefix
                        );
                        delivery.fault_of_layout(error, Misplaced::Users)
                    }),
                }
            }
        }
    }
}

/// Who the bits of one part are.
enum Users {
    Numbers { first: u64, size: u64 },
    Texts(IdTexts),
}
