//! Questions about everyone, each answered in one pass over the rosters.
//!
//! A query first finds the rosters that exist ([`rosters`]). It then describes, as set algebra on one cache-sized
//! [`block`] of users, how a block adds to a small tally, and [`pass`] runs that over all blocks, on threads where
//! they pay. Nothing is ever built for all users at once, and nothing is done user by user.

mod activity;
mod after;
mod block;
mod buffer;
mod counter;
mod frequency;
mod grid;
mod lifecycle;
mod pass;
mod retention;
mod rosters;
mod segment;
mod streaks;
mod windows;

pub use after::After;
pub use lifecycle::Lifecycle;
pub use pass::Hardware;
pub use retention::Retention;
pub use segment::Condition;

use crate::Result;
use crate::clock::{Clock, zone_not_chosen};
use crate::day::Span;
use crate::pattern::Pattern;
use crate::period::By;
use crate::source::{RosterCheck, Source};

/// The users in a pattern's rosters who are in every filter and in no exclusion. Each query is a method.
pub struct Population<'a, S> {
    pub source: &'a S,
    pub hardware: &'a Hardware,
    pub clock: &'a Clock,
    pub pattern: &'a Pattern<'a>,
    pub filters: &'a [&'a [u8]],
    pub exclusions: &'a [&'a [u8]],
    pub roster_check: Option<&'a dyn RosterCheck>,
    /// Days outside are empty. It ends today at the latest.
    pub known: Span,
}

/// The periods of a range that have begun: a table's rows.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub by: By,
    /// The first period's number.
    pub first: i32,
    pub count: usize,
    asked: Span,
}

impl Rows {
    pub fn new(range: Span, by: By, clock: &Clock) -> Self {
        let (first, last) = (by.period(range.first), by.period(range.last.min(clock.today())));
        Self { by, first, count: (last - first + 1).max(0) as usize, asked: by.widen(range) }
    }

    fn last(self) -> i32 {
        self.first + self.count as i32 - 1
    }

    pub fn periods(self) -> impl Iterator<Item = i32> {
        self.first..=self.last()
    }
}

impl<S: Source> Population<'_, S> {
    /// Refuses to hide data on a day that only the default zone keeps in the future.
    async fn check_zone(&self, asked: Span) -> Result<()> {
        match self.clock.begun_elsewhere().filter(|day| asked.contains(*day)) {
            Some(day) if Box::pin(Self { known: Span::one(day), ..*self }.distinct(Span::one(day))).await? > 0 => {
                Err(zone_not_chosen(day))
            }
            _ => Ok(()),
        }
    }
}
