//! Looks users up in the parts of a map of format 2.

use std::cell::Cell;
use std::hint::black_box;

use arrayvec::ArrayVec;
use siphasher::sip::SipHasher13;

use super::entry::{self, Entry, Text};
use super::head::Head;
use super::index::{self, Hash, IndexPart, Node};
use super::names::{Part, PartNames};
use super::seal::{SEAL_SIZE, Seal, is_size};
use super::store::{Seed, Store, damaged};
use super::texts::TextPart;
use crate::text::Quoted;
use crate::{Error, Result, bits};

/// A batch is looked up so many users at a time, one step for all before the next, so that their cache misses overlap.
const USERS_A_ROUND: usize = 32;

/// A map's hash function.
#[derive(Clone, Copy)]
pub struct Hasher(pub SipHasher13);

impl Hasher {
    #[inline]
    pub fn new(seed: &Seed) -> Self {
        Self(SipHasher13::new_with_key(seed))
    }

    /// What seals call the map. Since it follows from the seed, an edited seed fits no part.
    #[inline]
    pub fn identity(&self) -> u64 {
        self.0.hash(b"")
    }
}

/// A text that is ready to be looked up.
#[derive(Clone)]
pub struct Sought {
    pub entry: Entry,
    pub hash: Hash,
}

impl Sought {
    #[inline]
    pub fn new(hasher: &Hasher, text: &[u8]) -> Self {
        Self::of_entry(hasher, entry::pack(text))
    }

    /// Stands for a forgotten user.
    pub fn blank(hasher: &Hasher) -> Self {
        Self::of_entry(hasher, entry::blank())
    }

    #[inline]
    fn of_entry(hasher: &Hasher, entry: Entry) -> Self {
        Self { hash: Hash::of(&hasher.0, &entry), entry }
    }
}

/// A part that was opened and checked, with its number.
type Opened<'a> = Cell<Option<(u32, &'a [u8])>>;

pub struct Parts<'a, S> {
    pub store: &'a S,
    pub names: PartNames<'a>,
    pub head: Head<'a>,
    pub hasher: Hasher,
    identity: u64,
    /// These spare a batch from opening a key twice. Each part has one place, which it may lose to another.
    opened_index: Vec<Opened<'a>>,
    opened_texts: Vec<Opened<'a>>,
}

impl<'a, S: Store> Parts<'a, S> {
    /// Reads the head, if there is one. `lookups` is about how many users will be looked up.
    #[inline]
    pub fn open(store: &'a S, lookups: usize) -> Result<Self> {
        let names = PartNames::of(store.name());
        let head = match names.with_name(Part::Head, |name| store.part(name))? {
            Some(bytes) => Head::read(bytes).ok_or_else(|| fault(store, &names, Part::Head, "was edited"))?,
            None => Head::absent(),
        };
        let hasher = Hasher::new(head.seed());
        let places = |parts: u32| match lookups {
            0 | 1 => Vec::new(),
            _ => vec![Cell::new(None); (parts as usize).min(4 * lookups).next_power_of_two()],
        };
        Ok(Self {
            store,
            names,
            head,
            hasher,
            identity: hasher.identity(),
            opened_index: places(index::part_count(head.counts.users)),
            opened_texts: places(head.counts.text_parts),
        })
    }

    #[cold]
    pub fn fault(&self, part: Part, fault: &str) -> Error {
        self::fault(self.store, &self.names, part, fault)
    }

    pub fn exists(&self, part: Part) -> Result<bool> {
        Ok(self.read(part)?.is_some())
    }

