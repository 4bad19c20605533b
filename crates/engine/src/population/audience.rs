//! The users whom `FILTER`, `ANYOF` and `EXCLUDE` let into a query, and the groups that `SPLIT` counts them in.

use super::block::{Block, Set};
use super::query::Population;
use super::workload::longest;
use crate::Result;
use crate::source::{Input, Source};

/// The number of bitmaps in each filter, and the number of exclusions.
pub(super) type AudienceShape = (Vec<usize>, usize);

/// The filters, exclusions and groups of a query, opened.
pub(super) struct Audience {
    /// Each filter is the union of its bitmaps that exist. One that has none leaves nobody.
    filters: Vec<Vec<Input>>,
    exclusions: Vec<Input>,
    /// The bitmap of each group of the split, if it exists. Only `split.rs` reads them.
    pub groups: Vec<Option<Input>>,
}

impl Audience {
    /// No filters, no exclusions and no split.
    pub fn everyone() -> Self {
        Self { filters: Vec::new(), exclusions: Vec::new(), groups: Vec::new() }
    }

    /// What each of [`Self::inputs`] is for. Two audiences with the same shape and the same inputs let in the same users.
    pub fn shape(&self) -> AudienceShape {
        (self.filters.iter().map(Vec::len).collect(), self.exclusions.len())
    }

    /// All bitmaps of the filters and exclusions that exist.
    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.filters.iter().flatten().chain(&self.exclusions)
    }

    /// The length past which nobody is counted, because a filter or all groups end there; `None` if there are neither.
    pub fn extent(&self) -> Option<usize> {
        let groups = self.groups.iter().map(|group| group.map_or(0, |group| group.len)).max();
        self.filters.iter().map(|filter| longest(filter)).chain(groups).min()
    }

    /// The users of `block` who are in every filter and in no exclusion.
    pub async fn in_block<'b>(&self, block: &Block<'b>) -> Result<Set<'b>> {
        let mut users = Set::Everyone;
        for filter in &self.filters {
            users = block.and(&users, &block.union_of(filter).await?).await?;
        }
        block.and_not(&users, &block.union_of(&self.exclusions).await?).await
    }
}

impl<S: Source> Population<'_, S> {
    /// Opens the filters, exclusions and groups.
    pub(super) fn audience(&self) -> Result<Audience> {
        let find =
            |names: &[&[u8]]| -> Result<Vec<_>> { names.iter().map(|name| self.source.keep_bitmap(name)).collect() };
        let existing = |names: &[&[u8]]| Ok(find(names)?.into_iter().flatten().collect());
        Ok(Audience {
            filters: self.filters.iter().map(|names| existing(names)).collect::<Result<_>>()?,
            exclusions: existing(self.exclusions)?,
            groups: find(self.split)?,
        })
    }
}
