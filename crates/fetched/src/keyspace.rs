//! The keyspace of one run of one call. It never pauses: it waits for the server whenever it lacks something.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::time::Instant;

use foldhash::HashSet;
use signin_commands::keyspace::{Draft, Edits, Fields, Keyspace, RecordKey};
use signin_commands::log::Entry;
use signin_engine::day::{Day, Span};
use signin_engine::error::Kind;
use signin_engine::ids::{Seed, check_not_a_part};
use signin_engine::pattern::Pattern;
use signin_engine::source::{Bitmaps, Input, RosterCheck, Source, Unpaused, Wanted};
use signin_engine::summaries::RosterCount;
use signin_engine::text::Quoted;
use signin_engine::{Error, Result, error};

use crate::bit_writes::BitWrite;
use crate::inputs::Inputs;
use crate::known::Known;
use crate::link::{Remote, keyed, overtaken};
use crate::sparse::{self, Roster};
use crate::store::store;
use crate::strings::{Strings, Whole};

/// The most bytes of an ID map's parts that are kept for further lookups.
const MAP_MEMORY: usize = 32 << 20;

/// The keys that a survey has taken as missing, since nothing was known of them.
#[derive(Default)]
pub struct Guesses {
    pub lengths: HashSet<Vec<u8>>,
    pub strings: HashSet<Vec<u8>>,
}

/// Why a call is being run.
pub enum Purpose {
    /// To find the keys that it needs, which are then fetched for many calls at once. If it needs none that are
    /// unknown, this is as good as a run in earnest.
    Survey,
    Earnest,
    /// Its bits have been sent, and not all were new. This says of each whether it was, so that the reply can tell.
    Reply(std::vec::IntoIter<bool>),
}

/// What a run leaves beside its reply.
#[derive(Default)]
pub struct Effects {
    pub guesses: Guesses,
    /// The reply takes all these bits as new.
    pub bit_writes: Vec<BitWrite>,
    /// Set if the call does something that only the module can.
    pub needs_module: Option<Error>,
    /// The first error of a method that has no way to return one. No write is made after it.
    fault: Option<Error>,
}

/// The keys of a server without the module, as one call sees them.
pub struct Fetched<'k, 'l> {
    known: &'k Known<'l>,
    purpose: Purpose,
    effects: RefCell<Effects>,
    inputs: RefCell<Inputs>,
    /// The part of an ID map that the call may read as a bitmap.
    admitted_part: RefCell<Option<Vec<u8>>>,
    /// The name and the bytes of the first part of a map that was opened. That is its head, which every write changes.
    map_head: Cell<Option<(Vec<u8>, Whole)>>,
}

impl<'k, 'l> Fetched<'k, 'l> {
    pub fn new(known: &'k Known<'l>, purpose: Purpose) -> Self {
        Self {
            known,
            purpose,
            effects: RefCell::default(),
            inputs: RefCell::default(),
            admitted_part: RefCell::default(),
            map_head: Cell::default(),
        }
    }

    /// Ends the run, given how the command ended. Returns whether its reply holds, and what else it left.
    pub fn finish(self, outcome: Result<()>) -> (Result<()>, Effects) {
        let fault = self.effects.borrow_mut().fault.take();
        let outcome = match fault.map_or(outcome, Err) {
            // A call that writes has confirmed its inputs already, and may have replaced one since.
            Ok(()) => self.inputs.borrow().confirm(self.remote()),
            Err(error) => Err(self.overtaken_map().unwrap_or(error)),
        };
        (outcome, self.effects.into_inner())
    }

