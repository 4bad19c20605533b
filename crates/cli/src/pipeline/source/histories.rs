//! Reads month, year and plain histories: each page of a scan, and then the strings that it named.

use std::thread;

use signin_engine::day::{Day, Span};
use signin_engine::keys::{KeyPeriod, Keys};
use signin_engine::text::Quoted;
use signin_engine::{Error, error};

use super::delivery::Delivery;
use super::names::KeyNames;
use crate::failure::Result;
use crate::pipeline::ahead::ahead;
use crate::pipeline::bar;
use crate::pipeline::key_scan::KeyScan;
use crate::pipeline::ranges::{ByteRange, read_ranges, set_bits};
use crate::server::Server;

/// This many bytes past a history's last day are read too. A string that fills them is no history.
const SPARE_BYTES: u64 = 1024;

/// The histories of one pattern.
pub struct Histories<'a> {
    pub keys: Keys<'a>,
    pub names: &'a KeyNames,
    /// Patterns whose keys look like histories of this one.
    pub others: &'a [KeyNames],
    /// The last day that a plain history can have.
    pub horizon: Day,
    /// How the options that give the layout begin, as in `--from-`.
    pub option_prefix: &'a str,
}

/// The histories that one page of a scan named.
#[derive(Default)]
struct Page {
    /// The user and the days of each history that is to be read, and where its bytes are.
    owners: Vec<(Vec<u8>, KeyPeriod)>,
    ranges: Vec<ByteRange>,
    /// Whether it named any history of other days.
    has_others: bool,
    /// How far the scan had come.
    keys_passed: u64,
}

impl Histories<'_> {
    /// Reads the check-ins of `days`. One connection scans while the other fetches. Returns whether the pattern has any
    /// key, be it of other days.
    pub fn read(&self, [scanner, fetcher]: [&mut Server; 2], days: Span, delivery: &mut Delivery) -> Result<bool> {
        let mut scan = KeyScan::start(scanner, self.names.glob())?;
        bar::begin(delivery.bar, delivery.step, scan.length(scanner));
        thread::scope(|scope| {
            let pages = ahead(scope, move || Ok(scan.next_page(scanner)?.map(|names| self.page(names, days, &scan))));
            let fetched = ahead(scope, move || {
                let Some(page) = pages.recv().ok().transpose()? else { return Ok(None) };
                Ok(Some((read_ranges(fetcher, &page.ranges)?, page)))
            });
            let mut has_keys = false;
            for page in fetched {
                let (strings, page) = page?;
                has_keys |= self.deliver(&page, strings, days, delivery)? || page.has_others;
                delivery.bar.set_position(page.keys_passed);
            }
            Ok(has_keys)
        })
    }

    /// Picks the histories that have any of `days` from the `names` that `scan` has just given.
    fn page(&self, names: Vec<Vec<u8>>, days: Span, scan: &KeyScan) -> Page {
        let mut page = Page { keys_passed: scan.keys_passed, ..Page::default() };
        for name in names {
            let is_own = |_: &_| self.others.iter().all(|other| other.read(&name).is_none());
            let Some(named) = self.names.read(&name).filter(is_own) else { continue };
            let period = self.keys.key(named.day);
            if period.days.within(days).is_empty() {
                page.has_others = true;
                continue;
            }
            page.owners.push((named.user.into(), period));
            page.ranges.push(ByteRange { key: name, bytes: 0..self.length(period) + SPARE_BYTES });
        }
        page
    }

    /// Hands over the `days` in the `strings` of a page. Returns whether any of its keys was a string.
    fn deliver(&self, page: &Page, strings: Vec<Result<Vec<u8>>>, days: Span, delivery: &mut Delivery) -> Result<bool> {
        let mut has_strings = false;
        let mut own_days = Vec::new();
        for (((user, period), range), bytes) in page.owners.iter().zip(&page.ranges).zip(strings) {
            let bytes = match bytes {
                // The pattern's record and an ID map are hashes, and other data may lie between the histories.
                Err(failure) if failure.message.starts_with("WRONGTYPE") => continue,
                bytes => bytes.map_err(|failure| failure.about(Quoted(&range.key)))?,
            };
            has_strings = true;
            if bytes.len() as u64 == range.bytes.end {
                delivery.fault(error!("the key {} is too long to be a history", Quoted(&range.key)))?;
                continue;
            }
            let own_span = self.days_of(*period);
            own_days.clear();
            for bit in set_bits(&bytes) {
                let day = own_span.first + (bit as i32 - i32::from(self.keys.first_bit));
                if !own_span.contains(day) {
                    delivery.fault(self.stray_bit(&range.key, bit, *period))?;
                } else if days.contains(day) {
                    own_days.push(day);
                }
            }
            delivery.add(user, &own_days)?;
        }
        Ok(has_strings)
    }

    /// The days that a key can have.
    fn days_of(&self, period: KeyPeriod) -> Span {
        Span::new(period.days.first, if self.keys.are_plain() { self.horizon } else { period.days.last })
    }

    /// The bytes that the days of a key take.
    fn length(&self, period: KeyPeriod) -> u64 {
        self.days_of(period).len() as u64 / 8 + 1
    }

    #[cold]
    fn stray_bit(&self, key: &[u8], bit: u64, period: KeyPeriod) -> Error {
        let prefix = self.option_prefix;
        let advice = match self.keys.first_bit {
            _ if self.keys.are_plain() => format!("is {prefix}origin right?"),
            0 if bit == period.days.len() as u64 => format!("if these keys count from bit 1, give {prefix}first-bit 1"),
            1 if bit == 0 => format!("if these keys count from bit 0, give {prefix}first-bit 0"),
            _ => "is it a history of check-ins?".into(),
        };
        error!("the key {} has bit {bit} set, which stands for no day; {advice}", Quoted(key))
    }
}
