//! Keeps the engine's summaries inside a server: tells them of every write, and takes their memory back in time.

mod changes;
mod memory;
mod state;
mod upkeep;

pub use changes::{note_edits, without_notice};
pub use memory::has_room_for;
pub use state::store;
pub use upkeep::{begin_watching, load, remember_count, tend};
