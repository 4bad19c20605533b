//! Counts the check-ins that another sink takes.

use crate::failure::Result;
use crate::pipeline::{CheckIns, Count, Rejection, Sink};

/// A sink in front of another.
pub struct Tally<'a> {
    pub sink: &'a mut dyn Sink,
    pub count: &'a mut Count,
}

impl Sink for Tally<'_> {
    fn add(&mut self, check_ins: CheckIns) -> Result<(), Rejection> {
        self.sink.add(check_ins)?;
        self.count.add(check_ins.days);
        Ok(())
    }
}
