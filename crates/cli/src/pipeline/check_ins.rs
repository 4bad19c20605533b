//! What flows from a source to a sink.

use signin_engine::Error;
use signin_engine::day::Day;

use crate::failure::Failure;

/// Some days of one user. A row of a file has one day, and a history has many.
#[derive(Clone, Copy)]
pub struct CheckIns<'a> {
    pub user: &'a [u8],
    /// The user as a number, if the source reads them as one.
    pub number: Option<u64>,
    /// In ascending order, and at least one.
    pub days: &'a [Day],
    /// What `--split` puts in place of `%v`. It is empty if there is none.
    pub value: &'a [u8],
    /// Where the row stands, if the source is a file.
    pub line: Option<u64>,
}

/// Why a sink didn't take check-ins.
pub enum Rejection {
    /// One of them has no place in the sink, so it took none. It can go on with others.
    Misfit(Error),
    /// The sink can't go on.
    Failed(Failure),
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        Self::Misfit(error)
    }
}

impl From<Failure> for Rejection {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// Whatever takes check-ins.
pub trait Sink {
    fn add(&mut self, check_ins: CheckIns) -> Result<(), Rejection>;
}
