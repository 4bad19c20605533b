//! How many days of a range are checked in, and which.

use std::cell::Cell;

use bitvec::order::Msb0;
use bitvec::view::BitView;

use super::days::UserDays;
use super::question::Question;
use crate::Result;
use crate::day::{Day, Span};
use crate::source::Source;

/// Asks how many days of a range are checked in.
pub struct Count(pub Span);

/// The answer to a [`Count`], or as much of it as is known.
pub struct Counted {
    pub days: u32,
    unread: Span,
}

impl Question for Count {
    type State = Counted;

    fn asked(&self) -> Span {
        self.0
    }

    fn start(&self, _: usize) -> Counted {
        Counted { days: 0, unread: self.0 }
    }

    // Most calls take one step. Inlining it saves them 1 to 3% of their instructions.
    #[inline(always)]
    fn step<S: Source>(&self, state: &mut Counted, days: &mut UserDays<S>) -> Result<bool> {
        let word = days.back(state.unread)?;
        state.days += word.bits.count_ones();
        state.unread.last = word.last - word.len as i32;
        Ok(state.unread.is_empty())
    }
}

/// The checked-in days of a whole batch of users, in one allocation.
///
/// Each user has the same number of whole words. Counted from the top of the first one, bit i is the span's i-th day.
pub struct Calendar {
    span: Span,
    words: Vec<u64>,
}

/// The question that fills in a [`Calendar`]. All users share it, so each writes their own words through a `Cell`.
pub struct FillCalendar<'a> {
    span: Span,
    words: &'a [Cell<u64>],
}

/// How far one user's part of a [`Calendar`] is filled in.
pub struct FillProgress {
    next_word: usize,
    unread: Span,
}

fn words_per_user(span: Span) -> usize {
    span.len().div_ceil(64)
}

impl Calendar {
    /// An empty calendar. Its memory is charged to `source`.
    pub fn new(source: &impl Source, span: Span, users: usize) -> Result<Self> {
        let words = users * words_per_user(span);
        source.reserve(words * size_of::<u64>())?;
        Ok(Self { span, words: vec![0; words] })
    }

    /// The question to ask of the users, in their order, before the calendar is read.
    pub fn question(&mut self) -> FillCalendar<'_> {
        FillCalendar { span: self.span, words: Cell::from_mut(&mut self.words[..]).as_slice_of_cells() }
    }

    fn words_of(&self, user: usize) -> &[u64] {
        let words = words_per_user(self.span);
        &self.words[user * words..][..words]
    }

    /// The number of checked-in days of the user with this index.
    pub fn count(&self, user: usize) -> usize {
        self.words_of(user).view_bits::<Msb0>().count_ones()
    }

    /// The checked-in days of the user with this index, ascending.
    pub fn days(&self, user: usize) -> impl Iterator<Item = Day> {
        // With bitvec's `iter_ones`, a year's `CALENDAR … BITS` takes three times as many instructions.
        self.words_of(user).iter().zip((self.span.first.0..).step_by(64)).flat_map(|(word, first_day)| {
            // With the earliest day in the lowest bit, each step can clear that bit by a subtraction.
            let remaining = std::iter::successors(Some(word.reverse_bits()), |bits| Some(bits & bits.wrapping_sub(1)));
            remaining.take_while(|bits| *bits != 0).map(move |bits| Day(first_day + bits.trailing_zeros() as i32))
        })
    }
}

impl Question for FillCalendar<'_> {
    type State = FillProgress;

    fn asked(&self) -> Span {
        self.span
    }

    fn start(&self, index: usize) -> FillProgress {
        FillProgress { next_word: index * words_per_user(self.span), unread: self.span }
    }

    fn step<S: Source>(&self, progress: &mut FillProgress, days: &mut UserDays<S>) -> Result<bool> {
        let Span { first, last } = progress.unread;
        let word = days.exactly(Span::new(first, last.min(first + 63)))?;
        if word.bits != 0 {
            self.words[progress.next_word].set(word.bits << (64 - word.len));
        }
        progress.next_word += 1;
        progress.unread.first = word.last + 1;
        Ok(progress.unread.is_empty())
    }
}
