//! Strings that are fetched whole: histories, and the parts of ID maps.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use signin_engine::Result;

use crate::link::Remote;
use crate::ranges::{Extract, MAX_RANGE};

/// A string, or `None` if it is missing or empty.
pub type Whole = Option<Rc<Vec<u8>>>;

/// The strings that have been fetched so far.
#[derive(Default)]
pub struct Strings {
    /// An error is kept too, since it concerns only a call that needs that key.
    known: RefCell<HashMap<Vec<u8>, Result<Whole>>>,
    bytes: Cell<usize>,
}

impl Strings {
    /// `None` if the server has not been asked yet.
    pub fn known(&self, name: &[u8]) -> Option<Result<Whole>> {
        self.known.borrow().get(name).cloned()
    }

    pub fn get(&self, remote: &Remote, name: &[u8]) -> Result<Whole> {
        self.known(name).unwrap_or_else(|| {
            self.fetch(remote, vec![name.to_vec()]);
            self.known.borrow()[name].clone()
        })
    }

    /// Fetches `names` in one pipeline, as far as they are short.
    pub fn fetch(&self, remote: &Remote, names: Vec<Vec<u8>>) {
        let commands: Vec<_> = names.iter().map(|name| range_from(name, 0).command()).collect();
        for (name, start) in names.into_iter().zip(remote.ask_all::<Vec<u8>>(&commands)) {
            let whole = start.and_then(|start| with_rest(remote, &name, start));
            self.bytes.update(|bytes| bytes + whole.as_ref().map_or(0, Vec::len));
            self.known.borrow_mut().insert(name, whole.map(|bytes| (!bytes.is_empty()).then(|| Rc::new(bytes))));
        }
    }

    /// Forgets all strings if they take more than `limit` bytes.
    pub fn keep_within(&self, limit: usize) {
        if self.bytes.get() > limit {
            self.known.take();
            self.bytes.set(0);
        }
    }
}

fn range_from(name: &[u8], start: usize) -> Extract {
    Extract { name: name.to_vec(), range: start..start + MAX_RANGE }
}

/// The whole string, of which `bytes` are the reply to the first range.
fn with_rest(remote: &Remote, name: &[u8], mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    let mut last_reply = bytes.len();
    while last_reply == MAX_RANGE {
        let more: Vec<u8> = remote.ask(&range_from(name, bytes.len()).command())?;
        last_reply = more.len();
        bytes.extend(more);
    }
    Ok(bytes)
}
