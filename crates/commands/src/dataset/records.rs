//! Holds a call to the records of its patterns: a definition fills its layout in, and a guard only checks it.

use signin_engine::day::Day;
use signin_engine::error::Kind;
use signin_engine::ids::Witness;
use signin_engine::keys::{Keys, User};
use signin_engine::pattern::{Layout, MAX_TEXT};
use signin_engine::slot::{check_same_slot, hashed};
use signin_engine::source::Unpaused;
use signin_engine::text::Quoted;
use signin_engine::{Error, Result, ensure, error};
use smallvec::SmallVec;

use super::layout::LayoutOptions;
use super::meaning::{Dataset, Uses};
use super::numbering::Numbering;
use crate::call::Call;
use crate::keyspace::{Keyspace, RecordKey};
use crate::record::{Record, RecordKind};
use crate::syntax::Opt;
use crate::write_plan::WritePlan;

/// What the record of one pattern says.
struct Recorded<'a> {
    kind: RecordKind,
    layout: LayoutOptions<'a>,
}

impl Recorded<'_> {
    fn is_defined(&self) -> bool {
        self.kind == RecordKind::Defined
    }
}

/// One entry for each of [`Dataset::all_keys`].
type AllRecorded<'a> = SmallVec<[Option<Recorded<'a>>; 3]>;

impl<'a> Dataset<'a> {
    /// Gives each pattern its layout, from the options that the call has `given` and from the records.
    pub(super) fn resolve_layouts(
        &mut self,
        call: &Call<'a>,
        keyspace: &impl Keyspace,
        uses: Uses,
        given: LayoutOptions<'a>,
    ) -> Result<()> {
        let mut recorded = AllRecorded::new();
        recorded.push(match call.record {
            Some(record) => Some(Recorded { kind: record.kind(), layout: recorded_layout(call, record)? }),
            None => None,
        });
        if self.has_further_keys() {
            self.read_further_records(call, keyspace, uses, &mut recorded)?;
        }
        let defined = |index: usize| recorded[index].as_ref().filter(|record| record.is_defined());

        // All rosters of a call number their users alike, so the first one's definition speaks for the others too.
        let first_roster = self.all_keys().position(Keys::are_rosters);
        let defined_numbering = first_roster.and_then(defined).and_then(|record| record.layout.numbering.as_ref());
        let numbering = match (&given.numbering, defined_numbering) {
            (Some(given), Some(defined)) if given.is_part_of(defined) => Some(defined),
            (given, defined) => given.as_ref().or(defined),
        };
        // A key without fields can have no record, so the first pattern's holds its ORIGIN.
        let defined_origin = defined(0).and_then(|record| record.layout.origin);
        let shared_origin = given.origin.or(defined_origin);

        let mut rosters_layout = None;
        for index in 0..recorded.len() {
            let keys = self.keys_at(index);
            let own = defined(index).map(|record| &record.layout);
            let origin = match own {
                Some(own) => given.origin.or(own.origin),
                None if is_in_definition(call, keys) => defined_origin,
                None => shared_origin,
            };
            let layout = LayoutOptions {
                first_bit: given.first_bit.or_else(|| own?.first_bit),
                origin,
                numbering: numbering.cloned(),
            }
            .suiting(keys);
            if let Some(record) = &recorded[index] {
                let recorded_layout = record.layout.suiting(keys);
                // A report that only counts needn't say how users are numbered, but its rosters must agree.
                let may_leave_out = layout.is_empty() && !uses.names_users;
                let expected = match may_leave_out {
                    true if keys.are_rosters() => &*rosters_layout.get_or_insert_with(|| recorded_layout.clone()),
                    true => &recorded_layout,
                    false => &layout,
                };
                if !expected.means_the_same(&recorded_layout) {
                    let error = mismatch(keys, record.kind, &recorded_layout, expected);
                    return Err(self.unless_denied(index, call, keyspace, error));
                }
            }
            self.check_has_days(keys, &layout)?;
            let keys = self.keys_at_mut(index);
            keys.first_bit = layout.first_bit.unwrap_or(0);
            keys.origin = layout.origin.unwrap_or(Day::FIRST);
        }

        // The rosters of COHORT are often older than records are, or were written with SETBIT.
        if !self.other_rosters.is_empty() && !call.options.has(Opt::Cohort) {
            let has_numbering = |record: &Recorded| record.layout.numbering.is_some();
            let numbered = recorded.iter().position(|record| record.as_ref().is_some_and(has_numbering));
            self.numbered_by_record = numbered.map(|index| index as u8);
            for index in recorded.len() - self.other_rosters.len()..recorded.len() {
                self.check_same_days(index, call).map_err(|error| self.unless_denied(index, call, keyspace, error))?;
            }
        }

        // A count needs no ID map, and its user may have no right to one that only the definition names.
        let is_needed =
            |numbering: &&Numbering| uses.names_users || given.numbering.is_some() || numbering.map_name().is_none();
        self.numbering = numbering.filter(is_needed).cloned().unwrap_or(Numbering::Direct);
        if uses.also {
            let layout =
                LayoutOptions { first_bit: given.first_bit, origin: shared_origin, numbering: numbering.cloned() };
            let lacks_record = recorded[..=self.also.len()].iter().any(Option::is_none);
            self.to_record = (lacks_record && !layout.is_empty()).then(|| Box::new(layout));
        }
        Ok(())
    }

