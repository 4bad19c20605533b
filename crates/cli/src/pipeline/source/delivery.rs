//! Hands what was read to a sink, and deals with the bits that stand for no check-in or that the sink can't take.

use indicatif::ProgressBar;
use signin_engine::Error;
use signin_engine::bucket::MAX_USER;
use signin_engine::day::Day;
use signin_engine::text::{Quoted, canonical_decimal};

use crate::failure::{Result, failure, tell_user};
use crate::pipeline::check_ins::{CheckIns, Rejection, Sink};

/// This many faults are listed, and the rest are counted.
const LISTED: u64 = 20;

/// What to do about bad rows, and how many there were.
pub struct Faults {
    /// Whether to go on after one.
    skips: bool,
    /// How many more to list.
    to_list: u64,
    pub count: u64,
}

impl Faults {
    /// The first one stops the reading, unless it `skips` them.
    pub fn new(skips: bool) -> Self {
        Self { skips, to_list: LISTED, count: 0 }
    }

    /// For reading keys again, whose faults have been told.
    pub fn ignored() -> Self {
        Self { skips: true, to_list: 0, count: 0 }
    }
}

/// The end of a reader that faces the sink.
pub struct Delivery<'a> {
    pub sink: &'a mut dyn Sink,
    pub faults: &'a mut Faults,
    pub bar: &'a ProgressBar,
    /// What the bar calls this reading.
    pub step: &'a str,
}

impl Delivery<'_> {
    /// Hands over the ascending `days` of one user, of which there may be none.
    #[inline]
    pub fn add(&mut self, user: &[u8], days: &[Day]) -> Result<()> {
        if days.is_empty() {
            return Ok(());
        }
        // 007 is not taken for 7, who may be another user.
        self.hand_over(user, canonical_decimal(user).filter(|number| *number <= MAX_USER), days)
    }

    /// Hands over the ascending `days` of a user who is a number. There is at least one.
    #[inline]
    pub fn add_number(&mut self, user: u64, days: &[Day]) -> Result<()> {
        self.hand_over(itoa::Buffer::new().format(user).as_bytes(), Some(user), days)
    }

    #[inline]
    fn hand_over(&mut self, user: &[u8], number: Option<u64>, days: &[Day]) -> Result<()> {
        match self.sink.add(CheckIns { user, number, days, value: b"", line: None }) {
            Ok(()) => Ok(()),
            Err(Rejection::Failed(failure)) => Err(failure),
            Err(Rejection::Misfit(_)) if days.len() > 1 => days.chunks(1).try_for_each(|day| self.add(user, day)),
            Err(Rejection::Misfit(error)) => self.fault(error.about(&format!("{} on {}", Quoted(user), days[0]))),
        }
    }

    /// Stops the reading at a bad row, or lists the row and goes on.
    #[cold]
    pub fn fault(&mut self, error: Error) -> Result<()> {
        if !self.faults.skips {
            return Err(failure!(File, "{error}\nTo leave such bits out, give --skip-bad-rows."));
        }
        self.faults.count += 1;
        if self.faults.to_list > 0 {
            self.faults.to_list -= 1;
            self.bar.suspend(|| tell_user(&error));
        }
        Ok(())
    }
}
