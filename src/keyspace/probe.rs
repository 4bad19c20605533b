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

/// What `CLUSTER NODES` says of this node's slots.
pub struct OwnSlots {
    /// The lowest that it serves.
    pub first: Option<u16>,
    /// Those that it is giving away key by key.
    pub migrating: Vec<u16>,
}

impl OwnSlots {
    pub fn ask(context: Context) -> Self {
        // SAFETY: the command touches no key.
        let nodes = unsafe { context.call(c"CLUSTER", CallMode::Read, &[server_string(b"NODES")]) }.unwrap_or_default();
        // The third word of a line has the flags. From the ninth on come ranges, as in `0-5460`, and then moves, as in
        // `[93->-node]` for a slot that leaves.
        let is_own = |line: &&str| line.split(' ').nth(2).is_some_and(|flags| flags.contains("myself"));
        let slots = nodes.lines().find(is_own).unwrap_or_default().split(' ').skip(8);
        let leaving = |word: &str| word.strip_prefix('[')?.split_once("->-")?.0.parse().ok();
        Self {
            first: slots.clone().next().and_then(|range| range.split('-').next()?.parse().ok()),
            migrating: slots.filter_map(leaving).collect(),
        }
    }
}
