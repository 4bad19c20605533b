//! Finds out whether a slot is being moved, which no API tells.

use lazy_static::lazy_static;
use redis_module::RedisString;
use signin_engine::slot::{SLOTS, slot};
use smallvec::SmallVec;

use crate::api::{CallMode, Context, server_string};

lazy_static! {
    /// For each slot, a number that hashes to it.
    static ref TAGS: Vec<u32> = {
        let mut tags = vec![0; SLOTS.into()];
        let mut missing = SLOTS;
        let mut tag = 0u32;
        while missing > 0 {
            tag += 1;
            let known = &mut tags[usize::from(slot(itoa::Buffer::new().format(tag).as_bytes()))];
            missing -= u16::from(std::mem::replace(known, tag) == 0);
        }
        tags
    };
}

/// Finding the tags takes milliseconds, which no command should pay.
pub fn prepare() {
    lazy_static::initialize(&TAGS);
}

/// The name of a key in the slot `number` that nobody would use. Each `ending` gives another.
pub fn absent_key(number: Option<u16>, ending: &[u8]) -> RedisString {
    let mut name = SmallVec::<[u8; 32]>::from_slice(b"signin:probe:{");
    let tag = number.map_or(0, |number| TAGS[usize::from(number)]);
    name.extend_from_slice(itoa::Buffer::new().format(tag).as_bytes());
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
