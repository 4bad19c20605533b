//! Reads month, year and plain histories: each page of a scan, and then the strings that it named.

use std::ops::ControlFlow;
use std::thread;

use chrono::Datelike;
use indicatif::ProgressBar;
use signin_engine::day::{Day, Span};
use signin_engine::keys::{KeyPeriod, Keys};
use signin_engine::text::Quoted;
use signin_engine::{Error, error};

use super::delivery::{Delivery, Misplaced, day_to_come};
use super::first_bit::{Evidence, History};
use super::look_alikes::{LookAlike, LookAlikes};
use super::names::KeyNames;
use super::selection::Selection;
use crate::failure::Result;
use crate::pipeline::ahead::ahead;
use crate::pipeline::bar;
use crate::pipeline::key_scan::KeyScan;
use crate::pipeline::ranges::{ByteRange, read_ranges, set_bits};
use crate::server::Server;
use crate::shell;

/// This many bytes past a history's last day are read too. A string that fills them is no history.
const SPARE_BYTES: u64 = 1024;

/// The histories of one pattern.
pub struct Histories<'a> {
    pub keys: Keys<'a>,
    pub names: &'a KeyNames,
    /// Patterns whose keys look like histories of this one.
    pub others: &'a [KeyNames],
    pub selection: &'a Selection,
    pub look_alikes: LookAlikes<'a>,
    /// The latest day that has begun in any zone.
    pub latest_today: Day,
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

/// A string whose name fits the pattern.
struct Fetched {
    name: Vec<u8>,
    user: Vec<u8>,
    period: KeyPeriod,
    bytes: Vec<u8>,
    is_too_long: bool,
    look_alike: Option<Box<LookAlike>>,
}

impl Histories<'_> {
    /// Reads the check-ins of `days`. Returns whether the pattern has any key, be it of other days.
    pub fn read(&self, servers: [&mut Server; 2], days: Span, delivery: &mut Delivery) -> Result<bool> {
        let mut own_days = Vec::new();
        self.visit(servers, days, delivery.bar, delivery.step, |strings| {
            strings.iter().try_for_each(|string| self.deliver(string, days, &mut own_days, delivery))?;
            Ok(ControlFlow::Continue(()))
        })
    }

    /// Reads month or year histories of all days, until some prove which bit is their first. `None` if there are none.
    pub fn seek_first_bit(&self, servers: [&mut Server; 2], bar: &ProgressBar) -> Result<Option<Evidence>> {
        let mut evidence = Evidence::default();
        let has_keys = self.visit(servers, Span::ALL, bar, "finding the first bit", |strings| {
            let histories = strings.iter().filter(|string| string.look_alike.is_none()).map(|string| History {
                name: &string.name,
                first_day: string.period.days.first,
                bytes: &string.bytes,
            });
            // A day that is booked ahead proves as much as a past one.
            evidence = Evidence::gather(histories, self.keys.pattern.layout(), self.horizon);
            Ok(if evidence.has_proof() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        Ok(has_keys.then_some(evidence))
    }

    /// Shows `look` the strings that have any of `days`, a page at a time. One connection scans while the other fetches.
    /// Returns whether it met any key of the pattern.
    fn visit(
        &self,
        [scanner, fetcher]: [&mut Server; 2],
        days: Span,
        bar: &ProgressBar,
        step: &str,
        mut look: impl FnMut(&[Fetched]) -> Result<ControlFlow<()>>,
    ) -> Result<bool> {
        let mut scan = KeyScan::start(scanner, self.names.glob())?;
        bar::begin(bar, step, scan.length(scanner));
        thread::scope(|scope| {
            let pages = ahead(scope, move || Ok(scan.next_page(scanner)?.map(|names| self.page(names, days, &scan))));
            let fetched = ahead(scope, move || {
                let Some(mut page) = pages.recv().ok().transpose()? else { return Ok(None) };
                Ok(Some((self.fetch(fetcher, &mut page)?, page)))
            });
            let mut has_keys = false;
            for page in fetched {
                let (strings, page) = page?;
                has_keys |= !strings.is_empty() || page.has_others;
                if look(&strings)?.is_break() {
                    break;
                }
                bar.set_position(page.keys_passed);
            }
            Ok(has_keys)
        })
    }

    /// Picks the histories that have any of `days` from the `names` that `scan` has just given.
    fn page(&self, names: Vec<Vec<u8>>, days: Span, scan: &KeyScan) -> Page {
        let mut page = Page { keys_passed: scan.keys_passed, ..Page::default() };
        for name in names.into_iter().filter(|name| !self.selection.skips(name)) {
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

    /// Takes the keys out of `page`, and reads those that are strings.
    fn fetch(&self, server: &mut Server, page: &mut Page) -> Result<Vec<Fetched>> {
        let answers = read_ranges(server, &page.ranges)?;
        let mut strings = Vec::with_capacity(answers.len());
        for (((user, period), range), bytes) in page.owners.drain(..).zip(page.ranges.drain(..)).zip(answers) {
            let name = range.key;
            let bytes = match bytes {
                // The pattern's record and an ID map are hashes, and other data may lie between the histories.
                Err(failure) if failure.message.starts_with("WRONGTYPE") => continue,
                bytes => bytes.map_err(|failure| failure.about(Quoted(&name)))?,
            };
            let look_alike = match self.look_alikes.doubts(&user) && !self.selection.keeps(&name) {
                true => self.look_alikes.judge(server, &name, &user, &bytes)?.map(Box::new),
                false => None,
            };
            let is_too_long = bytes.len() as u64 == range.bytes.end;
            strings.push(Fetched { name, user, period, bytes, is_too_long, look_alike });
        }
        Ok(strings)
    }

    /// Hands over the `days` in one string. `own_days` is only room to work in.
    fn deliver(&self, string: &Fetched, days: Span, own_days: &mut Vec<Day>, delivery: &mut Delivery) -> Result<()> {
        let Fetched { name, user, period, bytes, .. } = string;
        if let Some(LookAlike { cause, kind }) = string.look_alike.as_deref() {
            return delivery.fault(error!(
                "the key {} {cause}; give {} to leave such keys out, or {} if they are histories",
                Quoted(name),
                shell::option("--skip-keys", kind),
                shell::option("--keep-keys", kind)
            ));
        }
        if string.is_too_long {
            return delivery.fault(error!("the key {} is too long to be a history", Quoted(name)));
        }
        let own_span = self.days_of(*period);
        own_days.clear();
        for bit in set_bits(bytes) {
            let day = own_span.first + (bit as i32 - i32::from(self.keys.first_bit));
            if !own_span.contains(day) {
                delivery.fault_of_layout(self.stray_bit(name, bit, *period), Misplaced::Days)?;
            } else if days.contains(day) && day > self.latest_today {
                self.refuse_day_to_come(name, day, delivery)?;
            } else if days.contains(day) {
                own_days.push(day);
            }
        }
        delivery.add(user, own_days, &|_| name)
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

    #[cold]
    fn refuse_day_to_come(&self, key: &[u8], day: Day, delivery: &mut Delivery) -> Result<()> {
        let error = day_to_come(key, day);
        if self.keys.are_plain() {
            let error = error!("{error}; if not, is {}origin right?", self.option_prefix);
            return delivery.fault_of_layout(error, Misplaced::Days);
        }
        let year = day.date().year();
        if day > self.horizon && year >= 2100 && (1..=12).contains(&(year % 100)) {
            return delivery.fault(error!("{error}; if {year} is a year and a month, write %y%m in place of %Y"));
        }
        delivery.fault(error)
    }
}
