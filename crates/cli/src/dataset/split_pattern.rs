//! A key pattern with `%v`, which `--split` fills with each value of a column.

use std::ops::Range;

use signin_engine::pattern::{Field, Layout, scan_fields};
use signin_engine::slot::hashed;
use signin_engine::text::{Quoted, decimal};
use signin_engine::{Error, Result, ensure, error};

use super::key_pattern::KeyPattern;

/// The most distinct values in one file.
pub const MAX_VALUES: usize = 1000;
/// The longest value, in bytes. Escaped, it still leaves room for the rest of a pattern.
const MAX_VALUE_BYTES: usize = 256;
/// These would make a field, a hash tag, a glob, a level of a name or the name of an ID map's part. `~` begins an escape.
const ESCAPED: &[u8] = b"%{}*?[]\\:@~";
/// A pattern is guessed from a key if its `%v` is joined to a word of at most this many bytes on either side.
const MAX_JOINED_BYTES: usize = 16;
/// What stands in for a value where only the form of a pattern matters. No value is escaped to it.
pub const ANY_VALUE: &str = "~v";

/// The text of `--key` or `--also`, which may have `%v`.
#[derive(Clone)]
pub struct SplitPattern {
    pub text: String,
    /// The pattern that one value would have.
    pub sample: KeyPattern,
}

impl SplitPattern {
    /// `None` if there is no `--split`, and then `key` must not have `%v`.
    pub fn of_key(key: &str, is_split: bool) -> Result<Option<Self>> {
        let shown = Quoted(key.as_bytes());
        if !is_split {
            ensure!(!has_value(key), "{shown} has %v, which only import --split COLUMN fills in");
            return Ok(None);
        }
        ensure!(has_value(key), "--split needs %v in {shown}, as in ev:%v:%F or country:%v");
        Self::new(key).map(Some)
    }

    pub fn new(text: &str) -> Result<Self> {
        let sample = KeyPattern::new(&replace_values(text, ANY_VALUE)).map_err(Self::about_any_value)?;
        check_values_stay_apart(text)?;
        Ok(Self { text: text.into(), sample })
    }

    /// The patterns that could have made `key`.
    pub fn guesses(key: &str) -> Vec<Self> {
        let is_in_names =
            |character: char| !u8::try_from(character).is_ok_and(|byte| byte != b'~' && ESCAPED.contains(&byte));
        let mut guesses = Vec::new();
        let mut at = 0;
        for level in key.split(|character| !is_in_names(character)) {
            let is_between_words = |cut: usize| {
                !level[..cut].ends_with(char::is_alphanumeric) || !level[cut..].starts_with(char::is_alphanumeric)
            };
            let cuts = (0..=level.len()).filter(|cut| level.is_char_boundary(*cut));
            for start in cuts.clone().filter(|cut| *cut <= MAX_JOINED_BYTES || is_between_words(*cut)) {
                let ends = cuts.clone().filter(|cut| *cut > start);
                for end in ends.filter(|cut| level.len() - cut <= MAX_JOINED_BYTES || is_between_words(*cut)) {
                    let pattern = Self::new(&format!("{}%v{}", &key[..at + start], &key[at + end..]));
                    guesses.extend(pattern.ok());
                }
            }
            // Each character that ends a level takes one byte.
            at += level.len() + 1;
        }
        guesses
    }

    /// Puts the `%v` back into an error that quotes a [`Self::sample`].
    pub fn about_any_value(error: Error) -> Error {
        error!("{}", error.to_string().replace(ANY_VALUE, "%v"))
    }

    /// Whether its keys hold check-ins, as opposed to being one bitmap of users for each value.
    pub fn has_days(&self) -> bool {
        self.sample.parsed.layout() != Layout::Plain || self.sample.parsed.has_user()
    }

    /// The text with `name`, which [`name_of`] gave, in place of `%v`.
    pub fn with_name(&self, name: &str) -> String {
        replace_values(&self.text, name)
    }

    /// A glob that matches at least the keys that hold the records of all values.
    pub fn glob_of_records(&self) -> Vec<u8> {
        let mut glob = Vec::new();
        let mut bytes = self.text.bytes().peekable();
        while let Some(byte) = bytes.next() {
            if byte == b'%' && bytes.next_if(|letter| b"vb".contains(letter)).is_some() {
                glob.push(b'*');
            } else {
                glob.extend([b'\\', byte]);
            }
        }
        glob
    }

