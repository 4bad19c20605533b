//! What commands need from whoever holds the data.
//!
//! Reading takes `&self` and writing takes `&mut self`, and that is what keeps a command safe inside a server:
//!
//! - Bytes are lent only inside [`Unpaused::run`], so none are held while the server runs.
//! - They borrow the keyspace, so none are held while it is written.
//! - A command's own code only ever gets `&self`. It describes its changes in a plan, and the plan is applied after
//!   the last pause.
//!
//! Bytes may be used until a pause:
//!
//! ```
//! # use signin_commands::keyspace::Keyspace;
//! # use signin_engine::source::{Unpaused, pause};
//! async fn first_byte(keyspace: &impl Keyspace) -> Option<u8> {
//!     let byte = Unpaused::run(|unpaused| keyspace.read(unpaused, b"key").unwrap().map(|bytes| bytes[0]));
//!     pause().await;
//!     byte
//! }
//! ```
//!
//! They can't be kept across one:
//!
//! ```compile_fail
//! # use signin_commands::keyspace::Keyspace;
//! # use signin_engine::source::{Unpaused, pause};
//! async fn first_byte(keyspace: &impl Keyspace) -> Option<u8> {
//!     let bytes = Unpaused::run(|unpaused| keyspace.read(unpaused, b"key").unwrap());
//!     pause().await;
//!     bytes.map(|bytes| bytes[0])
//! }
//! ```
//!
//! Nor can those of a key that is about to be written:
//!
//! ```compile_fail
//! # use signin_commands::keyspace::Keyspace;
//! # use signin_engine::source::{Unpaused, pause};
//! async fn first_byte(keyspace: &impl Keyspace) -> Option<u8> {
//!     let bytes = Unpaused::run(|unpaused| keyspace.permit_string(unpaused, b"key").unwrap().1);
//!     pause().await;
//!     bytes.map(|bytes| bytes[0])
//! }
//! ```
//!
//! Bytes may be used until a write:
//!
//! ```
//! # use signin_commands::keyspace::Keyspace;
//! # use signin_engine::source::Unpaused;
//! fn swap(keyspace: &mut impl Keyspace) -> Option<u8> {
//!     Unpaused::run(|unpaused| {
//!         let (permit, bytes) = keyspace.permit_string(unpaused, b"key").unwrap();
//!         let byte = bytes.map(|bytes| bytes[0]);
//!         keyspace.remove(&permit);
//!         byte
//!     })
//! }
//! ```
//!
//! They can't be used after one:
//!
//! ```compile_fail,E0502
//! # use signin_commands::keyspace::Keyspace;
//! # use signin_engine::source::Unpaused;
//! fn swap(keyspace: &mut impl Keyspace) -> Option<u8> {
//!     Unpaused::run(|unpaused| {
//!         let (permit, bytes) = keyspace.permit_string(unpaused, b"key").unwrap();
//!         keyspace.remove(&permit);
//!         bytes.map(|bytes| bytes[0])
//!     })
//! }
//! ```
//!
//! The code of a command that may pause has a shared keyspace, with which it can check a key:
//!
//! ```
//! # use signin_commands::keyspace::Keyspace;
//! # use signin_engine::source::pause;
//! async fn prepare(keyspace: &impl Keyspace) {
//!     let permit = keyspace.permit_hash(b"key").unwrap();
//!     pause().await;
//! }
//! ```
//!
//! It can't write one:
//!
//! ```compile_fail,E0596
//! # use signin_commands::keyspace::Keyspace;
//! # use signin_engine::source::pause;
//! async fn prepare(keyspace: &impl Keyspace) {
//!     let permit = keyspace.permit_hash(b"key").unwrap();
//!     keyspace.set_fields(&permit, &[]);
//!     pause().await;
//! }
//! ```

use std::any::Any;
use std::ops::Range;

use signin_engine::day::Day;
use signin_engine::ids::Seed;
use signin_engine::pattern::Pattern;
use signin_engine::source::{Source, Unpaused};
use signin_engine::summaries::{RosterCount, Visit};
use signin_engine::{Error, Result, bits};
use smallvec::SmallVec;

use crate::log::Entry;

