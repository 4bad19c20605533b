//! Keys that a call names outright, such as a filter or an ID map.

use signin_engine::pattern::{MAX_TEXT, holds_field};
use signin_engine::slot::{check_same_slot, hashed};
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

use crate::call::Call;
use crate::keyspace::Keyspace;

/// Checks the name of a key that is taken as it is written. A field in it is surely a mistake, and would read as a
/// missing key.
pub fn plain_key<'a>(call: &Call, keyspace: &impl Keyspace, name: &'a [u8]) -> Result<&'a [u8]> {
    ensure!(name.len() <= MAX_TEXT, "the key has {} bytes; the limit is {MAX_TEXT}", name.len());
    ensure!(!holds_field(name), "{} must be one plain key, without date fields or %u", Quoted(name));
    if keyspace.has_slots() {
        check_same_slot(name, hashed(call.key))?;
    }
    Ok(name)
}
