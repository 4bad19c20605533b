//! Streaks of days, weeks and months.

use super::days::UserDays;
use super::question::Question;
use super::rules::Rules;
use super::steps::Steps;
use crate::Result;
use crate::day::{Day, Span};
use crate::period::By;
use crate::source::Source;

/// Asks for the length of the streak that ends on `day`. A week or month that holds that day ends early, with it.
#[derive(Clone, Copy, Debug)]
pub struct Streak {
    pub day: Day,
    pub rules: Rules,
}

/// A streak as far as it has been counted, going back in time.
pub struct StreakProgress {
    /// The days or periods that are counted so far.
    pub length: u32,
    /// The latest day that has not been read.
    next: Day,
    /// The steps that were missed since the last one that counted.
    missed: u32,
}

impl Question for Streak {
    type State = StreakProgress;

    fn asked(&self) -> Span {
        // The walk is sure to get past as many steps as are forgiven.
        let forgiven = self.rules.gap as i32 + i32::from(self.rules.grace);
        let first = match self.rules.by {
            By::Day => self.day - forgiven,
            by => by.first_day((by.period(self.day) - forgiven).max(by.period(Day::FIRST))),
        };
        Span::new(self.rules.since.max(first), self.day)
    }

    fn start(&self, _: usize) -> StreakProgress {
        StreakProgress { length: 0, next: self.day, missed: 0 }
    }

    // Most calls take one step. Inlining it saves them 1 to 3% of their instructions.
    #[inline(always)]
    fn step<S: Source>(&self, progress: &mut StreakProgress, days: &mut UserDays<S>) -> Result<bool> {
        let unread = Span::new(self.rules.since, progress.next);
        if unread.is_empty() {
            return Ok(true);
        }
        let is_open = self.rules.grace && progress.next == self.day;
        let (steps, word) = if self.rules.by == By::Day {
            let word = days.back_a_little(unread, self.day - progress.next)?;
            (Steps::of_days(days, word, &self.rules, is_open)?, word)
        } else {
            Steps::of_period(days, unread, &self.rules, is_open)?
        };
        let reach = steps.reach(self.rules.gap, &mut progress.missed);
        progress.length += steps.met_within(reach).count_ones();
        progress.next = word.last - word.len as i32;
        Ok(reach < steps.len)
    }
}

/// Asks for the whole streak of days that a day is part of once it is checked in, later days included.
///
/// It doesn't read the day itself, so it can be asked before the check-in is written. An error then still leaves the
/// data as it was.
pub struct Run {
    before: Streak,
    after: Span,
}

/// The two parts of a [`Run`] as far as they have been counted. The part after the day is counted first.
pub struct RunProgress {
    before: StreakProgress,
    after: u32,
    /// The later days that were missed since the last one that counted.
    missed: u32,
    /// The later days that the streak may still reach.
    unread: Span,
}

impl Run {
    pub fn new(day: Day, today: Day, rules: Rules) -> Self {
        Self { before: Streak { day: day - 1, rules }, after: Span::new(day + 1, today) }
    }
}

impl RunProgress {
    /// The check-ins of the streak that are earlier than the new one.
    pub fn before(&self) -> u32 {
        self.before.length
    }

    /// The check-ins of the whole streak, with the new one.
    pub fn length(&self) -> u32 {
        self.before.length + 1 + self.after
    }
}

impl Question for Run {
    type State = RunProgress;

    fn asked(&self) -> Span {
        self.after
    }

    fn start(&self, index: usize) -> RunProgress {
        RunProgress { before: self.before.start(index), after: 0, missed: 0, unread: self.after }
    }

    // Most calls take one step. Inlining it saves them 1 to 3% of their instructions.
    #[inline(always)]
    fn step<S: Source>(&self, state: &mut RunProgress, days: &mut UserDays<S>) -> Result<bool> {
        let Span { first, last } = state.unread;
        if first > last {
            return self.before.step(&mut state.before, days);
        }
        // Most streaks end soon, so the number of days that are read at once starts at one and doubles.
        let read_ahead = (first - self.after.first).min(63);
        let word = days.exactly(Span::new(first, last.min(first + read_ahead)))?;
        let steps = Steps::of_days(days, word, &self.before.rules, false)?.reversed();
        let reach = steps.reach(self.before.rules.gap, &mut state.missed);
        state.after += steps.met_within(reach).count_ones();
        state.unread.first = if reach < steps.len { last + 1 } else { word.last + 1 };
        Ok(false)
    }
}
