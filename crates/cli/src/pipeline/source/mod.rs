//! Reads check-ins from the keys of any layout. Bitmaps are read with plain commands, so no module is needed.

mod delivery;
pub mod first_bit;
mod histories;
mod id_texts;
mod look_alikes;
mod names;
mod options;
mod rosters;
mod selection;
mod stored_keys;
pub mod text_values;

pub use delivery::{Faults, Misplaced};
pub use look_alikes::LookAlikes;
pub use names::KeyNames;
pub use options::RangeOptions;
pub use selection::{KeySet, Selection};
pub use stored_keys::StoredKeys;
