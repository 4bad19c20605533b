//! Hands what was read to a sink, and deals with the bits that stand for no check-in or that the sink can't take.

use std::fmt;

use indicatif::ProgressBar;
use signin_engine::bucket::MAX_USER;
use signin_engine::day::Day;
use signin_engine::text::{Quoted, canonical_decimal};
use signin_engine::{Error, error};

use crate::failure::{Result, failure, tell_user};
use crate::pipeline::check_ins::{CheckIns, Rejection, Sink};

/// This many faults are listed, and the rest are counted.
const LISTED: u64 = 20;

/// What is wrong with every row if the source's layout is.
#[derive(Clone, Copy)]
pub enum Misplaced {
    Days,
    Users,
}

/// As words that follow "the rows may".
impl fmt::Display for Misplaced {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Days => "be on the wrong days",
            Self::Users => "belong to the wrong users",
        })
    }
}

/// Names the key that holds a user's day.
type KeyOf<'a, 'k> = &'a dyn Fn(Day) -> &'k [u8];

/// What to do about bad rows, and how many there were.
pub struct Faults {
    /// Whether to go on after one.
    skips: bool,
    /// How many more to list.
    to_list: u64,
    pub count: u64,
    /// Set if the row that stopped the reading puts the layout in doubt, and so all the rows before it.
    pub doubt: Option<Misplaced>,
}

impl Faults {
    /// The first one stops the reading, unless it `skips` them.
    pub fn new(skips: bool) -> Self {
        Self { skips, to_list: LISTED, count: 0, doubt: None }
    }

    /// For reading keys again, whose faults have been told.
    pub fn ignored() -> Self {
        Self { skips: true, to_list: 0, count: 0, doubt: None }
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
    pub fn add(&mut self, user: &[u8], days: &[Day], key_of: KeyOf) -> Result<()> {
        if days.is_empty() {
            return Ok(());
        }
        // 007 is not taken for 7, who may be another user.
        self.hand_over(user, canonical_decimal(user).filter(|number| *number <= MAX_USER), days, key_of)
    }

    /// Hands over the ascending `days` of a user who is a number. There is at least one.
    #[inline]
    pub fn add_number(&mut self, user: u64, days: &[Day], key_of: KeyOf) -> Result<()> {
        self.hand_over(itoa::Buffer::new().format(user).as_bytes(), Some(user), days, key_of)
    }

    #[inline]
    fn hand_over(&mut self, user: &[u8], number: Option<u64>, days: &[Day], key_of: KeyOf) -> Result<()> {
        match self.sink.add(CheckIns { user, number, days, value: b"", line: None }) {
            Ok(()) => Ok(()),
            Err(Rejection::Failed(failure)) => Err(failure),
            Err(Rejection::Misfit(_)) if days.len() > 1 => {
                days.chunks(1).try_for_each(|day| self.add(user, day, key_of))
            }
            Err(Rejection::Misfit(error)) => {
                let key = Quoted(key_of(days[0]));
                self.fault(error.about(&format!("the key {key} has {} on {}", Quoted(user), days[0])))
            }
        }
    }

    /// As [`Self::fault`], for a bit that can't be there if the layout is right.
    #[cold]
    pub fn fault_of_layout(&mut self, error: Error, doubt: Misplaced) -> Result<()> {
        self.fault(error).inspect_err(|_| self.faults.doubt = Some(doubt))
    }

    /// Stops the reading at a bad row, or lists the row and goes on.
    #[cold]
    pub fn fault(&mut self, error: Error) -> Result<()> {
        if !self.faults.skips {
            return Err(failure!(
                File,
                "{error}\nTo leave out every bad row, give --skip-bad-rows; to leave out whole keys, --skip-keys."
            ));
        }
        self.faults.count += 1;
        if self.faults.to_list > 0 {
            self.faults.to_list -= 1;
            self.bar.suspend(|| tell_user(&error));
        }
        Ok(())
    }
}

/// The error for a check-in on a `day` that has begun in no zone.
#[cold]
pub fn day_to_come(key: &[u8], day: Day) -> Error {
    error!(
        "the key {} has a check-in on {day}, which is after today; if such days are booked ahead, give --to today",
        Quoted(key)
    )
}
