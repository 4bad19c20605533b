//! The commands' keyspace, on the server's API. Only this folder knows of slots, migration, ACL and replication.

mod acl;
mod cluster;
mod draft;
mod gate;
mod key;
mod leaving;
mod meter;
mod opened;
mod probe;
mod read;
mod roster_names;
mod scan;
mod stream;
mod summaries;
mod write;
mod written;

pub use cluster::load;
pub use gate::{Gate, Recovery, ServerKeyspace};
pub use leaving::on_cron;
pub use meter::{Pace, Priority, SLICE};
pub use opened::KeyHash;
pub use write::PLAIN_COMMANDS;
pub use written::WrittenDays;
