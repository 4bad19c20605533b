//! The sink that makes a bitmap of users for each value, such as `country:%v`.
//!
//! All rows are gathered first, so that a bad file changes no bitmap and a user's last row counts. Then each range of
//! users is read from every bitmap of the pattern, and only the bits that differ are written.

mod assignment;
mod claims;
mod id_lookup;
mod rewrite;
mod writer;

pub use writer::ValueWriter;
