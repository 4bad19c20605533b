//! The active users of the last 30 days, divided into tiers.

use redis::Value;
use signin_commands::syntax::Opt;
use signin_commands::table::Command;
use signin_engine::day::Span;
use signin_engine::tiers::{INACTIVE, Tiers, WeeklyTiers};

use super::bars::{Bar, range_of_days};
use super::source::Source;
use crate::failure::Result;
use crate::options::option;

/// A bar for each tier. Together they hold the `active` users of `days`, and nobody else.
pub fn read(source: &mut Source, days: Span, active: u64) -> Result<Vec<Bar>> {
    let levels = source.args.levels.as_deref();
    let rows: Vec<(Value, Option<u64>)> = source.over(Command::Tiers, days, &[option(Opt::Levels, levels)])?;
    // The reply begins with `inactive`. That count is nil without a filter, and with one it includes users who had not
    // come yet, so the active users below the first tier are found by subtraction instead.
    let named = rows.into_iter().skip(1).map(|(name, users)| Bar::from_reply(name, users.unwrap_or_default()));
    let mut bars = named.collect::<Result<Vec<_>>>()?;
    let mut below = Bar {
        label: format!("below {}", bars.first().map_or("", |bar| &bar.label)),
        detail: None,
        // `active` was counted first, so a user who checked in since then may be in a tier and not in `active`.
        value: active.saturating_sub(bars.iter().map(|bar| bar.value).sum()),
    };

    // Without `--levels`, the days of each tier are known only if the login may read the server's settings.
    let setting = source.population.settings.get("tiers").ok().flatten();
    let weekly = setting.map(|list| WeeklyTiers::parse(list.as_bytes())).transpose()?;
    let given = levels.map(|list| Tiers::parse(list.as_bytes())).transpose()?;
    if let Some(tiers) = given.or(weekly.as_ref().map(|weekly| weekly.scaled(days.len()))) {
        below.detail = days_in_tier(&tiers, INACTIVE, days);
        for bar in &mut bars {
            bar.detail = days_in_tier(&tiers, bar.label.as_bytes(), days);
        }
    }
    if below.detail.is_some() || below.value > 0 {
        bars.insert(0, below);
    }
    Ok(bars)
}

/// The numbers of check-ins within `days` that put an active user in the tier `name`, if any do.
fn days_in_tier(tiers: &Tiers, name: &[u8], days: Span) -> Option<String> {
    let mut counts = (1..=days.len() as u32).filter(|count| tiers.name(*count) == name).map(u64::from);
    let least = counts.next()?;
    Some(range_of_days(least, counts.next_back().or(Some(least))))
}
