//! The commands. Each is one declaration and one function in its family's file, and one line in [`COMMANDS`].

/// A [`Handler`] for an `async fn(&Call, &mut Reply) -> Result<()>`.
macro_rules! handler {
    ($function:ident) => {
        $crate::commands::Handler {
            at_once: |call, reply| signin_engine::source::poll_once($function(call, reply)),
            boxed: |call, reply| Box::pin($function(call, reply)),
        }
    };
}

mod call;
mod checkin;
mod clear;
mod everyone;
mod helpers;
mod numbering;
mod population;
mod scope;
mod segments;
mod targets;
mod user;

use std::pin::Pin;

pub use call::Call;
use signin_engine::syntax::{Opt, Value};
use signin_engine::{Error, Result, error};

use crate::reply::Reply;

pub static COMMANDS: &[Command] = &[
    checkin::CHECKIN,
    clear::CLEAR,
    user::CHECKED,
    user::STREAK,
    user::RANGECOUNT,
    user::TIER,
    user::CALENDAR,
    user::STATS,
    population::ACTIVE,
    population::TREND,
    population::RETENTION,
    population::TIERS,
    population::FREQUENCY,
    population::STREAKS,
    population::TOP,
    population::LIFECYCLE,
    segments::SEGMENT,
    segments::SCAN,
    segments::STORE,
    helpers::KEYS,
    helpers::BUCKET,
    helpers::ID,
];

/// Everything about a command: the server's flags, arity, key spec and docs all come from here.
pub struct Command {
    pub name: &'static str,
    pub summary: &'static str,
    pub complexity: &'static str,
    pub effect: Effect,
    /// What the first argument, the one declared key, is called.
    pub key: &'static str,
    /// The arguments that must follow it.
    pub values: &'static [Value],
    /// In groups, so that families can share them.
    pub options: &'static [&'static [Opt]],
    pub handler: Handler,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// Writes the keys of its pattern, in one piece.
    WritesKey,
    /// Reads the keys of its pattern, perhaps in slices, and then writes another.
    WritesElsewhere,
}

type Work<'a> = Pin<Box<dyn Future<Output = Result<()>> + 'a>>;

/// One function, in the two forms in which it is run.
pub struct Handler {
    /// `None` if it had to pause.
    pub at_once: fn(&Call, &mut Reply) -> Option<Result<()>>,
    pub boxed: for<'a> fn(&'a Call<'a>, &'a mut Reply) -> Work<'a>,
}

impl Command {
    #[inline]
    pub fn options(&self) -> impl Iterator<Item = Opt> {
        self.options.iter().flat_map(|group| group.iter().copied())
    }

    /// A keyword among `values` shows that one is missing, which is then the real cause of an error in the options.
    #[cold]
    fn explain(&self, error: Error, values: &[&[u8]]) -> Error {
        let keyword = |word: &&[u8]| Opt::named(word).filter(|option| self.options().any(|own| own == *option));
        let Some(option) = values.iter().find_map(keyword) else { return error };
        let names: Vec<_> = self.values.iter().map(Value::to_string).collect();
        error!(
            "{} comes too early; write {} {} {}, and then the options",
            option.keyword(),
            self.name,
            self.key,
            names.join(" ")
        )
    }

    /// With the command's own name.
    pub fn least_arguments(&self) -> usize {
        2 + self.values.len()
    }

    pub fn takes_more(&self) -> bool {
        !self.options.is_empty() || matches!(self.values.last(), Some(Value::Many(_)))
    }
}
