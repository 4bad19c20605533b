//! The stored form of a definition: a hash at the pattern's own text. docs/definitions.md has the bytes.
//!
//! All of it is in one field, so that a call reads it with one lookup. A checksum shows any edit.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use signin_engine::day::Day;
use signin_engine::ids::Witness;
use signin_engine::pattern::{Layout, Pattern, has_percent, is_definable};
use signin_engine::source::Unpaused;
use signin_engine::text::{Quoted, canonical_decimal, split_once};
use signin_engine::{Error, Result, error};
use smallvec::SmallVec;

use crate::keyspace::{Fields, Keyspace, RecordKey};
use crate::options::{Accepted, Options, Words};
use crate::syntax::{DEFAULTS, LAYOUT};

/// The one field of a record. Its name carries the version of the format.
pub const FIELD: &[u8] = b"signin:1";
/// The checksum is written as this many hexadecimal digits.
const CHECKSUM_DIGITS: usize = 8;

/// How many decoded records a thread remembers, and the longest that it does.
const REMEMBERED: usize = 251;
const MAX_REMEMBERED_BYTES: usize = 512;

thread_local! {
    /// Records that were decoded lately, each in the place that its checksum picks. A call still reads the stored value,
    /// and is spared only the decoding, so nothing here can be out of date.
    static RECENT: RefCell<[Option<Record>; REMEMBERED]> = const { RefCell::new([const { None }; REMEMBERED]) };
}

/// The words of a record's options.
pub type RecordWords<'r> = SmallVec<[&'r [u8]; 12]>;

/// How a record came to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    /// By `SIGNIN.DEFINE`. Its options are filled into calls.
    Defined,
    /// By a write that gave a layout option. It only refuses calls that give another layout.
    Guard,
}

impl RecordKind {
    fn word(self) -> &'static [u8] {
        match self {
            Self::Defined => b"defined",
            Self::Guard => b"guard",
        }
    }
}

/// A record whose checksum is right. It is a list of words: its kind, the ID map's witness, and then the options.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record(Rc<Decoded>);

#[derive(Debug, PartialEq, Eq)]
struct Decoded {
    /// The words, each as `length:text,`, and then the checksum.
    value: Vec<u8>,
    /// Where the text of each word lies in `value`.
    words: Vec<Range<usize>>,
    kind: RecordKind,
    short_lived_before: Option<Day>,
    witness: Option<Witness>,
}

impl Record {
    pub fn new(
        kind: RecordKind,
        short_lived_before: Option<Day>,
        witness: Option<Witness>,
        options: &[impl AsRef<[u8]>],
    ) -> Self {
        let day = short_lived_before.map(|day| format!(" {day}")).unwrap_or_default();
        let first = [kind.word(), day.as_bytes()].concat();
        let mut value = Vec::new();
        let mut words = Vec::new();
        let witness_text = witness.map(|witness| witness.to_string()).unwrap_or_default();
        for word in [&first, witness_text.as_bytes()].into_iter().chain(options.iter().map(AsRef::as_ref)) {
            value.extend_from_slice(format!("{}:", word.len()).as_bytes());
            words.push(value.len()..value.len() + word.len());
            value.extend_from_slice(word);
            value.push(b',');
        }
        value.extend(checksum_of(&value));
        Self(Rc::new(Decoded { value, words, kind, short_lived_before, witness }))
    }

    /// Reads the value of a record's field. `None` if it is not one that [`Self::encode`] wrote.
    #[inline]
    pub fn decode(value: &[u8]) -> Option<Self> {
        if value.len() > MAX_REMEMBERED_BYTES {
            return Self::decode_afresh(value);
        }
        let place = u64::from_le_bytes(*value.last_chunk()?) as usize % REMEMBERED;
        RECENT.with_borrow_mut(|recent| {
            if recent[place].as_ref().is_none_or(|record| record.0.value != value) {
                recent[place] = Self::decode_afresh(value);
            }
            recent[place].clone()
        })
    }