    fn remote(&self) -> &Remote<'l> {
        &self.known.remote
    }

    /// A replica without the module may get the writes of a primary that has it. Parts of a map that are fetched
    /// before and after such a write disagree, which looks like damage.
    fn overtaken_map(&self) -> Option<Error> {
        let (name, head) = self.map_head.take()?;
        Strings::default().get(self.remote(), &name).is_ok_and(|now| now != head).then(|| overtaken(&name))
    }

    fn check_is_bitmap(&self, name: &[u8]) -> Result<()> {
        if self.admitted_part.borrow().as_deref() == Some(name) { Ok(()) } else { check_not_a_part(name) }
    }

    fn is_survey(&self) -> bool {
        matches!(self.purpose, Purpose::Survey)
    }

    /// Notes that the call does `what`, which only the module can, and returns the error for that.
    fn needs_module(&self, what: impl std::fmt::Display) -> Error {
        self.effects.borrow_mut().needs_module.get_or_insert_with(|| error!("{what} needs the signin module")).clone()
    }

    fn note_fault(&self, error: Error) {
        self.effects.borrow_mut().fault.get_or_insert(error);
    }

    /// Makes a change at once, unless the run rests on a guess, has failed, or has made it before.
    fn write_now(&self, write: impl FnOnce(&Remote) -> Result<()>) {
        let is_due = {
            let effects = self.effects.borrow();
            effects.fault.is_none() && effects.guesses.is_empty() && !matches!(self.purpose, Purpose::Reply(_))
        };
        if is_due && let Err(error) = write(self.remote()) {
            self.note_fault(error);
        }
    }

    fn open_hash(&self, name: &[u8]) -> Result<Option<FetchedHash<'_, 'k, 'l>>> {
        let count = self.known.hashes.count(self.remote(), name)?;
        Ok((count > 0).then(|| FetchedHash { keyspace: self, name: name.to_vec(), count }))
    }

    /// The name and the length of the roster of `day`, which must have one in `pattern`.
    fn measure_roster(&self, pattern: &Pattern, day: Day) -> Result<(Vec<u8>, usize)> {
        let name = pattern.with_roster(day, <[u8]>::to_vec).expect("the day has a roster");
        self.check_is_bitmap(&name)?;
        let len = self.known.lengths.of_roster(self.remote(), pattern, day, &name)?;
        Ok((name, len))
    }
}

impl Guesses {
    pub fn is_empty(&self) -> bool {
        self.lengths.is_empty() && self.strings.is_empty()
    }
}

impl Bitmaps for Fetched<'_, '_> {
    /// Only worker threads and summaries ask for a whole input, and this keyspace has neither.
    fn bytes<'t>(&'t self, unpaused: &'t Unpaused, input: Input) -> Result<&'t [u8]> {
        let name = self.inputs.borrow().name_of(input).to_vec();
        let whole = self.known.strings.get(self.remote(), &name)?.filter(|bytes| bytes.len() >= input.len);
        Ok(unpaused.hold(whole.ok_or_else(|| overtaken(&name))?))
    }

    fn piece<'t>(&'t self, unpaused: &'t Unpaused, input: Input, range: Range<usize>) -> Result<&'t [u8]> {
        self.inputs.borrow_mut().piece(self.remote(), unpaused, input, range)
    }

    fn spend(&self, _: usize) {}

    fn due(&self) -> Result<bool> {
        Ok(false)
    }
}

impl Source for Fetched<'_, '_> {
    fn read<'t>(&'t self, unpaused: &'t Unpaused, name: &[u8]) -> Result<Option<&'t [u8]>> {
        self.check_is_bitmap(name)?;
        if self.is_survey() && self.known.strings.known(name).is_none() {
            self.effects.borrow_mut().guesses.strings.insert(name.to_vec());
            return Ok(None);
        }
        Ok(self.known.strings.get(self.remote(), name)?.map(|bytes| unpaused.hold(bytes)))
    }

    fn read_rosters<'t>(
        &'t self,
        unpaused: &'t Unpaused,
        pattern: &Pattern,
        span: Span,
        wanted: Wanted,
        mut visit: impl FnMut(&[u8], Option<&'t [u8]>) -> Result<()>,
    ) -> Result<()> {
        let measured: Vec<_> = span.days().rev().map(|day| self.measure_roster(pattern, day)).collect();
        let readable = measured.iter().map_while(|roster| roster.as_ref().ok());
        let rosters: Vec<_> =
            readable.filter(|(_, len)| *len > 0).map(|(name, len)| Roster { name, len: *len }).collect();
        let users: Vec<_> =
            wanted.queue.iter().map(|index| wanted.batch[*index as usize]).chain([wanted.user]).collect();
        let mut fetched = self.known.sparse.fetch(self.remote(), &rosters, &users, wanted.check)?.into_iter();
        measured.into_iter().try_for_each(|roster| {
            let (name, len) = roster?;
            visit(&name, (len > 0).then(|| fetched.next()).flatten().map(|bytes| unpaused.hold(bytes)))
        })
    }

