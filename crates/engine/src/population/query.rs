//! What every query about everyone starts from.

use super::hardware::Hardware;
use crate::clock::Clock;
use crate::day::Span;
use crate::pattern::Pattern;
use crate::source::RosterCheck;
use crate::summaries::Visit;

/// The users in a pattern's rosters who are in every filter and in no exclusion. Each query is a method.
pub struct Population<'a, S> {
    pub source: &'a S,
    pub hardware: &'a Hardware,
    pub clock: &'a Clock,
    pub pattern: &'a Pattern<'a>,
    /// For each filter, the names of the bitmaps whose union it is: one for `FILTER`, and several for `ANYOF`.
    pub filters: &'a [&'a [&'a [u8]]],
    /// The names of the `EXCLUDE` bitmaps.
    pub exclusions: &'a [&'a [u8]],
    /// The names of the `SPLIT` bitmaps. It must be empty for a query that lists users.
    pub split: &'a [&'a [u8]],
    pub roster_check: Option<&'a dyn RosterCheck>,
    /// The days that are read; all others count as empty. The last one is today at the latest.
    pub known: Span,
    /// `None` if the source keeps no summaries.
    pub summaries: Option<Visit<'a>>,
}

impl<S> Population<'_, S> {
    /// Whether a filter or the split says which users exist, so that those without any check-in can be counted.
    pub fn says_who_exists(&self) -> bool {
        !self.filters.is_empty() || !self.split.is_empty()
    }
}