    fn decode_afresh(value: &[u8]) -> Option<Self> {
        let (body, checksum) = value.split_last_chunk::<CHECKSUM_DIGITS>()?;
        if *checksum != checksum_of(body) {
            return None;
        }
        let mut words = Vec::new();
        let mut rest = body;
        while !rest.is_empty() {
            let length = next_word(&mut rest)?.len();
            let comma = body.len() - rest.len() - 1;
            words.push(comma - length..comma);
        }
        let [first, witness, ..] = &words[..] else { return None };
        let witness = match &body[witness.clone()] {
            [] => None,
            text => Some(Witness::parse(text)?),
        };
        let first = &body[first.clone()];
        let (kind, short_lived_before) = match split_once(first, b' ') {
            Some((kind, day)) => (kind, Some(Day::from_iso(day)?)),
            None => (first, None),
        };
        let kind = [RecordKind::Defined, RecordKind::Guard].into_iter().find(|known| known.word() == kind)?;
        Some(Self(Rc::new(Decoded { value: value.to_vec(), words, kind, short_lived_before, witness })))
    }

    pub fn encode(&self) -> Vec<u8> {
        self.0.value.clone()
    }

    /// The record of the pattern with the text `pattern`, if it has one.
    #[inline]
    pub fn read(keyspace: &impl Keyspace, pattern: &[u8]) -> Result<Option<Self>> {
        if !has_percent(pattern) {
            return Ok(None);
        }
        Unpaused::run(|unpaused| match keyspace.record(unpaused, pattern)? {
            RecordKey::Missing => Ok(None),
            RecordKey::Hash(hash) => match hash.get(FIELD, Self::decode).flatten() {
                Some(record) if hash.count() == 1 => Ok(Some(record)),
                _ if !is_definable(pattern) => Ok(None),
                _ => Err(damaged(pattern)),
            },
            RecordKey::String if could_be_a_history(pattern) => Ok(None),
            RecordKey::String | RecordKey::Other if is_definable(pattern) => Err(damaged(pattern)),
            RecordKey::String | RecordKey::Other => Ok(None),
        })
    }

    /// The field and the value to set in the hash.
    pub fn fields(&self) -> Vec<Vec<u8>> {
        vec![FIELD.to_vec(), self.encode()]
    }

    #[inline]
    pub fn kind(&self) -> RecordKind {
        self.0.kind
    }

    /// Set once `KEEP` has been raised or removed. The keys of earlier days may still expire as it said before.
    #[inline]
    pub fn short_lived_before(&self) -> Option<Day> {
        self.0.short_lived_before
    }

    /// What the record remembers of the pattern's ID map, once the pattern has taken a bit from one.
    #[inline]
    pub fn witness(&self) -> Option<Witness> {
        self.0.witness
    }

    /// The same record with another witness.
    pub fn with_witness(&self, witness: Witness) -> Self {
        Self::new(self.kind(), self.short_lived_before(), Some(witness), &self.option_words())
    }

    /// The options, as `SIGNIN.DESCRIBE` shows them.
    #[inline]
    pub fn option_words(&self) -> RecordWords<'_> {
        self.0.words[2..].iter().map(|word| &self.0.value[word.clone()]).collect()
    }
}

/// Reads the [`Record::option_words`] of the record of `pattern` into `options`.
#[inline]
pub fn read_options<'r>(options: &mut Options<'r>, pattern: &[u8], words: Words<'r>) -> Result<()> {
    options.read(&const { Accepted::new(&[LAYOUT, DEFAULTS]) }, words).map_err(|_| damaged(pattern))
}

#[inline]
fn next_word<'r>(rest: &mut &'r [u8]) -> Option<&'r [u8]> {
    let (length, text) = split_once(rest, b':')?;
    let (word, after) = text.split_at_checked(canonical_decimal(length)?.try_into().ok()?)?;
    *rest = after.strip_prefix(b",")?;
    Some(word)
}

#[inline]
fn checksum_of(body: &[u8]) -> [u8; CHECKSUM_DIGITS] {
    let checksum = crc32fast::hash(body);
    std::array::from_fn(|digit| b"0123456789abcdef"[(checksum >> (28 - 4 * digit)) as usize % 16])
}

/// Whether a string at the pattern's own text could be the history of a user whose ID spells a field. Check-ins create
/// such a key only if the pattern is a history for one user or for all, but one for the user `%u` may be stored already.
#[cold]
fn could_be_a_history(text: &[u8]) -> bool {
    Pattern::parse(text).is_ok_and(|pattern| match pattern.layout() {
        Layout::Roster => false,
        Layout::Month | Layout::Year => !pattern.has_user(),
        Layout::Plain => true,
    })
}

#[cold]
pub fn damaged(pattern: &[u8]) -> Error {
    error!(
        "the definition of {} is damaged, or that key holds something else; DEL it, and run SIGNIN.DEFINE again",
        Quoted(pattern)
    )
}
