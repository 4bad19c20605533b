//! Finding the rosters that exist. A query does this once, so that the missing ones cost nothing in each block.

use std::ops::Range;
use std::rc::Rc;

use super::keeper::{Keeper, MIN_BYTES};
use super::query::Population;
use crate::Result;
use crate::day::{Day, Span};
use crate::pattern::Pattern;
use crate::period::By;
use crate::source::{Input, Source, pace};
use crate::summaries::{FirstDay, Recipe};

/// Where the rosters begin is remembered for ranges of at least so many days.
const MIN_DAYS_TO_SKIP: usize = 400;

/// The rosters that were found, in the order of their days. Missing and empty ones are left out.
#[derive(Clone, Default)]
pub(super) struct Rosters {
    /// The day of each input.
    pub days: Vec<Day>,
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

    /// The roster of `day`, if there is one.
    pub fn on(&self, day: Day) -> Option<Input> {
        self.days.binary_search(&day).ok().map(|index| self.inputs[index])
    }

    /// Those within `span`.
    pub fn within(&self, span: Span) -> Self {
        let range = self.range(span);
        Self { days: self.days[range.clone()].to_vec(), inputs: self.inputs[range].to_vec() }
    }

    /// The same rosters, but as far as `keeper` keeps the union of those in each of `spans`, that stands in for them.
    pub async fn merged(&self, keeper: &Keeper<'_, '_, impl Source>, spans: &[Span]) -> Result<Self> {
        let mut merged = self.clone();
        for span in spans {
            let range = merged.range(*span);
            let union = keeper.union(&merged.inputs[range.clone()]).await?;
            merged.days.drain(range.start..range.end - union.len());
            merged.inputs.splice(range, union);
        }
        Ok(merged)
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
        Ok(self.open_roster(pattern, day)?.filter(|input| input.len > 0))
    }

    /// Like [`Self::roster`], but returns an empty one too.
    fn open_roster(&self, pattern: &Pattern, day: Day) -> Result<Option<Input>> {
        if !self.known.contains(day) {
            return Ok(None);
        }
        let found = self.source.keep_roster(pattern, day, self.roster_check)?;
        Ok(found.map(|input| Input { is_today: day >= self.clock.today(), ..input }))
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
            let span = Span::new(span.first.max(next), span.last);
            self.add_rosters(pattern, span, &mut rosters).await?;
            next = next.max(span.last + 1);
        }
        Ok(rosters)
    }

    async fn add_rosters(&self, pattern: &Pattern<'_>, span: Span, rosters: &mut Rosters) -> Result<()> {
        let mut first_day = None;
        let mut first_found = None;
        let mut day = span.first;
        while day <= span.last {
            if let Some(input) = self.open_roster(pattern, day)? {
                first_found.get_or_insert(day);
                if input.len > 0 {
                    rosters.days.push(day);
                    rosters.inputs.push(input);
                }
            }
            // One day is always opened, so that the call is refused if the slot is wrong or being moved.
            if day == span.first && first_found.is_none() {
                first_day = self.first_day(pattern, span);
                day = first_day.as_ref().map_or(day, |first| day.max(first.get() - 1));
            }
            day = day + 1;
            pace(self.source, 0).await?;
        }
        // Finding it again shows that the caller's rights have not changed during the search.
        let is_same = |known: &Rc<FirstDay>| self.first_day(pattern, span).is_some_and(|now| Rc::ptr_eq(known, &now));
        if let Some(first_day) = first_day.filter(is_same) {
            first_day.found_none_before(first_found.unwrap_or(span.last + 1));
            if rosters.inputs.iter().map(|input| input.len).sum::<usize>() < MIN_BYTES / 16 {
                first_day.discard();
            }
        }
        Ok(())
    }

    /// What is known of where the pattern's rosters begin within `span`, if that is kept.
    fn first_day(&self, pattern: &Pattern, span: Span) -> Option<Rc<FirstDay>> {
        let visit = self.summaries.filter(|visit| span.len() >= MIN_DAYS_TO_SKIP && visit.host.allows_summaries());
        let host = visit.filter(|visit| visit.host.tells_of_all_new_keys())?.host;
        // A key that is missing still needs the right to read it, so callers with other rights must look themselves.
        let recipe = Recipe::of((host.database(), pattern.text(), span.first, host.rights()?));
        host.store().find_first_day(&recipe, pattern).or_else(|| {
            host.store().is_repeated(&recipe).then(|| host.begin_watching())?;
            host.store().add_first_day(recipe, pattern, span.first, |bytes| host.has_room_for(bytes))
        })
    }
}
