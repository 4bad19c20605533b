//! Notices keys that fit a pattern of histories only because `%u` stands for any text.
//!
//! No single sign is enough. A user may have a colon in their ID or be the number 20250106, and a bitmap may happen to
//! spell a digit.

use std::ops::Range;

use signin_engine::day::{Day, Span};
use signin_engine::pattern::{Field, Layout, scan_fields};
use signin_engine::text::Quoted;

use super::names::KeyNames;
use super::text_values::is_text;
use crate::dataset::KeyPattern;
use crate::failure::Result;
use crate::pipeline::ranges::{ByteRange, read_ranges};
use crate::server::Server;

/// The usual ways to write a date in a name, each with its width.
const DAY_SPELLINGS: [(&str, usize); 2] = [("%Y%m%d", 8), ("%F", 10)];
const PERIOD_SPELLINGS: [(&str, usize); 3] = [("%Y%m", 6), ("%Y-%m", 7), ("%Y", 4)];
/// Digits that spell an earlier date are taken for a number.
const EARLIEST_DATE: Day = Day::from_civil(2000, 1, 1).unwrap();

/// A key that is most likely no history.
pub struct LookAlike {
    /// Why, as words that follow the key's name.
    pub cause: String,
    /// The value of `--skip-keys` that leaves out all keys like it.
    pub kind: String,
}

/// One way to write a date.
struct Spelling {
    fields: &'static str,
    width: usize,
    reader: KeyNames,
    /// Whether a user who is nothing but such a date is suspect. The user 2025 is not.
    counts_alone: bool,
}

/// Judges the keys of one pattern of histories.
pub struct LookAlikes<'a> {
    pattern: &'a str,
    /// The punctuation on either side of `%u`.
    separators: Vec<u8>,
    /// Empty unless the pattern has no date of its own.
    spellings: Vec<Spelling>,
    likely_dates: Span,
}

impl<'a> LookAlikes<'a> {
    /// No key is dated after `horizon`.
    pub fn new(key: &'a KeyPattern, horizon: Day) -> Self {
        let text = key.text.as_bytes();
        let users = scan_fields(text).filter(|(_, field)| *field == Some(Field::User));
        let beside = users.flat_map(|(place, _)| [text[..place.start].last(), text.get(place.end)]).flatten();
        let spelling = |(fields, width): (&'static str, usize)| Spelling {
            fields,
            width,
            reader: KeyNames::new(fields.as_bytes()),
            counts_alone: DAY_SPELLINGS.contains(&(fields, width)),
        };
        let is_plain = key.parsed.layout() == Layout::Plain;
        Self {
            pattern: &key.text,
            separators: beside.copied().filter(|byte| byte.is_ascii_punctuation() && *byte != b'%').collect(),
            spellings: DAY_SPELLINGS.into_iter().chain(PERIOD_SPELLINGS).filter(|_| is_plain).map(spelling).collect(),
            likely_dates: Span::new(EARLIEST_DATE, horizon),
        }
    }

    /// Whether the name of a user's key leaves any doubt, so that [`Self::judge`] might object to it.
    pub fn doubts(&self, user: &[u8]) -> bool {
        self.separator_in(user).is_some() || self.date_in(user).is_some()
    }

    /// Judges the key `name`, which would be that of `user` and holds `value`.
    pub fn judge(&self, server: &mut Server, name: &[u8], user: &[u8], value: &[u8]) -> Result<Option<LookAlike>> {
        if let Some(separator) = self.separator_in(user).filter(|_| !value.is_empty() && is_text(value)) {
            let cause = format!(
                "holds a number or text, and its user would be {}, with a '{}' inside",
                Quoted(user),
                char::from(separator)
            );
            return Ok(Some(LookAlike { cause, kind: self.glob_of(user, separator) }));
        }
        let Some((spelling, date)) = self.date_in(user) else { return Ok(None) };
        if self.has_undated_neighbour(server, name, user, spelling, &date)? {
            return Ok(None);
        }
        let dated = match (date.start, user.get(date.end)) {
            (0, None) => spelling.fields.into(),
            (0, Some(separator)) => format!("{}{}%u", spelling.fields, char::from(*separator)),
            (start, _) => format!("%u{}{}", char::from(user[start - 1]), spelling.fields),
        };
        let kind = self.respelled(|written| if written == "%u" { dated.clone() } else { written.into() });
        let cause = format!("has a date where its user should be, like a key of {}", Quoted(kind.as_bytes()));
        Ok(Some(LookAlike { cause, kind }))
    }

