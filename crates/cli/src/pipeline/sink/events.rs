//! Gives each value of `--split` a target of its own, for a key with date fields.
//!
//! Events can meet in a call only if they number their users alike, and a row's day is known before its value is. So
//! all values of one import have one layout and one clock.

use signin_commands::syntax::{CLOCK, LAYOUT, Opt};
use signin_engine::clock::Clock;
use signin_engine::error;

use super::destination::Recorded;
use super::distinct_values::DistinctValues;
use super::options::Request;
use super::target::Target;
use super::targets::Targets;
use crate::dataset::split_pattern::SplitPattern;
use crate::dataset::{Definition, KeyPattern, Records, describe, means_the_same};
use crate::failure::{Cause, Result, require};
use crate::pipeline::check_ins::Rejection;
use crate::pipeline::key_scan::KeyScan;
use crate::server::Server;

/// The values of one import.
pub struct Events {
    pub pattern: SplitPattern,
    pub also: Vec<SplitPattern>,
    /// The layout and the clock of all values.
    pub shared: Definition,
    /// A connection for the records of new values, since the sender has the other one. `None` in a dry run that could
    /// reach no server.
    pub server: Option<Server>,
    pub values: DistinctValues,
}

impl Events {
    /// The index of the target for `value`, which is added to `targets` if the value is new.
    #[inline]
    pub fn target(
        &mut self,
        value: &[u8],
        targets: &Targets,
        clock: &Clock,
        request: Request,
    ) -> Result<usize, Rejection> {
        if value.is_empty() {
            return Err(error!("the value of --split is missing").into());
        }
        let (index, is_new) = self.values.number(value)?;
        if is_new {
            self.add_target(index, targets, clock, request)?;
        }
        Ok(index)
    }

    fn add_target(&mut self, index: usize, targets: &Targets, clock: &Clock, request: Request) -> Result<()> {
        let name = self.values.name(index);
        let key = KeyPattern::new(&self.pattern.with_name(name))?;
        let mut given = self.shared.clone();
        given.give(Opt::Also, self.also.iter().map(|pattern| pattern.with_name(name)));
        let Recorded { definition, new_parts } = match &mut self.server {
            Some(server) => {
                let mut records = Records::of(&key);
                records.read(server, [0])?;
                Recorded::read(server, &key, records, &given, request)?
            }
            None => Recorded::unchecked(&given),
        };
        for &option in LAYOUT.iter().chain(CLOCK) {
            require!(
                means_the_same(option, definition.values(option), given.values(option)),
                Usage,
                "{} is recorded with {}, but the other values would have {}; give that option for all, or import this \
                 value by itself",
                key.quoted(),
                describe(option, definition.values(option)),
                describe(option, given.values(option))
            );
        }
        let on_cluster = self.server.as_ref().is_some_and(Server::is_cluster);
        targets.set(index, Target::new(key, &definition, clock, on_cluster)?, new_parts);
        Ok(())
    }
}

/// Adds to `given` what the records of the pattern's values on the server agree on: their layout, unless one is given,
/// and their clock. So a new event gets the users and days of the others.
pub fn follow_recorded_values(server: &mut Server, pattern: &SplitPattern, given: &mut Definition) -> Result<()> {
    let records = match recorded_values(server, pattern) {
        // Each value is still held to its own record.
        Err(failure) if failure.cause == Cause::Refused => return Ok(()),
        records => records?,
    };
    let agreed = |option: Opt, needs_all: bool| {
        let mut values = records.iter().map(|record| record.values(option)).filter(|one| needs_all || !one.is_empty());
        let first = values.next().unwrap_or_default();
        values.all(|other| means_the_same(option, first, other)).then_some(first)
    };
    let layout_options = pattern.sample.layout_options();
    if layout_options.iter().all(|option| !given.has(*option) && agreed(*option, true).is_some()) {
        layout_options.iter().for_each(|option| given.give(*option, agreed(*option, true).unwrap_or_default()));
    }
    for &option in CLOCK {
        if !given.has(option) {
            given.give(option, agreed(option, false).unwrap_or_default());
        }
    }
    Ok(())
}

/// The record of each value and part that has one.
fn recorded_values(server: &mut Server, pattern: &SplitPattern) -> Result<Vec<Definition>> {
    let mut scan = KeyScan::start(server, pattern.glob_of_records())?;
    let mut found = Vec::new();
    while let Some(keys) = scan.next_page(server)? {
        for (key, part) in keys.iter().filter_map(|key| pattern.owner_of_record(key)) {
            let mut records = Records::of(&key);
            records.read(server, [part])?;
            found.extend(records.first().map(|(_, record)| record.clone()));
        }
    }
    Ok(found)
}
