//! Looks at the record of each bucket or shard before the first row goes there.
//!
//! An import can't know ahead which buckets its file has. One whose record disagrees stops it. One that lacks the
//! definition of the others gets it, so that applications can use it like them.

use std::collections::BTreeSet;

use foldhash::HashSet;
use signin_commands::syntax::DEFAULTS;

use crate::dataset::{Definition, KeyPattern, Records};
use crate::failure::{Result, require};
use crate::server::{Call, Server};

/// The parts that an import has reached so far.
pub struct NewParts {
    key: KeyPattern,
    records: Records,
    /// The options that the import's calls give.
    in_use: Definition,
    /// What SIGNIN.DEFINE has said of the other parts, if it has.
    defined: Option<Definition>,
    seen: HashSet<u64>,
}

impl NewParts {
    pub fn new(key: KeyPattern, records: Records, in_use: Definition, defined: Option<Definition>) -> Self {
        Self { key, records, in_use, defined, seen: HashSet::default() }
    }

    /// Checks those of `parts` that were not written before, and returns the calls that define those which need it.
    pub fn check(&mut self, parts: BTreeSet<u64>, server: &mut Server) -> Result<Vec<Call>> {
        let new_parts: Vec<_> = parts.into_iter().filter(|part| self.seen.insert(*part)).collect();
        if new_parts.is_empty() {
            return Ok(Vec::new());
        }
        self.records.read(server, new_parts.iter().copied())?;
        let mut recorded = self.in_use.clone();
        self.records.hold_layout(&mut recorded)?;
        self.records.hold_defaults(&mut recorded)?;
        require!(
            DEFAULTS.iter().all(|option| recorded.values(*option).len() == self.in_use.values(*option).len()),
            Refused,
            "only some buckets of {} are defined, with {recorded}; run signin-cli define on that key to define all",
            self.key.quoted()
        );
        let Some(defined) = &self.defined else { return Ok(Vec::new()) };
        let undefined = new_parts.into_iter().filter(|part| !self.records.has_defaults(*part));
        undefined.map(|part| Ok(defined.define_call(&self.key, part, false)?)).collect()
    }
}
