//! The rows of the page's bar tables: tiers, streak lengths and top streaks.

use redis::Value;

use crate::failure::Result;
use crate::numbers::counted;
use crate::population::user_text;

/// One row of a bar table.
pub struct Bar {
    pub label: String,
    /// Shown after the label, in a lighter colour.
    pub detail: Option<String>,
    pub value: u64,
}

impl Bar {
    /// A bar whose label is a user or a tier's name from a reply.
    pub fn from_reply(label: Value, value: u64) -> Result<Self> {
        Ok(Self { label: String::from_utf8_lossy(&user_text(label)?).into(), detail: None, value })
    }
}

/// `1 day`, `4–6 days` or, with no upper end, `100+ days`.
pub fn range_of_days(least: u64, most: Option<u64>) -> String {
    match most {
        None => format!("{least}+ days"),
        Some(most) if most == least => counted(least, "day"),
        Some(most) => format!("{least}–{most} days"),
    }
}
