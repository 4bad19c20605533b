//! A user's text as it is stored: a byte that tells its kind, and then what that kind needs.
//!
//! Each text has exactly one entry, so two texts are equal if their entries are.

use smallvec::{SmallVec, smallvec};
use uuid::Uuid;

use crate::pattern::MAX_TEXT;
use crate::text::canonical_decimal;

/// Up to here, the first byte is the length of a text that follows.
const LONGEST_SHORT_TEXT: u8 = 0x7f;
/// A length in two bytes, and the text.
const LONG_TEXT: u8 = 0x80;
/// A number in eight bytes. The text has no sign, or the one that the name tells.
const NUMBER: u8 = 0x81;
const MINUS_NUMBER: u8 = 0x82;
const PLUS_NUMBER: u8 = 0x83;
/// Sixteen bytes. The text is in lower case with dashes, unless the flags below are added.
const UUID: u8 = 0x84;
const UPPER_CASE: u8 = 1;
const NO_DASHES: u8 = 2;
const LAST_UUID: u8 = UUID | UPPER_CASE | NO_DASHES;
/// A forgotten user. A number or a UUID leaves as many zeros as it had bytes, so that its neighbours stay in place.
const FORGOTTEN: u8 = 0xf0;
const FORGOTTEN_NUMBER: u8 = 0xf1;
const FORGOTTEN_UUID: u8 = 0xf2;

/// Room for a UUID's text and most e-mail addresses.
const INLINE: usize = 40;

pub type Entry = SmallVec<[u8; INLINE]>;
pub type Text = SmallVec<[u8; INLINE]>;

/// `text` has from 1 to [`MAX_TEXT`] bytes.
#[inline]
pub fn pack(text: &[u8]) -> Entry {
    debug_assert!((1..=MAX_TEXT).contains(&text.len()));
    if let Some((kind, uuid)) = as_uuid(text) {
        return of_kind(kind, uuid.as_bytes());
    }
    if let Some((kind, number)) = as_number(text) {
        return of_kind(kind, &number.to_be_bytes());
    }
    let mut entry = Entry::new();
    if text.len() <= LONGEST_SHORT_TEXT.into() {
        entry.push(text.len() as u8);
    } else {
        entry.push(LONG_TEXT);
        entry.extend_from_slice(&(text.len() as u16).to_be_bytes());
    }
    entry.extend_from_slice(text);
    entry
}

#[inline]
fn of_kind<const LENGTH: usize>(kind: u8, bytes: &[u8; LENGTH]) -> Entry {
    let mut entry = [0; INLINE];
    entry[0] = kind;
    entry[1..=LENGTH].copy_from_slice(bytes);
    Entry::from_buf_and_len(entry, 1 + LENGTH)
}

#[inline]
fn as_number(text: &[u8]) -> Option<(u8, u64)> {
    let (kind, digits) = match text {
        [b'-', digits @ ..] => (MINUS_NUMBER, digits),
        [b'+', digits @ ..] => (PLUS_NUMBER, digits),
        digits => (NUMBER, digits),
    };
    Some((kind, canonical_decimal(digits)?))
}

/// A UUID in mixed case is none, since its spelling could not be given back.
#[inline]
fn as_uuid(text: &[u8]) -> Option<(u8, Uuid)> {
    let dashes = match text.len() {
        36 => 0,
        32 => NO_DASHES,
        _ => return None,
    };
    let uuid = Uuid::try_parse_ascii(text).ok()?;
    // A fold has no early exit, so it looks at all bytes at once.
    let has = |case: fn(&u8) -> bool| text.iter().fold(false, |found, byte| found | case(byte));
    match (has(u8::is_ascii_lowercase), has(u8::is_ascii_uppercase)) {
        (true, true) => None,
        (_, false) => Some((UUID | dashes, uuid)),
        (false, true) => Some((UUID | dashes | UPPER_CASE, uuid)),
    }
}

/// The text of a whole entry, or `None` for a forgotten user.
pub fn unpack(entry: &[u8]) -> Option<Text> {
    let (&kind, rest) = entry.split_first()?;
    match kind {
        1..=LONGEST_SHORT_TEXT => Some(Text::from_slice(rest)),
        LONG_TEXT => rest.get(2..).map(Text::from_slice),
        NUMBER | MINUS_NUMBER | PLUS_NUMBER => {
            let mut text = Text::from_slice(match kind {
                MINUS_NUMBER => b"-",
                PLUS_NUMBER => b"+",
                _ => b"",
            });
            text.extend_from_slice(itoa::Buffer::new().format(u64::from_be_bytes(rest.try_into().ok()?)).as_bytes());
            Some(text)
        }
        UUID..=LAST_UUID => {
            let uuid = Uuid::from_slice(rest).ok()?;
            let mut buffer = Uuid::encode_buffer();
            let text = if kind & NO_DASHES == 0 {
                uuid.hyphenated().encode_lower(&mut buffer)
            } else {
                uuid.simple().encode_lower(&mut buffer)
            };
            if kind & UPPER_CASE != 0 {
                text.make_ascii_uppercase();
            }
            Some(Text::from_slice(text.as_bytes()))
        }
        _ => None,
    }
}

/// Takes the first entry off `bytes`, if they begin with a whole one.
#[inline]
pub fn split_off<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let rest = match **bytes {
        [length @ 1..=LONGEST_SHORT_TEXT, ..] => length.into(),
        [LONG_TEXT, high, low, ..] => 2 + usize::from(u16::from_be_bytes([high, low])),
        [NUMBER | MINUS_NUMBER | PLUS_NUMBER | FORGOTTEN_NUMBER, ..] => 8,
        [UUID..=LAST_UUID | FORGOTTEN_UUID, ..] => 16,
        [FORGOTTEN, ..] => 0,
        _ => return None,
    };
    bytes.split_off(..1 + rest)
}

/// The entry of a forgotten user, which tells nothing of their text, not even its length.
pub fn blank() -> Entry {
    smallvec![FORGOTTEN]
}

/// What takes the place of `entry` when its user is forgotten.
pub fn blank_for(entry: &[u8]) -> Entry {
    let kind = match entry[0] {
        NUMBER | MINUS_NUMBER | PLUS_NUMBER => FORGOTTEN_NUMBER,
        UUID..=LAST_UUID => FORGOTTEN_UUID,
        _ => return blank(),
    };
    let mut blank: Entry = smallvec![0; entry.len()];
    blank[0] = kind;
    blank
}

pub fn is_blank(entry: &[u8]) -> bool {
    matches!(entry.first(), Some(FORGOTTEN..=FORGOTTEN_UUID))
}
