//! The summary of a range: its checked-in days, and its current and longest streak.

use super::days::UserDays;
use super::question::Question;
use super::rules::Rules;
use super::steps::Steps;
use super::streak::{Streak, StreakProgress};
use crate::Result;
use crate::day::{Day, Span};
use crate::period::By;
use crate::source::Source;

/// Asks for the [`Summary`] of a range.
pub struct Stats {
    span: Span,
    current: Streak,
}

/// Some checked-in days: how many, and the first and last of them. In a streak of weeks or months, the first day of
/// each period stands for it.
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
    /// The steps that were missed since the last one that counted.
    missed: u32,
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
        Summary { all: none, longest: none, current: self.current.start(index), run: none, missed: 0, unread }
    }

    fn step<S: Source>(&self, state: &mut Summary, days: &mut UserDays<S>) -> Result<bool> {
        if state.unread.is_empty() {
            return self.current.step(&mut state.current, days);
        }
        let rules = &self.current.rules;
        let (mut steps, word) = if rules.by == By::Day {
            let word = days.back(state.unread)?;
            (Steps::of_days(days, word, rules, false)?, word)
        } else {
            Steps::of_period(days, state.unread, rules, false)?
        };
        state.all.extend(word.bits, word.last);
        // Each round takes the steps that one streak gets through, and then skips to the next one that is met.
        loop {
            let reach = steps.reach(rules.gap, &mut state.missed);
            state.run.extend(steps.met_within(reach), steps.start);
            if state.run.days > state.longest.days {
                state.longest = state.run;
            }
            if reach == steps.len {
                break;
            }
            state.run = CheckedDays::default();
            state.missed = 0;
            match steps.after(reach).met {
                0 => break,
                met => steps = steps.after(reach + met.trailing_zeros()),
            }
        }
        state.unread.last = word.last - word.len as i32;
        Ok(false)
    }
}
