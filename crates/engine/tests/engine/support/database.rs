//! Strings with summaries, which several calls read side by side and which are written in their pauses.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use signin_engine::Result;
use signin_engine::source::{Bitmaps, Input, Source, Unpaused};
use signin_engine::summaries::{Change, Host, KeptBitmap, Store};

use super::memory::Strings;

/// How long an unused summary is kept.
pub const IDLE: Duration = Duration::from_secs(900);

pub struct Database {
    pub strings: RefCell<Strings>,
    pub store: Store,
}

impl Database {
    pub fn new(strings: Strings) -> Self {
        let store = Store::default();
        store.tend(Duration::ZERO, usize::MAX, IDLE);
        Self { strings: strings.into(), store }
    }

    /// Turns a bit over. The summaries are told where if the write is the module's `own`, and else only that there was one.
    pub fn flip(&self, name: &[u8], bit: u64, own: bool) {
        let mut strings = self.strings.borrow_mut();
        let existed = strings.contains_key(name);
        let string = strings.entry(name.into()).or_default();
        let byte = bit as usize / 8;
        string.resize(string.len().max(byte + 1), 0);
        string[byte] ^= 0x80 >> (bit % 8);
        if own && existed {
            self.store.note_edit(0, name, &[], &[], std::slice::from_ref(&(byte..byte + 1)));
        } else {
            self.store.note_change(|| 0, name, Change::Edited);
        }
    }

    /// Replaces or removes a string. No call that has opened it may go on.
    pub fn replace(&self, name: &[u8], value: Option<Vec<u8>>) {
        match value {
            Some(value) => self.strings.borrow_mut().insert(name.into(), value),
            None => self.strings.borrow_mut().remove(name),
        };
        self.store.note_change(|| 0, name, Change::Replaced);
    }

    /// A call that pauses after every `work_in_a_slice`.
    pub fn call(&self, work_in_a_slice: usize) -> Call<'_> {
        Call {
            database: self,
            inputs: RefCell::default(),
            work_in_a_slice,
            work: 0.into(),
            paused_at: 0.into(),
            lookups: 0.into(),
        }
    }
}

enum Opened {
    Stored(Vec<u8>),
    Kept(Rc<KeptBitmap>),
}

/// One call's view of a [`Database`].
pub struct Call<'d> {
    database: &'d Database,
    inputs: RefCell<Vec<Opened>>,
    work_in_a_slice: usize,
    /// All that it has done, in the units of `cost`.
    pub work: Cell<usize>,
    paused_at: Cell<usize>,
    /// How many names it has looked up.
    pub lookups: Cell<usize>,
}

impl Call<'_> {
    fn string<'t>(&'t self, _: &'t Unpaused, name: &[u8]) -> Option<&'t [u8]> {
        // SAFETY: the strings change only during a pause, which no loan can span.
        unsafe { self.database.strings.try_borrow_unguarded() }.unwrap().get(name).map(Vec::as_slice)
    }
}

impl Bitmaps for Call<'_> {
    fn bytes<'t>(&'t self, unpaused: &'t Unpaused, input: Input) -> Result<&'t [u8]> {
        Ok(match &self.inputs.borrow()[input.id] {
            Opened::Stored(name) => self.string(unpaused, name).unwrap(),
            // SAFETY: the call holds the bitmap, and none is changed during a loan.
            Opened::Kept(bitmap) => unsafe { &*bitmap.bytes.as_ptr() },
        })
    }

    fn spend(&self, work: usize) {
        self.work.update(|done| done + work);
    }

    fn due(&self) -> Result<bool> {
        let is_due = self.work.get() - self.paused_at.get() >= self.work_in_a_slice;
        if is_due {
            self.paused_at.set(self.work.get());
        }
        Ok(is_due)
    }
}

impl Source for Call<'_> {
    fn read<'t>(&'t self, unpaused: &'t Unpaused, name: &[u8]) -> Result<Option<&'t [u8]>> {
        self.lookups.update(|count| count + 1);
        self.spend(16);
        Ok(self.string(unpaused, name))
    }

    fn keep<'t>(&'t self, unpaused: &'t Unpaused, name: &[u8]) -> Result<Option<(Input, &'t [u8])>> {
        Ok(self.read(unpaused, name)?.map(|bytes| {
            let mut inputs = self.inputs.borrow_mut();
            inputs.push(Opened::Stored(name.into()));
            (Input::new(inputs.len() - 1, bytes), bytes)
        }))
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

impl Host for Call<'_> {
    fn store(&self) -> &Store {
        &self.database.store
    }

    fn database(&self) -> i32 {
        0
    }

    fn command(&self) -> &str {
        "any"
    }

    fn allows_summaries(&self) -> bool {
        true
    }

    fn with_name(&self, input: Input, work: &mut dyn FnMut(&[u8])) {
        let Opened::Stored(name) = &self.inputs.borrow()[input.id] else { panic!("a kept bitmap has no name") };
        work(name);
    }

    fn add_input(&self, bitmap: Rc<KeptBitmap>, len: usize) -> Input {
        let mut inputs = self.inputs.borrow_mut();
        let input = Input::new(inputs.len(), &bitmap.bytes.borrow()[..len]);
        inputs.push(Opened::Kept(bitmap));
        input
    }

    fn has_room_for(&self, _: usize) -> bool {
        true
    }

    fn begin_watching(&self) {}

    fn rights(&self) -> Option<Vec<u8>> {
        Some(Vec::new())
    }
}
