//! What a map needs from whoever holds its keys.

use std::fmt;

use crate::text::Quoted;
use crate::{Error, Result, error};

/// The secret key of a map's hash function.
pub type Seed = [u8; 16];

/// The keys of one map. Nothing may change them while the store is borrowed.
pub trait Store {
    /// The map's name, of at most [`MAX_TEXT`](crate::pattern::MAX_TEXT) bytes.
    fn name(&self) -> &[u8];

    /// How many fields the hash at the map's name has: 0 if there is no such key.
    fn field_count(&self) -> u64;

    /// Lends the value of one of those fields.
    fn field<R>(&self, field: &[u8], read: impl FnOnce(&[u8]) -> R) -> Option<R>;

    /// The string at `name`, which is always the name of one of this map's parts.
    fn part(&self, name: &[u8]) -> Result<Option<&[u8]>>;

    /// Whether the text of a bit is confirmed in the index, or its absence in the bitmap of forgotten users. That opens
    /// a whole part for one user, which a store that fetches its parts can't afford.
    #[inline]
    fn confirms_texts(&self) -> bool {
        true
    }

    /// Bytes that nobody can guess, for a new map.
    fn random_seed(&self) -> Seed;
}

/// The error for a map whose keys don't agree.
#[cold]
pub fn damaged(store: &impl Store, cause: fmt::Arguments) -> Error {
    error!(
        "IDS: the ID map {} is damaged: {cause}; restore all of its keys from the same backup as its rosters",
        Quoted(store.name())
    )
}
