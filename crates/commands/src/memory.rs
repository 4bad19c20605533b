//! A keyspace in a map, for running commands without a server. It also counts what a call does, so that tests can
//! bound the work between two pauses without looking at a clock.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::pin::pin;
use std::rc::Rc;
use std::time::Instant;

use signin_engine::day::Day;
use signin_engine::ids::{Seed, check_not_a_part};
use signin_engine::pattern::Pattern;
use signin_engine::source::{Bitmaps, Input, Source, Unpaused, cost, poll_once};
use signin_engine::text::Quoted;
use signin_engine::{Error, Result, error};

use crate::keyspace::{Draft, Edits, Fields, Keyspace, RecordKey};
use crate::log::Entry;
use crate::options::Words;
use crate::reply::{Reply, Value};
use crate::settings::Settings;
use crate::table::Command;

/// The fields of a hash.
pub type HashFields = BTreeMap<Vec<u8>, Vec<u8>>;

/// The value of a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stored {
    String(Vec<u8>),
    Hash(HashFields),
    /// The values of each entry.
    Stream(Vec<Vec<Vec<u8>>>),
}

/// What a call did between two pauses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slice {
    pub keys_opened: usize,
    /// In the units of [`cost`].
    pub work: usize,
}

/// Keys in memory, with the settings and the time at which commands run on them.
pub struct Memory {
    pub keys: BTreeMap<Vec<u8>, Stored>,
    /// When keys would expire, in Unix seconds. Nothing removes them.
    pub expiries: BTreeMap<Vec<u8>, i64>,
    pub settings: Settings,
    /// In Unix seconds.
    pub now: i64,
    /// Whether to refuse calls that a cluster node would.
    pub has_slots: bool,
    /// A call pauses after this much work.
    pub work_in_a_slice: usize,
    /// The slices of the last call.
    pub slices: Vec<Slice>,
    /// The patterns that the last call signalled.
    pub signalled: Vec<Vec<u8>>,
    /// The slice that is running. It is shared, because the call borrows all the rest.
    slice: Rc<Cell<Slice>>,
    is_writing: Cell<bool>,
    /// The names of the call's inputs, by their IDs.
    inputs: RefCell<Vec<Vec<u8>>>,
    /// The part of an ID map that the call may read as a bitmap.
    admitted_part: RefCell<Option<Vec<u8>>>,
}

impl Default for Memory {
    /// No keys, at noon in UTC on 31 January 2025.
    fn default() -> Self {
        Self {
            keys: BTreeMap::new(),
            expiries: BTreeMap::new(),
            settings: Settings::default(),
            now: 1_738_324_800,
            has_slots: false,
            work_in_a_slice: usize::MAX,
            slices: Vec::new(),
            signalled: Vec::new(),
            slice: Rc::default(),
            is_writing: Cell::new(false),
            inputs: RefCell::default(),
            admitted_part: RefCell::default(),
        }
    }
}

impl Memory {
    /// Runs a call to its end.
    pub fn call(&mut self, command: Command, words: Words) -> Result<Reply> {
        self.signalled.clear();
        self.is_writing.set(false);
        self.inputs.take();
        self.admitted_part.take();
        let settings = self.settings.clone();
        let mut reply = Reply::default();
        let slice = self.slice.clone();
        let mut slices = Vec::new();
        let outcome = {
            let mut running = pin!(command.execute(words, &settings, self.now, self, &mut reply));
            loop {
                let outcome = poll_once(running.as_mut());
                slices.push(slice.take());
                if let Some(outcome) = outcome {
                    break outcome;
                }
            }
        };
        self.slices = slices;
        outcome.map(|()| reply)
    }

    /// Runs a line of words, the first of them a command's name. The reply is written as in `[1, nil, {name: text}]`.
    pub fn run(&mut self, line: &str) -> Result<String> {
        let words: Vec<_> = line.split_whitespace().map(str::as_bytes).collect();
        let (name, words) = words.split_first().ok_or_else(|| error!("the line is empty"))?;
        let command = Command::named(name).ok_or_else(|| error!("unknown command {}", Quoted(name)))?;
        let reply = self.call(command, words)?;
        Ok(show_next(&mut reply.pages().flat_map(|page| page.values())))
    }

    fn string(&self, name: &[u8]) -> Result<Option<&[u8]>> {
        match self.open(name) {
            None => Ok(None),
            Some(Stored::String(bytes)) => Ok(Some(bytes)),
            Some(_) => Err(error!(WrongType, "{} is not a string", Quoted(name))),
        }
    }

