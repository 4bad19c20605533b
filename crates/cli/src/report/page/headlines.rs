//! The large figures at the top of the page.

use crate::numbers::{grouped, percent};
use crate::report::activity::{Activity, MONTH, WEEK};
use crate::report::language::Language;

/// One figure of the last day.
pub struct Headline {
    pub name: String,
    pub meaning: String,
    pub value: String,
    /// `None` if there is nothing to compare it with.
    pub change: Option<Change>,
}

/// How a headline differs from four weeks earlier.
pub enum Change {
    Rise(String),
    Fall(String),
    Unchanged,
}

impl Change {
    /// `size` writes the difference. There is no change from zero, which mostly means that there was no data yet.
    fn between(before: f64, now: f64, size: impl Fn(f64) -> String) -> Option<Self> {
        match now - before {
            _ if before == 0.0 => None,
            0.0 => Some(Self::Unchanged),
            rise @ 0.0.. => Some(Self::Rise(size(rise))),
            fall => Some(Self::Fall(size(-fall))),
        }
    }
}

/// DAU, WAU, MAU and stickiness.
pub fn headlines(language: Language, activity: &Activity) -> [Headline; 4] {
    let now = activity.latest();
    let before = activity.four_weeks_earlier();
    let users = |name, meaning, now: u64, before: u64| {
        let size = |difference| hundredths(difference / before as f64) + "%";
        Headline { name, meaning, value: grouped(now), change: Change::between(before as f64, now as f64, size) }
    };
    [
        users(language.daily_active(), language.on_last_day(), now.dau, before.dau),
        users(language.weekly_active(), language.in_last_days(WEEK), now.wau, before.wau),
        users(language.monthly_active(), language.in_last_days(MONTH), now.mau, before.mau),
        Headline {
            name: language.stickiness(),
            meaning: language.stickiness_formula(),
            value: percent(now.stickiness),
            change: Change::between(before.stickiness, now.stickiness, |size| language.points(hundredths(size))),
        },
    ]
}

/// A share that is not zero, in percent. It is never rounded to zero, which would contradict its arrow.
fn hundredths(share: f64) -> String {
    if share < 0.0005 { "<0.1".into() } else { format!("{:.1}", share * 100.0) }
}
