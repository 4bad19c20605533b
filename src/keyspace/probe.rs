//! Finds out whether a slot is being moved, which no API tells.

use redis_module::RedisString;
use signin_engine::slot::tag_of_slot;
use smallvec::SmallVec;

use crate::api::{CallMode, Context, server_string};

/// The name of a key in the slot `number` that nobody would use. Each `ending` gives another.
pub fn absent_key(number: Option<u16>, ending: &[u8]) -> RedisString {
    let mut name = SmallVec::<[u8; 32]>::from_slice(b"signin:probe:{");
    name.extend_from_slice(&tag_of_slot(number.unwrap_or(0)));
    name.extend_from_slice(b"}\0");
    name.extend_from_slice(ending);
    server_string(&name)
}

/// Whether this node serves all of the slot `number` to the context's client. A command on two absent keys of a slot
/// fails on both nodes for as long as the slot is being moved.
pub fn is_settled_here(context: Context, number: u16) -> bool {
    let keys = [absent_key(Some(number), b""), absent_key(Some(number), b"\0")];
    // SAFETY: the module never opens these keys.
    unsafe { context.call(c"EXISTS", CallMode::Check, &keys) }.is_ok()
}
