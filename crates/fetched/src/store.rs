//! Replacing a whole string, so that nobody sees it unfinished and no command is long.

use std::hash::{BuildHasher, RandomState};

use redis::Value;
use signin_engine::Result;
use signin_engine::slot::{hash_tag, slot, tag_of_slot};

use crate::link::{Remote, keyed, overtaken};
use crate::ranges::MAX_RANGE;

/// How long an unfinished string stays if this process dies.
const DRAFT_SECONDS: u64 = 3600;

/// Makes `bytes` the string at `name`, which lives for `seconds` or for good.
pub fn store(remote: &Remote, name: &[u8], bytes: &[u8], seconds: Option<u64>) -> Result<()> {
    if bytes.len() <= MAX_RANGE {
        return remote.ask(keyed("SET", name).arg(bytes).arg(seconds.map(|seconds| ("EX", seconds))));
    }
    let draft = draft_name(name);
    let outcome = fill(remote, &draft, bytes, seconds).and_then(|()| remote.ask(keyed("RENAME", &draft).arg(name)));
    if outcome.is_err() {
        remote.ask::<Value>(&keyed("UNLINK", &draft)).ok();
    }
    outcome
}

fn fill(remote: &Remote, draft: &[u8], bytes: &[u8], seconds: Option<u64>) -> Result<()> {
    remote.ask::<()>(keyed("SET", draft).arg("").arg("EX").arg(DRAFT_SECONDS))?;
    // The last piece comes first, so that the server allocates the string only once.
    for (index, piece) in bytes.chunks(MAX_RANGE).enumerate().rev() {
        remote.ask::<()>(keyed("SETRANGE", draft).arg(index * MAX_RANGE).arg(piece))?;
    }
    // If the draft was evicted meanwhile, SETRANGE has made it anew, without its expiry and its earlier pieces.
    if !remote.ask::<bool>(&keyed("PERSIST", draft))? {
        return Err(overtaken(draft));
    }
    seconds.map_or(Ok(()), |seconds| remote.ask(keyed("EXPIRE", draft).arg(seconds)))
}

/// A name that no other client uses, in the slot of `name` and with its prefix, so that the same ACL rule covers it.
fn draft_name(name: &[u8]) -> Vec<u8> {
    let suffix = format!("@draft{:016x}", RandomState::new().hash_one(()));
    let tag = [b"{", &tag_of_slot(slot(name))[..], b"}"].concat();
    match hash_tag(name) {
        Some(_) => [name, suffix.as_bytes()].concat(),
        // Only the first brace can open a hash tag.
        None if name.contains(&b'{') => [&tag, name, suffix.as_bytes()].concat(),
        None => [name, suffix.as_bytes(), &tag].concat(),
    }
}
