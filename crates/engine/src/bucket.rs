//! Buckets: equal ranges of user IDs, each with rosters of its own.

use crate::pattern::{MAX_TEXT, Pattern};
use crate::slot::hash_tag;
use crate::source::{RosterCheck, bits_in_use};
use crate::text::{Quoted, number};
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
