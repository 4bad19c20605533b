//! The tables that have a bar in each row: tiers, streak lengths and top streaks.

use askama::Template;

use super::table::{CellText, Table, Value};
use crate::numbers::{grouped, percent, share};
use crate::report::language::Language;
use crate::report::streaks::Lengths;
use crate::report::tiers::Tier;

/// One row of a distribution.
struct Bar {
    label: String,
    /// Shown after the label, in a lighter colour.
    detail: Option<String>,
    users: u64,
}

/// Users divided into classes, with the share of each.
#[derive(Template)]
#[template(path = "distribution.html")]
pub struct Distribution {
    bars: Vec<Bar>,
    /// The same as a file.
    pub table: Table,
}

impl askama::filters::HtmlSafe for Distribution {}

impl Distribution {
    pub fn of_tiers(language: Language, tiers: &[Tier]) -> Self {
        let lowest = tiers.iter().find_map(|tier| tier.name.as_deref()).unwrap_or_default();
        let bar = |tier: &Tier| Bar {
            label: tier.name.clone().unwrap_or_else(|| language.below(lowest)),
            detail: tier.days.as_ref().map(|days| language.range_of_days(*days.start(), Some(*days.end()))),
            users: tier.users,
        };
        let bars: Vec<_> = tiers.iter().map(bar).collect();
        let headings = [language.tier(), language.days_heading(), language.users_heading(), language.share_heading()];
        let rows = bars.iter().map(|bar| {
            let days = bar.detail.clone().map_or(Value::Empty, Value::Text);
            vec![Value::Text(bar.label.clone()), days, Value::Count(bar.users), Value::Share(portion(bar, &bars))]
        });
        Self { table: Table::new(language, "tiers", headings, rows), bars }
    }

    pub fn of_streaks(language: Language, lengths: &[Lengths]) -> Self {
        let bar = |group: &Lengths| Bar {
            label: language.range_of_days(group.least, group.most),
            detail: None,
            users: group.users,
        };
        let bars: Vec<_> = lengths.iter().map(bar).collect();
        let headings = [language.days_heading(), language.users_heading(), language.share_heading()];
        let rows = bars.iter().map(|bar| {
            vec![Value::Text(bar.label.clone()), Value::Count(bar.users), Value::Share(portion(bar, &bars))]
        });
        Self { table: Table::new(language, "streaks", headings, rows), bars }
    }

    /// The users of all classes.
    pub fn total(&self) -> u64 {
        total(&self.bars)
    }

    /// A bar's width, as a percentage of the longest.
    fn length(&self, bar: &Bar) -> String {
        percent(share(bar.users, self.bars.iter().map(|bar| bar.users).max().unwrap_or(0)))
    }
}

fn total(bars: &[Bar]) -> u64 {
    bars.iter().map(|bar| bar.users).sum()
}

/// A bar's share of the total of `bars`.
fn portion(bar: &Bar, bars: &[Bar]) -> f64 {
    share(bar.users, total(bars))
}

/// The users with the longest streaks, the longest first.
#[derive(Template)]
#[template(path = "ranking.html")]
pub struct Ranking<'a> {
    pub language: Language,
    pub top: &'a [(String, u64)],
}

impl askama::filters::HtmlSafe for Ranking<'_> {}

impl Ranking<'_> {
    pub fn table(&self) -> Table {
        let language = self.language;
        let row = |((user, days), rank): (&(String, u64), u64)| {
            vec![Value::Count(rank), Value::Text(user.clone()), Value::Count(*days)]
        };
        let headings = [language.rank(), language.user(), language.days_heading()];
        Table::new(language, "top-streaks", headings, self.top.iter().zip(1..).map(row))
    }

    /// A bar's width, as a percentage of the longest.
    fn length(&self, days: u64) -> String {
        percent(share(days, self.top[0].1))
    }
}
