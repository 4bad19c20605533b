//! Small readers for arguments, which are bytes and need not be UTF-8.

use std::fmt::{self, Write};
use std::ops::RangeInclusive;

use crate::{Result, error};

/// The longest text that is read as a number or a day, in bytes. It leaves plenty of room for leading zeros.
pub const MAX_SPELLING: usize = 64;

/// Reads a number that is written in digits only, without a sign or spaces.
#[inline]
pub fn decimal(text: &[u8]) -> Option<u64> {
    if text.is_empty() || text.len() > MAX_SPELLING {
        return None;
    }
    let (eights, rest) = text.as_chunks();
    let value = eights
        .iter()
        .try_fold(0u64, |value, digits| value.checked_mul(100_000_000)?.checked_add(eight_digits(*digits)?))?;
    rest.iter().try_fold(value, |value, byte| {
        let digit = byte.checked_sub(b'0').filter(|digit| *digit < 10)?;
        value.checked_mul(10)?.checked_add(digit.into())
    })
}

/// Reads eight digits side by side in one word, which is several times quicker for a 64-bit ID.
#[inline]
fn eight_digits(text: [u8; 8]) -> Option<u64> {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    let digits = u64::from_le_bytes(text) ^ (EACH_BYTE * u64::from(b'0'));
    // A byte over 9 has a bit in its upper half, at the latest when 6 is added.
    if (digits | digits.wrapping_add(EACH_BYTE * 6)) & (EACH_BYTE * 0xf0) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours * 10_000 + (fours >> 32)) & 0xffff_ffff)
}

/// Like [`decimal`], but refuses leading zeros, so that two texts never stand for one number.
#[inline]
pub fn canonical_decimal(text: &[u8]) -> Option<u64> {
    decimal(text).filter(|_| text.len() == 1 || text[0] != b'0')
}

/// Reads a [`decimal`] within `range`, or fails with a message that gives the range.
pub fn number(text: &[u8], range: RangeInclusive<u64>) -> Result<u64> {
    decimal(text)
        .filter(|value| range.contains(value))
        .ok_or_else(|| error!("{} is not a whole number from {} to {}", Quoted(text), range.start(), range.end()))
}

/// The bytes before and after the first `separator`.
#[inline]
pub fn split_once(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = text.iter().position(|byte| *byte == separator)?;
    Some((&text[..at], &text[at + 1..]))
}

/// The rest of `text`, if it begins with `word` in any letter case.
#[inline]
pub fn strip_word<'a>(text: &'a [u8], word: &str) -> Option<&'a [u8]> {
    let (head, rest) = text.split_at_checked(word.len())?;
    head.eq_ignore_ascii_case(word.as_bytes()).then_some(rest)
}

/// The items of a comma-separated list, without the spaces around them.
pub fn items(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| *byte == b',').map(<[u8]>::trim_ascii)
}

/// Shows a caller's bytes in a message. They are quoted, cut short, and escaped so that they can't end a protocol line.
///
/// ```
/// use signin_engine::text::Quoted;
///
/// assert_eq!(Quoted(b"a\r\nb").to_string(), r"'a\r\nb'");
/// ```
pub struct Quoted<'a>(pub &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN: usize = 128;
        f.write_char('\'')?;
        for c in String::from_utf8_lossy(&self.0[..self.0.len().min(SHOWN)]).chars() {
            if c.is_control() { write!(f, "{}", c.escape_default()) } else { f.write_char(c) }?;
        }
        f.write_str(if self.0.len() > SHOWN { "...'" } else { "'" })
    }
}
