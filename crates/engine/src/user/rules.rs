//! The streak rules.
//!
//! A streak is a walk over steps, which are days or else weeks or months. A step is *met* if it has enough check-ins,
//! and then adds one. It is *excused* if it has enough only with the days that may be missed, and is then stepped
//! over. Any other step is *missed*. `steps.rs` applies this to one user, and `population/streak_plan.rs` to everyone.

use crate::day::{Day, Rest, Span};
use crate::period::By;
use crate::text::number;
use crate::{Result, error};

/// The most missed steps in a row that a streak can be told to forgive.
pub const MAX_GAP: u32 = 365;

/// The streak rules, apart from the keys that excuse days.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// Whether the last step is still open, so that it is excused.
    pub grace: bool,
    pub rest: Rest,
    /// No day before this one counts.
    pub since: Day,
    /// How many missed steps in a row are stepped over. Excused ones among them neither count nor end the row.
    pub gap: u32,
    /// What a step is.
    pub by: By,
    pub quota: Quota,
}

/// How many check-ins meet a week or a month.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quota {
    Days(u32),
    /// One on each of its days, even if the walk covers only some of them.
    All,
}

impl Quota {
    /// Reads `all`, or a number of days that a period of this kind can have.
    pub fn parse(text: &[u8], by: By) -> Result<Self> {
        if text.eq_ignore_ascii_case(b"all") {
            return Ok(Self::All);
        }
        let days = number(text, 1..=by.longest()).map_err(|error| error!("{error}; or give all"))?;
        Ok(Self::Days(days as u32))
    }
}

impl Default for Rules {
    /// Days in a row, of which none may be missed.
    fn default() -> Self {
        Self { grace: false, rest: Rest::default(), since: Day::FIRST, gap: 0, by: By::Day, quota: Quota::Days(1) }
    }
}

impl Rules {
    /// Reads the number of steps that a gap may have.
    pub fn parse_gap(text: &[u8]) -> Result<u32> {
        Ok(number(text, 0..=MAX_GAP.into())? as u32)
    }

    /// All days of the step that holds `day`.
    pub(crate) fn step_of(&self, day: Day) -> Span {
        self.by.widen(Span::one(day))
    }

    /// How many check-ins meet the step that has these `days`.
    pub(crate) fn days_needed(&self, days: Span) -> u32 {
        match self.quota {
            Quota::Days(days) => days,
            Quota::All => days.len() as u32,
        }
    }
}
