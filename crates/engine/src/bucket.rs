//! Buckets: equal ranges of user IDs, each with rosters of its own.

use crate::pattern::{MAX_TEXT, Pattern};
use crate::slot::{hash_tag, hashed};
use crate::source::{RosterCheck, bits_in_use};
use crate::text::{Quoted, decimal, number};
use crate::{Result, ensure, error};

/// The largest ID that a reply can carry.
pub const MAX_USER: u64 = i64::MAX as u64;
/// The bits of the longest string.
pub const MAX_SIZE: u64 = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bucket {
    pub index: u64,
    pub size: u64,
}

impl Bucket {
    pub fn parse(index: &[u8], size: &[u8]) -> Result<Self> {
        let size = Self::parse_size(size)?;
        Ok(Self { index: number(index, 0..=MAX_USER / size).map_err(|error| error.about("index"))?, size })
    }

    pub fn parse_size(size: &[u8]) -> Result<u64> {
        number(size, 1..=MAX_SIZE).map_err(|error| error.about("size"))
    }

    /// The bucket of `size` users that holds `user`.
    pub fn of(user: u64, size: u64) -> Self {
        Self { index: user / size, size }
    }

    pub fn first_user(self) -> u64 {
        self.index * self.size
    }

    /// The user's bit in this bucket's rosters.
    #[inline]
    pub fn bit(self, user: u64) -> Result<u64> {
        let first = self.first_user();
        user.checked_sub(first).filter(|bit| *bit < self.size && user <= MAX_USER).ok_or_else(|| {
            error!(
                "user {user} is not in bucket {}, which holds users {first} to {}; SIGNIN.BUCKET finds the right one",
                self.index,
                MAX_USER.min(first + (self.size - 1))
            )
        })
    }

    /// The pattern that `template` gives this bucket: each `%b` in its hash tag becomes the index.
    pub fn fill(self, template: &[u8]) -> Result<Vec<u8>> {
        ensure!(template.len() <= MAX_TEXT, "the template has {} bytes; the limit is {MAX_TEXT}", template.len());
        let tag = hash_tag(template).filter(|tag| template[tag.clone()].windows(2).any(|pair| pair == b"%b"));
        let tag =
            tag.ok_or_else(|| error!("{} needs %b inside its hash tag, as in sign:{{b%b}}:%Y%m%d", Quoted(template)))?;
        let (mut filled, mut rest) = (template[..tag.start].to_vec(), &template[tag.clone()]);
        while let Some(at) = rest.windows(2).position(|pair| pair == b"%b") {
            filled.extend([&rest[..at], self.index.to_string().as_bytes()].concat());
            rest = &rest[at + 2..];
        }
        filled.extend([rest, &template[tag.end..]].concat());
        Pattern::parse(&filled)?;
        Ok(filled)
    }

    /// Whether `text` has `%b` anywhere, and so is meant as a template. [`Self::fill`] says if it is a valid one.
    pub fn is_template(text: &[u8]) -> bool {
        let mut bytes = text.iter();
        while bytes.any(|byte| *byte == b'%') {
            if bytes.next() == Some(&b'b') {
                return true;
            }
        }
        false
    }

    /// A pattern for the server's `SCAN … MATCH` that matches at least the keys of `template`, in all buckets.
    pub fn glob(template: &[u8]) -> Vec<u8> {
        let mut glob = Vec::new();
        let mut bytes = template.iter();
        while let Some(&byte) = bytes.next() {
            match byte {
                b'%' => {
                    // A field ends with the first byte that is not the `-` of `%-m` or `%-d`.
                    bytes.find(|letter| **letter != b'-');
                    glob.push(b'*');
                }
                b'*' | b'?' | b'[' | b']' | b'\\' => glob.extend([b'\\', byte]),
                _ => glob.push(byte),
            }
        }
        glob
    }

    /// The index of the bucket for which `template` gives this key, as a roster or as a plain name.
    pub fn index_in(template: &[u8], key: &[u8]) -> Option<u64> {
        let index_start = template[hash_tag(template)?].windows(2).position(|pair| pair == b"%b")?;
        let digits = hashed(key).get(index_start..)?;
        // The template may put digits of its own after `%b`, so each length of the index is tried.
        (1..=digits.len()).map_while(|length| decimal(&digits[..length])).find(|&index| {
            let Ok(filled) = Self { index, size: 1 }.fill(template) else { return false };
            filled == key || Pattern::parse(&filled).is_ok_and(|pattern| pattern.day_named(key).is_some())
        })
    }
}

impl RosterCheck for Bucket {
    fn check_roster(&self, name: &[u8], roster: &[u8]) -> Result<()> {
        ensure!(
            bits_in_use(roster) <= self.size,
            "BUCKET: the roster {} has users outside a bucket of size {}; check the size",
            Quoted(name),
            self.size
        );
        Ok(())
    }
}