    fn separator_in(&self, user: &[u8]) -> Option<u8> {
        user.iter().copied().find(|byte| self.separators.contains(byte))
    }

    /// The date that `user` is, or that a separator sets off at either of its ends.
    fn date_in(&self, user: &[u8]) -> Option<(&Spelling, Range<usize>)> {
        let is_separator = |at: usize| self.separators.contains(&user[at]);
        self.spellings.iter().find_map(|spelling| {
            let rest = user.len().checked_sub(spelling.width)?;
            let can_begin = if rest == 0 { spelling.counts_alone } else { rest > 1 && is_separator(spelling.width) };
            let can_end = rest > 1 && is_separator(rest - 1);
            let places = [can_end.then_some(rest..user.len()), can_begin.then_some(0..spelling.width)];
            let date = places.into_iter().flatten().find(|place| self.is_date(spelling, &user[place.clone()]))?;
            Some((spelling, date))
        })
    }

    fn is_date(&self, spelling: &Spelling, text: &[u8]) -> bool {
        spelling.reader.read(text).is_some_and(|named| self.likely_dates.contains(named.day))
    }

    /// Whether a key differs from `name` only in the last two digits of the `date`, which is then none. Beside the user
    /// 20250147, the user 20250106 is just another number.
    fn has_undated_neighbour(
        &self,
        server: &mut Server,
        name: &[u8],
        user: &[u8],
        spelling: &Spelling,
        date: &Range<usize>,
    ) -> Result<bool> {
        let user_start = memchr::memmem::find(name, user).expect("the user was read from the name");
        let date = user_start + date.start..user_start + date.end;
        let neighbour = |number: u8| {
            let key = [&name[..date.end - 2], &[b'0' + number / 10, b'0' + number % 10], &name[date.end..]].concat();
            (!self.is_date(spelling, &key[date.clone()])).then_some(ByteRange { key, bytes: 0..1 })
        };
        let starts = read_ranges(server, &(0..100).filter_map(neighbour).collect::<Vec<_>>())?;
        Ok(starts.into_iter().flatten().any(|start| !start.is_empty()))
    }

    /// A glob for the keys whose users have the words of `user`, as `sign:count:*:*` is for `count:42`. It keeps the
    /// separator, so it matches no key of a user who has none.
    fn glob_of(&self, user: &[u8], separator: u8) -> String {
        let user = String::from_utf8_lossy(user);
        let separator = char::from(separator).to_string();
        let is_word = |piece: &str| piece.chars().all(|c| c.is_alphabetic() || "-_".contains(c));
        let mut pieces: Vec<_> = user.split(&separator).map(|piece| if is_word(piece) { piece } else { "*" }).collect();
        if !pieces.contains(&"*") {
            // The IDs are words too, and most names put the ID last.
            pieces.pop();
            pieces.push("*");
        }
        let glob = self.respelled(|written| match written {
            "%u" => pieces.join(&separator),
            "%%" => "?".into(),
            _ => "*".into(),
        });
        let mut characters: Vec<_> = glob.chars().collect();
        characters.dedup_by(|one, other| *one == '*' && *other == '*');
        characters.into_iter().collect()
    }

    /// The pattern, with what `replace` makes of each field.
    fn respelled(&self, replace: impl Fn(&str) -> String) -> String {
        let mut text = String::new();
        let mut copied = 0;
        for (place, _) in scan_fields(self.pattern.as_bytes()) {
            text.push_str(&self.pattern[copied..place.start]);
            copied = place.end;
            text.push_str(&replace(&self.pattern[place]));
        }
        text + &self.pattern[copied..]
    }
}
