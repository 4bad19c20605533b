//! Questions about everyone, each answered in one pass over the rosters.
//!
//! Each query is a method of [`Population`], and has three steps:
//!
//! 1. It finds the rosters that exist (`rosters.rs`), and the filters and exclusions (`audience.rs`).
//! 2. It describes the work that it has to do (`workload.rs`), and `grid.rs` cuts the users into blocks that are small
//!    enough to stay in the CPU's cache.
//! 3. It says, in set algebra (`block.rs`), what one block adds to a small tally. `pass.rs` runs that for every block,
//!    on several threads if there is enough work. `split.rs` gives the tally its counts for each group of a `SPLIT`.
//!
//! So a question that is asked once builds no set of all users, and does nothing user by user. For one that is asked
//! again, `keeper.rs` keeps what the finished days contribute.

mod activity;
mod after;
mod audience;
mod block;
mod buffer;
mod cohort_rosters;
mod counter;
mod day_counts;
mod day_histogram;
mod frequency;
mod funnel;
mod grid;
mod hardware;
mod intersection;
mod keeper;
mod lifecycle;
mod pass;
mod query;
mod rank;
mod refresh;
mod retention;
mod rosters;
mod rows;
mod scores;
mod segment;
mod split;
mod streak_plan;
mod streak_walk;
mod top;
mod windows;
mod workload;

pub use after::After;
pub use funnel::Funnel;
pub use hardware::Hardware;
pub use lifecycle::Lifecycle;
pub use query::Population;
pub use rank::{Board, Standing};
pub use retention::Retention;
pub use rows::Rows;
pub use scores::Score;
pub use segment::Condition;
pub use split::{MAX_SPLIT_VALUES, PerGroup, check_split_size};
