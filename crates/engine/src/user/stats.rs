//! A range in summary: its days, its ends, and its current and longest streak.

use super::streak::Walk;
use super::{Question, Rules, Streak, UserDays, lowest};
use crate::Result;
use crate::day::{Day, Span};
use crate::source::Source;

pub struct Stats {
    span: Span,
    current: Streak,
}

/// Some checked-in days: how many, and the first and last of them.
#[derive(Clone, Copy, Default)]
pub struct Stretch {
    pub days: u32,
    pub ends: Option<Span>,
}

impl Stretch {
    /// Adds earlier days, given as a word that ends on `last`.
    fn extend(&mut self, bits: u64, last: Day) {
        if bits != 0 {
            let latest = self.ends.map_or(last - bits.trailing_zeros() as i32, |ends| ends.last);
            self.ends = Some(Span::new(last - bits.ilog2() as i32, latest));
            self.days += bits.count_ones();
        }
    }
}

pub struct Summary {
    pub all: Stretch,
    /// The latest of the longest runs.
    pub longest: Stretch,
    pub current: Walk,
    run: Stretch,
    left: Span,
}

impl Stats {
    pub fn new(span: Span, today: Day, rules: Rules) -> Self {
        Self { span, current: Streak { day: span.last.min(today), rules: Rules { since: span.first, ..rules } } }
    }
}

impl Question for Stats {
    type State = Summary;

    fn asked(&self) -> Span {
        self.span
    }

    fn start(&self, index: usize) -> Summary {
        let none = Stretch::default();
        let left = Span::new(self.span.first, self.current.day);
        Summary { all: none, longest: none, current: self.current.start(index), run: none, left }
    }

    fn step<S: Source>(&self, state: &mut Summary, days: &mut UserDays<S>) -> Result<bool> {
        if state.left.is_empty() {
            return self.current.step(&mut state.current, days);
        }
        let word = days.back(state.left)?;
        state.all.extend(word.bits, word.last);
        let (unbroken, mut at) = (days.unbroken(word, self.current.rules.rest, 0)?, 0);
        while at < word.len {
            let run = (unbroken >> at).trailing_ones();
            state.run.extend(word.bits >> at & lowest(run), word.last - at as i32);
            if state.run.days > state.longest.days {
                state.longest = state.run;
            }
            at += run;
            if at < word.len {
                state.run = Stretch::default();
                at += (unbroken >> at).trailing_zeros();
            }
        }
        state.left.last = word.last - word.len as i32;
        Ok(false)
    }
}
