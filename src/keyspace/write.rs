//! Writes that can't be told from the server's own.
//!
//! Strings are changed in place, and only a real change is signalled, notified and replicated. It is replicated as
//! plain commands, so replicas and the AOF need neither a clock nor the module.

use std::any::Any;
use std::ffi::{CStr, c_int, c_longlong};
use std::ops::Range;

use redis_module::key::KeyFlags;
use redis_module::{ContextFlags, RedisString, raw};
use signin_commands::keyspace::{Draft, Edits, Keyspace, RecordKey};
use signin_commands::log::Entry;
use signin_engine::day::Day;
use signin_engine::ids::Seed;
use signin_engine::pattern::Pattern;
use signin_engine::source::Unpaused;
use signin_engine::summaries::{RosterCount, Visit};
use signin_engine::{Error, Result, ensure, error};
use smallvec::SmallVec;

use super::cluster::Slot;
use super::draft::ServerDraft;
use super::gate::{Gate, Permit, Recovery, ServerKeyspace};
use super::key::{Access, OpenHash, OpenKey, ValueType};
use super::meter::Pace;
use super::probe::absent_key;
use super::written::WrittenDays;
use super::{scan, stream};
use crate::api::{CallMode, Context, OK, number_string, server_string};
use crate::summaries;

/// The commands that the module runs or replicates.
pub const PLAIN_COMMANDS: [&CStr; 10] =
    [c"SETBIT", c"BITFIELD", c"SETRANGE", c"PEXPIREAT", c"SET", c"UNLINK", c"HSET", c"HDEL", c"XADD", c"EXISTS"];

/// The most whole bytes that `BITFIELD` can set as one unsigned number.
const LONGEST_BITFIELD: usize = 7;

