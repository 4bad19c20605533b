//! Active users, tiers and retention as metrics.

use redis::Value;
use signin_commands::syntax::Opt;
use signin_commands::table::Command;
use signin_engine::day::Span;

use super::exposition::{Exposition, Kind, timestamp};
use crate::failure::Result;
use crate::numbers::share;
use crate::options::option;
use crate::report::{Source, cohort_members, name_of};

/// The days of DAU, WAU and MAU.
const WINDOWS: [i32; 3] = [1, 7, 30];
const TIER_DAYS: i32 = 30;
/// How many days after joining a cohort's return is measured, in ascending order.
const RETURN_DAYS: [i32; 3] = [1, 7, 30];

/// Adds the metrics about the users of `source`.
pub fn add(metrics: &mut Exposition, source: &mut Source) -> Result<()> {
    let help = "The date that counts as today, as the Unix time at which it begins in UTC.";
    let today = metrics.family("signin_today_timestamp_seconds", Kind::Gauge, help);
    today.add(&[("key", &source.args.key)], timestamp(source.today));
    add_active(metrics, source)?;
    add_tiers(metrics, source)?;
    add_retention(metrics, source)
}

/// Today's figures start low each morning, so those that end with yesterday are the ones to compare and to alert on.
fn add_active(metrics: &mut Exposition, source: &mut Source) -> Result<()> {
    let help = "Users who checked in during so many days, which end with today or with yesterday.";
    let active = metrics.family("signin_active_users", Kind::Gauge, help);
    for days in WINDOWS {
        let rows = source.trend(Span::new(source.today - 1, source.today), &[option(Opt::Window, [days])])?;
        for ((_, users), until) in rows.into_iter().zip(["yesterday", "today"]) {
            active.add(&[("key", &source.args.key), ("days", &days.to_string()), ("until", until)], users);
        }
    }
    Ok(())
}

fn add_tiers(metrics: &mut Exposition, source: &mut Source) -> Result<()> {
    let days = Span::new(source.today - TIER_DAYS, source.today - 1);
    let rows: Vec<(Value, Option<u64>)> =
        source.over(Command::Tiers, days, &[option(Opt::Levels, &source.args.levels)])?;
    let tiers = metrics.family("signin_tier_users", Kind::Gauge, "Users in each tier, by the 30 days up to yesterday.");
    // The reply begins with `inactive`, whose count is known only with a filter.
    for (name, users) in rows.into_iter().skip(1) {
        tiers.add(&[("key", &source.args.key), ("tier", &name_of(name)?)], users.unwrap_or_default());
    }
    Ok(())
}

/// For each of [`RETURN_DAYS`], the latest cohort for which that day is over.
fn add_retention(metrics: &mut Exposition, source: &mut Source) -> Result<()> {
    let yesterday = source.today - 1;
    let cohorts = Span::new(yesterday - RETURN_DAYS[RETURN_DAYS.len() - 1], yesterday - RETURN_DAYS[0]);
    let columns = RETURN_DAYS.map(|days| days.to_string()).join(",");
    let options = [cohort_members(source.args), option(Opt::After, [columns]), option(Opt::Until, [yesterday])];
    let rows: Vec<(String, u64, Vec<Option<u64>>)> = source.over(Command::Retention, cohorts, &options)?;
    for (column, days) in RETURN_DAYS.into_iter().enumerate() {
        let (_, size, returns) = &rows[(yesterday - days - cohorts.first) as usize];
        let returned = returns[column].unwrap_or_default();
        let labels = [("key", &source.args.key[..]), ("after", &days.to_string())];
        let help = "Users who joined so many days before yesterday.";
        metrics.family("signin_cohort_users", Kind::Gauge, help).add(&labels, size);
        let help = "Those of that cohort who checked in yesterday.";
        metrics.family("signin_retained_users", Kind::Gauge, help).add(&labels, returned);
        if *size > 0 {
            let help = "Their share of the cohort. An empty cohort has none.";
            metrics.family("signin_retention_ratio", Kind::Gauge, help).add(&labels, share(returned, *size));
        }
    }
    Ok(())
}
