//! The `SIGNIN.*` commands for a server that lacks the module. They run in this process, on a keyspace that fetches
//! what they read and sends what they write, both as plain commands.
//!
//! [`run`] answers calls. It is not generic, so the commands are compiled for this keyspace once, in this crate.
//!
//! | what a command does | what the server gets | where |
//! | --- | --- | --- |
//! | reads a record or an ID map's hash | `HLEN`, `HGET` | `hashes.rs` |
//! | looks for rosters | `EXISTS`, `STRLEN` | `lengths.rs` |
//! | goes over whole rosters | `GETRANGE`, for a window of each at a time | `inputs.rs` |
//! | reads a few users in rosters | `GETRANGE`, for their bytes | `sparse.rs` |
//! | reads a history or a part of an ID map | `GETRANGE`, for all of it | `strings.rs` |
//! | checks in | `BITFIELD` | `bit_writes.rs` |
//! | stores a segment | `SETRANGE` and `RENAME` | `store.rs` |

#![forbid(unsafe_code)]

mod bit_writes;
mod calls;
mod hashes;
mod inputs;
mod keyspace;
mod known;
mod lengths;
mod link;
mod listed;
mod ranges;
mod sparse;
mod store;
mod strings;
mod values;

pub use calls::{Call, Context, Refusal, run};
pub use link::{Broken, Link};
pub use listed::find_listed;