impl Keyspace for ServerKeyspace<'_> {
    type Hash<'t>
        = OpenHash<'t>
    where
        Self: 't;
    type Permit = Permit;

    fn hash<'t>(&'t self, _: &'t Unpaused, name: &[u8]) -> Result<Option<OpenHash<'t>>> {
        let (key, _) = self.0.open(name, Access::Read, ValueType::Hash)?;
        Ok(key.existed().then(|| OpenHash { key, meter: &self.0.meter, lock: self.0.context().lock() }))
    }

    #[inline]
    fn record<'t>(&'t self, _: &'t Unpaused, pattern: &[u8]) -> Result<RecordKey<OpenHash<'t>>> {
        let key = self.0.open_record(pattern)?;
        Ok(if !key.existed() {
            RecordKey::Missing
        } else if key.is(ValueType::Hash) {
            RecordKey::Hash(OpenHash { key, meter: &self.0.meter, lock: self.0.context().lock() })
        } else if key.is(ValueType::String) {
            RecordKey::String
        } else {
            RecordKey::Other
        })
    }

    #[inline]
    fn map_part<'t>(&'t self, _: &'t Unpaused, name: &[u8]) -> Result<Option<&'t [u8]>> {
        let key = self.0.open_map_part(name, &self.0.permit_without_rights(name)?)?;
        self.0.check_interruption()?;
        // SAFETY: the server doesn't run during the loan, and nothing is written while the keyspace is borrowed.
        Ok(key.existed().then(|| unsafe { &*key.bytes(Access::Read) }))
    }

    fn admit_map_part(&self, name: &[u8]) {
        self.0.admitted_part.replace(Some(name.into()));
    }

    fn random_seed(&self) -> Seed {
        let mut seed = Seed::default();
        // SAFETY: the buffer has that length.
        unsafe { api!(RedisModule_GetRandomBytes)(seed.as_mut_ptr(), seed.len()) };
        seed
    }

    fn visit_few_keys(&self, limit: usize, visit: impl FnMut(&[u8])) -> Result<bool> {
        // While the slot moves, some of its keys are on the other node.
        self.0.check_settled()?;
        self.0.last_permitted.take();
        Ok(scan::visit_few_keys(self.0.context(), limit, visit))
    }

    fn watch_rosters(&self, pattern: &Pattern) {
        let mut written = self.0.written_days.borrow_mut();
        written.get_or_insert_with(WrittenDays::watch).patterns.push(pattern.clone().into_owned());
    }

    fn written_days(&self) -> Vec<Day> {
        self.0.written_days.borrow().iter().flat_map(|written| &written.days).copied().collect()
    }

    fn begin_again(&self, cause: &str) -> Error {
        self.0.interrupt(Recovery::BeginAgain, format_args!("{cause}"));
        self.0.check_interruption().expect_err("an interruption is an error")
    }

    #[inline]
    fn has_slots(&self) -> bool {
        self.0.slot.is_some()
    }

    fn summaries(&self) -> Option<Visit<'_>> {
        Visit::new(self)
    }

    #[inline]
    fn recall_count(&self, name: &[u8]) -> RosterCount {
        let context = self.0.context();
        summaries::store(context.lock()).recall_count(context.database(), name)
    }

    fn remember_count(&self, name: &[u8], count: RosterCount) {
        summaries::remember_count(self.0.context(), name, count);
    }

    #[inline]
    fn begin_write(&self) -> Result<()> {
        self.0.meter.set_pace(Pace::OnePiece("a write runs in one piece; send fewer users at a time"));
        if self.0.in_command() { Ok(()) } else { self.0.check_server_takes_writes() }
    }

    #[inline]
    fn permit_string<'t>(&'t self, _: &'t Unpaused, name: &[u8]) -> Result<(Permit, Option<&'t [u8]>)> {
        let (key, permit) = self.0.open(name, Access::Write, ValueType::String)?;
        // SAFETY: the server doesn't run during the loan, and nothing is written while the keyspace is borrowed.
        let bytes = key.existed().then(|| unsafe { &*key.bytes(Access::Read) });
        self.0.last_permitted.set(Some(key));
        Ok((permit, bytes))
    }

    #[inline]
    fn check_may_write(&self, name: &[u8]) -> Result<()> {
        self.0.check_rights(name, Access::Write, ValueType::Hash).map(drop)
    }

    fn permit_hash(&self, name: &[u8]) -> Result<Permit> {
        Ok(self.0.open(name, Access::Write, ValueType::Hash)?.1)
    }

    fn permit_record(&self, pattern: &[u8]) -> Result<Permit> {
        let permit = self.0.permit_without_rights(pattern)?;
        self.0.open_permitted(pattern, &permit, Access::Write, ValueType::Hash)?;
        Ok(permit)
    }

    fn permit_map_part(&self, name: &[u8], was_read: bool) -> Result<Permit> {
        let permit = self.0.permit_without_rights(name)?;
        if !was_read {
            self.0.open_map_part(name, &permit)?;
        }
        Ok(permit)
    }

    fn permit_stream(&self, name: &[u8]) -> Result<Permit> {
        Ok(self.0.open(name, Access::Write, ValueType::Stream)?.1)
    }

    fn append(&mut self, key: &Permit, entries: &[Entry]) -> Result<()> {
        self.0.last_permitted.take();
        // SAFETY: the permit keeps the name alive and shows that the key is a stream or missing, and no key is open.
        unsafe { stream::append(self.0.context(), self.0.name_of(key), entries) }
    }

    #[inline]
    fn edit_string(
        &mut self,
        permit: &Permit,
        length: usize,
        expiry: Option<i64>,
        edit: impl FnOnce(&mut [u8], &mut Edits),
    ) {
        let context = self.0.context();
        let name = self.0.name_of(permit);
        let key = self.0.last_permitted.take().filter(|key| key.name == name).unwrap_or_else(|| {
            let quiet = KeyFlags::NOSTATS | KeyFlags::NONOTIFY | KeyFlags::NOTOUCH;
            // SAFETY: the name is valid, no other key is open, and this one is dropped before we return.
            unsafe { OpenKey::open(context, name, Access::Write, quiet) }
        });
        let old_length = if key.existed() { key.bytes(Access::Read).len() } else { 0 };
        if old_length < length {
            // SAFETY: the handle is open for writing, and the string only grows.
            assert_eq!(unsafe { api!(RedisModule_StringTruncate)(key.handle, length) }, OK);
        }
        // SAFETY: the string exists, and with the keyspace borrowed mutably nothing else refers to its bytes.
        let bytes = if old_length.max(length) > 0 { unsafe { &mut *key.bytes(Access::Write) } } else { &mut [] };
        let mut edits = Edits::default();
        edit(bytes, &mut edits);
        if !edits.is_empty() {
            replicate(context, &key, bytes, &edits);
            let expiry = expiry.filter(|_| !key.existed());
            expiry.into_iter().for_each(|seconds| expire(context, &key, seconds));
            summaries::note_edits(context, name, &edits);
            announce(context, key, expiry.is_some());
        }
    }

    async fn draft(&self, length: usize) -> Result<Box<dyn Draft>> {
        Ok(Box::new(ServerDraft::new(&self.0.meter, length).await?))
    }

    fn replace(&mut self, key: &Permit, value: Box<dyn Draft>, seconds: Option<u64>) {
        let draft = (value as Box<dyn Any>).downcast::<ServerDraft>().expect("the draft is from this keyspace");
        self.0.last_permitted.take();
        // SAFETY: no key is open, and with the keyspace borrowed mutably no bytes are on loan.
        unsafe { draft.store(self.0.context(), RedisString::new(None, self.0.name_of(key)), seconds) };
    }

    fn replace_map_part(&mut self, key: &Permit, bytes: &[u8]) {
        self.run(c"SET", key, [server_string(bytes)]);
    }

    fn remove(&mut self, key: &Permit) {
        self.run(c"UNLINK", key, []);
    }

    fn set_fields(&mut self, key: &Permit, fields: &[Vec<u8>]) {
        self.run(c"HSET", key, fields.iter().map(|word| server_string(word)));
    }

    fn remove_field(&mut self, key: &Permit, field: &[u8]) {
        self.run(c"HDEL", key, [server_string(field)]);
    }

    #[inline]
    fn signal_pattern(&mut self, pattern: &[u8]) {
        // SAFETY: the context and each name are valid.
        let signal = |name| unsafe { api!(RedisModule_SignalModifiedKey)(self.0.context().raw(), name) };
        match self.0.declared_key(pattern) {
            Some(declared) => signal(declared.raw),
            None => signal(server_string(pattern).inner),
        };
    }
}

