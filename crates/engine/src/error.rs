//! The one error type: a kind that a program can act on, and a sentence for a person.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The arguments are wrong, or don't suit the data.
    Invalid,
    /// A key holds another type of value.
    WrongType,
    /// The caller's ACL forbids it.
    Denied,
    /// On a cluster, the keys are not all in one slot.
    CrossSlot,
    /// The same call may well succeed a moment later.
    Transient,
    /// The server has no memory to spare for the call.
    OutOfMemory,
}

impl Kind {
    /// The first word of an error reply.
    pub fn code(self) -> &'static str {
        match self {
            Self::Invalid => "ERR",
            Self::WrongType => "WRONGTYPE",
            Self::Denied => "NOPERM",
            Self::CrossSlot => "CROSSSLOT",
            Self::Transient => "TRYAGAIN",
            Self::OutOfMemory => "OOM",
        }
    }
}

/// A [`Kind`] with a message. It is boxed, so that a `Result` is small enough to be returned in registers.
///
/// ```
/// use signin_engine::error;
///
/// let error = error!("{} is too many", 9).about("COUNT");
/// assert_eq!(error.to_string(), "COUNT: 9 is too many");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: Kind,
    message: String,
}

impl Error {
    #[cold]
    pub fn new(kind: Kind, message: fmt::Arguments) -> Self {
        Self(Box::new(Details { kind, message: message.to_string() }))
    }

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    /// Names the argument that the error is about.
    #[cold]
    pub fn about(self, argument: &str) -> Self {
        Self::new(self.kind(), format_args!("{argument}: {self}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.message)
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