    /// The pattern of the value whose record is at `key`, and its part, if the key is that of any value.
    pub fn owner_of_record(&self, key: &[u8]) -> Option<(KeyPattern, u64)> {
        let key = str::from_utf8(key).ok()?;
        let part = if self.sample.is_template { part_of_record(&self.text, key)? } else { 0 };
        let filled = self.text.replace("%b", &part.to_string());
        let places: Vec<_> = value_places(&filled).collect();
        let length = (key.len() + 2 * places.len()).checked_sub(filled.len())? / places.len();
        let name = key.get(places[0].start..places[0].start + length)?;
        let is_name = !name.is_empty() && name.bytes().all(|byte| byte == b'~' || !ESCAPED.contains(&byte));
        let pattern = KeyPattern::new(&self.with_name(name)).ok()?;
        (is_name && replace_values(&filled, name) == key).then_some((pattern, part))
    }
}

/// The index that `key` has where the hash tag of `template` has `%b`.
fn part_of_record(template: &str, key: &str) -> Option<u64> {
    let (before, after) = str::from_utf8(hashed(template.as_bytes())).ok()?.split_once("%b")?;
    decimal(hashed(key.as_bytes()).strip_prefix(before.as_bytes())?.strip_suffix(after.as_bytes())?)
}

/// How a value is written in a key: as it is, but with `~` and two hexadecimal digits for each character that has a
/// meaning there. Different values have different names.
pub fn name_of(value: &[u8]) -> Result<String> {
    ensure!(value.len() <= MAX_VALUE_BYTES, "the value has {} bytes; the limit is {MAX_VALUE_BYTES}", value.len());
    let mut name = String::with_capacity(value.len());
    for character in String::from_utf8_lossy(value).chars() {
        match u8::try_from(character) {
            Ok(byte) if character.is_control() || ESCAPED.contains(&byte) => name.push_str(&format!("~{byte:02X}")),
            _ => name.push(character),
        }
    }
    Ok(name)
}

/// Whether `text` has `%v`.
pub fn has_value(text: &str) -> bool {
    value_places(text).next().is_some()
}

fn value_places(text: &str) -> impl Iterator<Item = Range<usize>> {
    let others = scan_fields(text.as_bytes()).filter(|(_, field)| field.is_none());
    others.filter(|(place, _)| text[place.end..].starts_with('v')).map(|(place, _)| place.start..place.end + 1)
}

fn replace_values(text: &str, name: &str) -> String {
    let mut replaced = text.to_owned();
    for place in value_places(text).collect::<Vec<_>>().into_iter().rev() {
        replaced.replace_range(place, name);
    }
    replaced
}

/// Refuses a pattern in whose keys nothing shows where the value ends and another field of varying width begins.
fn check_values_stay_apart(text: &str) -> Result<()> {
    let shown = Quoted(text.as_bytes());
    for value in value_places(text) {
        for (place, field) in scan_fields(text.as_bytes()) {
            let between = text.get(value.end..place.start).or_else(|| text.get(place.end..value.start));
            let between = between.unwrap_or_default();
            // What stands for another field in between counts as digits.
            let has_separator = || {
                let in_fields: usize = scan_fields(between.as_bytes()).map(|(place, _)| place.len()).sum();
                between.bytes().filter(|byte| !byte.is_ascii_digit()).count() > in_fields
            };
            match field {
                Some(Field::User) => {
                    ensure!(
                        between.contains(':'),
                        "{shown} could give different values and users one key; put a : between %v and %u"
                    );
                }
                Some(Field::UnpaddedMonth | Field::UnpaddedDay | Field::Index) => {
                    ensure!(
                        has_separator(),
                        "{shown} could give different values one key; put a separator between %v and {}",
                        &text[place]
                    );
                }
                _ => {}
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_characters_with_a_meaning_are_escaped() {
        assert_eq!(name_of("Côte d'Ivoire/$中".as_bytes()).unwrap(), "Côte d'Ivoire/$中");
        assert_eq!(name_of(b"{a}:%d*\n~7B").unwrap(), "~7Ba~7D~3A~25d~2A~0A~7E7B");
    }

    #[test]
    fn a_doubled_percent_sign_is_no_value() {
        assert_eq!(SplitPattern::new("a%%v:%v:%F").unwrap().with_name("x"), "a%%v:x:%F");
    }

    #[test]
    fn a_value_must_be_set_off_from_fields_of_varying_width() {
        for text in ["e:%v%u:%Y", "e:%u-%v:%Y", "e:%Y-%m:%v%-d", "e:%v%Y%-m:%d"] {
            assert!(SplitPattern::new(text).is_err_and(|error| error.to_string().contains("one key")), "{text}");
        }
        for text in ["e:%v:%u:%Y", "e:%u:%Y:%v", "trackist_%v_%Y-%-m-%-d", "e:{b%b}%v%F"] {
            assert!(SplitPattern::new(text).is_ok(), "{text}");
        }
    }
}
