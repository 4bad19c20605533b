//! The records that the server holds for a pattern, one for each part that has any.
//!
//! All parts must agree on the layout. A record without defaults may be a guard, which a write left, so it has no say on
//! the defaults.

use std::collections::BTreeMap;

use redis::{Value, from_redis_value};
use signin_commands::record::{Record, RecordKind};
use signin_commands::syntax::{DEFAULTS, LAYOUT, Opt};
use signin_commands::table::Command;

use super::definition::{Definition, Split, describe, means_the_same};
use super::discovery;
use super::key_pattern::{KeyPattern, fill};
use crate::failure::{Cause, Result, failure, require};
use crate::server::{Call, FailedCall, Server};

/// What has been read of one pattern's records.
pub struct Records {
    pattern: KeyPattern,
    /// `None` for a part that has no record.
    by_part: BTreeMap<u64, Option<Definition>>,
    /// Whether the login may not run SIGNIN.DESCRIBE. The module still holds every call to the records.
    pub denied: bool,
}

impl Records {
    /// None has been read yet.
    pub fn of(pattern: &KeyPattern) -> Self {
        Self { pattern: pattern.clone(), by_part: BTreeMap::new(), denied: false }
    }

    /// Enough records to know the pattern's layout: that of part 0 or else, of a roster, all that can be found.
    pub fn sample(server: &mut Server, pattern: &KeyPattern) -> Result<Self> {
        let mut records = Self::of(pattern);
        records.read(server, [0])?;
        if records.is_empty() && !records.denied && pattern.is_template && pattern.is_roster() {
            match discovery::scan_once(server, &pattern.text) {
                Err(failure) if failure.cause == Cause::Refused => {}
                found => records.read(server, found?)?,
            }
        }
        if let Some(Split::Shards { count }) = records.first().map(|(_, record)| record.split()) {
            records.read(server, 0..count)?;
        }
        Ok(records)
    }