    fn read(&self, part: Part) -> Result<Option<&'a [u8]>> {
        self.names.with_name(part, |name| self.store.part(name))
    }

    fn required(&self, part: Part) -> Result<&'a [u8]> {
        self.read(part)?.ok_or_else(|| self.fault(part, "is missing"))
    }

    /// The bytes of a part, if its seal is the one that the head expects.
    fn open_sealed(&self, part: Part) -> Result<&'a [u8]> {
        let bytes = self.required(part)?;
        let seal = Seal { identity: self.identity, part, revision: self.head.revision_of(part) };
        if is_size(bytes.len()) && bytes[..SEAL_SIZE] == seal.bytes() {
            return Ok(bytes);
        }
        Err(self.fault(part, "is older or newer than the map's head, or not this map's"))
    }

    #[inline]
    fn sealed(&self, opened: &[Opened<'a>], part: Part, number: u32) -> Result<&'a [u8]> {
        let place = opened.get(number as usize & opened.len().wrapping_sub(1));
        if let Some((_, bytes)) = place.and_then(Cell::get).filter(|(held, _)| *held == number) {
            return Ok(bytes);
        }
        let bytes = self.open_sealed(part)?;
        place.inspect(|place| place.set(Some((number, bytes))));
        Ok(bytes)
    }

    /// The stored part of `node`.
    #[inline]
    pub fn index_part(&self, node: Node) -> Result<IndexPart<'a>> {
        let number = node.part_number();
        Ok(IndexPart::new(node, self.sealed(&self.opened_index, Part::Index(number), number)?))
    }

    /// The node that holds `hash`. The map has users.
    #[inline]
    pub fn node_of(&self, hash: Hash) -> Node {
        hash.node(index::part_count(self.head.counts.users))
    }

    #[inline]
    pub fn text_part(&self, number: u32) -> Result<TextPart<'a>> {
        let bits = self.head.bits_of_text_part(number);
        let bytes = self.sealed(&self.opened_texts, Part::Texts(number), number)?;
        TextPart::new(bytes, bits.end.wrapping_sub(bits.start)).ok_or_else(|| self.disagreement(bits.start))
    }

    /// The number of the text part that holds `bit`, and the bit's place in it.
    #[inline]
    pub fn place_of(&self, bit: u32) -> Result<(u32, usize)> {
        let number = self.head.text_part_of(bit).ok_or_else(|| self.disagreement(bit))?;
        Ok((number, bit.wrapping_sub(self.head.bits_of_text_part(number).start) as usize))
    }

    #[inline]
    fn entry_of(&self, bit: u32) -> Result<&'a [u8]> {
        let (number, place) = self.place_of(bit)?;
        self.text_part(number)?.entry(place).ok_or_else(|| self.disagreement(bit))
    }

    #[cold]
    pub fn disagreement(&self, bit: u32) -> Error {
        damaged(self.store, format_args!("its parts disagree about bit {bit}"))
    }

    /// The bit of one user.
    #[inline]
    pub fn find(&self, sought: &Sought) -> Result<Option<u32>> {
        if self.head.counts.users == 0 {
            return Ok(None);
        }
        for bit in self.index_part(self.node_of(sought.hash))?.bits(sought.hash) {
            let entry = self.entry_of(bit)?;
            if entry == &sought.entry[..] {
                return Ok(Some(bit));
            }
            // Another text is right only if it truly has the same hash.
            if Hash::of(&self.hasher.0, entry) != sought.hash {
                return Err(self.disagreement(bit));
            }
        }
        Ok(None)
    }

    /// Tells `note` of each text in turn what was sought, and the bit that was found. `hasher` is the map's own, unless
    /// it has no users.
    pub fn find_all<'t>(
        &self,
        hasher: &Hasher,
        mut texts: impl Iterator<Item = &'t [u8]>,
        mut note: impl FnMut(&Sought, Option<u32>),
    ) -> Result<()> {
        let mut round = ArrayVec::<Sought, USERS_A_ROUND>::new();
        loop {
            round.clear();
            round.extend(texts.by_ref().take(USERS_A_ROUND).map(|text| Sought::new(hasher, text)));
            if round.len() > 1 && self.head.counts.users > 0 {
                self.find_round(&round, &mut note)?;
            } else {
                round.iter().try_for_each(|sought| self.find(sought).map(|bit| note(sought, bit)))?;
            }
            if !round.is_full() {
                return Ok(());
            }
        }
    }

    fn find_round(&self, round: &[Sought], note: &mut impl FnMut(&Sought, Option<u32>)) -> Result<()> {
        let mut index_parts = ArrayVec::<_, USERS_A_ROUND>::new();
        for sought in round {
            index_parts.push(self.index_part(self.node_of(sought.hash))?);
        }
        fetch(index_parts.iter().zip(round).map(|(part, sought)| part.first_read(sought.hash)));

        // The first user with the same hash is nearly always the one.
        let mut candidates = ArrayVec::<_, USERS_A_ROUND>::new();
        for (part, sought) in index_parts.iter().zip(round) {
            candidates.push(match part.bits(sought.hash).next() {
                Some(bit) => {
                    let (number, place) = self.place_of(bit)?;
                    Some((bit, self.text_part(number)?, place))
                }
                None => None,
            });
        }
        fetch(candidates.iter().flatten().filter_map(|(_, part, place)| part.approach(*place)?.0.first()));

        for (candidate, sought) in candidates.into_iter().zip(round) {
            let bit = match candidate {
                None => None,
                Some((bit, part, place)) if part.entry(place) == Some(&sought.entry) => Some(bit),
                Some(_) => self.find(sought)?,
            };
            note(sought, bit);
        }
        Ok(())
    }

    /// The text of `bit`, or `None` if its user was forgotten. The index must lead back to the bit.
    pub fn text(&self, bit: u32) -> Result<Option<Text>> {
        let entry = self.entry_of(bit)?;
        if entry::is_blank(entry) {
            return self.confirm_forgotten(bit).map(|()| None);
        }
        let hash = Hash::of(&self.hasher.0, entry);
        let indexed =
            !self.store.confirms_texts() || self.index_part(self.node_of(hash))?.bits(hash).any(|found| found == bit);
        entry::unpack(entry).filter(|_| indexed).map(Some).ok_or_else(|| self.disagreement(bit))
    }

    /// Fails unless the bitmap of forgotten users has `bit`.
    pub fn confirm_forgotten(&self, bit: u32) -> Result<()> {
        let is_listed = || self.required(Part::Forgotten).map(|forgotten| bits::is_set(forgotten, bit.into()));
        if self.head.counts.forgotten > 0 && (!self.store.confirms_texts() || is_listed()?) {
            return Ok(());
        }
        Err(self.disagreement(bit))
    }

    /// The name of the bitmap of forgotten users, if there are any.
    pub fn forgotten(&self) -> Result<Option<Vec<u8>>> {
        if self.head.counts.forgotten == 0 {
            return Ok(None);
        }
        self.confirm_forgotten(self.head.counts.last_forgotten)?;
        Ok(Some(self.names.name(Part::Forgotten)))
    }
}

#[cold]
fn fault(store: &impl Store, names: &PartNames, part: Part, fault: &str) -> Error {
    damaged(store, format_args!("its key {} {fault}", Quoted(&names.name(part))))
}

/// Brings bytes into the cache. No load waits for another, so the processor makes them side by side.
#[inline]
fn fetch<'b>(bytes: impl Iterator<Item = &'b u8>) {
    black_box(bytes.fold(0, |sum, byte| sum ^ byte));
}
