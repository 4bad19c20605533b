//! The one way to a key.
//!
//! The server routes, checks and tracks only a command's declared key, which for us is usually a pattern. So for every
//! key that a call derives or names, the gate itself checks, in this order:
//!
//! 1. the slot, because a key of another slot would be filed under the wrong one;
//! 2. the caller's ACL;
//! 3. the type;
//! 4. if the key is missing, that its slot is not being moved, or it may merely be on the other node.
//!
//! Bytes are lent straight from the server's strings, and stay valid until the key is written or the server runs. A
//! loan borrows both an `Unpaused` and the [`ServerKeyspace`], which rules out either.
//!
//! What every call runs is always inlined here and in `scheduler/task.rs`, which takes several percent off a short call.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::ptr::null_mut;
use std::rc::Rc;
use std::time::Instant;

use redis_module::key::KeyFlags;
use redis_module::{RedisString, raw};
use signin_commands::declaration::Declaration;
use signin_engine::ids::{check_not_a_part, is_part_name};
use signin_engine::source::cost;
use signin_engine::summaries::KeptBitmap;
use signin_engine::{Error, Result, error};

use super::acl::Acl;
use super::cluster::Slot;
use super::key::{Access, OpenKey, ValueType};
use super::meter::{Meter, Pace, Priority};
use super::opened::{KeyHash, OpenedKeys};
use super::written::WrittenDays;
use crate::api::{Argument, Context, server_string, since_7_2};

/// What can be done for a call whose data has changed under it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recovery {
    /// Running it again from the start gives the right answer.
    BeginAgain,
    /// The server may no longer be the right one to ask, so the client must send it again.
    SendAgain,
}

/// A bitmap that a report reads in every slice.
pub(super) enum Input {
    /// A key, whose `bytes` are valid during the slice with the number `slice`.
    Stored { name: Box<[u8]>, bytes: *const [u8], slice: u64 },
    /// Part of a summary.
    Kept(Rc<KeptBitmap>),
}

/// What a call has to do with summaries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SummaryUse {
    NotYet,
    /// It may hold some.
    Begun,
    /// It has to do without.
    Barred,
}

/// The first argument of the running command.
#[derive(Clone, Copy)]
pub(super) struct DeclaredKey {
    pub raw: *mut raw::RedisModuleString,
    bytes: *const [u8],
}

/// The name of a key that has passed the gate. `None` stands for the declared key.
pub struct Permit(pub(super) Option<RedisString>);

/// One call's access to the database. It is used again for later calls, so that they need no memory of their own.
pub struct Gate {
    pub meter: Meter,
    /// The command's context, or in later slices the timer's. Null between slices.
    context: Cell<*mut raw::RedisModuleCtx>,
    /// Set while the command runs.
    declared: Cell<Option<DeclaredKey>>,
    /// Known once the call has left its command.
    database: Cell<i32>,
    pub(super) slot: Option<Slot>,
    pub(super) acl: Acl,
    /// Counts the slices after the first.
    pub(super) slice: Cell<u64>,
    pub(super) inputs: RefCell<Vec<Input>>,
    /// Whether a report has begun to read its inputs, by which time it has opened all of them.
    pub(super) is_scanning: Cell<bool>,
    pub(super) summary_use: Cell<SummaryUse>,
    pub(super) opened: RefCell<OpenedKeys>,
    /// The key that was last checked for a write. Often it is the only one, and then it needn't be opened again.
    pub(super) last_permitted: Cell<Option<OpenKey>>,
    /// The part of an ID map that the call may read as a bitmap.
    pub(super) admitted_part: RefCell<Option<Box<[u8]>>>,
    pub(super) written_days: RefCell<Option<WrittenDays>>,
    interruption: RefCell<Option<(Recovery, Error)>>,
}

/// The right to read through a gate and, when borrowed mutably, to write.
pub struct ServerKeyspace<'g>(pub(super) &'g Gate);

impl<'g> ServerKeyspace<'g> {
    /// # Safety
    /// No other keyspace on this gate exists while this one does.
    #[inline]
    pub unsafe fn new(gate: &'g Gate) -> Self {
        Self(gate)
    }
}

/// Ends a slice when it is dropped, also after a panic.
struct RunningSlice<'g>(&'g Gate);

