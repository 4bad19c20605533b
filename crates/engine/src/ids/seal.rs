//! What index parts and text parts have in common: their sizes, and the seal that each begins with.

use super::change::Draft;
use super::names::Part;

/// The server adds a few bytes to a string, and the allocator rounds the sum up. Parts leave room for them below a
/// power of two.
const SERVER_OVERHEAD: usize = 32;
const SMALLEST_ALLOCATION: usize = 256;

/// The length of most parts: large enough that a batch opens few keys, and small enough that rebuilding one takes a
/// fraction of a millisecond.
pub const FULL_SIZE: usize = (128 << 10) - SERVER_OVERHEAD;
pub const SEAL_SIZE: usize = 16;

/// The length of the smallest part that has `needed` bytes.
pub fn size_for(needed: usize) -> usize {
    ((needed + SERVER_OVERHEAD).next_power_of_two().max(SMALLEST_ALLOCATION) - SERVER_OVERHEAD).min(FULL_SIZE)
}

/// Whether a part can have this length.
#[inline]
pub fn is_size(length: usize) -> bool {
    length == FULL_SIZE || length == size_for(length)
}

/// Says which map a part belongs to, which part it is, and when it last changed.
#[derive(Clone, Copy)]
pub struct Seal {
    pub identity: u64,
    pub part: Part,
    /// The low half of the map's revision at that time.
    pub revision: u32,
}

impl Seal {
    const REVISION_AT: usize = 12;

    #[inline]
    pub fn bytes(self) -> [u8; SEAL_SIZE] {
        let label = match self.part {
            Part::Index(number) => u32::from(b'i') << 24 | number,
            Part::Texts(number) => u32::from(b't') << 24 | number,
            Part::Head | Part::Forgotten => unreachable!("only index parts and text parts are sealed"),
        };
        (u128::from(self.identity) << 64 | u128::from(label) << 32 | u128::from(self.revision)).to_be_bytes()
    }

    /// Writes the seal, of which a stored part lacks only the revision.
    pub fn put_on(self, draft: &mut Draft) {
        let from = if matches!(draft, Draft::New(_)) { 0 } else { Self::REVISION_AT };
        draft.write(from, &self.bytes()[from..]);
    }
}

/// The big-endian number at `at`.
#[inline]
pub fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_be_bytes(bytes[at..at + 4].try_into().expect("four bytes"))
}

#[inline]
pub fn u64_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_be_bytes(bytes[at..at + 8].try_into().expect("eight bytes"))
}
