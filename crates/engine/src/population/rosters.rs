//! Finding the rosters that exist. A query does this once, so that the missing ones cost nothing in each block.

use std::ops::Range;

use super::query::Population;
use crate::Result;
use crate::day::{Day, Span};
use crate::pattern::Pattern;
use crate::period::By;
use crate::source::{Input, Source, Unpaused, pace};

/// The rosters that were found, in the order of their days. Missing and empty ones are left out.
#[derive(Default)]
pub(super) struct Rosters {
    /// The day of each input.
    days: Vec<Day>,
    pub inputs: Vec<Input>,
}

/// A period that has rosters.
pub(super) struct Period {
    pub number: i32,
    /// Indexes into [`Rosters::inputs`].
    pub rosters: Range<usize>,
}

impl Rosters {
    /// The indexes of the rosters within `span`.
    pub fn range(&self, span: Span) -> Range<usize> {
        let start = self.days.partition_point(|day| *day < span.first);
        start..start + self.days[start..].partition_point(|day| *day <= span.last)
    }

    /// The periods that the rosters at `range` fall in.
    pub fn periods(&self, by: By, range: Range<usize>) -> Vec<Period> {
        let mut periods = Vec::<Period>::new();
        for index in range {
            let number = by.period(self.days[index]);
            match periods.last_mut() {
                Some(period) if period.number == number => period.rosters.end += 1,
                _ => periods.push(Period { number, rosters: index..index + 1 }),
            }
        }
        periods
    }
}

impl<S: Source> Population<'_, S> {
    /// Opens the roster of `day`. Returns `None` if it is missing or empty, or the day is not one that the query reads.
    pub(super) fn roster(&self, pattern: &Pattern, day: Day) -> Result<Option<Input>> {
        if !self.known.contains(day) {
            return Ok(None);
        }
        let found = pattern.with_roster(day, |name| {
            Unpaused::run(|unpaused| {
                let Some((input, bytes)) = self.source.keep(unpaused, name)? else { return Ok(None) };
                self.roster_check.map_or(Ok(()), |check| check.check_roster(name, bytes))?;
                Ok(Some(input).filter(|input| input.len > 0))
            })
        });
        found.unwrap_or(Ok(None))
    }

    /// The rosters of all days in any of `spans`.
    pub(super) async fn rosters(&self, pattern: &Pattern<'_>, mut spans: Vec<Span>) -> Result<Rosters> {
        spans.iter_mut().for_each(|span| *span = span.within(self.known).within(pattern.days()));
        spans.retain(|span| !span.is_empty());
        spans.sort_unstable_by_key(|span| span.first);
        let mut rosters = Rosters::default();
        // Spans may overlap, and this keeps a day from being opened twice.
        let mut next = Day::FIRST;
        for span in spans {
            for day in Span::new(span.first.max(next), span.last).days() {
                if let Some(input) = self.roster(pattern, day)? {
                    rosters.days.push(day);
                    rosters.inputs.push(input);
                }
                next = day + 1;
                pace(self.source, 0).await?;
            }
        }
        Ok(rosters)
    }
}
