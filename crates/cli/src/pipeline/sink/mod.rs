//! Writes check-ins to a server: rows → calls → batches → the server.

mod batches;
mod calls;
mod destination;
mod distinct_values;
mod events;
mod growth;
mod history_names;
mod keys;
mod new_parts;
mod options;
mod outcome;
mod output;
mod placement;
mod progress;
mod sender;
mod target;
mod targets;
mod used_ids;
mod values;

pub use keys::KeyWriter;
pub use options::WriteOptions;
pub use outcome::Outcome;
pub use output::Output;
pub use progress::Progress;
pub use target::Target;