    fn keep<'t>(&'t self, unpaused: &'t Unpaused, name: &[u8]) -> Result<Option<(Input, &'t [u8])>> {
        self.keep_bitmap(name)?.map(|input| Ok((input, self.bytes(unpaused, input)?))).transpose()
    }

    fn keep_bitmap(&self, name: &[u8]) -> Result<Option<Input>> {
        self.check_is_bitmap(name)?;
        let len = self.known.lengths.of(self.remote(), name)?;
        Ok((len > 0).then(|| self.inputs.borrow_mut().add(name, len)))
    }

    fn keep_roster(&self, pattern: &Pattern, day: Day, check: Option<&dyn RosterCheck>) -> Result<Option<Input>> {
        if !pattern.days().contains(day) {
            return Ok(None);
        }
        let (name, len) = self.measure_roster(pattern, day)?;
        if len == 0 {
            return Ok(None);
        }
        if let Some(check) = check {
            let roster = self.known.sparse.fetch(self.remote(), &[Roster { name: &name, len }], &[], Some(check))?;
            check.check_roster(&name, (*roster[0]).as_ref())?;
        }
        Ok(Some(self.inputs.borrow_mut().add(&name, len)))
    }

    fn longest_piece(&self) -> usize {
        self.inputs.borrow().longest_window()
    }

    fn most_users_in_a_loan(&self) -> usize {
        sparse::MAX_USERS
    }

    fn release_keys(&self) {}

    fn reserve(&self, _: usize) -> Result<()> {
        Ok(())
    }

    fn expect(&self, _: usize) -> Result<()> {
        self.inputs.borrow_mut().reads_all = true;
        Ok(())
    }

    fn deadline(&self) -> Instant {
        Instant::now()
    }
}

/// An open hash, whose fields are fetched as they are needed.
pub struct FetchedHash<'t, 'k, 'l> {
    keyspace: &'t Fetched<'k, 'l>,
    name: Vec<u8>,
    count: u64,
}

impl Fields for FetchedHash<'_, '_, '_> {
    fn count(&self) -> u64 {
        self.count
    }

    fn get<R>(&self, field: &[u8], read: impl FnOnce(&[u8]) -> R) -> Option<R> {
        let value = self.keyspace.known.hashes.field(self.keyspace.remote(), &self.name, field);
        value.map_err(|error| self.keyspace.note_fault(error)).ok()?.map(|value| read(&value))
    }
}

impl<'k, 'l> Keyspace for Fetched<'k, 'l> {
    type Hash<'t>
        = FetchedHash<'t, 'k, 'l>
    where
        Self: 't;
    /// The key's name.
    type Permit = Vec<u8>;

    fn hash<'t>(&'t self, _: &'t Unpaused, name: &[u8]) -> Result<Option<Self::Hash<'t>>> {
        // A new user changes several keys of a map, and two clients doing so with plain commands could share a bit.
        if self.known.checks_in {
            return Err(self.needs_module(format_args!("writing through the ID map {}", Quoted(name))));
        }
        check_not_a_part(name)?;
        self.open_hash(name)
    }

    fn record<'t>(&'t self, _: &'t Unpaused, pattern: &[u8]) -> Result<RecordKey<Self::Hash<'t>>> {
        match self.open_hash(pattern) {
            Ok(hash) => Ok(hash.map_or(RecordKey::Missing, RecordKey::Hash)),
            Err(error) if error.kind() == Kind::WrongType => match self.known.lengths.of(self.remote(), pattern) {
                Ok(_) => Ok(RecordKey::String),
                Err(error) if error.kind() == Kind::WrongType => Ok(RecordKey::Other),
                Err(error) => Err(error),
            },
            Err(error) => Err(error),
        }
    }

    fn map_part<'t>(&'t self, unpaused: &'t Unpaused, name: &[u8]) -> Result<Option<&'t [u8]>> {
        self.known.map_parts.keep_within(MAP_MEMORY);
        let part = self.known.map_parts.get(self.remote(), name)?;
        self.map_head.set(self.map_head.take().or_else(|| Some((name.to_vec(), part.clone()))));
        Ok(part.map(|bytes| unpaused.hold(bytes)))
    }

    fn admit_map_part(&self, name: &[u8]) {
        self.admitted_part.replace(Some(name.to_vec()));
    }

    /// No map is ever written, so nothing rests on this seed.
    fn random_seed(&self) -> Seed {
        self.note_fault(self.needs_module("creating an ID map"));
        Seed::default()
    }

    fn visit_few_keys(&self, _: usize, _: impl FnMut(&[u8])) -> Result<bool> {
        Ok(false)
    }

