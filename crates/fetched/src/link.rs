//! The way to the server, and its errors as those of a command.

use std::cell::{Cell, RefCell};

use redis::{Arg, Cmd, FromRedisValue, Value, from_redis_value};
use signin_engine::error::Kind;
use signin_engine::text::Quoted;
use signin_engine::{Error, Result, error};

/// The server can't be used. The link knows why.
#[derive(Clone, Copy, Debug)]
pub struct Broken;

/// Sends plain commands to a server or a cluster.
pub trait Link {
    /// Sends `commands` in a pipeline, each to the node that holds its first argument, and returns each one's reply or
    /// error text. It follows redirects, and may send a command more than once.
    fn exchange(&mut self, commands: &[Cmd]) -> Result<Vec<Result<Value, String>>, Broken>;
}

/// A link that the parts of a keyspace share.
pub struct Remote<'l> {
    link: RefCell<&'l mut dyn Link>,
    is_broken: Cell<bool>,
}

impl<'l> Remote<'l> {
    pub fn new(link: &'l mut dyn Link) -> Self {
        Self { link: RefCell::new(link), is_broken: Cell::new(false) }
    }

    /// Fails if the link has ever broken. All answers since then are errors that mean nothing.
    pub fn check(&self) -> Result<(), Broken> {
        if self.is_broken.get() { Err(Broken) } else { Ok(()) }
    }

    /// The answer to each of `commands`.
    pub fn ask_all<T: FromRedisValue>(&self, commands: &[Cmd]) -> Vec<Result<T>> {
        if commands.is_empty() {
            return Vec::new();
        }
        let Ok(answers) = self.check().and_then(|()| self.link.borrow_mut().exchange(commands)) else {
            self.is_broken.set(true);
            return commands.iter().map(|_| Err(error!(Transient, "the server can't be reached"))).collect();
        };
        let read = |(answer, command): (Result<Value, String>, &Cmd)| {
            let reply = answer.map_err(|text| refusal(&text, command))?;
            from_redis_value(reply).map_err(|error| error!("the server sent an unexpected reply: {error}"))
        };
        answers.into_iter().zip(commands).map(read).collect()
    }

    /// The answer to one command.
    pub fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        self.ask_all(std::slice::from_ref(command)).remove(0)
    }
}

/// A command with its key. Further arguments may be added.
pub fn keyed(name: &str, key: &[u8]) -> Cmd {
    let mut command = redis::cmd(name);
    command.arg(key);
    command
}

/// The error for a key that has changed under a call. The caller of [`crate::run`] sends the call again.
pub fn overtaken(name: &[u8]) -> Error {
    error!(Transient, "the key {} was removed or replaced during this call", Quoted(name))
}

/// The server's error `text` for `command`, with the key's name where the server leaves it out.
fn refusal(text: &str, command: &Cmd) -> Error {
    let mut words = command.args_iter().map(|word| if let Arg::Simple(word) = word { word } else { b"" });
    let is_for_a_hash = words.next().is_some_and(|name| name.starts_with(b"H"));
    let key = Quoted(words.next().unwrap_or_default());
    let (code, message) = text.split_once(' ').unwrap_or((text, ""));
    match [Kind::WrongType, Kind::Denied, Kind::OutOfMemory].into_iter().find(|kind| kind.code() == code) {
        Some(Kind::WrongType) => {
            let wanted = if is_for_a_hash { "hash (an ID map or a definition)" } else { "string (a bitmap)" };
            error!(WrongType, "{message}: {key} is not a {wanted}")
        }
        Some(Kind::Denied) => error!(Denied, "{message} (without the module, {key} is reached with plain commands)"),
        Some(kind) => Error::new(kind, format_args!("{message}")),
        None => error!("{text}"),
    }
}
