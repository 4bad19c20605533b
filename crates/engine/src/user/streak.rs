//! Streaks of days, weeks and months.

use super::{Question, UserDays, lowest};
use crate::Result;
use crate::day::{Day, Rest, Span};
use crate::period::By;
use crate::source::Source;

/// The streak rules, apart from the keys that excuse days.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// The last day is still open, so missing it breaks nothing.
    pub grace: bool,
    pub rest: Rest,
    /// Earlier days don't exist.
    pub since: Day,
}

/// The streak that ends on `day`.
#[derive(Clone, Copy, Debug)]
pub struct Streak {
    pub day: Day,
    pub rules: Rules,
}

/// A walk back in time.
pub struct Walk {
    pub length: u32,
    next: Day,
}

impl Question for Streak {
    type State = Walk;

    fn asked(&self) -> Span {
        Span::new(self.rules.since.max(self.day - i32::from(self.rules.grace)), self.day)
    }

    fn start(&self, _: usize) -> Walk {
        Walk { length: 0, next: self.day }
    }

    #[inline(always)]
    fn step<S: Source>(&self, walk: &mut Walk, days: &mut UserDays<S>) -> Result<bool> {
        let left = Span::new(self.rules.since, walk.next);
        if left.is_empty() {
            return Ok(true);
        }
        let word = days.back_warily(left, self.day - walk.next)?;
        let forgiven = u64::from(self.rules.grace && walk.next == self.day);
        let run = days.unbroken(word, self.rules.rest, forgiven)?.trailing_ones();
        walk.length += (word.bits & lowest(run)).count_ones();
        walk.next = walk.next - run as i32;
        Ok(run < word.len)
    }
}

/// The whole streak that `day` is part of once it is checked in. It doesn't read `day` itself, so it can be asked
/// before the check-in is written, while an error still leaves everything as it was.
pub struct Run {
    before: Streak,
    after: Span,
}

pub struct Around {
    before: Walk,
    after: u32,
    left: Span,
}

impl Run {
    pub fn new(day: Day, today: Day, rules: Rules) -> Self {
        Self { before: Streak { day: day - 1, rules }, after: Span::new(day + 1, today) }
    }
}

impl Around {
    pub fn length(&self) -> u32 {
        self.before.length + 1 + self.after
    }
}

impl Question for Run {
    type State = Around;

    fn asked(&self) -> Span {
        self.after
    }

    fn start(&self, index: usize) -> Around {
        Around { before: self.before.start(index), after: 0, left: self.after }
    }

    #[inline(always)]
    fn step<S: Source>(&self, state: &mut Around, days: &mut UserDays<S>) -> Result<bool> {
        let Span { first, last } = state.left;
        if first > last {
            return self.before.step(&mut state.before, days);
        }
        let word = days.exactly(Span::new(first, last.min(first + (first - self.after.first).min(63))))?;
        let run = (days.unbroken(word, self.before.rules.rest, 0)? << (64 - word.len)).leading_ones();
        state.after += (word.bits & !lowest(word.len - run)).count_ones();
        state.left.first = if run < word.len { last + 1 } else { word.last + 1 };
        Ok(false)
    }
}

/// Consecutive periods with at least `least` days each, up to the one that is cut at the streak's day.
pub struct PeriodStreak {
    pub streak: Streak,
    pub by: By,
    pub least: u32,
}

impl PeriodStreak {
    fn period_up_to(&self, last: Day) -> Span {
        Span::new(self.by.first_day(self.by.period(last)).max(self.streak.rules.since), last)
    }
}

impl Question for PeriodStreak {
    type State = Walk;

    fn asked(&self) -> Span {
        self.period_up_to(self.streak.day)
    }

    fn start(&self, index: usize) -> Walk {
        self.streak.start(index)
    }

    fn step<S: Source>(&self, walk: &mut Walk, days: &mut UserDays<S>) -> Result<bool> {
        let period = self.period_up_to(walk.next);
        if period.is_empty() {
            return Ok(true);
        }
        let met = days.exactly(period)?.bits.count_ones() >= self.least;
        walk.length += u32::from(met);
        walk.next = period.first - 1;
        Ok(!(met || self.streak.rules.grace && period.last == self.streak.day))
    }
}
