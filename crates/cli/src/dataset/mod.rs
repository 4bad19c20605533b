//! What a set of keys means: the options of the command line, held to the records that the server has.
//!
//! A pattern with `%b` stands for many, one for each *part* of the users. A part is a bucket or a shard, and is known by
//! its index. Keys without `%b` have the single part 0.

pub mod catalogue;
mod definition;
mod discovery;
mod key_pattern;
mod options;
mod records;
pub mod split_pattern;

pub use definition::{Definition, Split, describe, means_the_same};
pub use discovery::{discover, is_moving};
pub use key_pattern::{KeyPattern, fill};
pub use options::{LayoutOptions, SplitOptions};
pub use records::{Records, hold_to_further_records};
