//! The table that compares the groups' headline figures.

use super::table::{Table, Value};
use crate::report::activity::Snapshot;
use crate::report::figures::Figures;
use crate::report::language::Language;

/// A row for each group, and one for all of the report's users.
pub fn table(language: Language, figures: &Figures) -> Table {
    let headings = [
        language.group(),
        language.users_heading(),
        language.daily_active(),
        language.weekly_active(),
        language.monthly_active(),
        language.stickiness(),
    ];
    let rows = figures.groups.iter().map(|group| row(&group.key, group.users, &group.latest));
    let everyone = row(&language.everyone(), figures.users, &figures.activity.latest());
    Table::new(language, "groups", headings, rows.chain([everyone]))
}

fn row(name: &str, users: u64, latest: &Snapshot) -> Vec<Value> {
    let counts = [users, latest.dau, latest.wau, latest.mau].map(Value::Count);
    [Value::Text(name.into())].into_iter().chain(counts).chain([Value::Share(latest.stickiness)]).collect()
}
