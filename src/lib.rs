//! The `signin` Redis module: all that needs a server. The commands themselves are in `signin-commands`.
//!
//! [`dispatch`] takes a call from the server and runs it on the server's [`keyspace`]. If it turns out long, the
//! [`scheduler`] runs the rest in slices.

#[macro_use]
mod api;
mod allocator;
mod cron;
mod describe;
mod dispatch;
mod eviction;
mod info;
mod keyspace;
mod load;
mod scheduler;
mod settings;
#[forbid(unsafe_code)]
mod stats;
mod summaries;
#[forbid(unsafe_code)]
mod workers;