/// An open hash.
pub trait Fields {
    /// How many fields it has.
    fn count(&self) -> u64;

    /// Lends the value of a field, if it has that one.
    fn get<R>(&self, field: &[u8], read: impl FnOnce(&[u8]) -> R) -> Option<R>;
}

/// Strings and hashes by name. Strings are read through [`Source`]. The parts of ID maps have methods of their own, and
/// all others refuse their names.
pub trait Keyspace: Source {
    /// An open hash.
    type Hash<'t>: Fields
    where
        Self: 't;

    /// Shows that a key has passed every check for a write, so that writing it can't fail.
    type Permit;

    /// The hash at `name`, or `None` if there is no such key.
    fn hash<'t>(&'t self, unpaused: &'t Unpaused, name: &[u8]) -> Result<Option<Self::Hash<'t>>>;

    /// The key that has a pattern's own text as its name. Reading it needs no right of the caller.
    fn record<'t>(&'t self, unpaused: &'t Unpaused, pattern: &[u8]) -> Result<RecordKey<Self::Hash<'t>>>;

    /// A part of an ID map whose hash the caller has opened, which is all the right that it needs. A call is not
    /// interrupted when the part changes during a pause, so it must open the map afresh after each.
    fn map_part<'t>(&'t self, unpaused: &'t Unpaused, name: &[u8]) -> Result<Option<&'t [u8]>>;

    /// Lets the call read one such part through [`Source`], like any other bitmap.
    fn admit_map_part(&self, name: &[u8]);

    /// Bytes that nobody can guess, for a new ID map.
    fn random_seed(&self) -> Seed;

    /// Tells `visit` the name of every key that could be a roster, and returns true, if there are at most `limit` keys in
    /// all. The caller may have no right to them, so the names must not reach a reply.
    fn visit_few_keys(&self, limit: usize, visit: impl FnMut(&[u8])) -> Result<bool>;

    /// From now on, takes note of the rosters of `pattern` that others write while the call is paused.
    fn watch_rosters(&self, pattern: &Pattern);

    /// The days of those rosters so far.
    fn written_days(&self) -> Vec<Day>;

    /// The error for a read that `cause` has overtaken during a pause. A server runs the call again instead of sending it.
    fn begin_again(&self, cause: &str) -> Error;

    /// Whether all keys of a call must be in one hash slot, as on a cluster node.
    fn has_slots(&self) -> bool;

    /// Whether the keys are in another process, so that opening one is slow.
    #[inline]
    fn is_remote(&self) -> bool {
        false
    }

