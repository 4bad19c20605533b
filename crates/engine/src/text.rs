//! Small readers for arguments, which are bytes and need not be UTF-8.

use std::fmt::{self, Write};
use std::ops::RangeInclusive;

use crate::{Result, error};

/// No number or day needs more bytes, however it is padded.
pub const MAX_SPELLING: usize = 64;

/// Digits only: no sign, no spaces.
#[inline]
pub fn decimal(text: &[u8]) -> Option<u64> {
    if text.is_empty() || text.len() > MAX_SPELLING {
        return None;
    }
    text.iter().try_fold(0u64, |value, byte| {
        let digit = byte.checked_sub(b'0').filter(|digit| *digit < 10)?;
        value.checked_mul(10)?.checked_add(digit.into())
    })
}

/// A decimal with one spelling only, so that two texts never stand for one number.
#[inline]
pub fn canonical_decimal(text: &[u8]) -> Option<u64> {
    decimal(text).filter(|_| text.len() == 1 || text[0] != b'0')
}

pub fn number(text: &[u8], range: RangeInclusive<u64>) -> Result<u64> {
    decimal(text)
        .filter(|value| range.contains(value))
        .ok_or_else(|| error!("{} is not a whole number from {} to {}", Quoted(text), range.start(), range.end()))
}

#[inline]
pub fn split_once(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = text.iter().position(|byte| *byte == separator)?;
    Some((&text[..at], &text[at + 1..]))
}

#[inline]
pub fn strip_word<'a>(text: &'a [u8], word: &str) -> Option<&'a [u8]> {
    let (head, rest) = text.split_at_checked(word.len())?;
    head.eq_ignore_ascii_case(word.as_bytes()).then_some(rest)
}

/// The items of a comma-separated list, without the spaces around them.
pub fn items(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| *byte == b',').map(<[u8]>::trim_ascii)
}

/// A user's bytes inside a message: quoted, cut short, and with nothing that could end a protocol line.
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
