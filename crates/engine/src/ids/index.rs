//! The index: a hash table in many parts, which leads from the hash of a text to the bits that may be its user's.
//!
//! It grows by *linear hashing*. Picture a binary tree whose root is node 1, where node n has the children 2n and 2n+1,
//! and where a hash is a path from the root. An index of p parts consists of the nodes p to 2p−1. To gain a part, it
//! splits node p, and no other part changes.
//!
//! With even hashes, the nodes that are split last would hold twice as much as the others. So hashes are skewed: those
//! of the nodes that are split first come twice as often. Every node is then equally full when its turn comes, and the
//! index takes the same ten bytes a user at every size.
//!
//! Inside a part, slots are probed one after another. A slot holds the rest of the hash, below the part's node, and the
//! user's bit. So a split needs no texts, and each level down frees one binary digit of the slot for larger bits.

use siphasher::sip::SipHasher13;
use smallvec::SmallVec;

use super::change::Draft;
use super::seal::{FULL_SIZE, SEAL_SIZE, size_for};

/// The index has a part for each so many users. That fills the fullest part to 89% and the average one to 60%.
const USERS_A_PART: u32 = 13_000;
const HASH_BITS: u32 = 33;
const SLOT_SIZE: usize = 6;
const SLOT_BITS: u32 = 8 * SLOT_SIZE as u32;
const FULL_SLOTS: usize = (FULL_SIZE - SEAL_SIZE) / SLOT_SIZE;

/// How many parts the index of so many users has.
#[inline]
pub fn part_count(users: u32) -> u32 {
    users.div_ceil(USERS_A_PART)
}

/// The length of each part in the index of so many users.
pub fn part_size(users: u32) -> usize {
    let slots = (users.min(USERS_A_PART) as usize * FULL_SLOTS).div_ceil(USERS_A_PART as usize);
    size_for(SEAL_SIZE + slots * SLOT_SIZE)
}

/// A 1, and then the 33 binary digits that are an entry's path through the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hash(u64);

impl Hash {
    #[inline]
    pub fn of(hasher: &SipHasher13, entry: &[u8]) -> Self {
        // As fractions of 1, this is (2x + x²) / 3, whose slope doubles from one end to the other.
        let even = hasher.hash(entry);
        let square = ((u128::from(even) * u128::from(even)) >> 64) as u64;
        let skewed = even - (even - square) / 3;
        Self(1 << HASH_BITS | skewed >> (64 - HASH_BITS))
    }

    /// The hash with its digits at both ends of a word, where a table in memory looks for them.
    #[inline]
    pub fn spread(self) -> u64 {
        self.0 ^ self.0 << 40
    }

    /// The node that holds this hash in an index of `parts` parts, which is not 0.
    #[inline]
    pub fn node(self, parts: u32) -> Node {
        let deeper = (self.0 >> (HASH_BITS - parts.ilog2() - 1)) as u32;
        Node(if deeper / 2 < parts { deeper } else { deeper / 2 })
    }
}

/// A node of the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node(u32);

impl Node {
    pub const ROOT: Self = Self(1);

    /// The node that an index of `parts` parts splits next.
    pub fn next_to_split(parts: u32) -> Self {
        Self(parts)
    }

    /// The number in its part's name. A left child keeps its parent's, so the numbers are 0 to p−1 and no key is ever
    /// deleted.
    #[inline]
    pub fn part_number(self) -> u32 {
        self.0 >> self.0.trailing_zeros() >> 1
    }

    /// How many binary digits of a hash lie below this node.
    #[inline]
    fn rest_bits(self) -> u32 {
        HASH_BITS - self.0.ilog2()
    }

    #[inline]
    fn rest_of(self, hash: Hash) -> u64 {
        hash.0 & ((1 << self.rest_bits()) - 1)
    }

    /// The bit is stored plus one, so that no user looks like an empty slot.
    #[inline]
    fn encode(self, user: Indexed) -> [u8; SLOT_SIZE] {
        let slot = self.rest_of(user.hash) << (SLOT_BITS - self.rest_bits()) | (u64::from(user.bit) + 1);
        let [_, _, bytes @ ..] = slot.to_be_bytes();
        bytes
    }

    #[inline]
    fn decode(self, [a, b, c, d, e, f]: [u8; SLOT_SIZE]) -> Option<Indexed> {
        let slot = u64::from_be_bytes([0, 0, a, b, c, d, e, f]);
        let bit_width = SLOT_BITS - self.rest_bits();
        (slot != 0).then(|| Indexed {
            hash: Hash(u64::from(self.0) << self.rest_bits() | slot >> bit_width),
            bit: ((slot & ((1 << bit_width) - 1)) as u32).wrapping_sub(1),
        })
    }
}

/// What a slot knows of a user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Indexed {
    pub hash: Hash,
    pub bit: u32,
}

/// A part has no empty slot. Chance can't bring that about: only damage, or somebody who has read the seed.
pub struct Full;

/// The bytes of one index part.
#[derive(Clone, Copy)]
pub struct IndexPart<'a> {
    node: Node,
    pub bytes: &'a [u8],
}

impl<'a> IndexPart<'a> {
    /// `bytes` have the length of a part.
    #[inline]
    pub fn new(node: Node, bytes: &'a [u8]) -> Self {
        Self { node, bytes }
    }

