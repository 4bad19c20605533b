//! The one way to a key.
//!
//! The server routes, checks and tracks only a command's declared key, which for us is usually a pattern. So for every
//! key that a call derives or names, the gate itself checks, in this order:
//!
//! 1. the slot, because a key of another slot would be filed under the wrong one ([`cluster`]);
//! 2. the caller's ACL ([`acl`]);
//! 3. the type;
//! 4. if the key is missing, that its slot is not being moved, or it may merely be on the other node.
//!
//! Bytes are lent straight from the server's strings. They stay valid until the key is written or the event loop runs:
//! a `Unpaused` can't span a pause, and [`write`] is only used outside one.

mod acl;
mod cluster;
mod key;
mod read;
mod write;

use std::cell::{Cell, OnceCell, RefCell};
use std::fmt;
use std::time::Instant;

pub use cluster::{load, unload};
pub use key::Hash;
use signin_engine::day::Span;
use signin_engine::pattern::Pattern;
use signin_engine::source::cost;
use signin_engine::{Error, Result, error};
pub use write::{Bitmap, PLAIN_COMMANDS};

use self::acl::Acl;
use self::cluster::Slot;
use self::key::Key;
use self::read::Kept;
use super::api::{Context, RawText, Text, bytes_of};
use super::meter::{Meter, Pace};
use crate::commands::Command;
use crate::settings::Settings;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
}

/// One call's access to the database.
pub struct Gate {
    pub(super) meter: Meter,
    /// The command's context, and in later slices the timer's.
    context: Cell<Context>,
    /// The command's first argument, until the command returns.
    declared: Cell<Option<RawText>>,
    /// Its bytes, as long as that is set.
    declared_name: *const [u8],
    /// Set when the command returns.
    database: Cell<i32>,
    slot: Option<Slot>,
    acl: Acl,
    /// Most calls need none, and are spared setting it up.
    memory: OnceCell<Box<Memory>>,
}

/// What a call keeps from one slice to the next.
#[derive(Default)]
struct Memory {
    /// Counts the pauses: bytes that were opened before the last one are gone.
    epoch: Cell<u64>,
    kept: RefCell<Vec<Kept>>,
    watched_patterns: RefCell<Vec<(Pattern<'static>, Span)>>,
    watched_keys: RefCell<Vec<Vec<u8>>>,
    interruption: OnceCell<Error>,
}

impl Gate {
    /// `argv` must live until the gate is dropped or has left the command.
    #[inline(always)]
    pub(super) fn new(
        context: Context,
        command: &'static Command,
        argv: &[RawText],
        settings: &Settings,
        pace: Pace,
    ) -> Self {
        // SAFETY: the command is running.
        let key = unsafe { bytes_of(argv[1]) };
        Self {
            meter: Meter::new(pace, settings.max_job_memory),
            context: context.into(),
            declared: Some(argv[1]).into(),
            declared_name: key,
            database: 0.into(),
            slot: Slot::of(key),
            acl: Acl::new(command, argv[0]),
            memory: OnceCell::new(),
        }
    }

    fn memory(&self) -> &Memory {
        self.memory.get_or_init(Box::default)
    }

    /// Takes from the command what later slices need.
    pub(super) fn leave_command(&self) {
        // SAFETY: the command is still running.
        self.database.set(unsafe { api!(RedisModule_GetSelectedDb)(self.context.get().raw()) });
        self.acl.leave_command(self.context.get());
        self.declared.set(None);
    }

    /// Runs a later slice.
    pub(super) fn during<R>(&self, timer: Context, deadline: Instant, work: impl FnOnce() -> Result<R>) -> Result<R> {
        self.check_interruption()?;
        // SAFETY: the timer's context is valid during the slice.
        unsafe { api!(RedisModule_SelectDb)(timer.raw(), self.database.get()) };
        self.context.set(timer);
        self.memory().epoch.update(|epoch| epoch + 1);
        self.meter.resume(Pace::Until(deadline));
        self.acl.resume();
        self.slot.iter().for_each(Slot::resume);
        work()
    }

    pub(super) fn database(&self) -> i32 {
        self.database.get()
    }

    pub(super) fn watches(&self, name: &[u8]) -> bool {
        let named = |(pattern, days): &(Pattern, Span)| pattern.covers(name, *days);
        self.memory().watched_patterns.borrow().iter().any(named)
            || self.memory().watched_keys.borrow().iter().any(|key| key == name)
    }

    pub(super) fn note_deletion(&self, name: &[u8]) {
        self.slot.iter().for_each(|slot| slot.note_deletion(name));
    }

    /// Makes the call fail before it reads any more.
    pub(super) fn interrupt(&self, cause: fmt::Arguments) {
        self.memory().interruption.get_or_init(|| error!(Transient, "{cause} during this read; send it again"));
    }

    #[inline]
    fn check_interruption(&self) -> Result<()> {
        self.memory.get().and_then(|memory| memory.interruption.get().cloned()).map_or(Ok(()), Err)
    }

    fn in_command(&self) -> bool {
        self.declared.get().is_some()
    }

    /// On a cluster, refuses a pattern whose keys are not all in the call's slot.
    #[inline]
    pub fn admit_pattern(&self, pattern: &Pattern) -> Result<()> {
        self.slot.as_ref().map_or(Ok(()), |slot| slot.admit_pattern(pattern))
    }

    /// The same for one key.
    #[inline]
    pub fn admit_key(&self, name: &[u8]) -> Result<()> {
        self.slot.as_ref().map_or(Ok(()), |slot| slot.admit_key(name))
    }

    /// Opens a key that is missing or of the type `kind`.
    #[inline(always)]
    fn open(&self, name: &[u8], access: Access, kind: isize) -> Result<Key> {
        #[cfg(feature = "sabotage")]
        assert!(!name.starts_with(b"panic"), "sabotage");
        let context = self.context.get();
        self.meter.spend(cost::LOOKUP + 32 * name.len());
        // SAFETY: the declared key is forgotten when the command returns.
        let key = match self.declared.get().filter(|_| unsafe { &*self.declared_name } == name) {
            // The server has checked this one.
            Some(declared) if self.acl.is_like_declared(access) => Key::open(context, declared, None, access),
            _ => {
                self.admit_key(name)?;
                let text = Text::new(name);
                self.acl.check(context, &text, access)?;
                Key::open(context, text.raw(), Some(text), access)
            }
        };
        self.check_interruption()?;
        if !key.exists(kind, name)?
            && let Some(slot) = &self.slot
        {
            slot.check_settled(context, self.in_command())?;
        }
        Ok(key)
    }
}
