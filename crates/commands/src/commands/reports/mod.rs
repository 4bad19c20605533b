//! Reports about everyone in a pattern's rosters.

mod boards;
mod counts;
mod funnel;
mod streaks;
mod tables;

pub use boards::{Rank, Top};
pub use counts::{Active, Frequency, Tiers};
pub use funnel::Funnel;
pub use streaks::Streaks;
pub use tables::{Lifecycle, Retention, Trend};
