//! The ID map, which gives texts the bits 0, 1, 2… and the bits their texts back. docs/id-map.md has the stored bytes.
//!
//! A map is a tiny hash at its own name, and beside it strings of at most 128 KB, its *parts*. These hold throughout:
//!
//! - **The text parts are the truth.** They hold the users' texts in the order of their bits. The index parts only say
//!   where to look, so no answer rests on a hash alone.
//! - **The head knows the revision of every part,** and every part carries its own. A part that is missing, older,
//!   newer or another map's is an error for each call that needs it.
//! - **Each pattern holds a [`Witness`]** of the map as it was when the pattern last took a new bit. That shows an older
//!   copy of the whole map, which agrees with itself.
//! - **A part never grows in place,** since the server would add spare room to it. It is replaced by a larger one.
//! - **A map of format 1 stays the truth until it is wholly converted.** Its parts are built beside it, a few users with
//!   each write, and take over in one step.
//!
//! Nothing here writes. An [`Edit`] returns [`Change`]s, which the caller applies together or not at all.

mod change;
mod edit;
mod entry;
mod format1;
mod growth;
mod head;
mod index;
mod map;
mod names;
mod parts;
mod seal;
mod store;
mod texts;
mod witness;

pub use change::{Change, Patch};
pub use edit::Edit;
pub use map::IdMap;
pub use names::{check_not_a_part, is_part_name};
pub use store::{Seed, Store};
pub use witness::Witness;
