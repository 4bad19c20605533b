//! What redis-signin computes, free of any server: time and data are passed in.
//!
//! [`user`] answers questions about one user in any layout, and [`population`] about everyone in rosters. Both read
//! through a [`source::Source`] and are `async` for one reason: to pause when the source says that time is up.

pub mod bits;
pub mod bucket;
pub mod clock;
pub mod day;
pub mod error;
pub mod ids;
pub mod keys;
pub mod pattern;
pub mod period;
pub mod population;
pub mod shard;
pub mod slot;
pub mod source;
pub mod summaries;
pub mod text;
pub mod tiers;
mod time;
pub mod user;
pub mod vector;
pub mod zone;

pub use error::{Error, Result};
