//! Reads an export: text → [`Records`] of cells → [`Rows`] with a user and a day. Nothing here needs a server.

mod columns;
mod date_format;
mod days;
mod header;
mod options;
mod records;
mod rows;
mod spellings;
mod users;

pub use columns::Columns;
pub use date_format::DateFormat;
pub use days::{Days, Problem};
pub use options::FormatOptions;
pub use records::{Quoting, Records};
pub use rows::{Row, Rows};
pub use users::{User, Users};
