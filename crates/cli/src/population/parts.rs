//! The buckets or shards that a report goes to, and the options that each must be told.

use std::collections::BTreeSet;

use signin_commands::declaration::{Effect, RowShape};
use signin_commands::syntax::{DEFAULTS, Opt};
use signin_commands::table::Command;

use super::presence;
use super::request::{Input, Request};
use crate::dataset::{Definition, KeyPattern, Records, Split, discover};
use crate::failure::{Failure, Result, require};
use crate::server::Server;

/// The parts of one roster.
pub struct Parts {
    /// In ascending order. A roster without `%b` has only part 0.
    pub indexes: Vec<u64>,
    /// The options that were given, and those of the records.
    pub definition: Definition,
    /// The defaults of the records alone.
    recorded_defaults: Definition,
    records: Records,
}

impl Parts {
    /// The parts of the roster of the `samples`: all its shards, or the first `buckets`, or those that have any of the
    /// samples' keys.
    pub fn find(
        server: &mut Server,
        samples: &[Request],
        given: Definition,
        buckets: Option<u64>,
        allow_missing: bool,
    ) -> Result<Self> {
        let key = KeyPattern::new(&samples[0].key.text)?;
        let mut records = Records::of(&key);
        let mut definition = given;
        let mut read = |server: &mut Server, indexes: &[u64]| -> Result<Split> {
            records.read(server, indexes.iter().copied())?;
            records.hold_layout(&mut definition)?;
            Ok(definition.split())
        };

        let mut indexes = vec![0];
        let mut split = read(server, &indexes)?;
        if key.is_template && !matches!(split, Split::Shards { .. }) {
            indexes = match buckets {
                Some(count) => (0..count).collect(),
                None => discovered(server, samples, allow_missing)?,
            };
            split = read(server, &indexes)?;
        }
        if let Split::Shards { count } = split {
            indexes = (0..count).collect();
            read(server, &indexes)?;
        }
        definition.check_fit(std::slice::from_ref(&key))?;
        records.hold_defaults(&mut definition)?;
        let mut recorded_defaults = Definition::default();
        records.hold_defaults(&mut recorded_defaults)?;

        // Every other default can be spelled out, but few commands take WEEKSTART, although it decides `this-week`.
        if let Some(part) = indexes.iter().rfind(|part| !records.has_defaults(**part)) {
            require!(
                !recorded_defaults.has(Opt::WeekStart),
                Refused,
                "{} {part} of {} lacks the definition of the others, so its weeks would begin on another day; \
                 run signin-cli define on that key{}",
                split.noun(),
                key.quoted(),
                if split.noun() == "bucket" { format!(", with --buckets {}", part + 1) } else { String::new() }
            );
        }
        Ok(Self { indexes, definition, recorded_defaults, records })
    }

    /// Whether the login may read the records, so that a roster without any is known to have none.
    pub fn could_read_records(&self) -> bool {
        !self.records.denied
    }

    /// The whole command for one part.
    pub fn words(&self, request: &Request, part: u64) -> Result<Vec<Vec<u8>>> {
        // A count needs no ID map, and the login may have no right to it.
        let needs_map = matches!(request.report.rows, RowShape::UserRows | RowShape::UserPages)
            || request.command.declaration().effect != Effect::Reads
            || request.has(Opt::Ids);
        let numbering = self.definition.only(|option| match option {
            _ if request.has(option) => false,
            Opt::Bucket => true,
            Opt::Ids | Opt::Shard => needs_map,
            _ => false,
        });
        let defaults = self.missing_defaults(request.command, request, part)?;
        Ok([request.words_for(part)?, numbering.words(part)?, defaults].concat())
    }

    /// The defaults that `command` must spell out for a part that lacks the definition of the others. The options of
    /// `request` replace them, or add to them where they may be repeated.
    pub fn missing_defaults(&self, command: Command, request: &Request, part: u64) -> Result<Vec<Vec<u8>>> {
        if self.records.has_defaults(part) {
            return Ok(Vec::new());
        }
        let is_replaced = |option: Opt| request.has(option) && option.syntax().most == 1;
        let applies =
            |option| DEFAULTS.contains(&option) && command.declaration().accepts(option) && !is_replaced(option);
        Ok(self.recorded_defaults.only(|option| applies(option) && request.has_use_for(option)).words(part)?)
    }

    /// Names the part in which a failure happened, if there are several.
    pub fn blame(&self, part: u64, failure: Failure) -> Failure {
        match self.definition.split() {
            Split::Whole => failure,
            split => failure.about(format_args!("{} {part}", split.noun())),
        }
    }
}

/// The indexes of the buckets that have any of the samples' keys.
fn discovered(server: &mut Server, samples: &[Request], allow_missing: bool) -> Result<Vec<u64>> {
    let templates: BTreeSet<_> = samples.iter().flat_map(Request::templates).collect();
    let found = discover(server, &templates)?;
    match found.is_empty() {
        false => Ok(found.into_iter().collect()),
        // An empty bucket gives the reply its rows of zeros.
        true if allow_missing => Ok(vec![0]),
        true => Err(presence::missing(&Input { option: None, name: &samples[0].key })),
    }
}
