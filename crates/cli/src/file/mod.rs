//! Reads an export: bytes → text → [`Records`] of cells → [`Rows`] with a user and a day. Nothing here needs a server.
//!
//! [`Columns::find`] first looks at the start of the text, to learn its syntax and which cells to read.

mod bad_rows;
mod columns;
mod conditions;
mod date_format;
mod days;
mod delimited;
mod diagnosis;
mod finder;
mod header;
mod json;
mod json_fields;
mod json_table;
mod options;
mod record;
mod records;
mod rows;
mod spaced;
mod spellings;
mod table;
mod unpack;
mod users;

pub use bad_rows::BadRows;
pub use columns::Columns;
pub use conditions::Condition;
pub use date_format::DateFormat;
pub use days::{Days, Problem};
pub use delimited::Quoting;
pub use finder::HEAD_BYTES;
pub use json::Framing;
pub use options::FormatOptions;
pub use records::{Records, Syntax};
pub use rows::{Row, Rows};
pub use unpack::unpacked;
pub use users::{User, Users};