    /// Reads the records of all patterns but the first.
    fn read_further_records(
        &mut self,
        call: &Call,
        keyspace: &impl Keyspace,
        uses: Uses,
        recorded: &mut AllRecorded<'a>,
    ) -> Result<()> {
        let mut records = Vec::new();
        for (index, keys) in self.all_keys().enumerate().skip(1) {
            let text = keys.pattern.text();
            // A pattern in another slot is refused later, with a better message than its record would give.
            let is_reachable = !keyspace.has_slots() || check_same_slot(text, hashed(call.key)).is_ok();
            let read = || {
                let record = if uses.records && is_reachable { Record::read(keyspace, text)? } else { None };
                ensure!(
                    record.is_some() || !keys.pattern.has_fields() || !is_in_definition(call, keys),
                    "the definition of {} names {}, whose own record is gone; run SIGNIN.DEFINE again",
                    Quoted(call.key),
                    Quoted(text)
                );
                let layout = record.as_ref().map(|record| LayoutOptions::of_record(record, text)).transpose()?;
                Ok((record, layout))
            };
            let (record, layout) = read().map_err(|error| self.unless_denied(index, call, keyspace, error))?;
            recorded.push(record.as_ref().zip(layout).map(|(record, layout)| Recorded { kind: record.kind(), layout }));
            records.push(record);
        }
        self.further_records = records;
        Ok(())
    }

    /// Refuses a key without dates beside keys that have them, and the other way round.
    fn check_has_days(&self, keys: &Keys, layout: &LayoutOptions) -> Result<()> {
        let has_dates = keys.pattern.layout() != Layout::Plain || layout.origin.is_some();
        let undated = if has_dates { &self.keys } else { keys };
        ensure!(
            has_dates == self.timeline.clock().is_some(),
            "{} has no date fields, but the call's other keys do; add one such as %Y, or give ORIGIN, the day of its \
             bit 0",
            Quoted(undated.pattern.text())
        );
        Ok(())
    }

    /// An error about a record tells what is in it. Records are read without any ACL check, so for a pattern other
    /// than the first, a caller who may not read its keys gets that refusal instead.
    #[cold]
    fn unless_denied(&self, index: usize, call: &Call, keyspace: &impl Keyspace, error: Error) -> Error {
        if index == 0 {
            return error;
        }
        let keys = self.keys_at(index);
        let users = call.options.words(Opt::User).or_else(|| call.options.words(Opt::Users));
        let text = users.map(|users| users[0]).filter(|text| text.len() <= MAX_TEXT).unwrap_or_default();
        let today = self.timeline.past().last.clamp(keys.days().first, keys.days().last);
        let read = |name: &[u8]| Unpaused::run(|unpaused| keyspace.read(unpaused, name).map(drop));
        let refusal = keys.with_name(keys.key(today), User { text, ..User::UNNAMED }, read).err();
        refusal.filter(|refusal| refusal.kind() == Kind::Denied).unwrap_or(error)
    }

    /// Plans a guard for each roster or `%u` pattern that is written with a layout option and has no record, and
    /// puts new `witnesses` in the records of the patterns with their indexes. The caller has checked the right to write
    /// their keys, which is all that this needs.
    #[inline]
    pub fn plan_records<K: Keyspace>(
        &self,
        keyspace: &K,
        plan: &mut WritePlan<K>,
        witnesses: &[(usize, Witness)],
    ) -> Result<()> {
        for (index, witness) in witnesses {
            if let Some(record) = self.record_at(*index) {
                let permit = keyspace.permit_record(self.keys_at(*index).pattern.text())?;
                plan.set_fields(permit, record.with_witness(*witness).fields());
            }
        }
        let Some(layout) = &self.to_record else { return Ok(()) };
        for (index, keys) in self.written().enumerate() {
            let layout = layout.suiting(keys);
            if self.record_at(index).is_none() && keys.need_user() && !layout.is_empty() {
                let text = keys.pattern.text();
                // A history that is stored under the pattern's own text leaves no room for a record.
                if Unpaused::run(|unpaused| {
                    keyspace.record(unpaused, text).map(|key| matches!(key, RecordKey::Missing))
                })? {
                    let witness = witnesses.iter().find(|(other, _)| *other == index).map(|(_, witness)| *witness);
                    let guard = Record::new(RecordKind::Guard, None, witness, &layout.words());
                    plan.set_fields(keyspace.permit_record(text)?, guard.fields());
                }
            }
        }
        Ok(())
    }
}

/// Whether the first pattern's definition names `keys` in `ALSO` or `EXCUSE`.
fn is_in_definition(call: &Call, keys: &Keys) -> bool {
    let mut named = [Opt::Also, Opt::Excuse].into_iter().flat_map(|option| call.defaults.all(option));
    named.any(|words| words[0] == keys.pattern.text())
}

/// The layout in the first pattern's record. A definition's options are parsed already.
fn recorded_layout<'a>(call: &Call<'a>, record: &Record) -> Result<LayoutOptions<'a>> {
    match record.kind() {
        RecordKind::Defined => LayoutOptions::recorded(&call.defaults, call.key),
        RecordKind::Guard => LayoutOptions::recorded(&call.guarded, call.key),
    }
}

#[cold]
fn mismatch(keys: &Keys, kind: RecordKind, recorded: &LayoutOptions, used: &LayoutOptions) -> Error {
    let pattern = Quoted(keys.pattern.text());
    let recorded = recorded.describe(keys);
    let used = used.describe(keys);
    match kind {
        RecordKind::Defined => error!(
            "{pattern} is defined with {recorded}, but this call would use {used}; give all of the call's keys that \
             layout, or change the definition with SIGNIN.DEFINE and REPLACE"
        ),
        RecordKind::Guard => error!(
            "{pattern} was written with {recorded}, but this call would use {used}; give {recorded} on every call, or \
             once to SIGNIN.DEFINE (with REPLACE if the record is wrong)"
        ),
    }
}