    fn watch_rosters(&self, _: &Pattern) {
        self.note_fault(self.needs_module("erasing a user"));
    }

    fn written_days(&self) -> Vec<Day> {
        Vec::new()
    }

    fn begin_again(&self, cause: &str) -> Error {
        error!(Transient, "{cause} during this read")
    }

    fn has_slots(&self) -> bool {
        self.known.has_slots
    }

    fn is_remote(&self) -> bool {
        true
    }

    /// Only `WITHORDER` asks, and its count must be taken in the same step as the write.
    fn recall_count(&self, _: &[u8]) -> RosterCount {
        self.note_fault(self.needs_module("WITHORDER"));
        RosterCount::default()
    }

    fn begin_write(&self) -> Result<()> {
        self.inputs.take().confirm(self.remote())
    }

    /// The bytes are zeros of the string's length. The writes that this keyspace makes need no more than the length.
    fn permit_string<'t>(&'t self, unpaused: &'t Unpaused, name: &[u8]) -> Result<(Vec<u8>, Option<&'t [u8]>)> {
        check_not_a_part(name)?;
        if self.is_survey() && self.known.lengths.known(name).is_none() {
            self.effects.borrow_mut().guesses.lengths.insert(name.to_vec());
            return Ok((name.to_vec(), None));
        }
        let len = self.known.lengths.of(self.remote(), name)?;
        let mut blank = self.known.blank.borrow_mut();
        if (**blank).as_ref().len() < len {
            *blank = Rc::new(sparse::zeros(len)?);
        }
        Ok((name.to_vec(), (len > 0).then(|| &unpaused.hold(blank.clone())[..len])))
    }

    /// Only the write itself can tell.
    fn check_may_write(&self, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn permit_hash(&self, name: &[u8]) -> Result<Vec<u8>> {
        check_not_a_part(name)?;
        self.open_hash(name).map(|_| name.to_vec())
    }

    fn permit_record(&self, pattern: &[u8]) -> Result<Vec<u8>> {
        self.permit_hash(pattern)
    }

    fn permit_map_part(&self, _: &[u8], _: bool) -> Result<Vec<u8>> {
        Err(self.needs_module("changing an ID map"))
    }

    fn permit_stream(&self, _: &[u8]) -> Result<Vec<u8>> {
        Err(self.needs_module("LOG"))
    }

    fn append(&mut self, _: &Vec<u8>, _: &[Entry]) -> Result<()> {
        unreachable!("no stream gets a permit");
    }

    fn edit_string(&mut self, _: &Vec<u8>, _: usize, _: Option<i64>, _: impl FnOnce(&mut [u8], &mut Edits)) {
        self.note_fault(self.needs_module("clearing days"));
    }

    fn set_bits(
        &mut self,
        key: &Vec<u8>,
        length: usize,
        expiry: Option<i64>,
        bits: &[u64],
        changed: &mut [u32],
    ) -> bool {
        if let Purpose::Reply(are_new) = &mut self.purpose {
            changed.iter_mut().zip(are_new).for_each(|(changed, is_new)| *changed = is_new.into());
        } else {
            changed.fill(1);
            self.effects.get_mut().bit_writes.push(BitWrite { name: key.clone(), bits: bits.to_vec(), length, expiry });
        }
        changed.contains(&1)
    }

    fn replace(&mut self, key: &Vec<u8>, mut value: Box<dyn Draft>, seconds: Option<u64>) {
        self.write_now(|remote| store(remote, key, value.bytes(), seconds));
    }

    fn replace_map_part(&mut self, _: &Vec<u8>, _: &[u8]) {
        unreachable!("no part of a map gets a permit");
    }

    fn remove(&mut self, key: &Vec<u8>) {
        self.write_now(|remote| remote.ask(&keyed("UNLINK", key)));
    }

    /// A record is written at once, and so before the bits whose layout it guards.
    fn set_fields(&mut self, key: &Vec<u8>, fields: &[Vec<u8>]) {
        for [field, value] in fields.as_chunks().0 {
            self.write_now(|remote| self.known.hashes.set(remote, key, field, value));
        }
    }

    fn remove_field(&mut self, _: &Vec<u8>, _: &[u8]) {
        self.note_fault(self.needs_module("changing an ID map"));
    }

    /// Plain commands signal only the keys that they write.
    fn signal_pattern(&mut self, _: &[u8]) {}
}
