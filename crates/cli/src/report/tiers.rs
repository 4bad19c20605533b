//! The active users of the last 30 days, divided into tiers.

use std::ops::RangeInclusive;

use redis::Value;
use signin_commands::syntax::Opt;
use signin_commands::table::Command;
use signin_engine::day::Span;
use signin_engine::tiers::{INACTIVE, Tiers, WeeklyTiers};

use super::source::{Source, name_of};
use crate::failure::Result;
use crate::options::option;

/// The users of one tier.
pub struct Tier {
    /// `None` for the active users below the first tier.
    pub name: Option<String>,
    /// The numbers of check-ins that put a user in it, if they are known.
    pub days: Option<RangeInclusive<u64>>,
    pub users: u64,
}

/// The tiers, lowest first. Together they hold the `active` users of `days`, and nobody else.
pub fn read(source: &mut Source, days: Span, active: u64) -> Result<Vec<Tier>> {
    let levels = source.args.levels.as_deref();
    let rows: Vec<(Value, Option<u64>)> = source.over(Command::Tiers, days, &[option(Opt::Levels, levels)])?;
    // The reply begins with `inactive`. That count is nil without a filter, and with one it includes users who had not
    // come yet, so the active users below the first tier are found by subtraction instead.
    let mut named = Vec::new();
    for (name, users) in rows.into_iter().skip(1) {
        named.push(Tier { name: Some(name_of(name)?), days: None, users: users.unwrap_or_default() });
    }
    let mut below = Tier {
        name: None,
        days: None,
        // `active` was counted first, so a user who checked in since then may be in a tier and not in `active`.
        users: active.saturating_sub(named.iter().map(|tier| tier.users).sum()),
    };

    // Without `--levels`, the days of each tier are known only if the login may read the server's settings.
    let setting = source.population.settings.get("tiers").ok().flatten();
    let weekly = setting.map(|list| WeeklyTiers::parse(list.as_bytes())).transpose()?;
    let given = levels.map(|list| Tiers::parse(list.as_bytes())).transpose()?;
    if let Some(tiers) = given.or(weekly.as_ref().map(|weekly| weekly.scaled(days.len()))) {
        for tier in named.iter_mut().chain([&mut below]) {
            tier.days = days_in_tier(&tiers, tier.name.as_ref().map_or(INACTIVE, String::as_bytes), days);
        }
    }
    if below.days.is_some() || below.users > 0 {
        named.insert(0, below);
    }
    Ok(named)
}

/// The numbers of check-ins within `days` that put an active user in the tier `name`, if any do.
fn days_in_tier(tiers: &Tiers, name: &[u8], days: Span) -> Option<RangeInclusive<u64>> {
    let mut counts = (1..=days.len() as u32).filter(|count| tiers.name(*count) == name).map(u64::from);
    let least = counts.next()?;
    Some(least..=counts.next_back().unwrap_or(least))
}
