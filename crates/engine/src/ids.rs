//! The ID map, format 1: one hash that gives texts the bits 0, 1, 2… and the bits their texts back.
//!
//! | field | value |
//! | --- | --- |
//! | `format` | `1` |
//! | `count` | the number of users |
//! | `u:<text>` | the user's bit, in decimal |
//! | `b:<k>` | the texts of bits 32k to 32k+31, packed one after another |
//!
//! A packed text is a canonical decimal as the bytes `FF` and its eight big-endian ones, or else its length in two
//! big-endian bytes and itself. One key means that eviction, expiry and migration take all of a map or none. The number
//! of fields follows from `count`, and every answer is checked in both directions, so damage is an error.

use std::collections::HashMap;

use smallvec::SmallVec;

use crate::text::{Quoted, canonical_decimal};
use crate::{Error, Result, ensure, error};

const FORMAT: &[u8] = b"1";
const CHUNK: u64 = 32;
const NUMBER: u8 = 0xff;

type Text = SmallVec<[u8; 1040]>;

/// An open hash.
pub trait Fields {
    fn count(&self) -> u64;
    fn get<R>(&self, field: &[u8], read: impl FnOnce(&[u8]) -> R) -> Option<R>;
}

pub struct IdMap<'a, F> {
    name: &'a [u8],
    /// `None` if the map doesn't exist yet.
    fields: Option<F>,
    count: u64,
}

/// Bits for a batch of users, and the fields to set if any of them is new.
pub struct Assignment {
    pub bits: Vec<u64>,
    /// Field, value, field, value…
    pub changes: Vec<Vec<u8>>,
}

impl<'a, F: Fields> IdMap<'a, F> {
    pub fn open(name: &'a [u8], fields: Option<F>) -> Result<Self> {
        let mut map = Self { name, fields, count: 0 };
        if let Some(fields) = &map.fields {
            ensure!(
                fields.get(b"format", |format| format == FORMAT) == Some(true),
                "IDS: {} is damaged or not an ID map: its field 'format' is not 1",
                Quoted(name)
            );
            let count = fields.get(b"count", canonical_decimal).flatten().filter(|count| *count < fields.count());
            map.count = count.filter(|n| fields.count() == 2 + n + n.div_ceil(CHUNK)).ok_or_else(|| map.damaged())?;
        }
        Ok(map)
    }

    pub fn exists(&self) -> bool {
        self.fields.is_some()
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    fn damaged(&self) -> Error {
        error!("IDS: the ID map {} is damaged; restore it from the same backup as its rosters", Quoted(self.name))
    }

    fn get<R>(&self, field: &[u8], read: impl FnOnce(&[u8]) -> R) -> Option<R> {
        self.fields.as_ref()?.get(field, read)
    }

    fn forward(&self, text: &[u8]) -> Option<Option<u64>> {
        self.get(&user_field(text), canonical_decimal)
    }

    fn backward<R>(&self, bit: u64, read: impl FnOnce(&[u8]) -> R) -> Option<R> {
        let nth = |chunk: &[u8]| packed_texts(chunk).nth((bit % CHUNK) as usize).map(read);
        self.get(&chunk_field(bit), nth).flatten().filter(|_| bit < self.count)
    }

    pub fn bit(&self, text: &[u8]) -> Result<Option<u64>> {
        let Some(bit) = self.forward(text) else { return Ok(None) };
        let mut packed = Text::new();
        pack(text, &mut packed);
        let confirmed = bit.filter(|bit| self.backward(*bit, |found| found == &packed[..]) == Some(true));
        confirmed.map(Some).ok_or_else(|| self.damaged())
    }

    pub fn text(&self, bit: u64) -> Result<impl AsRef<[u8]>> {
        self.backward(bit, unpack).filter(|text| self.forward(text) == Some(Some(bit))).ok_or_else(|| self.damaged())
    }

    /// Gives new users the next bits. Nothing is stored until the caller sets the changes.
    pub fn assign(&self, texts: &[&[u8]]) -> Result<Assignment> {
        let mut bits = Vec::with_capacity(texts.len());
        let (mut new, mut order) = (HashMap::new(), Vec::new());
        for &text in texts {
            bits.push(self.bit(text)?.unwrap_or_else(|| {
                *new.entry(text).or_insert_with(|| {
                    order.push(text);
                    self.count + order.len() as u64 - 1
                })
            }));
        }
        Ok(Assignment { bits, changes: if order.is_empty() { Vec::new() } else { self.append(&order)? } })
    }

    fn append(&self, texts: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        let count = self.count + texts.len() as u64;
        let mut changes = vec![b"format".into(), FORMAT.into(), b"count".into(), count.to_string().into()];
        let mut chunk = self.get(&chunk_field(self.count), Text::from_slice).unwrap_or_default();
        let (whole, bytes) = packed_texts(&chunk).fold((0, 0), |(n, bytes), text| (n + 1, bytes + text.len()));
        if (whole, bytes) != (self.count % CHUNK, chunk.len()) {
            return Err(self.damaged());
        }
        for (bit, text) in (self.count..).zip(texts) {
            changes.extend([user_field(text).to_vec(), bit.to_string().into()]);
            pack(text, &mut chunk);
            if (bit + 1) % CHUNK == 0 || bit + 1 == count {
                changes.extend([chunk_field(bit).to_vec(), chunk.to_vec()]);
                chunk.clear();
            }
        }
        Ok(changes)
    }
}

fn user_field(text: &[u8]) -> Text {
    let mut field = Text::from_slice(b"u:");
    field.extend_from_slice(text);
    field
}

fn chunk_field(bit: u64) -> SmallVec<[u8; 24]> {
    let mut field = SmallVec::from_slice(b"b:");
    field.extend_from_slice(itoa::Buffer::new().format(bit / CHUNK).as_bytes());
    field
}

fn pack(text: &[u8], chunk: &mut Text) {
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
        (NUMBER, Ok(number)) => itoa::Buffer::new().format(u64::from_be_bytes(number)).as_bytes().into(),
        _ => packed[2..].into(),
    }
}

fn packed_texts(mut chunk: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let [first, second] = *chunk.first_chunk()?;
        chunk.split_off(..if first == NUMBER { 9 } else { 2 + usize::from(u16::from_be_bytes([first, second])) })
    })
}
