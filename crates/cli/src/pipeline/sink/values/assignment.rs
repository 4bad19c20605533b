//! Which value each user is to have, gathered so that users with neighbouring bits come out together.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::failure::Result;
use crate::pipeline::piles::Piles;

/// The users of a *page* are rewritten together. They take 16 KB of each bitmap.
const PAGE_BITS: u32 = 1 << 17;
/// The number that stands for no value at all.
pub const NO_VALUE: u16 = 0;

/// One user's place, and the number of their value.
#[derive(Clone, Copy)]
pub struct Assignment {
    pub part: u64,
    pub bit: u32,
    pub value: u16,
}

impl Assignment {
    /// The bytes of the part and the bit, which sort as the numbers do.
    const PLACE_SIZE: usize = 12;

    fn page(self) -> (u64, u32) {
        (self.part, self.bit / PAGE_BITS)
    }

    fn encode(self) -> [u8; 14] {
        let number = u128::from(self.part) << 48 | u128::from(self.bit) << 16 | u128::from(self.value);
        *number.to_be_bytes().last_chunk().expect("a u128 has 16 bytes")
    }

    fn decode(record: [u8; 14]) -> Self {
        let number = record.into_iter().fold(0, |number, byte| number << 8 | u128::from(byte));
        Self { part: (number >> 48) as u64, bit: (number >> 16) as u32, value: number as u16 }
    }
}

/// All the assignments of a file.
pub struct Assignments {
    piles: Piles<14>,
    /// For each part and value, the highest bit.
    pub highest_bits: HashMap<(u64, u16), u32>,
    pub rows: u64,
}

impl Assignments {
    pub fn new() -> Self {
        Self { piles: Piles::new(), highest_bits: HashMap::default(), rows: 0 }
    }

    pub fn push(&mut self, assignment: Assignment) -> Result<()> {
        if assignment.value != NO_VALUE {
            let highest = self.highest_bits.entry((assignment.part, assignment.value)).or_default();
            *highest = assignment.bit.max(*highest);
        }
        self.rows += 1;
        self.piles.push(FixedState::default().hash_one(assignment.page()), assignment.encode())
    }

    /// Hands each page to `visit`, with the last assignment of each of its users in the order of their bits.
    pub fn each_page(self, mut visit: impl FnMut(&[Assignment]) -> Result<()>) -> Result<()> {
        for pile in self.piles.into_piles() {
            let mut pile = pile?;
            // A stable sort then leaves each user's last row first.
            pile.reverse();
            pile.sort_by(|one, other| one[..Assignment::PLACE_SIZE].cmp(&other[..Assignment::PLACE_SIZE]));
            pile.dedup_by(|one, other| one[..Assignment::PLACE_SIZE] == other[..Assignment::PLACE_SIZE]);
            let pile: Vec<_> = pile.into_iter().map(Assignment::decode).collect();
            pile.chunk_by(|one, other| one.page() == other.page()).try_for_each(&mut visit)?;
        }
        Ok(())
    }
}
