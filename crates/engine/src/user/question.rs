//! What a question about one user has to provide.

use super::days::UserDays;
use crate::Result;
use crate::day::Span;
use crate::source::Source;

/// A walk over a user's days in steps of at most 64, so that it can be paused between any two.
pub trait Question {
    /// One user's progress, and in the end the answer.
    type State;

    /// The days that the caller named.
    fn asked(&self) -> Span;

    /// The state of the `index`-th user of a batch.
    fn start(&self, index: usize) -> Self::State;

    /// Returns whether the answer is complete.
    fn step<S: Source>(&self, state: &mut Self::State, days: &mut UserDays<S>) -> Result<bool>;
}
