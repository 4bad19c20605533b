//! Buckets: equal ranges of user IDs, each with rosters of its own.

use crate::pattern::{Field, Pattern, Template, scan_fields};
use crate::slot::hashed;
use crate::source::{REACH_OF_A_REPORT, RosterCheck, has_bits_past};
use crate::text::{Quoted, decimal, number};
use crate::{Result, ensure, error};

/// The largest ID that a reply can carry.
pub const MAX_USER: u64 = i64::MAX as u64;
/// The most users in a bucket, which is the number of bits in the longest Redis string.
pub const MAX_SIZE: u64 = 1 << 32;

/// The `size` users whose IDs start at `index * size`.
///
/// ```
/// use signin_engine::bucket::Bucket;
///
/// let bucket = Bucket::of(3_042, 1_000);
/// assert_eq!(bucket.bit(3_042)?, 42);
/// assert_eq!(bucket.fill(b"sign:{b%b}:%F")?, b"sign:{b3}:%F");
/// # Ok::<(), signin_engine::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bucket {
    pub index: u64,
    pub size: u64,
}

impl Bucket {
    /// Reads the two values of `BUCKET index size`.
    pub fn parse(index: &[u8], size: &[u8]) -> Result<Self> {
        let size = Self::parse_size(size)?;
        Ok(Self { index: number(index, 0..=MAX_USER / size).map_err(|error| error.about("index"))?, size })
    }

    /// Reads a number of users from 1 to [`MAX_SIZE`].
    pub fn parse_size(size: &[u8]) -> Result<u64> {
        number(size, 1..=MAX_SIZE).map_err(|error| error.about("size"))
    }

    /// The bucket of `size` users that holds `user`.
    pub fn of(user: u64, size: u64) -> Self {
        Self { index: user / size, size }
    }

    /// The ID of the user at bit 0.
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
        Template::parse(template)?.fill(self.index)
    }

    /// Whether `text` has `%b` anywhere, and so is meant as a template. [`Self::fill`] says if it is a valid one.
    pub fn is_template(text: &[u8]) -> bool {
        Template::is_meant(text)
    }

    /// A pattern for the server's `SCAN … MATCH` that matches at least the keys of `template`, in all buckets.
    pub fn glob(template: &[u8]) -> Vec<u8> {
        let mut glob = Vec::new();
        let mut fields = scan_fields(template).map(|(place, _)| place).peekable();
        let mut at = 0;
        while let Some(&byte) = template.get(at) {
            if let Some(field) = fields.next_if(|field| field.start == at) {
                glob.push(b'*');
                at = field.end;
                continue;
            }
            if b"*?[]\\".contains(&byte) {
                glob.push(b'\\');
            }
            glob.push(byte);
            at += 1;
        }
        glob
    }

    /// The index of the bucket for which `template` gives this key, as a roster or as a plain name.
    pub fn index_in(template: &[u8], key: &[u8]) -> Option<u64> {
        let (index_field, _) = scan_fields(hashed(template)).find(|(_, field)| *field == Some(Field::Index))?;
        let digits = hashed(key).get(index_field.start..)?;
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
            !has_bits_past(roster, self.size, REACH_OF_A_REPORT),
            "BUCKET: the roster {} has users outside a bucket of size {}; check the size",
            Quoted(name),
            self.size
        );
        Ok(())
    }

    fn limit(&self) -> Result<u64> {
        Ok(self.size)
    }
}
