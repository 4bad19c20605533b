//! Streaks of days, weeks and months.

use super::days::UserDays;
use super::question::Question;
use super::word::lowest;
use crate::Result;
use crate::day::{Day, Rest, Span};
use crate::period::By;
use crate::source::Source;

/// The streak rules, apart from the keys that excuse days.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// Whether the last day is still open, so that missing it doesn't end the streak.
    pub grace: bool,
    pub rest: Rest,
    /// No day before this one counts.
    pub since: Day,
}

/// Asks for the length of the streak that ends on `day`.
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
}

impl Question for Streak {
    type State = StreakProgress;

    fn asked(&self) -> Span {
        Span::new(self.rules.since.max(self.day - i32::from(self.rules.grace)), self.day)
    }

    fn start(&self, _: usize) -> StreakProgress {
        StreakProgress { length: 0, next: self.day }
    }

    // Most calls take one step. Inlining it saves them 1 to 3% of their instructions.
    #[inline(always)]
    fn step<S: Source>(&self, progress: &mut StreakProgress, days: &mut UserDays<S>) -> Result<bool> {
        let unread = Span::new(self.rules.since, progress.next);
        if unread.is_empty() {
            return Ok(true);
        }
        let word = days.back_a_little(unread, self.day - progress.next)?;
        let forgiven = u64::from(self.rules.grace && progress.next == self.day);
        let run = days.checked_or_excused(word, self.rules.rest, forgiven)?.trailing_ones();
        progress.length += (word.bits & lowest(run)).count_ones();
        progress.next = progress.next - run as i32;
        Ok(run < word.len)
    }
}

/// Asks for the whole streak that a day is part of once it is checked in, later days included.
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
    /// The later days that the streak may still reach.
    unread: Span,
}

impl Run {
    pub fn new(day: Day, today: Day, rules: Rules) -> Self {
        Self { before: Streak { day: day - 1, rules }, after: Span::new(day + 1, today) }
    }
}

impl RunProgress {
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
        RunProgress { before: self.before.start(index), after: 0, unread: self.after }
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
        let run = (days.checked_or_excused(word, self.before.rules.rest, 0)? << (64 - word.len)).leading_ones();
        state.after += (word.bits & !lowest(word.len - run)).count_ones();
        state.unread.first = if run < word.len { last + 1 } else { word.last + 1 };
        Ok(false)
    }
}

/// Asks how many periods in a row have at least `least` days each. The last period ends early, on the streak's day.
pub struct PeriodStreak {
    pub streak: Streak,
    pub by: By,
    pub least: u32,
}

impl PeriodStreak {
    /// The days that count in the period of `last`, up to `last` itself.
    fn period_up_to(&self, last: Day) -> Span {
        Span::new(self.by.first_day(self.by.period(last)).max(self.streak.rules.since), last)
    }
}

impl Question for PeriodStreak {
    type State = StreakProgress;

    fn asked(&self) -> Span {
        self.period_up_to(self.streak.day)
    }

    fn start(&self, index: usize) -> StreakProgress {
        self.streak.start(index)
    }

    fn step<S: Source>(&self, progress: &mut StreakProgress, days: &mut UserDays<S>) -> Result<bool> {
        let period = self.period_up_to(progress.next);
        if period.is_empty() {
            return Ok(true);
        }
        let met = days.exactly(period)?.bits.count_ones() >= self.least;
        progress.length += u32::from(met);
        progress.next = period.first - 1;
        let is_still_open = self.streak.rules.grace && period.last == self.streak.day;
        Ok(!met && !is_still_open)
    }
}