    fn open(&self, name: &[u8]) -> Option<&Stored> {
        self.slice.update(|slice| Slice { keys_opened: slice.keys_opened + 1, work: slice.work + cost::LOOKUP });
        self.keys.get(name)
    }
}

/// Writes out the next value, with those that it contains.
fn show_next<'a>(values: &mut impl Iterator<Item = Value<'a>>) -> String {
    match values.next().expect("a reply is whole") {
        Value::Ok => "OK".into(),
        Value::Nil => "nil".into(),
        Value::Integer(number) => number.to_string(),
        Value::Text(text) => String::from_utf8_lossy(text).into(),
        Value::Array(length) => format!("[{}]", (0..length).map(|_| show_next(values)).collect::<Vec<_>>().join(", ")),
        Value::Map(pairs) => {
            let pairs: Vec<_> = (0..pairs).map(|_| format!("{}: {}", show_next(values), show_next(values))).collect();
            format!("{{{}}}", pairs.join(", "))
        }
    }
}

impl Bitmaps for Memory {
    fn bytes<'t>(&'t self, _: &'t Unpaused, input: Input) -> Result<&'t [u8]> {
        match self.keys.get(&self.inputs.borrow()[input.id]) {
            Some(Stored::String(bytes)) => Ok(bytes),
            _ => unreachable!("nothing changes a string while a call reads it"),
        }
    }

    fn spend(&self, work: usize) {
        self.slice.update(|slice| Slice { work: slice.work + work, ..slice });
    }

    fn due(&self) -> Result<bool> {
        Ok(!self.is_writing.get() && self.slice.get().work >= self.work_in_a_slice)
    }
}

impl Source for Memory {
    fn read<'t>(&'t self, _: &'t Unpaused, name: &[u8]) -> Result<Option<&'t [u8]>> {
        if self.admitted_part.borrow().as_deref() != Some(name) {
            check_not_a_part(name)?;
        }
        self.string(name)
    }

    fn keep<'t>(&'t self, unpaused: &'t Unpaused, name: &[u8]) -> Result<Option<(Input, &'t [u8])>> {
        let Some(bytes) = self.read(unpaused, name)? else { return Ok(None) };
        let mut inputs = self.inputs.borrow_mut();
        inputs.push(name.to_vec());
        Ok(Some((Input::new(inputs.len() - 1, bytes), bytes)))
    }

    fn release_keys(&self) {}

    fn reserve(&self, _: usize) -> Result<()> {
        Ok(())
    }

    fn expect(&self, _: usize) -> Result<()> {
        Ok(())
    }

    fn deadline(&self) -> Instant {
        Instant::now()
    }
}

/// An open hash of a [`Memory`].
pub struct OpenHash<'t>(&'t HashFields);

impl Fields for OpenHash<'_> {
    fn count(&self) -> u64 {
        self.0.len() as u64
    }

    fn get<R>(&self, field: &[u8], read: impl FnOnce(&[u8]) -> R) -> Option<R> {
        self.0.get(field).map(|value| read(value))
    }
}

impl Keyspace for Memory {
    type Hash<'t> = OpenHash<'t>;
    /// The key's name.
    type Permit = Vec<u8>;

    fn hash<'t>(&'t self, _: &'t Unpaused, name: &[u8]) -> Result<Option<OpenHash<'t>>> {
        check_not_a_part(name)?;
        match self.open(name) {
            None => Ok(None),
            Some(Stored::Hash(fields)) => Ok(Some(OpenHash(fields))),
            Some(_) => Err(error!(WrongType, "{} is not a hash", Quoted(name))),
        }
    }

    fn record<'t>(&'t self, _: &'t Unpaused, pattern: &[u8]) -> Result<RecordKey<OpenHash<'t>>> {
        Ok(match self.open(pattern) {
            None => RecordKey::Missing,
            Some(Stored::Hash(fields)) => RecordKey::Hash(OpenHash(fields)),
            Some(Stored::String(_)) => RecordKey::String,
            Some(Stored::Stream(_)) => RecordKey::Other,
        })
    }

    fn map_part<'t>(&'t self, _: &'t Unpaused, name: &[u8]) -> Result<Option<&'t [u8]>> {
        self.string(name)
    }

    fn admit_map_part(&self, name: &[u8]) {
        self.admitted_part.replace(Some(name.to_vec()));
    }

