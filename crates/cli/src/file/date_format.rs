//! One way to spell a date, in strftime's fields. chrono does the parsing, except for the names of zones.

use std::sync::LazyLock;

use chrono::format::{Fixed, Item, Numeric, Parsed, StrftimeItems, parse_and_remainder};
use chrono::{NaiveDateTime, NaiveTime};
use signin_engine::day::Day;
use signin_engine::text::Quoted;
use signin_engine::zone::Zone;
use signin_engine::{Result, error};

type Items = Vec<Item<'static>>;

/// The times that may follow a date.
static TIMES: LazyLock<[Items; 4]> =
    LazyLock::new(|| ["%H:%M:%S", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"].map(built_in));
static TIME_WITHOUT_COLONS: LazyLock<[Items; 1]> = LazyLock::new(|| [built_in("%H%M%S")]);
const FRACTION: [Item; 1] = [Item::Fixed(Fixed::Nanosecond)];

/// What a cell says, before any setting is applied.
#[derive(Clone, Debug)]
pub enum Stamp {
    Date(Day),
    /// A time on the clocks of a zone, if the cell names one.
    Local(NaiveDateTime, Option<ZoneName>),
    /// Unix seconds.
    Moment(i64),
}

/// How a cell names its zone.
#[derive(Clone, Debug)]
pub enum ZoneName {
    Sure(Zone),
    /// A word like `CST`, which several zones use.
    Abbreviation(String),
}

impl ZoneName {
    fn parse(word: &str) -> Option<Self> {
        zone_named(word).map(Self::Sure).or_else(|| is_abbreviation(word).then(|| Self::Abbreviation(word.into())))
    }

    /// Reads all that follows a time. Several languages write an offset, and then its name or more:
    /// `GMT-0500 (Eastern Standard Time)`, `+0800 CST m=+0.001` and `+08:00[Asia/Shanghai]`.
    fn parse_ending(text: &str) -> Option<Self> {
        let text = text.trim_start();
        let Some(at) = text.find([' ', '[']) else { return Self::parse(text) };
        let (offset, name) = text.split_at(at);
        let name = name.split(" m=").next().unwrap_or_default().trim_start();
        let is_enclosed = name.starts_with('(') && name.ends_with(')') || name.starts_with('[') && name.ends_with(']');
        if offset.is_empty() {
            return zone_named(name.strip_prefix('[')?.strip_suffix(']')?).map(Self::Sure);
        }
        // In `UTC +08:00` the offset comes second, and must not be taken for a name.
        let has_offset = offset == "Z" || offset.contains(['+', '-']);
        let is_name = is_enclosed || is_abbreviation(name) || name.starts_with(['+', '-']) && offset.starts_with(name);
        zone_named(offset).filter(|_| has_offset && is_name).map(Self::Sure)
    }
}

/// A `--date-format`, or a built-in one, ready to read cells.
#[derive(Clone)]
pub struct DateFormat {
    text: String,
    /// The fields and literal text, cut wherever the name of a zone stands.
    parts: Vec<Items>,
    /// A zone that the format spells out, such as the `Z` of `%FT%TZ`.
    zone: Option<Zone>,
    /// An abbreviation that the format spells out, such as `EST`.
    abbreviation: Option<String>,
}

impl DateFormat {
    pub fn new(text: &str) -> Result<Self> {
        // chrono has other letters for a zone's name and for a fraction of a second.
        let in_chrono = text.replace("%:Q", "%Z").replace("%Q", "%Z").replace("%N", "%f");
        let items = StrftimeItems::new(&in_chrono).parse_to_owned().map_err(|_| {
            error!("{} has an unknown field; use those of strftime, as in '%d/%m/%Y %H:%M'", Quoted(text.as_bytes()))
        })?;
        let parts = items.split(|item| *item == Item::Fixed(Fixed::TimezoneName)).map(<[Item]>::to_vec).collect();
        let mut format = Self { text: text.into(), parts, zone: None, abbreviation: None };
        let mut after_hour = false;
        for item in &items {
            after_hour |= matches!(item, Item::Numeric(Numeric::Hour | Numeric::Hour12, _));
            if let Item::OwnedLiteral(literal) = item {
                format.note_zone_in(literal, after_hour);
            }
        }
        Ok(format)
    }

    /// Looks for a zone in literal text such as `Z`, `.000Z`, `(UTC)` or `+08:00`.
    fn note_zone_in(&mut self, literal: &str, after_hour: bool) {
        let word = literal.trim_start_matches(|c: char| !c.is_ascii_alphabetic() && !"+-".contains(c));
        let word = word.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        // Ahead of the time, `-01` is part of a date.
        if let Some(zone) = zone_named(word).filter(|_| after_hour || word.starts_with(char::is_alphabetic)) {
            self.zone.get_or_insert(zone);
        } else if is_abbreviation(word) {
            self.abbreviation = Some(word.into());
        }
    }

    /// The format as it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// A word in the format that seems to stand for a zone, without saying for sure which.
    pub fn abbreviation(&self) -> Option<&str> {
        self.abbreviation.as_deref().filter(|_| self.zone.is_none())
    }

    /// Reads a cell that begins in this format, and may go on with a time and a zone.
    pub fn read(&self, cell: &str) -> Option<Stamp> {
        let mut fields = Parsed::new();
        let mut zone = self.zone.clone().map(ZoneName::Sure);
        let mut rest = parse_and_remainder(&mut fields, cell, self.parts[0].iter()).ok()?;
        for part in &self.parts[1..] {
            let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"/_+-:".contains(c)).unwrap_or(rest.len());
            zone = Some(ZoneName::parse(&rest[..length])?);
            rest = parse_and_remainder(&mut fields, &rest[length..], part.iter()).ok()?;
        }
        if let Some(seconds) = fields.timestamp() {
            return rest.is_empty().then_some(Stamp::Moment(seconds));
        }
        // %Y takes `25` for a year of antiquity, so this also keeps formats with two-digit years apart.
        let date = fields.to_naive_date().ok().filter(|date| Day::from_date(*date) >= Day::FIRST)?;
        let (time, last_zone) = match fields.hour_mod_12() {
            None if rest.is_empty() => return Some(Stamp::Date(Day::from_date(date))),
            None => time_after_date(rest)?,
            Some(_) => time_and_zone(&mut fields, rest)?,
        };
        let local = date.and_time(time);
        Some(match fields.offset() {
            Some(offset) => Stamp::Moment(local.and_utc().timestamp() - i64::from(offset)),
            None => Stamp::Local(local, last_zone.or(zone)),
        })
    }
}

fn built_in(format: &str) -> Items {
    StrftimeItems::new(format).parse_to_owned().expect("the built-in formats are valid")
}

/// Reads what follows a date: a time, and perhaps a zone.
pub fn time_after_date(text: &str) -> Option<(NaiveTime, Option<ZoneName>)> {
    let text = text.strip_prefix(" at").unwrap_or(text).trim_start_matches([',', ' ', 'T', 't']);
    // Without colons, only the full six digits have one reading.
    let has_six_digits = text.bytes().take_while(u8::is_ascii_digit).count() == 6;
    let formats = if has_six_digits { &TIME_WITHOUT_COLONS[..] } else { &TIMES[..] };
    formats.iter().find_map(|format| {
        let mut fields = Parsed::new();
        let rest = parse_and_remainder(&mut fields, text, format.iter()).ok()?;
        time_and_zone(&mut fields, rest)
    })
}

/// The time in `fields`, and the zone in the `rest` of the cell. `None` if the rest is anything else.
fn time_and_zone(fields: &mut Parsed, rest: &str) -> Option<(NaiveTime, Option<ZoneName>)> {
    let rest = match fields.second() {
        Some(_) if rest.starts_with('.') => parse_and_remainder(fields, rest, FRACTION.iter()).ok()?,
        // Python's logging and log4j put a comma before the fraction.
        Some(_) if rest.starts_with(',') => rest[1..].trim_start_matches(|c: char| c.is_ascii_digit()),
        _ => rest,
    };
    let zone = if rest.is_empty() { None } else { Some(ZoneName::parse_ending(rest)?) };
    if fields.minute().is_none() {
        fields.set_minute(0).ok()?;
    }
    Some((fields.to_naive_time().ok()?, zone))
}

/// An offset, UTC, or a name like `Asia/Shanghai`. The zone database knows `CET` and `EST` too, but not in the sense
/// that an export means: its `CET` has summer time.
fn zone_named(text: &str) -> Option<Zone> {
    let is_sure =
        text.contains(['+', '-', '/']) || ["Z", "UTC", "GMT"].iter().any(|utc| text.eq_ignore_ascii_case(utc));
    is_sure.then(|| Zone::parse(text.as_bytes()).ok())?
}

/// Whether a word looks like `EST` or `CEST`.
pub fn is_abbreviation(word: &str) -> bool {
    (3..=5).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_uppercase())
}