    /// Reads the records of those `parts` that were not read before.
    pub fn read(&mut self, server: &mut Server, parts: impl IntoIterator<Item = u64>) -> Result<()> {
        let parts: Vec<_> = parts.into_iter().filter(|part| !self.denied && !self.by_part.contains_key(part)).collect();
        let name = Command::Describe.declaration().name.as_bytes();
        let call = |part: &u64| Ok(Call::keyed(&[name, &fill(&self.pattern.text, *part)?]));
        let replies = match server.run(&parts.iter().map(call).collect::<Result<Vec<_>>>()?) {
            Ok(replies) => replies,
            Err(FailedCall(_, failure)) if failure.is_denial() => {
                self.denied = true;
                return Ok(());
            }
            Err(FailedCall(_, failure)) => return Err(failure),
        };
        for (part, reply) in parts.into_iter().zip(replies) {
            let words: Option<Vec<String>> = from_redis_value(reply)?;
            let record = words.map(|words| Definition::described(&words, &self.pattern, part)).transpose()?;
            self.by_part.insert(part, record);
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.first().is_none()
    }

    /// The record of the lowest part that has one.
    pub fn first(&self) -> Option<(u64, &Definition)> {
        self.all().next()
    }

    /// Whether the module itself gives calls on this part the defaults.
    pub fn has_defaults(&self, part: u64) -> bool {
        self.by_part.get(&part).is_some_and(|record| record.as_ref().is_some_and(Definition::has_defaults))
    }

    /// Whether SIGNIN.DEFINE made the records, as opposed to writes that left guards.
    pub fn are_definitions(&self, server: &mut Server) -> Result<bool> {
        let Some((part, _)) = self.first() else { return Ok(false) };
        if self.all().any(|(_, record)| record.has_defaults()) {
            return Ok(true);
        }
        // SIGNIN.DESCRIBE shows both kinds alike, so only the stored form tells.
        let stored = match server.one(Call::keyed(&[b"HVALS", &fill(&self.pattern.text, part)?[..]])) {
            Err(failure) if failure.is_denial() => Value::Array(Vec::new()),
            reply => reply?,
        };
        let values: Vec<Vec<u8>> = from_redis_value(stored)?;
        Ok(values.iter().filter_map(|value| Record::decode(value)).any(|record| record.kind() == RecordKind::Defined))
    }

    /// The values that all records give `option`, or `None` if none has a say on it.
    pub fn agreed(&self, option: Opt) -> Result<Option<&[String]>> {
        let mut with_a_say = self.all().filter(|(_, record)| LAYOUT.contains(&option) || record.has_defaults());
        let Some((part, record)) = with_a_say.next() else { return Ok(None) };
        let values = record.values(option);
        match with_a_say.find(|(_, other)| !means_the_same(option, values, other.values(option))) {
            None => Ok(Some(values)),
            Some((other_part, other)) => Err(failure!(
                Refused,
                "the records of {} disagree: {noun} {part} has {}, and {noun} {other_part} has {}; \
                 give the right option to signin-cli define{}",
                self.pattern.quoted(),
                describe(option, values),
                describe(option, other.values(option)),
                if LAYOUT.contains(&option) { " --replace" } else { "" },
                noun = record.split().noun()
            )),
        }
    }

    /// Adds the recorded layout to `definition`, and fails if that has another.
    pub fn hold_layout(&self, definition: &mut Definition) -> Result<()> {
        for &option in self.pattern.layout_options() {
            if let Some(recorded) = self.agreed(option)? {
                self.hold(option, recorded, definition)?;
            }
        }
        Ok(())
    }

    /// Adds the recorded defaults to `definition`, and fails if that has others. Lists of patterns add up instead.
    pub fn hold_defaults(&self, definition: &mut Definition) -> Result<()> {
        for &option in DEFAULTS {
            let Some(recorded) = self.agreed(option)?.filter(|values| !values.is_empty()) else { continue };
            if option.syntax().most > 1 {
                let further = definition.values(option).iter().filter(|value| !recorded.contains(value));
                definition.set(option, recorded.iter().chain(further).cloned().collect());
            } else {
                self.hold(option, recorded, definition)?;
            }
        }
        Ok(())
    }

    /// A key without fields can have no record, so that of the pattern which names it holds its `ORIGIN`.
    pub fn add_shared_origin(&self, further: &[KeyPattern], definition: &mut Definition) -> Result<()> {
        if !definition.has(Opt::Origin) && further.iter().any(|pattern| pattern.layout_options() == [Opt::Origin]) {
            definition.give(Opt::Origin, self.agreed(Opt::Origin)?.unwrap_or_default());
        }
        Ok(())
    }

    fn hold(&self, option: Opt, recorded: &[String], definition: &mut Definition) -> Result<()> {
        if let Some(given) = definition.known(option) {
            require!(
                means_the_same(option, recorded, given),
                Usage,
                "{} is recorded with {}, but this would use {}; leave that option out or, if the record is wrong, \
                 change it with signin-cli define{}",
                self.pattern.quoted(),
                describe(option, recorded),
                describe(option, given),
                if LAYOUT.contains(&option) { " --replace" } else { "" }
            );
        }
        if !recorded.is_empty() || definition.known(option).is_none() {
            definition.set(option, recorded.to_vec());
        }
        Ok(())
    }

    fn all(&self) -> impl Iterator<Item = (u64, &Definition)> {
        self.by_part.iter().filter_map(|(part, record)| Some((*part, record.as_ref()?)))
    }
}

/// Adds the layouts of the `further` patterns of a call to `definition`, which is held to the first one's `records`.
///
/// One call has one `FIRSTBIT`. A history without a record may hold days that count from bit 0, so it doesn't take over
/// another pattern's `FIRSTBIT 1` unless that was `given`.
pub fn hold_to_further_records(
    server: &mut Server,
    records: &Records,
    further: &[KeyPattern],
    given: &Definition,
    definition: &mut Definition,
) -> Result<()> {
    let mut unrecorded = Vec::from_iter(records.is_empty().then_some(&records.pattern));
    for pattern in further {
        let mut own = Records::sample(server, pattern)?;
        if pattern.is_template {
            own.read(server, records.first().map(|(part, _)| part))?;
        }
        own.hold_layout(definition)?;
        unrecorded.extend(own.is_empty().then_some(pattern));
    }
    if let Some(history) = unrecorded.iter().find(|pattern| pattern.layout_options() == [Opt::FirstBit]) {
        require!(
            given.has(Opt::FirstBit) || definition.number(Opt::FirstBit) != Some(1),
            Usage,
            "{} has no record, and another pattern is recorded with FIRSTBIT 1; give --first-bit 1 if both count so",
            history.quoted()
        );
    }
    Ok(())
}
