//! The commands on a keyspace in memory, in one binary to keep builds short.

mod definitions;
mod options;
mod slices;
mod support;
mod table;
mod users;
mod writes;