    #[inline]
    fn slots(self) -> &'a [[u8; SLOT_SIZE]] {
        self.bytes[SEAL_SIZE..].as_chunks().0
    }

    /// The slot where the search for `hash` begins. Larger hashes have later ones.
    #[inline]
    fn home(self, hash: Hash) -> usize {
        ((self.node.rest_of(hash) * self.slots().len() as u64) >> self.node.rest_bits()) as usize
    }

    /// Every slot once, beginning at `first` and going round.
    #[inline]
    fn round_from(self, first: usize) -> impl Iterator<Item = (usize, Option<Indexed>)> + use<'a> {
        let slots = self.slots();
        (first..first + slots.len()).map(move |place| {
            let place = if place < slots.len() { place } else { place - slots.len() };
            (place, self.node.decode(slots[place]))
        })
    }

    /// The users from the slot `first` up to the next empty one, with their slots.
    #[inline]
    fn run_from(self, first: usize) -> impl Iterator<Item = (usize, Indexed)> + use<'a> {
        self.round_from(first).map_while(|(place, user)| Some((place, user?)))
    }

    /// The bits of the users who have this hash.
    #[inline]
    pub fn bits(self, hash: Hash) -> impl Iterator<Item = u32> + use<'a> {
        self.run_from(self.home(hash)).filter(move |(_, user)| user.hash == hash).map(|(_, user)| user.bit)
    }

    /// The first byte that [`Self::bits`] reads.
    #[inline]
    pub fn first_read(self, hash: Hash) -> &'a u8 {
        &self.slots()[self.home(hash)][0]
    }

    pub fn users(self) -> impl Iterator<Item = Indexed> + use<'a> {
        self.slots().iter().filter_map(move |slot| self.node.decode(*slot))
    }

    /// The parts of the node's two children.
    pub fn split(self) -> Result<[NewIndexPart; 2], Full> {
        let mut children = [0, 1].map(|side| NewIndexPart::new(Node(2 * self.node.0 + side), FULL_SIZE));
        for user in self.users() {
            let side = user.hash.0 >> (self.node.rest_bits() - 1) & 1;
            children[side as usize].insert(user)?;
        }
        Ok(children)
    }

    /// Patches in `users`, who are sorted by hash.
    pub fn insert(self, users: &[Indexed]) -> Result<Draft<'a>, Full> {
        let mut draft = Draft::over(self.bytes);
        let mut taken = SmallVec::<[usize; 16]>::new();
        let mut next = 0;
        for user in users {
            // Homes only rise, so the slots that this call took are behind us until the search goes round.
            let first = self.home(user.hash).max(next);
            let is_free = |place: usize| place >= first || !taken.contains(&place);
            let (place, _) =
                self.round_from(first).find(|(place, user)| user.is_none() && is_free(*place)).ok_or(Full)?;
            next = if place >= first { place + 1 } else { self.slots().len() };
            taken.push(place);
            draft.write(SEAL_SIZE + place * SLOT_SIZE, &self.node.encode(*user));
        }
        Ok(draft)
    }

    /// Patches out `user`, and moves later users up, so that nothing shows that the slot was ever taken.
    pub fn remove(self, user: Indexed) -> Result<Draft<'a>, Full> {
        let count = self.slots().len();
        let steps = |from: usize, to: usize| (to + count - from) % count;
        let mut draft = Draft::over(self.bytes);
        let (mut hole, _) = self.run_from(self.home(user.hash)).find(|(_, found)| *found == user).ok_or(Full)?;
        for (place, later) in self.round_from(hole).skip(1) {
            let Some(later) = later else {
                draft.write(SEAL_SIZE + hole * SLOT_SIZE, &[0; SLOT_SIZE]);
                return Ok(draft);
            };
            if steps(self.home(later.hash), place) >= steps(hole, place) {
                draft.write(SEAL_SIZE + hole * SLOT_SIZE, &self.node.encode(later));
                hole = place;
            }
        }
        Err(Full)
    }
}

/// An index part that is built from nothing.
pub struct NewIndexPart {
    pub node: Node,
    bytes: Vec<u8>,
    /// A bit for each empty slot. Finding one here takes no guess by the processor, which makes a split much quicker.
    empty: Vec<u64>,
}

impl NewIndexPart {
    pub fn new(node: Node, size: usize) -> Self {
        let slots = (size - SEAL_SIZE) / SLOT_SIZE;
        let mut empty = vec![u64::MAX; slots / 64];
        empty.push((1 << (slots % 64)) - 1);
        Self { node, bytes: vec![0; size], empty }
    }

    pub fn view(&self) -> IndexPart<'_> {
        IndexPart::new(self.node, &self.bytes)
    }

    #[inline]
    pub fn insert(&mut self, user: Indexed) -> Result<(), Full> {
        let home = self.view().home(user.hash);
        let place = match self.empty[home / 64] >> (home % 64) {
            0 => {
                let mut later = (home / 64 + 1..self.empty.len()).chain(0..=home / 64);
                let word = later.find(|word| self.empty[*word] != 0).ok_or(Full)?;
                64 * word + self.empty[word].trailing_zeros() as usize
            }
            from_home => home + from_home.trailing_zeros() as usize,
        };
        self.empty[place / 64] &= !(1 << (place % 64));
        self.bytes[SEAL_SIZE..].as_chunks_mut().0[place] = self.node.encode(user);
        Ok(())
    }

    pub fn into_draft(self) -> Draft<'static> {
        Draft::New(self.bytes)
    }
}
