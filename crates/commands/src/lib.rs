//! The `SIGNIN.*` commands, free of any server.
//!
//! A call flows one way:
//!
//! ```text
//! words → Call → Dataset and typed request → (write plan) → Keyspace → Reply
//! ```
//!
//! [`table`] lists the commands and runs them. They reach data only through a [`keyspace::Keyspace`], which the module
//! implements on the server, and [`memory::Memory`] in a map:
//!
//! ```
//! use signin_commands::memory::Memory;
//!
//! let mut memory = Memory::default();
//! assert_eq!(memory.run("SIGNIN.CHECKIN s:%F USER 7 DAY 2025-01-06")?, "1");
//! assert_eq!(memory.run("SIGNIN.CALENDAR s:%F 2025-01 2025-01 USER 7")?, "[2025-01-06]");
//! # Ok::<(), signin_engine::Error>(())
//! ```

#![forbid(unsafe_code)]

mod audience;
mod call;
mod commands;
mod dataset;
pub mod declaration;
mod enrolment;
pub mod keyspace;
pub mod log;
mod map_plan;
pub mod map_store;
pub mod memory;
pub mod options;
pub mod record;
pub mod reply;
mod request;
mod roster_days;
pub mod settings;
pub mod syntax;
pub mod table;
mod targets;
mod users;
mod write_plan;
