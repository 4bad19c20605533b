//! A single server or a cluster, behind one way to run calls. Every call must be harmless to repeat.
//!
//! [`Server`] runs reads, and [`Writer`] runs an import's writes. Both route calls themselves, over the plain
//! connections of the `redis` crate. That crate's cluster client keeps one connection to a node, reconnects unseen and
//! doesn't say which node answered, so it can neither notice lost writes nor check a replica's answer. Its pipeline
//! also fails on a redirect.
//!
//! Both take the module's commands whether or not the server has the module. If it hasn't, `stand_in.rs` runs them here.

mod backoff;
mod call;
mod checkpoint;
mod client;
mod endpoint;
mod module_info;
mod pool;
mod queue;
mod replicas;
mod router;
mod settings;
mod stand_in;
mod topology;
mod writer;

pub use call::{Call, Opening, PackedWords};
pub use client::Server;
pub use endpoint::{Node, Options};
pub use module_info::ModuleInfo;
pub use router::{FailedCall, Role};
pub use settings::Settings;
pub use writer::Writer;
