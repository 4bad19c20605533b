//! The clock by which a set of keys counts its days.

use std::time::UNIX_EPOCH;

use redis::from_redis_value;
use signin_commands::syntax::Opt;
use signin_engine::clock::Clock;
use signin_engine::day::Weekday;
use signin_engine::zone::{DayStart, Zone};

use crate::dataset::Definition;
use crate::failure::Result;
use crate::server::{Call, Node, Server, Settings};

/// The zone in which each day begins first. No check-in of any zone lies in its future.
pub const EARLIEST_ZONE: &str = "+14:00";

/// `TZ`, `DAYSTART` and `WEEKSTART` as `definition` has them, or else as the server's settings do. The zone is empty
/// if the server says that nobody chose one.
pub fn options(definition: &Definition, settings: &Settings) -> Result<Definition> {
    let mut options = Definition::default();
    for (option, name) in [(Opt::Tz, "timezone"), (Opt::DayStart, "day-start")] {
        options.give(option, definition.value(option).map_or_else(|| settings.get(name), |text| Ok(Some(text)))?);
    }
    // Only the name of a week needs this, so nodes that differ in it stop nothing.
    options.give(Opt::WeekStart, definition.value(Opt::WeekStart).or(settings.get("week-start").ok().flatten()));
    Ok(options)
}

/// The clock of these [`options`], at the server's time.
pub fn read(options: &Definition, server: Option<&mut Server>) -> Result<Clock> {
    let text = |option| options.value(option).filter(|text| !text.is_empty()).map(str::as_bytes);
    let clock = Clock::new(
        text(Opt::Tz).map(Zone::parse).transpose()?,
        text(Opt::DayStart).map(DayStart::parse).transpose()?.unwrap_or_default(),
        server.and_then(time).unwrap_or_else(|| UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64)),
    );
    Ok(clock.with_week_start(text(Opt::WeekStart).map(Weekday::parse).transpose()?.unwrap_or_default()))
}

/// The server's time in Unix seconds, unless its ACL denies TIME.
fn time(server: &mut Server) -> Option<i64> {
    let (seconds, _): (i64, i64) = from_redis_value(server.one(Call::on(&Node::Seed, &["TIME"])).ok()?).ok()?;
    Some(seconds)
}
