//! Reads check-ins from the keys of any layout. Bitmaps are read with plain commands, so no module is needed.

mod delivery;
mod histories;
mod id_texts;
mod names;
mod options;
mod rosters;
mod stored_keys;

pub use delivery::Faults;
pub use names::KeyNames;
pub use options::RangeOptions;
pub use stored_keys::StoredKeys;
