//! Dates as the module's replies spell them.

use signin_engine::day::Day;

use crate::failure::{Result, failure};

/// The first day of a period, from its name in a reply.
///
/// The engine's clock can't read these names, because it refuses the week that begins in December 1969.
pub fn first_day_of(period: &str) -> Result<Day> {
    Day::from_iso(period.as_bytes()).ok_or_else(|| failure!(Refused, "unexpected name of a period: {period}"))
}
