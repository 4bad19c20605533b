//! What a pattern's record remembers of its map, so that another map or an older copy is noticed.
//!
//! A count of users would not do: an older copy that is shared with another pattern grows back to that count, with other
//! people. So each pattern has a seat in the map's head, which only a write to that pattern renews. In an older copy
//! the seat stays behind the witness for good.

use std::fmt;

use super::head::{Head, Seat};
use crate::text::{decimal, split_once};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Witness {
    /// How many users the map had.
    pub(super) users: u32,
    pub(super) seat_number: u32,
    pub(super) seat: Seat,
}

impl Witness {
    /// Reads the text that `Display` writes.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (users, rest) = split_once(text, b' ')?;
        let (seat_number, rest) = split_once(rest, b' ')?;
        let (revision, owner) = split_once(rest, b' ')?;
        Some(Self {
            users: decimal(users)?.try_into().ok()?,
            seat_number: decimal(seat_number)?.try_into().ok()?,
            seat: Seat { revision: decimal(revision)?, owner: decimal(owner)? },
        })
    }

    /// Whether the map had given out `bit` already. A write of any other bit needs a new witness.
    #[inline]
    pub fn covers(&self, bit: u64) -> bool {
        bit < self.users.into()
    }

    /// Whether `head` is that of the same map, at that time or later.
    #[inline]
    pub(super) fn agrees_with(&self, head: &Head) -> bool {
        head.seat(self.seat_number)
            .is_some_and(|seat| seat.owner == self.seat.owner && seat.revision >= self.seat.revision)
    }
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {} {} {}", self.users, self.seat_number, self.seat.revision, self.seat.owner)
    }
}