    /// Begins a report's use of summaries, if the keyspace keeps any.
    fn summaries(&self) -> Option<Visit<'_>> {
        None
    }

    /// What is known of the number of users in the roster at `name`. It is true of the roster as it is now, provided that
    /// the call has opened that since its last pause.
    fn recall_count(&self, _name: &[u8]) -> RosterCount {
        RosterCount::default()
    }

    /// Offers a count for later calls to recall.
    fn remember_count(&self, _name: &[u8], _count: RosterCount) {}

    /// Ends the part of a write that may pause. It fails if no write is possible now. Work that goes past the limit
    /// for one piece is an error from here on.
    fn begin_write(&self) -> Result<()>;

    /// Checks that the string at `name` could be written. Also returns its bytes, or `None` if there is no such key.
    fn permit_string<'t>(&'t self, unpaused: &'t Unpaused, name: &[u8]) -> Result<(Self::Permit, Option<&'t [u8]>)>;

    /// Checks only the caller's right to write the hash at `name`.
    fn check_may_write(&self, name: &[u8]) -> Result<()>;

    /// Checks that the hash at `name` could be written.
    fn permit_hash(&self, name: &[u8]) -> Result<Self::Permit>;

    /// The same for the record of a pattern whose keys the caller may write, which is all the right that it needs.
    fn permit_record(&self, pattern: &[u8]) -> Result<Self::Permit>;

    /// The same for a part of an ID map whose hash has a permit. One that `was_read` since the last pause is known to be
    /// a string, and isn't opened again.
    fn permit_map_part(&self, name: &[u8], was_read: bool) -> Result<Self::Permit>;

    /// Checks that the stream at `name` could be written.
    fn permit_stream(&self, name: &[u8]) -> Result<Self::Permit>;

    /// Appends to a stream. This is the only write that can fail, which it does, with no change, if the stream has used
    /// up its IDs. No API tells that beforehand.
    fn append(&mut self, key: &Self::Permit, entries: &[Entry]) -> Result<()>;

    /// Grows a string with zeros to `length` bytes if it is shorter, and lets `edit` change it in place and say what it
    /// changed. If this creates the key, it expires at `expiry`, in Unix seconds. A `length` of 0 creates no key.
    fn edit_string(
        &mut self,
        key: &Self::Permit,
        length: usize,
        expiry: Option<i64>,
        edit: impl FnOnce(&mut [u8], &mut Edits),
    );

    /// Sets `bits` through [`Self::edit_string`], notes in `changed` which of them were 0, and returns whether any was.
    #[inline]
    fn set_bits(
        &mut self,
        key: &Self::Permit,
        length: usize,
        expiry: Option<i64>,
        bits: &[u64],
        changed: &mut [u32],
    ) -> bool {
        let mut any_change = false;
        self.edit_string(key, length, expiry, |bytes, edits| {
            set_each(bytes, bits, changed, edits);
            any_change = !edits.is_empty();
        });
        any_change
    }

    /// A draft of `length` zeros. Making a long one may pause.
    fn draft(&self, length: usize) -> impl Future<Output = Result<Box<dyn Draft>>> {
        async move { Ok(Box::new(vec![0_u8; length]) as _) }
    }

    /// Makes a draft from this keyspace the whole string, which lives for `seconds` or for good.
    fn replace(&mut self, key: &Self::Permit, value: Box<dyn Draft>, seconds: Option<u64>);

    /// Makes `bytes` the whole of a map's part, which is short enough to be copied at once.
    fn replace_map_part(&mut self, key: &Self::Permit, bytes: &[u8]);

    /// Removes a key if it exists.
    fn remove(&mut self, key: &Self::Permit);

    /// Sets fields of a hash. `fields` is a name, a value, a name, a value…
    fn set_fields(&mut self, key: &Self::Permit, fields: &[Vec<u8>]);

    fn remove_field(&mut self, key: &Self::Permit, field: &[u8]);

    /// Tells those who watch a pattern, by its own text, that one of its keys has changed.
    fn signal_pattern(&mut self, pattern: &[u8]);
}

#[inline]
fn set_each(bytes: &mut [u8], bits: &[u64], changed: &mut [u32], edits: &mut Edits) {
    // This loop has no branch that depends on a loaded byte, so the cache misses of a batch overlap.
    for (bit, changed) in bits.iter().zip(&mut *changed) {
        *changed = bits::set(bytes, *bit).into();
    }
    edits.set_bits.reserve(bits.len());
    for (bit, _) in bits.iter().zip(changed).filter(|(_, changed)| **changed > 0) {
        edits.set_bits.push(*bit);
    }
}

/// What is found where a pattern's record would be.
pub enum RecordKey<H> {
    Missing,
    Hash(H),
    String,
    Other,
}

/// A string that belongs to no key yet, so it can be filled in across pauses and nobody sees it unfinished. A keyspace
/// makes it in the form in which it stores strings, so that storing it copies nothing.
pub trait Draft: Any {
    fn bytes(&mut self) -> &mut [u8];
}

impl Draft for Vec<u8> {
    fn bytes(&mut self) -> &mut [u8] {
        self
    }
}

impl AsMut<[u8]> for Box<dyn Draft> {
    fn as_mut(&mut self) -> &mut [u8] {
        self.bytes()
    }
}

/// What an edit changed in a string. A server sends just this to its replicas.
#[derive(Default)]
pub struct Edits {
    /// Bits that went from 0 to 1.
    pub set_bits: SmallVec<[u64; 2]>,
    /// Bits that went from 1 to 0.
    pub cleared_bits: SmallVec<[u64; 2]>,
    /// Runs of bytes that changed in any other way.
    pub bytes: Vec<Range<usize>>,
}

impl Edits {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.set_bits.is_empty() && self.cleared_bits.is_empty() && self.bytes.is_empty()
    }
}
