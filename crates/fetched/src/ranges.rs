//! Fetching ranges of strings, in portions that keep the server free for its other clients.

use std::ops::Range;

use redis::Cmd;
use signin_engine::Result;

use crate::link::{Remote, keyed, overtaken};

/// The most bytes that one `GETRANGE` asks for. The server copies so many in well under a tenth of a millisecond.
pub const MAX_RANGE: usize = 256 << 10;
/// The most bytes that one pipeline asks for, since the server may have to buffer them all.
pub const MAX_PIPELINE: usize = 2 << 20;

/// Some bytes of one string.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Extract {
    pub name: Vec<u8>,
    /// It is not empty, and has at most [`MAX_RANGE`] bytes.
    pub range: Range<usize>,
}

impl Extract {
    /// The reply is shorter than the range if the string is.
    pub fn command(&self) -> Cmd {
        let mut command = keyed("GETRANGE", &self.name);
        command.arg(self.range.start).arg(self.range.end - 1);
        command
    }
}

/// The bytes of each of `extracts`, which lay within their strings when those were measured. Check-ins never shorten a
/// string, so one that is shorter now has been removed or replaced, and that is an error.
pub fn fetch(remote: &Remote, extracts: &[Extract]) -> Result<Vec<Vec<u8>>> {
    let mut fetched = Vec::with_capacity(extracts.len());
    while fetched.len() < extracts.len() {
        let rest = &extracts[fetched.len()..];
        let mut bytes = 0;
        let fits = |extract: &&Extract| {
            bytes += extract.range.len();
            bytes <= MAX_PIPELINE
        };
        let commands: Vec<_> = rest.iter().take_while(fits).map(Extract::command).collect();
        for (reply, extract) in remote.ask_all::<Vec<u8>>(&commands).into_iter().zip(rest) {
            let reply = reply?;
            if reply.len() != extract.range.len() {
                return Err(overtaken(&extract.name));
            }
            fetched.push(reply);
        }
    }
    Ok(fetched)
}

/// Cuts `range` of the string `name` into extracts.
pub fn cut(name: &[u8], range: Range<usize>) -> impl Iterator<Item = Extract> {
    let extract = move |start: usize| Extract { name: name.to_vec(), range: start..range.end.min(start + MAX_RANGE) };
    (range.start..range.end).step_by(MAX_RANGE).map(extract)
}
