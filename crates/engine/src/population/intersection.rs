//! Intersecting several sets in one pass, where taking them two at a time would write a result after each.

use arrayvec::ArrayVec;

use super::block::{Block, SIDE_BY_SIDE, Set, filled};
use crate::Result;

/// The users who are in some sets and not in others. Nothing is read until [`SIDE_BY_SIDE`] sets are collected,
/// or until the users are asked for.
pub(super) struct Intersection<'b, 'a> {
    block: &'b Block<'a>,
    /// Each set with whether it is negated. The first never is.
    terms: ArrayVec<(Set<'a>, bool), SIDE_BY_SIDE>,
}

impl<'b, 'a> Intersection<'b, 'a> {
    /// Starts with the users of `set`.
    pub fn new(block: &'b Block<'a>, set: Set<'a>) -> Self {
        Self { block, terms: ArrayVec::from_iter([(set, false)]) }
    }

    /// Keeps only the users who are in `set` or, if it is `negated`, who are not.
    pub async fn narrow(&mut self, set: Set<'a>, negated: bool) -> Result<()> {
        if self.terms.is_full() {
            self.users().await?;
        }
        match (&self.terms[0].0, &set, negated) {
            (Set::Empty, ..) | (_, Set::Empty, true) => {}
            (_, Set::Empty, false) => *self = Self::new(self.block, set),
            (Set::Everyone, _, false) => self.terms[0].0 = set,
            _ => self.terms.push((set, negated)),
        }
        Ok(())
    }

    /// The users who are left.
    pub async fn users(&mut self) -> Result<Set<'a>> {
        let users = match self.terms.len() {
            1 => return Ok(self.terms[0].0.clone()),
            2 => self.intersect::<2>().await?,
            _ => self.intersect::<SIDE_BY_SIDE>().await?,
        };
        *self = Self::new(self.block, users.clone());
        Ok(users)
    }

    async fn intersect<const N: usize>(&self) -> Result<Set<'a>> {
        let terms: [_; N] = filled(&self.terms);
        self.block.intersect(terms.map(|(set, _)| set), terms.map(|(_, negated)| *negated)).await
    }
}
