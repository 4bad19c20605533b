//! What a call's keys mean: patterns, layout, numbering and clock. It is checked once, and valid from then on.

mod meaning;
mod numbering;
mod parse;
mod placement;
mod plain_key;

pub use meaning::Dataset;
pub use numbering::{Numbering, NumberingReader};
pub use plain_key::plain_key;
