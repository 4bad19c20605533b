//! The stored form of a definition: a hash at the pattern's own text. docs/definitions.md has the bytes.
//!
//! All of it is in one field, so that a call reads it with one lookup. A checksum shows any edit.

use signin_engine::ids::Witness;
use signin_engine::pattern::{Layout, Pattern, is_definable};
use signin_engine::source::Unpaused;
use signin_engine::text::{Quoted, canonical_decimal, split_once};
use signin_engine::{Error, Result, error};
use smallvec::SmallVec;

use crate::keyspace::{Fields, Keyspace, RecordKey};
use crate::options::{Options, Words};
use crate::syntax::{DEFAULTS, LAYOUT};

/// The one field of a record. Its name carries the version of the format.
const FIELD: &[u8] = b"signin:1";
/// The checksum is written as this many hexadecimal digits.
const CHECKSUM_DIGITS: usize = 8;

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
pub struct Record {
    /// The words, each as `length:text,`.
    body: SmallVec<[u8; 192]>,
    kind: RecordKind,
}

impl Record {
    /// `witness` is empty if there is none.
    pub fn new(kind: RecordKind, witness: &[u8], options: &[impl AsRef<[u8]>]) -> Self {
        let mut body = SmallVec::new();
        for word in [kind.word(), witness].into_iter().chain(options.iter().map(AsRef::as_ref)) {
            body.extend_from_slice(format!("{}:", word.len()).as_bytes());
            body.extend_from_slice(word);
            body.push(b',');
        }
        Self { body, kind }
    }

    /// Reads the value of a record's field. `None` if it is not one that [`Self::encode`] wrote.
    #[inline]
    pub fn decode(value: &[u8]) -> Option<Self> {
        let (body, checksum) = value.split_last_chunk::<CHECKSUM_DIGITS>()?;
        if *checksum != checksum_of(body) {
            return None;
        }
        let mut rest = body;
        let first = next_word(&mut rest)?;
        let kind = [RecordKind::Defined, RecordKind::Guard].into_iter().find(|kind| kind.word() == first)?;
        next_word(&mut rest)?;
        while !rest.is_empty() {
            next_word(&mut rest)?;
        }
        Some(Self { body: SmallVec::from_slice(body), kind })
    }

    pub fn encode(&self) -> Vec<u8> {
        [&self.body[..], &checksum_of(&self.body)].concat()
    }

    /// The record of the pattern with the text `pattern`, if it has one.
    #[inline]
    pub fn read(keyspace: &impl Keyspace, pattern: &[u8]) -> Result<Option<Self>> {
        if !pattern.contains(&b'%') {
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
        self.kind
    }

    #[inline]
    fn words(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.body[..];
        std::iter::from_fn(move || next_word(&mut rest))
    }

    /// What the record remembers of the pattern's ID map. It is empty until the pattern takes a bit from one.
    #[inline]
    pub fn witness(&self) -> &[u8] {
        self.words().nth(1).unwrap_or_default()
    }

    #[inline]
    pub fn has_witness(&self) -> bool {
        !self.witness().is_empty()
    }

    /// The witness in the record of `pattern`, if it has one.
    #[inline]
    pub fn parse_witness(&self, pattern: &[u8]) -> Result<Option<Witness>> {
        match self.witness() {
            [] => Ok(None),
            text => Witness::parse(text).map(Some).ok_or_else(|| damaged(pattern)),
        }
    }

    /// The same record with another witness.
    pub fn with_witness(&self, witness: &Witness) -> Self {
        Self::new(self.kind, witness.to_string().as_bytes(), &self.option_words())
    }

    /// The options, as `SIGNIN.DESCRIBE` shows them.
    #[inline]
    pub fn option_words(&self) -> RecordWords<'_> {
        self.words().skip(2).collect()
    }
}

/// Reads the [`Record::option_words`] of the record of `pattern` into `options`.
#[inline]
pub fn read_options<'r>(options: &mut Options<'r>, pattern: &[u8], words: Words<'r>) -> Result<()> {
    options.read(&[LAYOUT, DEFAULTS], words).map_err(|_| damaged(pattern))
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