impl ServerKeyspace<'_> {
    /// Runs a plain command on a key, and replicates it.
    fn run(&mut self, command: &CStr, key: &Permit, arguments: impl IntoIterator<Item = RedisString>) {
        self.0.last_permitted.take();
        let name = RedisString::new(None, self.0.name_of(key));
        let arguments: Vec<_> = [name].into_iter().chain(arguments).collect();
        // SAFETY: no key is open, and with the keyspace borrowed mutably no bytes are on loan.
        let outcome = unsafe { self.0.context().call(command, CallMode::Write, &arguments) };
        outcome.expect("a key with a permit can be written");
    }
}

impl Gate {
    /// Repeats the checks that the server made when the command began, since it makes none for a timer.
    #[cold]
    fn check_server_takes_writes(&self) -> Result<()> {
        let context = self.context();
        // SAFETY: it takes no arguments.
        let is_paused = unsafe { api!(RedisModule_AvoidReplicaTraffic)() } != 0;
        ensure!(!is_paused, Transient, "the server has paused writes; nothing was stored");
        // A server that evicts is always at its limit, and makes room before the next command.
        let is_full = context.is(ContextFlags::OOM) && !context.is(ContextFlags::EVICTED);
        ensure!(!is_full, OutOfMemory, "command not allowed when used memory > 'maxmemory'; nothing was stored");
        // Removing a key that doesn't exist changes nothing, but is refused wherever a real write would be.
        let key = absent_key(self.slot.as_ref().map(Slot::number), b"");
        // SAFETY: the module never opens this key.
        let outcome = unsafe { context.call(c"UNLINK", CallMode::CheckedLikeAWrite, &[key]) };
        outcome.map(drop).map_err(|cause| error!(Transient, "nothing was written: {cause}"))
    }
}

/// Sends replicas and the AOF the commands that make the same edits to a string that now holds `bytes`.
#[inline]
fn replicate(context: Context, key: &OpenKey, bytes: &[u8], edits: &Edits) {
    let set_bit = |bit: u64, value: c_longlong| {
        let bit = bit as c_longlong;
        // SAFETY: `sll` takes a string and two long longs.
        unsafe {
            api!(RedisModule_Replicate)(context.raw(), c"SETBIT".as_ptr(), c"sll".as_ptr(), key.name, bit, value)
        };
    };
    match edits.set_bits[..] {
        [] => {}
        [bit] => set_bit(bit, 1),
        _ => replicate_many_bits(context, key, &edits.set_bits),
    }
    edits.cleared_bits.iter().for_each(|bit| set_bit(*bit, 0));
    let is_batched = |range: &&Range<usize>| edits.bytes.len() > 1 && (1..=LONGEST_BITFIELD).contains(&range.len());
    if edits.bytes.iter().any(|range| is_batched(&range)) {
        replicate_short_runs(context, key, bytes, edits.bytes.iter().filter(is_batched));
    }
    for range in edits.bytes.iter().filter(|range| !is_batched(range)) {
        let offset = range.start as c_longlong;
        let run = &bytes[range.clone()];
        // SAFETY: `slb` takes a string, a long long, and a buffer with its length.
        unsafe {
            let replicate = api!(RedisModule_Replicate);
            replicate(context.raw(), c"SETRANGE".as_ptr(), c"slb".as_ptr(), key.name, offset, run.as_ptr(), run.len());
        }
    }
}

