//! Tells bitmaps from the other things that people keep in strings: counters, text and serialized objects.

use signin_engine::day::MAX_DAYS;
use signin_engine::pattern::Layout;

use super::probe::Contents;
use crate::pipeline::text_values::{SHORT, is_text};

/// How serializers, archives and images begin. Each is long enough that few bitmaps begin so by chance.
const SIGNATURES: [&[u8]; 9] = [
    b"HYLL",
    b"\xac\xed\x00\x05",
    b"\x1f\x8b\x08",
    b"\x28\xb5\x2f\xfd",
    b"\x80\x04\x95",
    b"\x80\x05\x95",
    b"\x89PNG",
    b"\xff\xd8\xff\xe0",
    b"\x3a\x30\x00\x00",
];

/// Why keys with these `contents` hold no check-ins in `layout`. A few odd keys among many don't count.
pub fn objection(contents: &[Contents], layout: Layout) -> Option<&'static str> {
    let present: Vec<_> = contents.iter().filter(|contents| !matches!(contents, Contents::Nothing)).collect();
    let objections: Vec<_> = present.iter().filter_map(|contents| objection_to_one(contents, layout)).collect();
    if present.is_empty() {
        return Some("they are empty, or have gone");
    }
    let commonest = objections.iter().max_by_key(|one| objections.iter().filter(|other| other == one).count());
    commonest.copied().filter(|_| 3 * objections.len() >= 2 * present.len())
}

/// Why one key is no bitmap of `layout`.
pub fn objection_to_one(contents: &Contents, layout: Layout) -> Option<&'static str> {
    match contents {
        Contents::Nothing => None,
        Contents::Denied => Some(DENIED),
        Contents::OtherType => Some("they are not strings"),
        Contents::String { start, .. } if is_text(start) => Some("they hold numbers or text"),
        Contents::String { start, length }
            if *length > SHORT as u64 && SIGNATURES.iter().any(|signature| start.starts_with(signature)) =>
        {
            Some("they hold HyperLogLogs, or serialized or compressed data")
        }
        Contents::String { length, .. } => (*length > longest(layout)).then_some("they are too long for a bit a day"),
    }
}

/// Whether the objection to a key is more than that its few bytes happen to be printable.
pub fn is_surely_no_bitmap(contents: &Contents, layout: Layout) -> bool {
    objection_to_one(contents, layout).is_some() && contents.length().is_none_or(|length| length > 2 * SHORT as u64)
}

/// The objection to keys that the login's ACL hides.
pub const DENIED: &str = "this login may not read them with GETRANGE";

/// The most bytes that a key needs. A month may be kept in a 64-bit number.
fn longest(layout: Layout) -> u64 {
    match layout {
        Layout::Roster => u64::MAX,
        Layout::Month => 8,
        Layout::Year => 48,
        Layout::Plain => MAX_DAYS as u64 / 8,
    }
}

/// Whether half of all bits are set, as in encrypted or compressed data and hardly ever in check-ins.
pub fn looks_random(contents: &[Contents]) -> bool {
    let bytes: Vec<u8> = contents.iter().filter_map(Contents::start).flatten().copied().collect();
    let set: u32 = bytes.iter().map(|byte| byte.count_ones()).sum();
    bytes.len() >= 512 && (0.48..0.52).contains(&(f64::from(set) / (8 * bytes.len()) as f64))
}
