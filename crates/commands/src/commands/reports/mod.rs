//! Reports about everyone in a pattern's rosters.

mod counts;
mod funnel;
mod streaks;
mod tables;

pub use counts::{Active, Frequency, Tiers};
pub use funnel::Funnel;
pub use streaks::{Streaks, Top};
pub use tables::{Lifecycle, Retention, Trend};
