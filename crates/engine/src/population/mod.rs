//! Questions about everyone, each answered in one pass over the rosters.
//!
//! Each query is a method of [`Population`], and has three steps:
//!
//! 1. It finds the rosters that exist (`rosters.rs`), and the filters and exclusions (`audience.rs`).
//! 2. It describes the work that it has to do (`workload.rs`), and `grid.rs` cuts the users into blocks that are small
//!    enough to stay in the CPU's cache.
//! 3. It says, in set algebra (`block.rs`), what one block adds to a small tally. `pass.rs` runs that for every block,
//!    on several threads if there is enough work.
//!
//! So no set of all users is ever built, and nothing is done user by user.

mod activity;
mod after;
mod audience;
mod block;
mod buffer;
mod counter;
mod frequency;
mod grid;
mod hardware;
mod intersection;
mod lifecycle;
mod pass;
mod query;
mod retention;
mod rosters;
mod rows;
mod segment;
mod streaks;
mod windows;
mod workload;

pub use after::After;
pub use hardware::Hardware;
pub use lifecycle::Lifecycle;
pub use query::Population;
pub use retention::Retention;
pub use rows::Rows;
pub use segment::Condition;