impl Drop for RunningSlice<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.last_permitted.take();
        self.0.acl.end_slice();
        self.0.declared.set(None);
        self.0.context.set(null_mut());
    }
}

impl Gate {
    pub fn new(command: &'static Declaration) -> Self {
        Self {
            meter: Meter::default(),
            context: Cell::new(null_mut()),
            declared: None.into(),
            database: 0.into(),
            slot: None,
            acl: Acl::new(command),
            slice: 0.into(),
            inputs: RefCell::default(),
            is_scanning: false.into(),
            summary_use: SummaryUse::NotYet.into(),
            opened: RefCell::default(),
            last_permitted: None.into(),
            admitted_part: RefCell::default(),
            written_days: RefCell::default(),
            interruption: RefCell::default(),
        }
    }

    /// Starts on a new call of `command`, whose first argument is `key`.
    #[inline]
    pub fn begin(&mut self, command: &'static Declaration, key: &[u8], memory_limit: u64) {
        self.meter.begin(if command.report.is_some() { Priority::Report } else { Priority::User }, memory_limit);
        self.slot = Slot::of(key);
        self.summary_use.set(SummaryUse::NotYet);
        self.acl.begin(command);
    }

    /// Forgets what the call has read and reserved, because it has ended or will begin again.
    #[inline(always)]
    pub fn forget_reads(&mut self) {
        self.meter.release_memory();
        if !self.inputs.get_mut().is_empty() {
            self.inputs.take();
        }
        self.is_scanning.set(false);
        self.opened.get_mut().clear();
        *self.admitted_part.get_mut() = None;
        *self.written_days.get_mut() = None;
        *self.interruption.get_mut() = None;
    }

    /// Runs `work` as part of the command that has the arguments `argv`.
    #[inline(always)]
    pub fn during_command<R>(&self, context: Context, argv: &[Argument], work: impl FnOnce() -> R) -> R {
        let _slice = RunningSlice(self);
        self.context.set(context.raw());
        self.acl.begin_command_slice(&argv[0]);
        self.declared.set(Some(DeclaredKey { raw: argv[1].raw(), bytes: argv[1].bytes() }));
        work()
    }

    /// Runs `work` as a later slice, which ends at `deadline`.
    pub fn during_timer<R>(&self, timer: Context, deadline: Instant, work: impl FnOnce() -> Result<R>) -> Result<R> {
        self.check_interruption()?;
        let _slice = RunningSlice(self);
        // SAFETY: the timer's context is valid.
        unsafe { api!(RedisModule_SelectDb)(timer.raw(), self.database.get()) };
        self.context.set(timer.raw());
        self.slice.update(|slice| slice + 1);
        self.meter.set_pace(Pace::Until(deadline));
        self.slot.iter().for_each(Slot::resume);
        work()
    }

    /// Takes from the command what later slices need. Returns false if the call can't leave the command yet, because it
    /// has keys still to open and its user can't be checked later.
    pub fn prepare_to_leave_command(&self, context: Context, argv: &[Argument]) -> bool {
        self.database.set(context.database());
        self.acl.identify(context, &argv[0]);
        self.acl.end_slice();
        !self.acl.is_unlisted() || self.is_scanning.get()
    }

    /// Prepares for the server to run.
    pub fn pause(&self) -> Result<()> {
        let new_keys = self.opened.borrow_mut().end_slice();
        self.meter.reserve(new_keys * OpenedKeys::BYTES_A_KEY)
    }

    pub fn database(&self) -> i32 {
        self.database.get()
    }

    /// Whether the call's answer depends on this key staying as it is.
    pub fn has_opened(&self, key: KeyHash) -> bool {
        self.opened.borrow().contains(key)
    }

    /// Whether the running slice has opened this key for the first time.
    pub fn has_opened_in_this_slice(&self, key: KeyHash) -> bool {
        self.opened.borrow().is_in_this_slice(key)
    }

    pub fn note_deletion(&self, name: &[u8]) {
        self.slot.iter().for_each(|slot| slot.note_deletion(name));
    }

    /// Takes note that somebody else has written the key `name`.
    pub fn note_write(&self, name: &[u8]) {
        self.written_days.borrow_mut().iter_mut().for_each(|written| written.note(name));
    }

