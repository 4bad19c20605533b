//! How many days of a range are checked in, and which.

use std::cell::Cell;

use super::{Question, UserDays};
use crate::Result;
use crate::day::{Day, Span};
use crate::source::Source;

pub struct Count(pub Span);

pub struct Counted {
    pub days: u32,
    left: Span,
}

impl Question for Count {
    type State = Counted;

    fn asked(&self) -> Span {
        self.0
    }

    fn start(&self, _: usize) -> Counted {
        Counted { days: 0, left: self.0 }
    }

    #[inline(always)]
    fn step<S: Source>(&self, state: &mut Counted, days: &mut UserDays<S>) -> Result<bool> {
        let word = days.back(state.left)?;
        state.days += word.bits.count_ones();
        state.left.last = word.last - word.len as i32;
        Ok(state.left.is_empty())
    }
}

/// The days of a whole batch in one allocation: for each user, a run of words in which bit i is the span's i-th day.
pub struct Calendar {
    span: Span,
    words: Vec<u64>,
}

/// Lets each user's walk fill in that user's part of a [`Calendar`].
pub struct Filling<'a> {
    span: Span,
    words: &'a [Cell<u64>],
}

impl Calendar {
    pub fn new(source: &impl Source, span: Span, users: usize) -> Result<Self> {
        let words = users * span.len().div_ceil(64);
        source.reserve(words * 8)?;
        Ok(Self { span, words: vec![0; words] })
    }

    pub fn question(&mut self) -> Filling<'_> {
        Filling { span: self.span, words: Cell::from_mut(&mut self.words[..]).as_slice_of_cells() }
    }

    fn of(&self, user: usize) -> &[u64] {
        let each = self.span.len().div_ceil(64);
        &self.words[user * each..][..each]
    }

    pub fn count(&self, user: usize) -> usize {
        self.of(user).iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The user's checked-in days, ascending.
    pub fn days(&self, user: usize) -> impl Iterator<Item = Day> {
        self.of(user).iter().zip((self.span.first.0..).step_by(64)).flat_map(|(word, first)| {
            let rests = std::iter::successors(Some(*word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|rest| *rest != 0).map(move |rest| Day(first + rest.trailing_zeros() as i32))
        })
    }
}

impl Question for Filling<'_> {
    /// The next word to fill, and the days that are left.
    type State = (usize, Span);

    fn asked(&self) -> Span {
        self.span
    }

    fn start(&self, index: usize) -> Self::State {
        (index * self.span.len().div_ceil(64), self.span)
    }

    fn step<S: Source>(&self, (at, left): &mut Self::State, days: &mut UserDays<S>) -> Result<bool> {
        let word = days.exactly(Span::new(left.first, left.last.min(left.first + 63)))?;
        if word.bits != 0 {
            self.words[*at].set(word.bits.reverse_bits() >> (64 - word.len));
        }
        (*at, left.first) = (*at + 1, word.last + 1);
        Ok(left.is_empty())
    }
}
