//! Where and when a string has changed.
//!
//! The module's own writes say which bytes they touch. Of any other write there is only a *notice* that the string is
//! no longer the same, and a hash of each chunk, taken again when the string is next needed, shows where.

use std::cell::{Cell, RefCell};
use std::num::NonZeroU64;
use std::ops::Range;
use std::rc::Rc;

use twox_hash::XxHash3_64;

use super::ledger::{Charge, Ledger};

/// A moment on the store's clock, which advances with every call and every change. 0 is before all others.
pub type Stamp = u64;

/// Changes are tracked in pieces of so many bytes, which hold 65,536 users. With smaller ones a make-up would cost less,
/// but memory is slow to deliver shorter pieces.
pub const CHUNK: usize = 8 << 10;

#[derive(Clone, Copy, Default)]
struct Chunk {
    changed: Stamp,
    /// The last notice that `changed` takes into account.
    checked: Stamp,
    /// The hash of its bytes as of that notice, if it is known.
    hash: Option<NonZeroU64>,
}

/// A string that summaries depend on.
pub struct Watched {
    /// When the watch began.
    pub since: Stamp,
    chunks: RefCell<Vec<Chunk>>,
    /// The latest change of any chunk.
    last_change: Cell<Stamp>,
    last_notice: Cell<Stamp>,
    /// The last notice that all chunks take into account.
    checked: Cell<Stamp>,
    lacks_hashes: Cell<bool>,
    /// Its length when it was last seen, or 0 if it has been removed or replaced since.
    len: Cell<usize>,
    seed: u64,
    charge: Charge,
}

impl Watched {
    /// The memory that watching a string of `len` bytes takes. The constant is for its name and its place in a map.
    pub(super) fn memory(len: usize) -> usize {
        size_of::<Self>() + 128 + len.div_ceil(CHUNK) * size_of::<Chunk>()
    }

    pub(super) fn new(ledger: &Rc<Ledger>, len: usize, seed: u64, now: Stamp) -> Self {
        let watched = Self {
            since: now,
            chunks: RefCell::default(),
            last_change: 0.into(),
            last_notice: 0.into(),
            checked: 0.into(),
            lacks_hashes: true.into(),
            len: 0.into(),
            seed,
            charge: Charge::new(ledger, Self::memory(len)),
        };
        watched.set_len(len);
        watched
    }

    /// Records the string's present length, which is what it adds to the size that summaries cover.
    pub fn set_len(&self, len: usize) {
        self.charge.ledger.covered.update(|covered| covered - self.len.replace(len) + len);
    }

    pub fn last_change(&self) -> Stamp {
        self.last_change.get()
    }

    pub fn last_notice(&self) -> Stamp {
        self.last_notice.get()
    }

    /// The latest change that is known in these chunks.
    pub fn last_change_in(&self, chunks: Range<usize>) -> Stamp {
        self.chunks.borrow().iter().take(chunks.end).skip(chunks.start).map(|chunk| chunk.changed).max().unwrap_or(0)
    }

    /// Makes room for so many chunks, and returns how many there are. A string that shrinks keeps those that it had.
    pub fn grow_to(&self, count: usize) -> usize {
        let mut chunks = self.chunks.borrow_mut();
        if chunks.len() < count {
            let more = count - chunks.len();
            chunks.reserve_exact(more);
            chunks.resize(count, Chunk::default());
            self.charge.set(Self::memory(count * CHUNK));
        }
        chunks.len()
    }

    /// Records a write to exactly these bytes.
    pub fn note_edit(&self, bytes: Range<usize>, now: Stamp) {
        let end = bytes.end.div_ceil(CHUNK);
        self.grow_to(end);
        for chunk in &mut self.chunks.borrow_mut()[bytes.start / CHUNK..end] {
            chunk.changed = now;
            chunk.hash = None;
        }
        self.last_change.set(now);
        self.lacks_hashes.set(true);
    }

    /// Records a write that may have changed any byte.
    pub(super) fn note_unknown_write(&self, now: Stamp) {
        self.last_notice.set(now);
    }

    /// Whether a notice has come that some chunk does not take into account yet.
    pub fn has_open_notice(&self) -> bool {
        self.checked.get() < self.last_notice.get()
    }

    pub fn lacks_hashes(&self) -> bool {
        self.lacks_hashes.get()
    }

    /// Finds out whether the notices so far concern the chunk at `index`, and returns how many bytes that took reading.
    /// Without the whole string's `bytes` no hash is taken, and any notice counts as a change.
    pub fn check(&self, index: usize, bytes: Option<&[u8]>) -> usize {
        self.grow_to(index + 1);
        let chunk = &mut self.chunks.borrow_mut()[index];
        let notice = self.last_notice.get();
        let is_in_doubt = chunk.checked < notice;
        if !is_in_doubt && chunk.hash.is_some() {
            return 0;
        }
        let own = bytes.map(|bytes| bytes.chunks(CHUNK).nth(index).unwrap_or_default());
        let hash = own.and_then(|own| NonZeroU64::new(XxHash3_64::oneshot_with_seed(self.seed, own)));
        if is_in_doubt && (hash.is_none() || hash != chunk.hash) {
            chunk.changed = chunk.changed.max(notice);
            self.last_change.update(|last| last.max(notice));
        }
        chunk.checked = notice;
        chunk.hash = hash;
        own.map_or(0, <[u8]>::len)
    }

    /// Records that every chunk has been checked since `notice` came.
    pub fn set_checked(&self, notice: Stamp, with_hashes: bool) {
        self.checked.update(|checked| checked.max(notice));
        self.lacks_hashes.set(!with_hashes);
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.set_len(0);
    }
}
