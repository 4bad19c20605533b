//! The users that the names of histories have, and whether rosters could number them by their IDs.

use std::collections::BTreeSet;

use signin_engine::text::{Quoted, canonical_decimal};

use super::sample::Count;
use crate::numbers::grouped;

/// The module's default for `signin.max-user-offset`.
const HIGHEST_BIT: u64 = (1 << 28) - 1;
/// Rosters are small whatever their IDs, up to this one.
const ALWAYS_DENSE: u64 = 1 << 20;
/// Past this many IDs for each user, rosters would be mostly zeros.
const MOST_IDS_A_USER: u64 = 100;

/// The users of the histories in a sample.
pub struct Users {
    pub count: Count,
    highest_number: Option<u64>,
    /// A user whose ID is no plain number.
    text: Option<Vec<u8>>,
}

impl Users {
    /// `users` has each key's user. `is_whole` says whether those are all the keys.
    pub fn of<'a>(users: impl Iterator<Item = &'a [u8]>, is_whole: bool) -> Self {
        let users: BTreeSet<_> = users.collect();
        Self {
            count: if is_whole { Count::Exactly(users.len() as u64) } else { Count::AtLeast(users.len() as u64) },
            highest_number: users.iter().filter_map(|user| canonical_decimal(user)).max(),
            text: users.iter().find(|user| canonical_decimal(user).is_none()).map(|user| user.to_vec()),
        }
    }

    pub fn are_numbers(&self) -> bool {
        self.text.is_none()
    }

    /// Whether rosters need an ID map for these users, who have `keys` keys between them.
    pub fn need_a_map(&self, keys: Count) -> bool {
        // In part of the keys, few users are seen twice, so the keys say more of how many users there are.
        let users = if let Count::Exactly(users) = self.count { users } else { keys.number() };
        let highest = self.highest_number.unwrap_or(0);
        !self.are_numbers() || highest > HIGHEST_BIT || highest > ALWAYS_DENSE.max(users * MOST_IDS_A_USER)
    }

    pub fn describe(&self) -> String {
        let count = self.count.describe(grouped);
        match (&self.text, self.highest_number) {
            (None, highest) => {
                format!("{count}, with whole numbers for IDs; the highest seen is {}", highest.unwrap_or(0))
            }
            (Some(text), None) => format!("{count}, with text for IDs, such as {}", Quoted(text)),
            (Some(text), Some(_)) => format!("{count}, with numbers for IDs, and also text such as {}", Quoted(text)),
        }
    }
}