fn replicate_many_bits(context: Context, key: &OpenKey, bits: &[u64]) {
    let [set, one_bit, one] = [&b"SET"[..], b"u1", b"1"].map(server_string);
    let offsets: Vec<_> = bits.iter().map(|bit| number_string(*bit)).collect();
    let words: Vec<_> = offsets.iter().map(|offset| [set.inner, one_bit.inner, offset.inner, one.inner]).collect();
    replicate_bitfield(context, key, words.as_flattened());
}

/// Sends several runs of a few bytes as one command, which takes half the time and the traffic of one for each.
fn replicate_short_runs<'r>(
    context: Context,
    key: &OpenKey,
    bytes: &[u8],
    runs: impl Iterator<Item = &'r Range<usize>>,
) {
    const TYPES: [&[u8]; LONGEST_BITFIELD] = [b"u8", b"u16", b"u24", b"u32", b"u40", b"u48", b"u56"];
    let set = server_string(b"SET");
    let mut types = [const { None }; LONGEST_BITFIELD];
    let mut numbers = SmallVec::<[_; 16]>::new();
    let mut words = SmallVec::<[_; 16]>::new();
    for run in runs {
        let kind: &RedisString = types[run.len() - 1].get_or_insert_with(|| server_string(TYPES[run.len() - 1]));
        let offset = number_string(8 * run.start as u64);
        let value = number_string(bytes[run.clone()].iter().fold(0, |value, byte| value << 8 | u64::from(*byte)));
        words.push([set.inner, kind.inner, offset.inner, value.inner]);
        numbers.push([offset, value]);
    }
    replicate_bitfield(context, key, words.as_flattened());
}

fn replicate_bitfield(context: Context, key: &OpenKey, words: &[*mut raw::RedisModuleString]) {
    // SAFETY: `sv` takes a string, and an array of strings with its length.
    unsafe {
        let replicate = api!(RedisModule_Replicate);
        replicate(context.raw(), c"BITFIELD".as_ptr(), c"sv".as_ptr(), key.name, words.as_ptr(), words.len());
    }
}

/// Makes a key expire at a time in Unix seconds.
fn expire(context: Context, key: &OpenKey, seconds: i64) {
    let at: c_longlong = seconds * 1000;
    // SAFETY: the handle is open for writing, and `sl` takes a string and a long long.
    unsafe {
        api!(RedisModule_SetAbsExpire)(key.handle, at);
        api!(RedisModule_Replicate)(context.raw(), c"PEXPIREAT".as_ptr(), c"sl".as_ptr(), key.name, at);
    }
}

/// Tells WATCH, client tracking and subscribers of a change. The key is closed first, since another module may react
/// by writing it.
#[inline]
fn announce(context: Context, key: OpenKey, expires: bool) {
    let name = key.name;
    let existed = key.existed();
    drop(key);
    // SAFETY: the context is valid, and the caller's permit keeps the name alive.
    unsafe {
        let notify = |class: c_int, event: &CStr| {
            api!(RedisModule_NotifyKeyspaceEvent)(context.raw(), class, event.as_ptr(), name);
        };
        api!(RedisModule_SignalModifiedKey)(context.raw(), name);
        let notify_of_edit = || notify(raw::REDISMODULE_NOTIFY_STRING, c"setbit");
        // The summaries know which bytes were edited, but not that the key is new.
        if existed {
            summaries::without_notice(name, notify_of_edit)
        } else {
            notify_of_edit()
        }
        if expires {
            notify(raw::REDISMODULE_NOTIFY_GENERIC, c"expire");
        }
    }
}
