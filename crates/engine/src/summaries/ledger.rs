//! The memory that summaries take. It is counted from when it is promised until its last user lets go of it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// The totals of one store, in bytes.
#[derive(Default)]
pub(super) struct Ledger {
    pub used: Cell<usize>,
    /// The size of all strings that are watched.
    pub covered: Cell<usize>,
    /// Bitmaps that nobody needs. Giving many megabytes back to the system takes milliseconds, so the host does it at
    /// a time and on a thread of its choice.
    pub garbage: RefCell<Vec<Vec<u8>>>,
}

/// Some bytes that count as used until this is dropped.
pub(super) struct Charge {
    pub ledger: Rc<Ledger>,
    bytes: Cell<usize>,
}

impl Charge {
    pub fn new(ledger: &Rc<Ledger>, bytes: usize) -> Self {
        let charge = Self { ledger: ledger.clone(), bytes: Cell::new(0) };
        charge.set(bytes);
        charge
    }

    pub fn set(&self, bytes: usize) {
        self.ledger.used.update(|used| used - self.bytes.replace(bytes) + bytes);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// A set of users in a summary, laid out like a roster.
pub struct KeptBitmap {
    /// Empty until the first write. The engine changes it only outside `Unpaused::run`.
    pub bytes: RefCell<Vec<u8>>,
    len: usize,
    charge: Charge,
}

impl KeptBitmap {
    pub(super) fn new(ledger: &Rc<Ledger>, len: usize) -> Self {
        Self { bytes: RefCell::default(), len, charge: Charge::new(ledger, len) }
    }

    /// Takes the memory if that has not happened yet, and returns whether it did.
    pub(crate) fn allocate(&self) -> bool {
        let is_new = self.bytes.borrow().is_empty();
        if is_new {
            self.bytes.replace(vec![0; self.len]);
        }
        is_new
    }
}

impl Drop for KeptBitmap {
    fn drop(&mut self) {
        self.charge.ledger.garbage.borrow_mut().push(self.bytes.take());
    }
}
