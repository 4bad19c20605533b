//! Questions about one user's days, in any layout, for one user or a batch.

mod ask;
mod count;
mod days;
mod question;
mod reader;
mod rules;
mod stats;
mod steps;
mod streak;
mod word;

pub(crate) use ask::ask_batch;
pub use ask::{Answers, ask, ask_one};
pub use count::{Calendar, Count};
pub use days::{OlderDays, Records, UserDays};
pub use question::Question;
pub use rules::{MAX_GAP, Quota, Rules};
pub use stats::Stats;
pub use streak::{Run, Streak};
