//! The way from a source of check-ins to a [`Sink`], which `import`, `copy` and `export` share.
//!
//! | command | source | sink |
//! | --- | --- | --- |
//! | `import` | a file | [`Output`]: keys of any layout, or a bitmap for each value |
//! | `copy` | [`StoredKeys`] of any layout | [`Output`], and then digests to compare |
//! | `export` | [`StoredKeys`] | a file |

mod ahead;
mod bar;
mod check_ins;
mod clock;
mod count;
mod key_scan;
mod piles;
mod ranges;
mod sink;
mod source;

pub use check_ins::{CheckIns, Rejection, Sink};
pub use count::Count;
pub use piles::Piles;
pub use ranges::ones;
pub use sink::{KeyWriter, Outcome, Output, Progress, Target, WriteOptions};
pub use source::{
    Faults, KeyNames, KeySet, LookAlikes, Misplaced, RangeOptions, Selection, StoredKeys, first_bit, text_values,
};
