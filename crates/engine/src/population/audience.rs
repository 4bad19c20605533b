//! The users whom `FILTER` and `EXCLUDE` let into a query.

use super::block::{Block, Set};
use super::query::Population;
use crate::Result;
use crate::source::{Input, Source, Unpaused};

/// The number of filters, if all exist, and of exclusions.
pub(super) type AudienceShape = (Option<usize>, usize);

/// The filters and exclusions of a query, opened.
pub(super) struct Audience {
    /// `None` if a filter is missing, which leaves nobody.
    filters: Option<Vec<Input>>,
    exclusions: Vec<Input>,
}

impl Audience {
    /// No filters and no exclusions.
    pub fn everyone() -> Self {
        Self { filters: Some(Vec::new()), exclusions: Vec::new() }
    }

    /// What each of [`Self::inputs`] is for. Two audiences with the same shape and the same inputs are the same.
    pub fn shape(&self) -> AudienceShape {
        (self.filters.as_ref().map(Vec::len), self.exclusions.len())
    }

    /// All of their bitmaps that exist.
    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.filters.iter().flatten().chain(&self.exclusions)
    }

    /// The length of the shortest filter, past which nobody is let in; `None` if there are no filters.
    pub fn extent(&self) -> Option<usize> {
        self.filters.as_ref().map_or(Some(0), |filters| filters.iter().map(|filter| filter.len).min())
    }

    /// The users of `block` who are in every filter and in no exclusion.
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
    /// Opens the filters and exclusions.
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
