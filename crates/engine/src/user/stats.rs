//! The summary of a range: its checked-in days, and its current and longest streak.

use super::days::UserDays;
use super::question::Question;
use super::streak::Rules;
use super::streak::Streak;
use super::streak::StreakProgress;
use super::word::lowest;
use crate::Result;
use crate::day::{Day, Span};
use crate::source::Source;

/// Asks for the [`Summary`] of a range.
pub struct Stats {
    span: Span,
    current: Streak,
}

/// Some checked-in days: how many, and the first and last of them.
#[derive(Clone, Copy, Default)]
pub struct CheckedDays {
    pub days: u32,
    pub ends: Option<Span>,
}

impl CheckedDays {
    /// Adds days that are earlier than all so far. Bit i of `bits` stands for the day i days before `last`.
    fn extend(&mut self, bits: u64, last: Day) {
        if bits != 0 {
            let latest = self.ends.map_or(last - bits.trailing_zeros() as i32, |ends| ends.last);
            self.ends = Some(Span::new(last - bits.ilog2() as i32, latest));
            self.days += bits.count_ones();
        }
    }
}

/// The answer to [`Stats`]. The range is read from its end back to its start, and then the current streak is counted.
pub struct Summary {
    /// All checked-in days of the range.
    pub all: CheckedDays,
    /// The longest streak; of several that are equally long, the latest.
    pub longest: CheckedDays,
    /// The streak at the end of the range.
    pub current: StreakProgress,
    /// The streak that the days read last belong to.
    run: CheckedDays,
    unread: Span,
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
        let none = CheckedDays::default();
        let unread = Span::new(self.span.first, self.current.day);
        Summary { all: none, longest: none, current: self.current.start(index), run: none, unread }
    }

    fn step<S: Source>(&self, state: &mut Summary, days: &mut UserDays<S>) -> Result<bool> {
        if state.unread.is_empty() {
            return self.current.step(&mut state.current, days);
        }
        let word = days.back(state.unread)?;
        state.all.extend(word.bits, word.last);
        let covered = days.checked_or_excused(word, self.current.rules.rest, 0)?;
        // Each round takes a run of days that are checked in or excused, and then the missed days before it.
        let mut at = 0;
        while at < word.len {
            let run = (covered >> at).trailing_ones();
            state.run.extend(word.bits >> at & lowest(run), word.last - at as i32);
            if state.run.days > state.longest.days {
                state.longest = state.run;
            }
            at += run;
            if at < word.len {
                state.run = CheckedDays::default();
                at += (covered >> at).trailing_zeros();
            }
        }
        state.unread.last = word.last - word.len as i32;
        Ok(false)
    }
}
