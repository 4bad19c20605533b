//! What a call's keys mean: patterns, layout, numbering and clock. It is checked once, and valid from then on.

mod layout;
mod meaning;
mod numbering;
mod numbering_reader;
mod parse;
mod placement;
mod plain_key;
mod records;
mod unrecorded;
mod witnesses;
mod zones;

pub use layout::LayoutOptions;
pub use meaning::{Dataset, Uses};
pub use numbering::Numbering;
pub use numbering_reader::NumberingReader;
pub use plain_key::plain_key;
pub use witnesses::Witnesses;
