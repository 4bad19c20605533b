//! Picks a few fields out of a JSON object by their paths, such as `properties.distinct_id`.
//!
//! serde_json walks the text, and builds nothing for the other fields. A number keeps its own digits, so a 64-bit ID
//! never passes through a float.

use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Map, Value};
use signin_engine::text::Quoted;
use signin_engine::{Error, error};

use super::record::Record;
use crate::pipeline::ones;

/// A set of paths is a bit for each.
pub const MAX_PATHS: usize = u64::BITS as usize;
/// mongoexport wraps a value in an object with one of these keys, as in `{"$date": "2025-01-31T16:30:00Z"}`.
const WRAPPERS: [&str; 4] = ["$date", "$oid", "$numberLong", "$numberInt"];

/// The value inside such wrappers, or `None` if `object` is no wrapper.
pub fn unwrapped(object: &Map<String, Value>) -> Option<&Value> {
    let inner = WRAPPERS.iter().find_map(|key| object.get(*key)).filter(|_| object.len() == 1)?;
    Some(inner.as_object().and_then(unwrapped).unwrap_or(inner))
}

/// The paths that are wanted, and what the current object has at each.
pub struct Picker {
    paths: Vec<Vec<u8>>,
    cells: Vec<Vec<u8>>,
    not_strings: u64,
    present: u64,
}

impl Picker {
    /// There are from 1 to [`MAX_PATHS`] `paths`.
    pub fn new(paths: &[Vec<u8>]) -> Self {
        Self { paths: paths.into(), cells: vec![Vec::new(); paths.len()], not_strings: 0, present: 0 }
    }

    /// Gives `record` a cell for each path, which is empty if the field is missing or null. Bad text gives it a flaw.
    #[inline]
    pub fn pick(&mut self, text: &[u8], record: &mut Record) {
        if !text.starts_with(b"{") {
            record.flaw = Some(error!("{} is not a JSON object", Quoted(text.trim_ascii())));
            return;
        }
        self.cells.iter_mut().for_each(Vec::clear);
        self.not_strings = 0;
        self.present = 0;
        let all = u64::MAX >> (MAX_PATHS - self.paths.len());
        let mut parser = Deserializer::from_slice(text);
        match (Level { picker: self, paths: all, depth: 0 }).deserialize(&mut parser).and_then(|()| parser.end()) {
            Ok(()) => self.cells.iter().for_each(|cell| record.push(cell)),
            Err(error) => record.flaw = Some(explain(&error, text)),
        }
        record.not_strings = self.not_strings;
        record.present = self.present;
    }

    /// Keeps `value` as the cell of the path at `index`.
    #[inline]
    fn keep(&mut self, index: usize, value: &RawValue) -> serde_json::Result<()> {
        self.present |= 1 << index;
        let text = value.get();
        let cell = &mut self.cells[index];
        cell.clear();
        let mut is_string = true;
        match text.as_bytes() {
            b"null" => {}
            [b'"', plain @ .., b'"'] if !plain.contains(&b'\\') => cell.extend_from_slice(plain),
            [b'"', ..] => cell.extend(serde_json::from_str::<String>(text)?.bytes()),
            [b'{', ..] => match unwrapped(&serde_json::from_str(text)?) {
                Some(Value::String(inner)) => cell.extend(inner.bytes()),
                inner => {
                    cell.extend(inner.map_or(text.into(), Value::to_string).bytes());
                    is_string = false;
                }
            },
            other => {
                cell.extend_from_slice(other);
                is_string = false;
            }
        }
        self.not_strings = self.not_strings & !(1 << index) | u64::from(!is_string) << index;
        Ok(())
    }
}

/// The error that serde_json found in `text`, without its line number, which counts from the start of that text.
pub fn explain(error: &serde_json::Error, text: &[u8]) -> Error {
    let line = text.split(|byte| *byte == b'\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let place = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
    if error.is_eof() {
        error!("the JSON object is cut short")
    } else if place.starts_with(b"NaN") || place.starts_with(b"Infinity") {
        error!("it has NaN or Infinity, which Python writes but JSON doesn't allow; export null in its place")
    } else {
        let message = error.to_string();
        error!("it is not valid JSON: {} at {}", message.split(" at line ").next().unwrap_or_default(), Quoted(place))
    }
}

/// Reads a value that lies on the way of some `paths`, whose first `depth` bytes have led to it.
struct Level<'p> {
    picker: &'p mut Picker,
    paths: u64,
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for Level<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

/// Anything but an object has no fields, so the paths find nothing in it.
impl<'de> Visitor<'de> for Level<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(Match { ending, going_on, depth }) = fields.next_key_seed(Key(&self))? {
            let deeper = Level { picker: &mut *self.picker, paths: going_on, depth };
            if ending != 0 {
                let value: &RawValue = fields.next_value()?;
                if going_on != 0 {
                    deeper.deserialize(value).map_err(de::Error::custom)?;
                }
                ones(ending).try_for_each(|index| self.picker.keep(index, value)).map_err(de::Error::custom)?;
            } else if going_on != 0 {
                fields.next_value_seed(deeper)?;
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<(), A::Error> {
        IgnoredAny.visit_seq(items).map(drop)
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }
}

/// The paths that end at a key, and those that go on into its value from byte `depth`.
struct Match {
    ending: u64,
    going_on: u64,
    depth: usize,
}

/// Reads a key of an object. A key may have dots of its own, so it is compared with the whole rest of each path.
struct Key<'l, 'p>(&'l Level<'p>);

impl<'de> DeserializeSeed<'de> for Key<'_, '_> {
    type Value = Match;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Match, D::Error> {
        parser.deserialize_bytes(self)
    }
}

impl Visitor<'_> for Key<'_, '_> {
    type Value = Match;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    #[inline]
    fn visit_bytes<E>(self, key: &[u8]) -> Result<Match, E> {
        let Level { picker, paths, depth } = self.0;
        let mut found = Match { ending: 0, going_on: 0, depth: depth + key.len() + 1 };
        for index in ones(*paths) {
            let path = &picker.paths[index][*depth..];
            match path.get(key.len()) {
                None if path == key => found.ending |= 1 << index,
                Some(b'.') if path.starts_with(key) => found.going_on |= 1 << index,
                _ => {}
            }
        }
        Ok(found)
    }
}
