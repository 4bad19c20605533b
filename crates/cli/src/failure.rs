//! What went wrong: a sentence for a person and an exit code for a script.

use std::fmt;
use std::io::{self, Write};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Each cause is its exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The reader of standard output left, as `head` does.
    OutputClosed = 0,
    Refused = 1,
    Usage = 2,
    File = 3,
    Unreachable = 4,
    NoModule = 5,
    /// The destination of a copy lacks check-ins that the source has.
    Differs = 6,
}

/// An error that ends the run.
#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
}

/// Builds a [`Failure`] from a [`Cause`] and a format string.
macro_rules! failure {
    ($cause:ident, $($message:tt)+) => {
        $crate::failure::Failure { cause: $crate::failure::Cause::$cause, message: format!($($message)+) }
    };
}

/// Returns a [`failure!`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($failure:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::failure::failure!($($failure)+));
        }
    };
}

pub(crate) use {failure, require};

/// Prints a line on standard error. Unlike `eprintln!`, it doesn't panic if the reader has left, as `head` does.
pub fn tell_user(message: impl fmt::Display) {
    writeln!(io::stderr(), "{message}").ok();
}

impl Failure {
    /// Whether the server's ACL has refused a command or a key.
    pub fn is_denial(&self) -> bool {
        self.cause == Cause::Refused && self.message.starts_with("NOPERM")
    }

    /// Names what the failure is about.
    pub fn about(self, subject: impl fmt::Display) -> Self {
        Self { message: format!("{subject}: {self}"), ..self }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<signin_engine::Error> for Failure {
    fn from(error: signin_engine::Error) -> Self {
        failure!(Usage, "{error}")
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        let cause = if error.kind() == io::ErrorKind::BrokenPipe { Cause::OutputClosed } else { Cause::File };
        Self { cause, message: error.to_string() }
    }
}

impl From<redis::ParsingError> for Failure {
    fn from(error: redis::ParsingError) -> Self {
        failure!(Refused, "unexpected reply; are signin-cli and the module of one version? ({error})")
    }
}
