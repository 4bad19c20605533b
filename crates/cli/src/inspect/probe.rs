//! Asks the server about single keys, with plain commands that each take constant time.

use std::hash::BuildHasher;

use redis::{FromRedisValue, Value, from_redis_value};
use signin_engine::slot::slot;

use super::sample::Count;
use crate::failure::Result;
use crate::server::{Call, Server};

/// Calls are sent this many at a time, so that other clients get their turn in between.
const BATCH: usize = 200;
/// The last byte of a string that is read. That takes in any month or year history.
const LAST_BYTE: &[u8] = b"255";

/// What one key holds.
pub enum Contents {
    /// The start of a string, and its whole length.
    String {
        start: Vec<u8>,
        length: u64,
    },
    OtherType,
    /// The key has gone, or is empty.
    Nothing,
    /// The login may not read it.
    Denied,
}

impl Contents {
    /// The first bytes, if it is a string.
    pub fn start(&self) -> Option<&[u8]> {
        if let Self::String { start, .. } = self { Some(start) } else { None }
    }

    /// The length in bytes, if it is a string.
    pub fn length(&self) -> Option<u64> {
        if let Self::String { length, .. } = self { Some(*length) } else { None }
    }
}

/// The reply or the refusal of each call.
pub fn ask(server: &mut Server, calls: &[Call]) -> Result<Vec<Result<Value>>> {
    let mut answers = Vec::with_capacity(calls.len());
    for batch in calls.chunks(BATCH) {
        answers.extend(server.pipeline(batch).map_err(|failed| failed.1)?);
    }
    Ok(answers)
}

/// The reply of each call, or `None` where it was refused or is nil.
pub fn ask_for<T: FromRedisValue>(server: &mut Server, calls: &[Call]) -> Result<Vec<Option<T>>> {
    let answers = ask(server, calls)?.into_iter();
    Ok(answers.map(|answer| from_redis_value::<Option<T>>(answer.ok()?).ok()?).collect())
}

/// What each of the keys holds.
pub fn contents(server: &mut Server, names: &[&[u8]]) -> Result<Vec<Contents>> {
    let starts: Vec<_> = names.iter().map(|name| Call::keyed(&[b"GETRANGE", *name, b"0", LAST_BYTE])).collect();
    let starts = ask(server, &starts)?;
    let read = |(start, length): (Result<Value>, Option<u64>)| match start {
        Ok(Value::BulkString(start)) if !start.is_empty() => {
            Ok(Contents::String { length: length.unwrap_or(start.len() as u64), start })
        }
        Ok(_) => Ok(Contents::Nothing),
        Err(failure) if failure.is_denial() => Ok(Contents::Denied),
        Err(failure) if failure.message.starts_with("WRONGTYPE") => Ok(Contents::OtherType),
        Err(failure) => Err(failure),
    };
    starts.into_iter().zip(lengths(server, names)?).map(read).collect()
}

/// The length of each string, which is 0 for a missing key.
pub fn lengths(server: &mut Server, names: &[&[u8]]) -> Result<Vec<Option<u64>>> {
    ask_for(server, &names.iter().map(|name| Call::keyed(&[b"STRLEN", *name])).collect::<Vec<_>>())
}

/// The memory of `keys` keys like those in `names`. `None` if the server won't say, as some hosts don't.
pub fn memory(server: &mut Server, names: &[&[u8]], keys: Count) -> Result<Option<Count>> {
    let call = |name: &&[u8]| Call::in_slot(slot(name), &[b"MEMORY", &b"USAGE"[..], name]);
    let sizes: Vec<u64> = ask_for(server, &names.iter().map(call).collect::<Vec<_>>())?.into_iter().flatten().collect();
    let measured = sizes.len() as u64;
    let sum: u64 = sizes.iter().sum();
    let scaled = || (sum as f64 * keys.number() as f64 / measured as f64) as u64;
    Ok((measured > 0).then(|| match keys {
        Count::Exactly(keys) if keys == measured => Count::Exactly(sum),
        Count::Exactly(_) | Count::About(_) => Count::About(scaled()),
        Count::AtLeast(_) => Count::AtLeast(scaled()),
    }))
}

/// At most `most` of the `names`, picked as if at random. Even steps through sorted names could hit only one month.
pub fn some_of<'a>(names: &[&'a [u8]], most: usize) -> Vec<&'a [u8]> {
    let hasher = foldhash::quality::FixedState::default();
    let mut picked = names.to_vec();
    picked.sort_by_cached_key(|name| hasher.hash_one(name));
    picked.truncate(most);
    picked.sort_unstable();
    picked
}
