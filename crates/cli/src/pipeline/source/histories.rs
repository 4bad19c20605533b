//! Reads month, year and plain histories: each page of a scan, and then the strings that it named.

use signin_engine::day::{Day, Span};
use signin_engine::keys::{KeyPeriod, Keys};
use signin_engine::text::Quoted;
use signin_engine::{Error, error};

use super::delivery::Delivery;
use super::names::KeyNames;
use crate::failure::Result;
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

impl Histories<'_> {
    /// Reads the check-ins of `days`. Returns whether the pattern has any key, be it of other days.
    pub fn read(&self, server: &mut Server, days: Span, delivery: &mut Delivery) -> Result<bool> {
        let mut scan = KeyScan::start(server, self.names.glob())?;
        bar::begin(delivery.bar, delivery.step, scan.length(server));
        let mut has_keys = false;
        let mut own_days = Vec::new();
        while let Some(page) = scan.next_page(server)? {
            let mut owners = Vec::with_capacity(page.len());
            let mut ranges = Vec::with_capacity(page.len());
            for name in &page {
                let is_own = |_: &_| self.others.iter().all(|other| other.read(name).is_none());
                let Some(named) = self.names.read(name).filter(is_own) else { continue };
                let period = self.keys.key(named.day);
                if period.days.within(days).is_empty() {
                    has_keys = true;
                    continue;
                }
                owners.push((named.user, period));
                ranges.push(ByteRange { key: name.clone(), bytes: 0..self.length(period) + SPARE_BYTES });
            }
            for (((user, period), range), bytes) in owners.into_iter().zip(&ranges).zip(read_ranges(server, &ranges)?) {
                let bytes = match bytes {
                    // The pattern's record and an ID map are hashes, and other data may lie between the histories.
                    Err(failure) if failure.message.starts_with("WRONGTYPE") => continue,
                    bytes => bytes.map_err(|failure| failure.about(Quoted(&range.key)))?,
                };
                has_keys = true;
                if bytes.len() as u64 == range.bytes.end {
                    delivery.fault(error!("the key {} is too long to be a history", Quoted(&range.key)))?;
                    continue;
                }
                own_days.clear();
                for bit in set_bits(&bytes) {
                    let day = period.days.first + (bit as i32 - i32::from(self.keys.first_bit));
                    if !period.days.contains(day) || self.keys.are_plain() && day > self.horizon {
                        delivery.fault(self.stray_bit(&range.key, bit, period))?;
                    } else if days.contains(day) {
                        own_days.push(day);
                    }
                }
                delivery.add(user, &own_days)?;
            }
            delivery.bar.set_position(scan.keys_passed);
        }
        Ok(has_keys)
    }

    /// The bytes that the days of a key take.
    fn length(&self, period: KeyPeriod) -> u64 {
        let last = if self.keys.are_plain() { self.horizon } else { period.days.last };
        Span::new(period.days.first, last).len() as u64 / 8 + 1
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
