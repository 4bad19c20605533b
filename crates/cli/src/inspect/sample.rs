//! Takes a sample of the names of a server's keys, in bounded time and memory.
//!
//! SCAN gives names in the order of their hashes, so the first ones are a fair sample, from which shares can be
//! estimated. After those the scan goes on, and keeps only names of a kind that is still rare: a year of rosters is 365
//! keys, however many millions of sessions lie around them.

use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use redis::from_redis_value;
use signin_engine::ids::is_part_name;
use signin_engine::pattern::{Layout, MAX_TEXT, is_definable};

use super::dates::{Spellings, outline};
use crate::failure::Result;
use crate::server::{Call, Node, Server};

/// A SCAN that looks at this many keys holds the server for a fraction of a millisecond.
const PAGE: u64 = 500;
/// The most names, and bytes of names, in the fair sample. As many again may be kept after it.
const MAX_NAMES: usize = 100_000;
const MAX_BYTES: usize = 8 << 20;
/// The most names with one outline that are kept after the fair sample.
const MAX_RARE: usize = 2_000;

/// Names that are kept, up to the limits.
#[derive(Default)]
struct Names {
    /// A set, because SCAN may give a name twice.
    all: HashSet<Vec<u8>>,
    bytes: usize,
}

impl Names {
    fn is_full(&self) -> bool {
        self.all.len() >= MAX_NAMES || self.bytes >= MAX_BYTES
    }

    fn add(&mut self, name: Vec<u8>) {
        self.bytes += name.len();
        self.all.insert(name);
    }
}

/// What a scan has seen.
#[derive(Default)]
pub struct Sample {
    fair: Names,
    rare: Names,
    /// How many of the rare names have each outline.
    outlines: HashMap<Vec<u8>, usize>,
    /// The keys that the scan has passed: in all, and while it took the fair sample.
    pub scanned: u64,
    scanned_for_fair: u64,
    /// The keys that there are, unless the login may not ask.
    pub total: Option<u64>,
    pub reached_end: bool,
}

impl Sample {
    /// Scans all primaries side by side, to their ends or for `limit`. With a `glob`, it keeps only names that match.
    pub fn take(server: &mut Server, glob: Option<&str>, limit: Duration, spellings: &Spellings) -> Result<Self> {
        let started = Instant::now();
        let primaries = server.refresh()?.primaries();
        let sizes: Vec<_> = primaries.iter().map(|node| Call::on(node, &["DBSIZE"])).collect();
        let sizes = server.pipeline(&sizes).map_err(|failed| failed.1)?;
        let total = sizes.into_iter().map(|size| from_redis_value::<u64>(size.ok()?).ok()).sum();
        let mut sample = Self { total, ..Self::default() };

        let count = PAGE.to_string();
        let page = |(node, cursor): &(Node, String)| {
            Call::on(node, &["SCAN", cursor, "COUNT", &count, "MATCH", glob.unwrap_or("*")])
        };
        let mut cursors: Vec<_> = primaries.into_iter().map(|node| (node, "0".to_owned())).collect();
        loop {
            let pages = server.run(&cursors.iter().map(page).collect::<Vec<_>>());
            let pages = pages.map_err(|failed| failed.1.about("inspect needs SCAN"))?;
            for ((_, cursor), page) in cursors.iter_mut().zip(pages) {
                let names: Vec<Vec<u8>>;
                (*cursor, names) = from_redis_value(page)?;
                // The server doesn't say how many keys failed to match.
                let passed = if glob.is_some() { PAGE } else { names.len() as u64 };
                sample.add(names, passed, spellings);
            }
            cursors.retain(|(_, cursor)| cursor != "0");
            sample.reached_end = cursors.is_empty();
            if sample.reached_end || started.elapsed() >= limit {
                return Ok(sample);
            }
        }
    }

    fn add(&mut self, names: Vec<Vec<u8>>, passed: u64, spellings: &Spellings) {
        self.scanned += passed;
        let names = names.into_iter().filter(|name| name.len() <= 2 * MAX_TEXT);
        if !self.fair.is_full() {
            self.scanned_for_fair += passed;
            return names.for_each(|name| self.fair.add(name));
        }
        let has_date = |name| {
            spellings
                .find(name)
                .iter()
                .any(|date| date.is_real && (date.spelling.is_usual || date.spelling.layout == Layout::Roster))
        };
        for name in names.collect::<Vec<_>>().iter() {
            let outline = outline(name);
            let has_room = !self.rare.is_full() && self.outlines.get(&outline).is_none_or(|kept| *kept < MAX_RARE);
            if has_room && (is_definable(name) || is_part_name(name) || has_date(name)) && !self.fair.all.contains(name)
            {
                *self.outlines.entry(outline).or_default() += 1;
                self.rare.add(name.clone());
            }
        }
    }

    /// All the names that were kept, sorted, so that the same keys give the same findings.
    pub fn names(&self) -> Vec<&[u8]> {
        let mut names: Vec<_> = self.fair.all.iter().chain(&self.rare.all).map(|name| &name[..]).collect();
        names.sort_unstable();
        names
    }

    /// Whether it has the name of every key.
    pub fn is_whole(&self) -> bool {
        self.reached_end && self.scanned == self.scanned_for_fair
    }

    /// How many keys there are of a kind of which the sample has `names`.
    pub fn count(&self, names: &[&[u8]]) -> Count {
        /// With fewer names, an estimate could be off by half.
        const FEWEST_FOR_ESTIMATE: u64 = 20;
        let seen = names.len() as u64;
        let in_fair = names.iter().filter(|name| self.fair.all.contains(**name)).count() as u64;
        match if self.reached_end { Some(self.scanned) } else { self.total } {
            _ if self.is_whole() => Count::Exactly(seen),
            Some(total) if in_fair >= FEWEST_FOR_ESTIMATE => {
                Count::About(seen.max((in_fair as f64 * total as f64 / self.scanned_for_fair as f64) as u64))
            }
            _ => Count::AtLeast(seen),
        }
    }
}

/// A figure, and how sure it is.
#[derive(Clone, Copy)]
pub enum Count {
    Exactly(u64),
    About(u64),
    AtLeast(u64),
}

impl Count {
    pub fn number(self) -> u64 {
        let (Self::Exactly(number) | Self::About(number) | Self::AtLeast(number)) = self;
        number
    }

    /// The figure as `spell` writes it, with the words that say how sure it is. An estimate is rounded to two digits.
    pub fn describe(self, spell: impl Fn(u64) -> String) -> String {
        match self {
            Self::Exactly(number) => spell(number),
            Self::AtLeast(number) => format!("at least {}", spell(number)),
            Self::About(number) => {
                let unit = 10u64.pow(number.max(10).ilog10() - 1);
                format!("about {}", spell((number + unit / 2) / unit * unit))
            }
        }
    }
}
