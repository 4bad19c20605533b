//! Reads strings in pieces that are too small to hold a server up.

use std::ops::Range;

use redis::{Value, from_redis_value};
use signin_engine::text::Quoted;

use crate::failure::Result;
use crate::server::{Call, Server};

/// A server answers all the calls that it has received before it turns to another client. It copies this many bytes in
/// a fraction of a millisecond.
const BYTES_AT_ONCE: u64 = 512 << 10;
/// As for the bytes, this many keys take it a fraction of a millisecond.
const KEYS_AT_ONCE: usize = 1000;

/// Some bytes of one string. There is at least one.
pub struct ByteRange {
    pub key: Vec<u8>,
    pub bytes: Range<u64>,
}

/// For each range, the bytes that its string has there, or the server's refusal. A missing key has none.
pub fn read_ranges(server: &mut Server, ranges: &[ByteRange]) -> Result<Vec<Result<Vec<u8>>>> {
    let mut pieces = Vec::with_capacity(ranges.len());
    let mut calls = Vec::new();
    let mut bytes_asked = 0;
    let [mut first, mut last] = [itoa::Buffer::new(); 2];
    for (index, ByteRange { key, bytes }) in ranges.iter().enumerate() {
        let ends = [first.format(bytes.start), last.format(bytes.end - 1)].map(str::as_bytes);
        calls.push(Call::keyed(&[b"GETRANGE", &key[..], ends[0], ends[1]]));
        bytes_asked += bytes.end - bytes.start;
        if bytes_asked >= BYTES_AT_ONCE || index + 1 == ranges.len() {
            let answers = server.pipeline(&calls).map_err(|failed| failed.1)?;
            pieces.extend(answers.into_iter().map(|answer| bytes_of(answer?)));
            calls.clear();
            bytes_asked = 0;
        }
    }
    Ok(pieces)
}

/// The bytes of a reply that is a string. They are not copied, as `from_redis_value` would.
#[inline]
pub fn bytes_of(reply: Value) -> Result<Vec<u8>> {
    match reply {
        Value::BulkString(bytes) => Ok(bytes),
        other => Ok(from_redis_value(other)?),
    }
}

/// The length of each string, which is 0 for a missing key.
pub fn read_lengths(server: &mut Server, keys: &[Vec<u8>]) -> Result<Vec<u64>> {
    let mut lengths = Vec::with_capacity(keys.len());
    for keys in keys.chunks(KEYS_AT_ONCE) {
        let calls: Vec<_> = keys.iter().map(|key| Call::keyed(&[b"STRLEN", &key[..]])).collect();
        for (key, answer) in keys.iter().zip(server.pipeline(&calls).map_err(|failed| failed.1)?) {
            lengths.push(from_redis_value(answer.map_err(|failure| failure.about(Quoted(key)))?)?);
        }
    }
    Ok(lengths)
}

/// The eight bytes from `at` on, with zeros past the end, as a word whose lowest bit is the one that SETBIT counts first.
#[inline]
pub fn word_at(bytes: &[u8], at: usize) -> u64 {
    let rest = bytes.get(at..).unwrap_or_default();
    let word = rest.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 8];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    });
    u64::from_be_bytes(word).reverse_bits()
}

/// The positions of the ones in `word`, from the lowest.
#[inline]
pub fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(position)
    })
}

/// The offsets of the bits that are set in `bytes`, as SETBIT counts them.
#[inline]
pub fn set_bits(bytes: &[u8]) -> impl Iterator<Item = u64> {
    (0..bytes.len()).step_by(8).flat_map(|at| ones(word_at(bytes, at)).map(move |bit| (at * 8 + bit) as u64))
}
