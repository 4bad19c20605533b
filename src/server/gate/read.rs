//! The gate as the engine's source of bytes.

use std::time::Instant;

use signin_engine::day::Span;
use signin_engine::pattern::Pattern;
use signin_engine::source::{Bitmaps, Input, Source, Unpaused};
use signin_engine::text::Quoted;
use signin_engine::{Result, error};

use super::key::{HASH, Hash, STRING};
use super::{Access, Gate};
use crate::server::api::raw;

/// An input of a query.
pub struct Kept {
    name: Box<[u8]>,
    /// Valid while the gate is in `epoch`.
    bytes: *const [u8],
    epoch: u64,
}

impl Gate {
    /// Ends the call with an error if, during a pause, this key is removed or replaced.
    pub fn watch_key(&self, name: &[u8]) {
        if self.meter.can_pause() {
            self.memory().watched_keys.borrow_mut().push(name.into());
        }
    }

    /// The hash at `name`, if there is one.
    pub fn hash<'t>(&'t self, _: &'t Unpaused, name: &[u8]) -> Result<Option<Hash<'t>>> {
        let key = self.open(name, Access::Read, HASH)?;
        Ok(key.existed().then(|| Hash(key, &self.meter)))
    }
}

impl Bitmaps for Gate {
    fn bytes<'t>(&'t self, unpaused: &'t Unpaused, input: Input) -> Result<&'t [u8]> {
        let kept = &mut self.memory().kept.borrow_mut()[input.id];
        if kept.epoch != self.memory().epoch.get() {
            kept.bytes =
                self.read(unpaused, &kept.name)?.filter(|bytes| bytes.len() >= input.len).ok_or_else(|| {
                    error!(
                        Transient,
                        "the key {} was removed or replaced during this read; send it again",
                        Quoted(&kept.name)
                    )
                })?;
            kept.epoch = self.memory().epoch.get();
        }
        // SAFETY: the bytes were opened since the last pause, and a query writes nothing before it is done reading.
        Ok(unsafe { &*kept.bytes })
    }

    #[inline]
    fn spend(&self, work: usize) {
        self.meter.spend(work);
    }

    #[inline]
    fn due(&self) -> Result<bool> {
        self.meter.due()
    }
}

impl Source for Gate {
    #[inline]
    fn read<'t>(&'t self, _: &'t Unpaused, name: &[u8]) -> Result<Option<&'t [u8]>> {
        let key = self.open(name, Access::Read, STRING)?;
        // SAFETY: the string is neither written nor moved during a turn.
        Ok(key.existed().then(|| unsafe { &*key.bytes(raw::REDISMODULE_READ) }))
    }

    fn keep<'t>(&'t self, unpaused: &'t Unpaused, name: &[u8]) -> Result<Option<(Input, &'t [u8])>> {
        // With what the query itself notes about an input.
        const OVERHEAD: usize = 160;
        let Some(bytes) = self.read(unpaused, name)? else { return Ok(None) };
        self.reserve(name.len() + OVERHEAD)?;
        let mut kept = self.memory().kept.borrow_mut();
        kept.push(Kept { name: name.into(), bytes, epoch: self.memory().epoch.get() });
        Ok(Some((Input::new(kept.len() - 1, bytes), bytes)))
    }

    fn watch(&self, pattern: &Pattern, days: Span) {
        if self.meter.can_pause() {
            self.memory().watched_patterns.borrow_mut().push((pattern.clone().into_owned(), days));
        }
    }

    #[inline]
    fn reserve(&self, bytes: usize) -> Result<()> {
        self.meter.reserve(bytes)
    }

    fn expect(&self, work: usize) -> Result<()> {
        self.meter.expect(work)
    }

    fn deadline(&self) -> Option<Instant> {
        self.meter.deadline()
    }
}
