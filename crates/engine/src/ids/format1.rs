//! A map of format 1: one hash, which is read and written here until it has been converted.
//!
//! | field | value |
//! | --- | --- |
//! | `format` | `1` |
//! | `count` | the number of users |
//! | `u:<text>` | the user's bit, in decimal |
//! | `b:<k>` | the texts of bits 32k to 32k+31, packed one after another |
//!
//! A packed text is a canonical decimal as the byte `FF` and its eight big-endian ones, or else its length in two
//! big-endian bytes and itself. A forgotten user has an empty text and no `u:` field. The number of fields follows from
//! the counts, and every answer is checked in both directions, so damage is an error.

use smallvec::SmallVec;

use super::change::Change;
use super::entry::Text;
use super::store::{Store, damaged};
use crate::pattern::MAX_TEXT;
use crate::text::canonical_decimal;
use crate::{Error, Result};

const TEXTS_A_CHUNK: u32 = 32;
const NUMBER: u8 = 0xff;

type Field = SmallVec<[u8; 64]>;

pub struct Format1<'a, S> {
    store: &'a S,
    pub users: u32,
}

impl<'a, S: Store> Format1<'a, S> {
    /// Opens a hash that says that it has format 1. The head knows how many of its users were forgotten.
    pub fn open(store: &'a S, forgotten: u32) -> Result<Self> {
        let fields = |users: u32| 2 + u64::from(users) + u64::from(users.div_ceil(TEXTS_A_CHUNK));
        let users = store.field(b"count", canonical_decimal).flatten().and_then(|count| u32::try_from(count).ok());
        let users = users.filter(|users| fields(*users) == store.field_count() + u64::from(forgotten));
        let users = users.ok_or_else(|| damaged(store, format_args!("its fields don't match its count")))?;
        Ok(Self { store, users })
    }

    #[cold]
    fn disagreement(&self) -> Error {
        damaged(self.store, format_args!("its fields disagree"))
    }

    /// What the user's own field says, if they have one.
    fn claimed_bit(&self, text: &[u8]) -> Option<Option<u64>> {
        self.store.field(&user_field(text), canonical_decimal)
    }

    /// What the chunk of `bit` says.
    fn claimed_text(&self, bit: u32) -> Option<Text> {
        let nth = |chunk: &[u8]| packed_texts(chunk).nth((bit % TEXTS_A_CHUNK) as usize).map(unpack);
        self.store.field(&chunk_field(bit), nth).flatten().filter(|_| bit < self.users)
    }

    pub fn bit(&self, text: &[u8]) -> Result<Option<u32>> {
        let Some(bit) = self.claimed_bit(text) else { return Ok(None) };
        let bit = bit.and_then(|bit| u32::try_from(bit).ok());
        let confirmed = bit.filter(|bit| self.claimed_text(*bit).is_some_and(|found| &found[..] == text));
        confirmed.map(Some).ok_or_else(|| self.disagreement())
    }

    /// The text of `bit`, or `None` if it is empty, as a forgotten user's is.
    pub fn text(&self, bit: u32) -> Result<Option<Text>> {
        let leads_back = |text: &[u8]| !self.store.confirms_texts() || self.claimed_bit(text) == Some(Some(bit.into()));
        match self.claimed_text(bit) {
            Some(text) if text.is_empty() => Ok(None),
            Some(text) if text.len() <= MAX_TEXT && leads_back(&text) => Ok(Some(text)),
            _ => Err(self.disagreement()),
        }
    }

    /// Gives the next bits to `texts`, which are all new.
    pub fn append(&self, texts: &[Text]) -> Result<Change> {
        let users = self.users + texts.len() as u32;
        let mut fields = vec![b"count".into(), users.to_string().into()];
        let mut chunk = self.store.field(&chunk_field(self.users), <[u8]>::to_vec).unwrap_or_default();
        let whole = packed_texts(&chunk).count() == (self.users % TEXTS_A_CHUNK) as usize
            && packed_texts(&chunk).map(<[u8]>::len).sum::<usize>() == chunk.len();
        if !whole {
            return Err(self.disagreement());
        }
        for (bit, text) in (self.users..users).zip(texts) {
            fields.extend([user_field(text).to_vec(), bit.to_string().into()]);
            pack(text, &mut chunk);
            if (bit + 1).is_multiple_of(TEXTS_A_CHUNK) || bit + 1 == users {
                fields.extend([chunk_field(bit).to_vec(), std::mem::take(&mut chunk)]);
            }
        }
        Ok(Change::SetFields(fields))
    }

    /// Forgets the user whom [`Self::bit`] has found.
    pub fn remove(&self, text: &[u8], bit: u32) -> [Change; 2] {
        let mut chunk = Vec::new();
        self.store.field(&chunk_field(bit), |stored| {
            for (packed, place) in packed_texts(stored).zip(0..) {
                if place == bit % TEXTS_A_CHUNK { pack(b"", &mut chunk) } else { chunk.extend_from_slice(packed) }
            }
        });
        [Change::RemoveField(user_field(text).to_vec()), Change::SetFields(vec![chunk_field(bit).to_vec(), chunk])]
    }
}

fn user_field(text: &[u8]) -> Field {
    let mut field = Field::from_slice(b"u:");
    field.extend_from_slice(text);
    field
}

fn chunk_field(bit: u32) -> Field {
    let mut field = Field::from_slice(b"b:");
    field.extend_from_slice(itoa::Buffer::new().format(bit / TEXTS_A_CHUNK).as_bytes());
    field
}

fn pack(text: &[u8], chunk: &mut Vec<u8>) {
    if let Some(number) = canonical_decimal(text) {
        chunk.push(NUMBER);
        chunk.extend_from_slice(&number.to_be_bytes());
    } else {
        chunk.extend_from_slice(&(text.len() as u16).to_be_bytes());
        chunk.extend_from_slice(text);
    }
}

fn unpack(packed: &[u8]) -> Text {
    match (packed[0], packed[1..].try_into()) {
        (NUMBER, Ok(number)) => Text::from_slice(itoa::Buffer::new().format(u64::from_be_bytes(number)).as_bytes()),
        _ => Text::from_slice(&packed[2..]),
    }
}

fn packed_texts(mut chunk: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let [first, second] = *chunk.first_chunk()?;
        chunk.split_off(..if first == NUMBER { 9 } else { 2 + usize::from(u16::from_be_bytes([first, second])) })
    })
}
