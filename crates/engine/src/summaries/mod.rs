//! What earlier reports found out, kept in memory so that a repeated question reads only what has changed.
//!
//! A [`Summary`] holds what one pass computed for each block of users: counts, or bitmaps. It depends on some strings,
//! each of which is [`Watched`], so that it is known which blocks have to be computed again. `population/keeper.rs`
//! does that for the queries, and a [`Host`] tells the [`Store`] of every write.
//!
//! These rules keep an answer from a summary equal to one that is read afresh:
//!
//! - A query still opens every key that exists. So it meets the same refusals, and sees that a key has expired.
//! - A summary is found by its question and the names of all its strings. If one appears or goes, it is another summary.
//! - A block is valid only if none of its strings has changed there since the call that computed it began.
//! - Calls that run side by side share summaries, so a block is never replaced by what an older call computed.

mod first_days;
mod host;
mod ledger;
mod questions;
mod roster_counts;
mod store;
mod summary;
mod watched;

pub(crate) use first_days::FirstDay;
pub use host::{Host, Visit};
pub use ledger::KeptBitmap;
pub(crate) use questions::Recipe;
pub use roster_counts::RosterCount;
pub use store::{Change, Store};
pub(crate) use summary::{Shape, Summary};
pub(crate) use watched::{CHUNK, Stamp, Watched};
