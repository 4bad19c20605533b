//! The keyspace as the engine's source of bytes.

use std::time::Instant;

use signin_engine::Result;
use signin_engine::day::Span;
use signin_engine::pattern::Pattern;
use signin_engine::source::{Bitmaps, Input, Source, Unpaused, Wanted};
use signin_engine::text::Quoted;

use super::gate::{self, Gate, Permit, Recovery, ServerKeyspace};
use super::key::{Access, ValueType};
use super::roster_names::each_name_back;
use crate::api::server_string;

/// The memory that the gate and the query together keep for an input, apart from its name.
const BYTES_AN_INPUT: usize = 160;

impl Gate {
    /// Finds the bytes of an input again after a pause. It must still have `length` of them.
    fn reopen(&self, name: &[u8], length: usize) -> Result<*const [u8]> {
        // An unlisted user can't be checked now, and was checked when the input was first opened.
        let permit = if self.acl.is_unlisted() {
            Permit(Some(server_string(name)))
        } else {
            self.check_rights(name, Access::Read, ValueType::String)?
        };
        let key = self.open_permitted(name, &permit, Access::Read, ValueType::String)?;
        let bytes = key.existed().then(|| key.bytes(Access::Read)).filter(|bytes| bytes.len() >= length);
        if bytes.is_none() {
            // A replica hides a key whose time is up without any event.
            self.interrupt(Recovery::BeginAgain, format_args!("the key {} was removed or replaced", Quoted(name)));
            self.check_interruption()?;
        }
        Ok(bytes.expect("an interruption is an error"))
    }
}

impl Bitmaps for ServerKeyspace<'_> {
    fn bytes<'t>(&'t self, _: &'t Unpaused, input: Input) -> Result<&'t [u8]> {
        let gate = self.0;
        if !gate.is_scanning.replace(true) && gate.acl.is_unlisted() {
            // The call has run in one piece so far, because it had keys still to open.
            gate.meter.pause_soon();
        }
        match &mut gate.inputs.borrow_mut()[input.id] {
            gate::Input::Stored { name, bytes, slice } => {
                if *slice != gate.slice.get() {
                    *bytes = gate.reopen(name, input.len)?;
                    *slice = gate.slice.get();
                }
                // SAFETY: the bytes were opened in this slice, and nothing is written while the keyspace is borrowed.
                Ok(unsafe { &**bytes })
            }
            // SAFETY: the gate holds the bitmap as long as the keyspace exists, and none is changed during a loan.
            gate::Input::Kept(bitmap) => Ok(unsafe { &*bitmap.bytes.as_ptr() }),
        }
    }

    #[inline]
    fn spend(&self, work: usize) {
        self.0.meter.spend(work);
    }

    #[inline]
    fn due(&self) -> Result<bool> {
        self.0.meter.due()
    }
}

impl Source for ServerKeyspace<'_> {
    #[inline]
    fn read<'t>(&'t self, _: &'t Unpaused, name: &[u8]) -> Result<Option<&'t [u8]>> {
        let (key, _) = self.0.open(name, Access::Read, ValueType::String)?;
        // SAFETY: the server doesn't run during the loan, and nothing is written while the keyspace is borrowed.
        Ok(key.existed().then(|| unsafe { &*key.bytes(Access::Read) }))
    }

    #[inline]
    fn read_rosters<'t>(
        &'t self,
        _: &'t Unpaused,
        pattern: &Pattern,
        span: Span,
        _: Wanted,
        mut visit: impl FnMut(&[u8], Option<&'t [u8]>) -> Result<()>,
    ) -> Result<()> {
        each_name_back(self.0.context().lock(), pattern, span, |string| {
            let name = string.as_slice();
            let key = self.0.open_by_string(name, string)?;
            // SAFETY: the server doesn't run during the loan, and nothing is written while the keyspace is borrowed.
            let bytes = key.existed().then(|| unsafe { &*key.bytes(Access::Read) });
            drop(key);
            visit(name, bytes)
        })
    }

    fn keep<'t>(&'t self, unpaused: &'t Unpaused, name: &[u8]) -> Result<Option<(Input, &'t [u8])>> {
        let Some(bytes) = self.read(unpaused, name)? else { return Ok(None) };
        self.reserve(name.len() + BYTES_AN_INPUT)?;
        let mut inputs = self.0.inputs.borrow_mut();
        inputs.push(gate::Input::Stored { name: name.into(), bytes, slice: self.0.slice.get() });
        Ok(Some((Input::new(inputs.len() - 1, bytes), bytes)))
    }

    fn release_keys(&self) {
        self.0.opened.borrow_mut().clear();
    }

    #[inline]
    fn reserve(&self, bytes: usize) -> Result<()> {
        self.0.meter.reserve(bytes)
    }

    fn release(&self, bytes: usize) {
        self.0.meter.release(bytes as u64);
    }

    fn expect(&self, work: usize) -> Result<()> {
        self.0.meter.expect(work)
    }

    fn deadline(&self) -> Instant {
        self.0.meter.deadline()
    }
}
