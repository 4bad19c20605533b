//! What redis-signin computes, free of any server: time and data are passed in.

pub mod bucket;
pub mod clock;
pub mod day;
pub mod error;
pub mod pattern;
pub mod period;
pub mod slot;
pub mod text;
pub mod tiers;
pub mod zone;

pub use error::{Error, Result};