    /// Makes the call fail before it reads any more.
    pub fn interrupt(&self, recovery: Recovery, cause: fmt::Arguments) {
        let mut interruption = self.interruption.borrow_mut();
        if interruption.is_none() || recovery == Recovery::SendAgain {
            *interruption = Some((recovery, error!(Transient, "{cause} during this read; send it again")));
        }
    }

    /// Keeps the call from using summaries. Returns true if it may hold some, in which case it has to begin again.
    pub fn bar_summaries(&self) -> bool {
        // Beginning again would lose the interruption, which ends the call in its next slice anyway.
        self.check_interruption().is_ok() && self.summary_use.replace(SummaryUse::Barred) == SummaryUse::Begun
    }

    /// Whether the call was interrupted in a way that running it again would mend.
    pub fn can_begin_again(&self) -> bool {
        matches!(*self.interruption.borrow(), Some((Recovery::BeginAgain, _))) && !self.acl.is_unlisted()
    }

    #[inline(always)]
    pub(super) fn check_interruption(&self) -> Result<()> {
        match &*self.interruption.borrow() {
            None => Ok(()),
            Some((_, error)) => Err(error.clone()),
        }
    }

    #[inline]
    pub(super) fn context(&self) -> Context<'_> {
        assert!(!self.context.get().is_null(), "keys are only used during a slice");
        // SAFETY: the pointer is only set while its callback runs, and the methods that use it don't outlast that.
        unsafe { Context::new(self.context.get()) }
    }

    #[inline]
    pub(super) fn in_command(&self) -> bool {
        self.declared.get().is_some()
    }

    /// The declared key, if the command still runs and `name` is its name.
    #[inline]
    pub(super) fn declared_key(&self, name: &[u8]) -> Option<DeclaredKey> {
        // SAFETY: the declared key is forgotten when the command returns.
        self.declared.get().filter(|declared| unsafe { &*declared.bytes } == name)
    }

    /// The name that a permit stands for.
    #[inline]
    pub(super) fn name_of(&self, permit: &Permit) -> *mut raw::RedisModuleString {
        self.or_declared(permit.0.as_ref())
    }

    #[inline]
    fn or_declared(&self, name: Option<&RedisString>) -> *mut raw::RedisModuleString {
        match name {
            Some(name) => name.inner,
            None => self.declared.get().expect("a permit is used in the slice that gave it").raw,
        }
    }

    /// Opens a key that is missing or of the `wanted` type, after all checks.
    #[inline(always)]
    pub(super) fn open(&self, name: &[u8], access: Access, wanted: ValueType) -> Result<(OpenKey, Permit)> {
        // The server has checked the declared key.
        let permit = if self.declared_key(name).is_some() && self.acl.command_covers(access) && !is_part_name(name) {
            Permit(None)
        } else {
            self.check_rights(name, access, wanted)?
        };
        Ok((self.open_permitted(name, &permit, access, wanted)?, permit))
    }

    #[inline]
    pub(super) fn check_rights(&self, name: &[u8], access: Access, wanted: ValueType) -> Result<Permit> {
        if is_part_name(name) && access == Access::Read && self.admitted_part.borrow().as_deref() == Some(name) {
            return self.permit_without_rights(name);
        }
        let string = server_string(name);
        self.check_slot_and_acl(name, &string, access, wanted)?;
        Ok(Permit(Some(string)))
    }

    /// Like [`Self::open`], to read a string whose name is a server string already.
    #[inline]
    pub(super) fn open_by_string(&self, name: &[u8], string: &RedisString) -> Result<OpenKey> {
        self.check_slot_and_acl(name, string, Access::Read, ValueType::String)?;
        self.open_checked(name, Some(string), Access::Read, ValueType::String)
    }

    /// `string` is `name` as a server string.
    #[inline]
    fn check_slot_and_acl(&self, name: &[u8], string: &RedisString, access: Access, wanted: ValueType) -> Result<()> {
        check_not_a_part(name)?;
        if let Some(slot) = &self.slot {
            slot.check_key(name)?;
        }
        let is_needed_later = access == Access::Write || wanted == ValueType::Hash;
        if let Err(refusal) = self.acl.check(self.context(), string, access, self.in_command(), is_needed_later) {
            // An unlisted user is checked by a call that also fails while the slot moves.
            if self.acl.is_unlisted() {
                self.check_settled()?;
            }
            return Err(refusal);
        }
        Ok(())
    }

    /// Lets a key of the call's slot through whatever the caller's ACL, because their right to another key covers it.
    #[inline]
    pub(super) fn permit_without_rights(&self, name: &[u8]) -> Result<Permit> {
        if self.declared_key(name).is_some() {
            return Ok(Permit(None));
        }
        self.slot.iter().try_for_each(|slot| slot.check_key(name))?;
        Ok(Permit(Some(server_string(name))))
    }

    /// Opens the key that would hold a pattern's record, whatever its type. Every call does, and most find nothing.
    #[inline]
    pub(super) fn open_record(&self, pattern: &[u8]) -> Result<OpenKey> {
        let permit = self.permit_without_rights(pattern)?;
        self.last_permitted.take();
        let quiet = KeyFlags::NOSTATS | KeyFlags::NONOTIFY;
        // SAFETY: the name is valid, and the key is only read.
        let key = unsafe { OpenKey::open(self.context(), self.name_of(&permit), Access::Read, quiet) };
        if let Some(slot) = self.slot.as_ref().filter(|_| !key.existed()) {
            match permit.0 {
                None => slot.check_not_arriving(self.context())?,
                Some(_) => self.check_settled()?,
            }
        }
        Ok(key)
    }

    /// Opens a part of an ID map whose name has passed the gate. It isn't noted among the keys that the call has opened,
    /// because a map replaces its parts as it grows.
    #[inline]
    pub(super) fn open_map_part(&self, name: &[u8], permit: &Permit) -> Result<OpenKey> {
        self.meter.spend(cost::LOOKUP);
        self.last_permitted.take();
        let quiet = KeyFlags::NOSTATS | KeyFlags::NONOTIFY;
        // SAFETY: the name is valid, and the key is only read.
        let key = unsafe { OpenKey::open(self.context(), self.name_of(permit), Access::Read, quiet) };
        key.check_type(ValueType::String, name)?;
        if !key.existed() {
            self.check_settled()?;
        } else if !since_7_2() && !self.in_command() {
            // Redis 7.0 lets time pass during a timer, so a part that was given a TTL could expire while it is on loan.
            self.opened.borrow_mut().add_for_this_slice(KeyHash::of(name));
        }
        Ok(key)
    }

    /// Makes the checks that follow those of the slot and the ACL, and opens the key.
    #[inline]
    pub(super) fn open_permitted(
        &self,
        name: &[u8],
        permit: &Permit,
        access: Access,
        wanted: ValueType,
    ) -> Result<OpenKey> {
        self.open_checked(name, permit.0.as_ref(), access, wanted)
    }

    /// `string` is `name` as a server string, or `None` for the declared key.
    #[inline(always)]
    fn open_checked(
        &self,
        name: &[u8],
        string: Option<&RedisString>,
        access: Access,
        wanted: ValueType,
    ) -> Result<OpenKey> {
        #[cfg(feature = "sabotage")]
        assert!(!name.starts_with(b"panic"), "sabotage");
        self.meter.spend(cost::LOOKUP + 32 * name.len());
        self.last_permitted.take();
        let hash = KeyHash::of(name);
        let is_known = self.has_opened(hash);
        let mut flags = KeyFlags::empty();
        // Looking for days that have no key should not count as misses in INFO. Redis 7.0 ignores these two.
        flags.set(KeyFlags::NOSTATS | KeyFlags::NONOTIFY, string.is_some());
        // One call counts as one use of a key for LRU and LFU, however many slices it takes.
        flags.set(KeyFlags::NOTOUCH, is_known);
        // SAFETY: the name is valid. Callers drop the key before they open another, apart from a hash, which is only
        // read, and `last_permitted`, which was closed above and is closed at the end of the slice.
        let key = unsafe { OpenKey::open(self.context(), self.or_declared(string), access, flags) };
        self.check_interruption()?;
        key.check_type(wanted, name)?;
        if !key.existed() {
            self.check_settled()?;
        } else if !is_known && access == Access::Read {
            self.opened.borrow_mut().add(hash);
        }
        Ok(key)
    }

    #[inline]
    pub(super) fn check_settled(&self) -> Result<()> {
        self.slot.as_ref().map_or(Ok(()), |slot| slot.check_settled(self.context(), self.in_command()))
    }
}
