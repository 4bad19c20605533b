//! Finding the keys that exist, so that the missing ones cost nothing later.

use std::ops::Range;

use super::Population;
use super::block::{Block, Set};
use crate::Result;
use crate::day::{Day, Span};
use crate::pattern::Pattern;
use crate::period::By;
use crate::source::{Input, Source, Unpaused, pace};

/// The rosters of some days that hold anything, in order.
#[derive(Default)]
pub(super) struct Rosters {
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

/// Who counts at all.
pub(super) struct Audience {
    /// `None` if a filter is missing, which leaves nobody.
    filters: Option<Vec<Input>>,
    exclusions: Vec<Input>,
}

impl Audience {
    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.filters.iter().flatten().chain(&self.exclusions)
    }

    /// The bytes past which nobody passes the filters, if there are any.
    pub fn extent(&self) -> Option<usize> {
        self.filters.as_ref().map_or(Some(0), |filters| filters.iter().map(|filter| filter.len).min())
    }

    pub async fn in_block<'b>(&self, block: &Block<'b>) -> Result<Set<'b>> {
        let Some(filters) = &self.filters else { return Ok(Set::Empty) };
        let mut users = Set::Everyone;
        for filter in filters {
            users = block.and(&users, &block.stored(*filter)).await?;
        }
        block.and_not(&users, &block.union_of(&self.exclusions).await?).await
    }
}

impl<S: Source> Population<'_, S> {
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
        let (mut rosters, mut next) = (Rosters::default(), Day::FIRST);
        if let Some(last) = spans.iter().map(|span| span.last).max() {
            self.source.watch(pattern, Span::new(spans[0].first, last));
        }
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

    pub(super) fn audience(&self) -> Result<Audience> {
        let find = |names: &[&[u8]]| -> Result<Vec<_>> {
            names
                .iter()
                .map(|name| Unpaused::run(|unpaused| Ok(self.source.keep(unpaused, name)?.map(|found| found.0))))
                .collect()
        };
        Ok(Audience {
            filters: find(self.filters)?.into_iter().collect(),
            exclusions: find(self.exclusions)?.into_iter().flatten().collect(),
        })
    }
}