    fn random_seed(&self) -> Seed {
        // The standard library keys each of its hashers from the system's source of randomness.
        let [high, low] = [RandomState::new(), RandomState::new()].map(|state| state.hash_one(()));
        (u128::from(high) << 64 | u128::from(low)).to_be_bytes()
    }

    fn visit_few_keys(&self, limit: usize, mut visit: impl FnMut(&[u8])) -> Result<bool> {
        let are_few = self.keys.len() <= limit;
        self.keys.keys().take_while(|_| are_few).for_each(|name| visit(name));
        Ok(are_few)
    }

    /// Nobody else writes while a call runs.
    fn watch_rosters(&self, _: &Pattern) {}

    fn written_days(&self) -> Vec<Day> {
        Vec::new()
    }

    fn begin_again(&self, cause: &str) -> Error {
        error!(Transient, "{cause} during this read; send it again")
    }

    fn has_slots(&self) -> bool {
        self.has_slots
    }

    fn begin_write(&self) -> Result<()> {
        self.is_writing.set(true);
        Ok(())
    }

    fn permit_string<'t>(&'t self, unpaused: &'t Unpaused, name: &[u8]) -> Result<(Vec<u8>, Option<&'t [u8]>)> {
        Ok((name.to_vec(), self.read(unpaused, name)?))
    }

    fn check_may_write(&self, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn permit_hash(&self, name: &[u8]) -> Result<Vec<u8>> {
        Unpaused::run(|unpaused| self.hash(unpaused, name).map(|_| name.to_vec()))
    }

    fn permit_record(&self, pattern: &[u8]) -> Result<Vec<u8>> {
        self.permit_hash(pattern)
    }

    fn permit_map_part(&self, name: &[u8], was_read: bool) -> Result<Vec<u8>> {
        if !was_read {
            self.string(name)?;
        }
        Ok(name.to_vec())
    }

    fn permit_stream(&self, name: &[u8]) -> Result<Vec<u8>> {
        check_not_a_part(name)?;
        match self.open(name) {
            None | Some(Stored::Stream(_)) => Ok(name.to_vec()),
            Some(_) => Err(error!(WrongType, "{} is not a stream", Quoted(name))),
        }
    }

    fn append(&mut self, key: &Vec<u8>, entries: &[Entry]) -> Result<()> {
        if let Stored::Stream(stream) = self.keys.entry(key.clone()).or_insert(Stored::Stream(Vec::new())) {
            stream.extend(entries.iter().map(|entry| entry.with_values(|values| values.map(<[u8]>::to_vec).into())));
        }
        Ok(())
    }

    fn edit_string(
        &mut self,
        key: &Vec<u8>,
        length: usize,
        expiry: Option<i64>,
        edit: impl FnOnce(&mut [u8], &mut Edits),
    ) {
        if length > 0 && !self.keys.contains_key(key) {
            self.keys.insert(key.clone(), Stored::String(Vec::new()));
            self.expiries.extend(expiry.map(|at| (key.clone(), at)));
        }
        match self.keys.get_mut(key) {
            Some(Stored::String(bytes)) => {
                bytes.resize(length.max(bytes.len()), 0);
                edit(bytes, &mut Edits::default());
            }
            _ => edit(&mut [], &mut Edits::default()),
        }
    }

    fn replace(&mut self, key: &Vec<u8>, mut value: Box<dyn Draft>, seconds: Option<u64>) {
        self.remove(key);
        self.keys.insert(key.clone(), Stored::String(value.bytes().to_vec()));
        self.expiries.extend(seconds.map(|seconds| (key.clone(), self.now + seconds as i64)));
    }

    fn replace_map_part(&mut self, key: &Vec<u8>, bytes: &[u8]) {
        self.replace(key, Box::new(bytes.to_vec()), None);
    }

    fn remove(&mut self, key: &Vec<u8>) {
        self.keys.remove(key);
        self.expiries.remove(key);
    }

    fn set_fields(&mut self, key: &Vec<u8>, fields: &[Vec<u8>]) {
        if let Stored::Hash(hash) = self.keys.entry(key.clone()).or_insert(Stored::Hash(HashFields::new())) {
            hash.extend(fields.as_chunks().0.iter().map(|[name, value]| (name.clone(), value.clone())));
        }
    }

    fn remove_field(&mut self, key: &Vec<u8>, field: &[u8]) {
        if let Some(Stored::Hash(hash)) = self.keys.get_mut(key) {
            hash.remove(field);
        }
    }

    fn signal_pattern(&mut self, pattern: &[u8]) {
        self.signalled.push(pattern.to_vec());
    }
}
