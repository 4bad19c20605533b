//! The `%` fields of key patterns, and the one scanner that finds them in a text.

use std::ops::Range;

/// What a `%` and the letters after it stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// `%Y`, as in `2025`.
    Year,
    /// `%y`, as in `25`.
    YearOfCentury,
    /// `%m`, as in `01`.
    Month,
    /// `%-m`, as in `1`.
    UnpaddedMonth,
    /// `%d`, as in `06`.
    Day,
    /// `%-d`, as in `6`.
    UnpaddedDay,
    /// `%j`, as in `006`.
    DayOfYear,
    /// `%F`, as in `2025-01-06`.
    Date,
    /// `%u`, the user's text.
    User,
    /// `%%`, a percent sign.
    Percent,
    /// `%b`, the index of a bucket or shard. A template has it, and a pattern never does.
    Index,
}

impl Field {
    /// The field that `text` begins with, where `text` is what follows a `%`.
    #[inline]
    fn starting(text: &[u8]) -> Option<Self> {
        Some(match text {
            [b'Y', ..] => Self::Year,
            [b'y', ..] => Self::YearOfCentury,
            [b'm', ..] => Self::Month,
            [b'-', b'm', ..] => Self::UnpaddedMonth,
            [b'd', ..] => Self::Day,
            [b'-', b'd', ..] => Self::UnpaddedDay,
            [b'j', ..] => Self::DayOfYear,
            [b'F', ..] => Self::Date,
            [b'u', ..] => Self::User,
            [b'%', ..] => Self::Percent,
            [b'b', ..] => Self::Index,
            _ => return None,
        })
    }

    /// How many bytes the field takes up in a pattern, with its `%`.
    pub(super) const fn written_len(self) -> usize {
        if matches!(self, Self::UnpaddedMonth | Self::UnpaddedDay) { 3 } else { 2 }
    }
}

/// Finds each field in `text`, with the bytes that it takes up. A `%` that begins no field comes as `None`.
///
/// ```
/// use signin_engine::pattern::{Field, scan_fields};
///
/// let found: Vec<_> = scan_fields(b"%Y:%%d:%x").collect();
/// assert_eq!(found, [(0..2, Some(Field::Year)), (3..5, Some(Field::Percent)), (7..8, None)]);
/// ```
#[inline]
pub fn scan_fields(text: &[u8]) -> impl Iterator<Item = (Range<usize>, Option<Field>)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].iter().position(|byte| *byte == b'%')?;
        let field = Field::starting(&text[start + 1..]);
        end = start + field.map_or(1, Field::written_len);
        Some((start..end, field))
    })
}

/// Whether `name` has a date field or `%u`. Where one plain key is expected, such a name is surely a mistake, and it
/// would read as a missing key. Any other `%` is ordinary text there.
///
/// ```
/// use signin_engine::pattern::holds_field;
///
/// assert!(holds_field(b"paid:%y%j"));
/// assert!(!holds_field(b"top:10%"));
/// ```
pub fn holds_field(name: &[u8]) -> bool {
    scan_fields(name).any(|(_, field)| !matches!(field, None | Some(Field::Percent | Field::Index)))
}

/// Copies `text`, with `replacement` in place of each `field`.
pub(super) fn replace_field(text: &[u8], field: Field, replacement: &[u8]) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len() + replacement.len());
    let mut copied = 0;
    for (place, _) in scan_fields(text).filter(|(_, found)| *found == Some(field)) {
        result.extend_from_slice(&text[copied..place.start]);
        result.extend_from_slice(replacement);
        copied = place.end;
    }
    result.extend_from_slice(&text[copied..]);
    result
}

/// The kinds of field that a pattern has.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FieldSet(u16);

impl FieldSet {
    #[inline]
    pub fn insert(&mut self, field: Field) {
        self.0 |= 1 << field as u8;
    }

    #[inline]
    pub fn has_any<const N: usize>(self, fields: [Field; N]) -> bool {
        self.0 & fields.iter().fold(0, |bits, field| bits | 1 << *field as u8) != 0
    }
}
