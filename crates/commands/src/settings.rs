//! The settings that commands depend on. In the module they come from `signin.*`.

use signin_engine::day::Weekday;
use signin_engine::population::Hardware;
use signin_engine::tiers::WeeklyTiers;
use signin_engine::vector::Backend;
use signin_engine::zone::{DayStart, Zone};

/// The default of [`Settings::tiers`].
pub const DEFAULT_TIERS: &str = "low:1,regular:2,high:6";
/// The default of [`Settings::max_user_offset`]: the last bit of a roster of 32 MiB.
pub const DEFAULT_MAX_USER_OFFSET: u64 = (1 << 28) - 1;

/// A call sees the settings as they were when it began.
#[derive(Clone)]
pub struct Settings {
    /// `None` if nobody chose one.
    pub zone: Option<Zone>,
    pub day_start: DayStart,
    pub week_start: Weekday,
    pub tiers: WeeklyTiers,
    /// The highest bit to which a check-in may grow a roster.
    pub max_user_offset: u64,
    pub hardware: Hardware,
}

impl Default for Settings {
    /// The module's defaults, on one thread.
    fn default() -> Self {
        Self {
            zone: None,
            day_start: DayStart::default(),
            week_start: Weekday::default(),
            tiers: WeeklyTiers::parse(DEFAULT_TIERS.as_bytes()).expect("the default tiers are valid"),
            max_user_offset: DEFAULT_MAX_USER_OFFSET,
            hardware: Hardware { backend: Backend::best(), workers: None },
        }
    }
}
