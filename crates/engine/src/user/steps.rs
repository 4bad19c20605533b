//! Up to 64 steps of one user's streak, and how far the streak gets through them. `rules.rs` defines the terms.

use super::days::UserDays;
use super::rules::Rules;
use super::word::{Word, lowest};
use crate::Result;
use crate::day::{Day, Span};
use crate::source::Source;

/// Some steps in the order of a walk, with bit 0 for the first.
#[derive(Clone, Copy)]
pub(super) struct Steps {
    pub met: u64,
    /// The steps that are met or excused.
    pub covered: u64,
    pub len: u32,
    /// The first day of the first step.
    pub start: Day,
}

impl Steps {
    /// A step for each day of `word`, going back in time. With `is_open`, the first is excused.
    #[inline]
    pub fn of_days(days: &mut UserDays<impl Source>, word: Word, rules: &Rules, is_open: bool) -> Result<Self> {
        let covered = days.checked_or_excused(word, rules.rest, is_open.into())?;
        Ok(Self { met: word.bits, covered, len: word.len, start: word.last })
    }

    /// The one step of the week or month that `unread` ends in, and those of its days that are in `unread`.
    pub fn of_period(
        days: &mut UserDays<impl Source>,
        unread: Span,
        rules: &Rules,
        is_open: bool,
    ) -> Result<(Self, Word)> {
        let period = rules.step_of(unread.last);
        let needed = rules.days_needed(period);
        let word = days.exactly(period.within(unread))?;
        let is_met = word.bits.count_ones() >= needed;
        let is_covered = is_met || is_open || days.checked_or_excused(word, rules.rest, 0)?.count_ones() >= needed;
        Ok((Self { met: is_met.into(), covered: is_covered.into(), len: 1, start: period.first }, word))
    }

    /// The same days for a walk that goes forward in time.
    #[inline]
    pub fn reversed(self) -> Self {
        let reverse = |bits: u64| bits.reverse_bits() >> (64 - self.len);
        let start = self.start - (self.len as i32 - 1);
        Self { met: reverse(self.met), covered: reverse(self.covered), len: self.len, start }
    }

    /// What is left of a walk back in time after `count` steps, which are fewer than all.
    pub fn after(self, count: u32) -> Self {
        let start = self.start - count as i32;
        Self { met: self.met >> count, covered: self.covered >> count, len: self.len - count, start }
    }

    /// How many of the steps a streak gets through, if it forgives `gap` missed ones in a row. `missed` is the number
    /// since its last met step, and is brought up to date.
    #[inline]
    pub fn reach(self, gap: u32, missed: &mut u32) -> u32 {
        if gap == 0 {
            return self.covered.trailing_ones();
        }
        let mut misses = !self.covered & lowest(self.len);
        let mut met = self.met;
        while misses != 0 {
            let at = misses.trailing_zeros();
            *missed = if met & lowest(at) == 0 { *missed + 1 } else { 1 };
            if *missed > gap {
                return at;
            }
            met &= !lowest(at);
            misses &= misses - 1;
        }
        if met != 0 {
            *missed = 0;
        }
        self.len
    }

    /// The met steps among the first `count`.
    #[inline]
    pub fn met_within(self, count: u32) -> u64 {
        self.met & lowest(count)
    }
}
