//! The commands on a keyspace in memory, in one binary to keep builds short.

mod options;
mod slices;
mod support;
mod table;
mod writes;
