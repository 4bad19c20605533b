//! Shards: users with IDs of any text, split by a checksum into groups that each have rosters and a map of their own.

use crate::text::{Quoted, number};
use crate::{Result, ensure};

/// More shards than a cluster has slots would gain nothing.
pub const MAX_SHARDS: u64 = 16_384;

/// One of `count` shards.
///
/// ```
/// use signin_engine::shard::Shard;
///
/// assert_eq!(Shard::of(b"ann", 16).index, 3);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

impl Shard {
    pub fn parse(index: &[u8], count: &[u8]) -> Result<Self> {
        let count = Self::parse_count(count)?;
        Ok(Self { index: number(index, 0..=count - 1).map_err(|error| error.about("index"))?, count })
    }

    pub fn parse_count(count: &[u8]) -> Result<u64> {
        number(count, 1..=MAX_SHARDS).map_err(|error| error.about("count"))
    }

    /// The shard that holds `user`. The checksum is zlib's CRC-32, so that an application can compute it too.
    #[inline]
    pub fn of(user: &[u8], count: u64) -> Self {
        Self { index: u64::from(crc32fast::hash(user)) % count, count }
    }

    /// Refuses a user of another shard.
    #[inline]
    pub fn check_user(self, user: &[u8]) -> Result<()> {
        let own = Self::of(user, self.count);
        ensure!(
            own == self,
            "user {} is in shard {} of {}, not in shard {}; SIGNIN.SHARD finds the right keys",
            Quoted(user),
            own.index,
            self.count,
            self.index
        );
        Ok(())
    }
}
