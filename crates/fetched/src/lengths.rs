//! How long strings are, and which rosters exist. A missing string has the length 0.

use std::cell::RefCell;

use foldhash::HashMap;
use signin_engine::Result;
use signin_engine::day::{Day, Span};
use signin_engine::pattern::Pattern;

use crate::link::{Remote, keyed};

/// A search for rosters looks at least and at most so many days to either side of the one that is needed.
const LEAST_REACH: usize = 32;
const MOST_REACH: usize = 4096;
/// With more names than this, `EXISTS` first rules out whole runs of so many. A search may go back to 1970.
const NAMES_IN_A_RUN: usize = 256;

/// The lengths that have been asked for so far.
#[derive(Default)]
pub struct Lengths {
    /// An error is kept too, since it concerns only a call that needs that key.
    known: RefCell<HashMap<Vec<u8>, Result<usize>>>,
}

impl Lengths {
    /// `None` if the server has not been asked yet.
    pub fn known(&self, name: &[u8]) -> Option<Result<usize>> {
        self.known.borrow().get(name).cloned()
    }

    pub fn of(&self, remote: &Remote, name: &[u8]) -> Result<usize> {
        self.known(name).unwrap_or_else(|| {
            self.measure(remote, vec![name.to_vec()]);
            self.known.borrow()[name].clone()
        })
    }

    /// The length of the roster `name`, which is that of `day`. The days around it are measured with it, and the more
    /// of them the longer a search has gone on, so that a walk over years takes few round trips.
    pub fn of_roster(&self, remote: &Remote, pattern: &Pattern, day: Day, name: &[u8]) -> Result<usize> {
        if let Some(length) = self.known(name) {
            return length;
        }
        let reach = self.known.borrow().len().clamp(LEAST_REACH, MOST_REACH) as i32;
        let days = Span::new(day - reach, day + reach).days();
        let names = days.filter_map(|day| pattern.with_roster(day, <[u8]>::to_vec));
        let unknown: Vec<_> = names.filter(|name| !self.known.borrow().contains_key(name)).collect();
        let candidates = if unknown.len() > NAMES_IN_A_RUN { self.rule_out(remote, &unknown) } else { unknown };
        self.measure(remote, candidates);
        self.of(remote, name)
    }

    /// Asks for the lengths of `names` in one pipeline.
    pub fn measure(&self, remote: &Remote, names: Vec<Vec<u8>>) {
        let commands: Vec<_> = names.iter().map(|name| keyed("STRLEN", name)).collect();
        self.known.borrow_mut().extend(names.into_iter().zip(remote.ask_all(&commands)));
    }

    /// Notes the runs of `names` in which no key exists, and returns the other names.
    fn rule_out(&self, remote: &Remote, names: &[Vec<u8>]) -> Vec<Vec<u8>> {
        let runs = names.chunks(NAMES_IN_A_RUN);
        let commands: Vec<_> = runs.clone().map(|run| redis::cmd("EXISTS").arg(run).take()).collect();
        let mut candidates = Vec::new();
        for (run, found) in runs.zip(remote.ask_all::<u64>(&commands)) {
            match found {
                Ok(0) => self.known.borrow_mut().extend(run.iter().map(|name| (name.clone(), Ok(0)))),
                // An ACL may deny EXISTS, or some of these days and not those that the call needs.
                _ => candidates.extend_from_slice(run),
            }
        }
        candidates
    }
}
