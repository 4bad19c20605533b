//! The one error type: a kind that a program can act on, and a sentence for a person.

use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Invalid,
    WrongType,
    Denied,
    CrossSlot,
    /// The same call may well succeed a moment later.
    Transient,
    OutOfMemory,
}

/// Boxed, so that a `Result` on a hot path stays in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(Kind, String)>);

impl Error {
    #[cold]
    pub fn new(kind: Kind, message: fmt::Arguments) -> Self {
        Self(Box::new((kind, message.to_string())))
    }

    pub fn kind(&self) -> Kind {
        self.0.0
    }

    /// Names the argument that the error is about.
    #[cold]
    pub fn about(self, argument: &str) -> Self {
        Self::new(self.kind(), format_args!("{argument}: {self}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

impl std::error::Error for Error {}

/// Builds an [`Error`] from a format string, of kind `Invalid` unless one is named first.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::error::Kind::$kind, format_args!($($message)+))
    };
    ($($message:tt)+) => { $crate::error!(Invalid, $($message)+) };
}

/// Returns an [`error!`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error!($($error)+));
        }
    };
}
