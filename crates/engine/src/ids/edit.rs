//! Plans one change to a map: new users, a step of its conversion, or forgetting a user.

use hashbrown::HashTable;

use super::change::Change;
use super::entry::{self, Text};
use super::format1::Format1;
use super::growth::{self, Drafts};
use super::head::{HeadDraft, Seat};
use super::index::{Full, Indexed};
use super::map::IdMap;
use super::names::Part;
use super::parts::{Hasher, Sought};
use super::seal::{FULL_SIZE, Seal};
use super::store::Store;
use super::witness::Witness;
use crate::text::Quoted;
use crate::{Result, ensure};

/// A check-in converts as many users as it names, but within these bounds. The lower one costs it about 30 µs.
const CONVERTED_BY_A_CHECK_IN: std::ops::RangeInclusive<usize> = 32..=256;
/// Keeps the head small enough to be copied in a fraction of a millisecond.
const MAX_PATTERNS: u32 = 50_000;

/// A change to a map that is being planned. The map itself still reads as before.
pub struct Edit<'m, 'a, S> {
    map: &'m IdMap<'a, S>,
    hasher: Hasher,
    head: HeadDraft<'a>,
    changes: Vec<Change>,
}

impl<'m, 'a, S: Store> Edit<'m, 'a, S> {
    #[inline]
    fn new(map: &'m IdMap<'a, S>) -> Self {
        let stored = map.parts.head;
        let seed = if stored.exists() { *stored.seed() } else { map.parts.store.random_seed() };
        let mut head = HeadDraft::new(stored, seed);
        head.counts.format1_users = map.format1.as_ref().map_or(0, |format1| format1.users);
        Self { map, hasher: Hasher::new(&seed), head, changes: Vec::new() }
    }

    /// Puts the bit of each text in `bits`, giving new users the next ones. A map of format 1 is also converted a little.
    pub fn assign<'t>(map: &'m IdMap<'a, S>, texts: impl Iterator<Item = &'t [u8]>, bits: &mut [u64]) -> Result<Self> {
        let mut edit = Self::new(map);
        let mut newcomers = Newcomers::default();
        let mut place = 0;
        let mut note = |sought: &Sought, bit: Option<u32>| {
            bits[place] = match bit {
                Some(bit) => bit.into(),
                None => map.users() + u64::from(newcomers.index_of(sought, bits.len() - place)),
            };
            place += 1;
        };
        match &map.format1 {
            Some(format1) => {
                for text in texts {
                    note(&Sought::new(&edit.hasher, text), format1.bit(text)?);
                }
            }
            None => map.parts.find_all(&edit.hasher, texts, note)?,
        }
        let new = newcomers.users;
        ensure!(
            map.users() + new.len() as u64 <= u32::MAX.into(),
            "IDS: the ID map {} is full, at {} users",
            Quoted(map.parts.store.name()),
            map.users()
        );
        match &map.format1 {
            Some(format1) => {
                let step = bits.len().clamp(*CONVERTED_BY_A_CHECK_IN.start(), *CONVERTED_BY_A_CHECK_IN.end());
                edit.convert_and_append(format1, step, new)?;
            }
            None if new.is_empty() => {}
            None => {
                edit.append(&new)?;
                if !map.exists() {
                    edit.mark_format_2();
                }
            }
        }
        Ok(edit)
    }

    /// Converts up to `users` more users of a map of format 1.
    pub fn convert(map: &'m IdMap<'a, S>, users: usize) -> Result<Self> {
        let mut edit = Self::new(map);
        if let Some(format1) = &map.format1 {
            edit.convert_and_append(format1, users, Vec::new())?;
        }
        Ok(edit)
    }

    /// Takes a user's text out of the map, if it is there. Their bit stays taken.
    pub fn forget(map: &'m IdMap<'a, S>, text: &[u8]) -> Result<Self> {
        let mut edit = Self::new(map);
        let Some(bit) = map.bit(text)? else { return Ok(edit) };
        let bit = bit as u32;
        let parts = &map.parts;
        if parts.forgotten()?.is_none() && parts.exists(Part::Forgotten)? {
            return Err(parts.fault(Part::Forgotten, "is newer than the map's head, or not this map's"));
        }
        if let Some(format1) = &map.format1 {
            edit.changes.extend(format1.remove(text, bit));
        }
        if bit < parts.head.counts.users {
            let sought = Sought::new(&edit.hasher, text);
            if parts.find(&sought)? != Some(bit) {
                return Err(parts.disagreement(bit));
            }
            let node = parts.node_of(sought.hash);
            let index = parts.index_part(node)?.remove(Indexed { hash: sought.hash, bit });
            let index = index.map_err(|Full| growth::full(parts.store))?;
            let (number, place) = parts.place_of(bit)?;
            let texts = parts.text_part(number)?.without(place).ok_or_else(|| parts.disagreement(bit))?;
            edit.seal(vec![(Part::Index(node.part_number()), index), (Part::Texts(number), texts)]);
        }
        edit.changes.push(Change::SetBit { part: parts.names.name(Part::Forgotten), bit: bit.into() });
        edit.head.counts.forgotten = edit.head.counts.forgotten.saturating_add(1);
        edit.head.counts.last_forgotten = bit;
        Ok(edit)
    }

    /// Copies up to `step` users from the hash to the parts. If that is the last of them, the parts take over, and
    /// `new` users go there. Otherwise they go to the hash, and are copied in their turn.
    fn convert_and_append(&mut self, format1: &Format1<S>, step: usize, new: Vec<Sought>) -> Result<()> {
        let mut users = Vec::new();
        let mut bytes = 0;
        for bit in (self.head.counts.users..format1.users).take(step) {
            users.push(match self.map.text(bit.into())? {
                Some(text) => Sought::new(&self.hasher, &text),
                None => Sought::blank(&self.hasher),
            });
            bytes += users[users.len() - 1].entry.len();
            if bytes > FULL_SIZE {
                break;
            }
        }
        if self.head.counts.users + users.len() as u32 == format1.users {
            users.extend(new);
            self.head.counts.format1_users = 0;
            self.changes.push(Change::DeleteHash);
            self.mark_format_2();
        } else if !new.is_empty() {
            let texts: Vec<Text> = new.iter().filter_map(|user| entry::unpack(&user.entry)).collect();
            self.changes.push(format1.append(&texts)?);
            self.head.counts.format1_users += texts.len() as u32;
        }
        self.append(&users)
    }

    fn mark_format_2(&mut self) {
        self.changes.push(Change::SetFields(vec![b"format".into(), b"2".into()]));
    }

    fn append(&mut self, users: &[Sought]) -> Result<()> {
        let drafts = growth::append(&self.map.parts, &mut self.head, users)?;
        self.seal(drafts);
        Ok(())
    }

    /// Gives changed parts the new revision, in their seals and in the head.
    fn seal(&mut self, drafts: Drafts) {
        let identity = self.hasher.identity();
        self.changes.reserve(drafts.len() + 1);
        for (part, mut draft) in drafts {
            Seal { identity, part, revision: self.head.counts.revision as u32 }.put_on(&mut draft);
            self.head.revised.push(part);
            self.changes.push(draft.into_change(self.map.parts.names.name(part)));
        }
    }

    /// How many bits will have been given out.
    #[inline]
    pub fn users(&self) -> u64 {
        self.head.counts.users.max(self.head.counts.format1_users).into()
    }

    /// How many users will still be only in a hash of format 1.
    pub fn unconverted(&self) -> u64 {
        self.users() - u64::from(self.head.counts.users)
    }

    /// A witness of the map as it will be, for the record of `pattern`. `earlier` is the one that the record has now.
    /// The map must exist by then.
    pub fn witness(&mut self, pattern: &[u8], earlier: Option<&Witness>) -> Result<Witness> {
        let owner = self.hasher.0.hash(pattern);
        let stored = self.head.stored;
        let planned = self.head.seats.iter().find(|(_, other)| *other == owner).map(|(number, _)| *number);
        let seat_number = match planned {
            Some(number) => number,
            None => {
                // The earlier witness only spares the search: a record that was deleted gets its old seat back too.
                let mut numbers = earlier.map(|witness| witness.seat_number).into_iter().chain(0..stored.counts.seats);
                let own = numbers.find(|number| stored.seat(*number).is_some_and(|seat| seat.owner == owner));
                let number = own.map_or_else(|| self.add_seat(), Ok)?;
                self.head.seats.push((number, owner));
                number
            }
        };
        Ok(Witness {
            users: self.users() as u32,
            seat_number,
            seat: Seat { owner, revision: self.head.counts.revision },
        })
    }

    fn add_seat(&mut self) -> Result<u32> {
        ensure!(
            self.head.counts.seats < MAX_PATTERNS,
            "IDS: {MAX_PATTERNS} patterns have been written with the ID map {}, which is the limit",
            Quoted(self.map.parts.store.name())
        );
        self.head.counts.seats += 1;
        Ok(self.head.counts.seats - 1)
    }

    /// The changes, which must be applied in this order, and all in one step. There are none if the map stays as it is.
    #[inline]
    pub fn into_changes(mut self) -> Vec<Change> {
        if !self.changes.is_empty() || !self.head.seats.is_empty() {
            self.changes.push(self.head.into_draft().into_change(self.map.parts.names.name(Part::Head)));
        }
        self.changes
    }
}

/// The users of a call who are not in the map, each once, in the order of the call.
#[derive(Default)]
struct Newcomers {
    users: Vec<Sought>,
    /// Their indices, so that one who is named again is found at once.
    indices: HashTable<u32>,
}

impl Newcomers {
    /// The index of `user`, who is added if need be. `expected` is the most that may come.
    fn index_of(&mut self, user: &Sought, expected: usize) -> u32 {
        let Self { users, indices } = self;
        if users.is_empty() {
            users.reserve(expected);
            *indices = HashTable::with_capacity(expected);
        }
        let is_same = |index: &u32| users[*index as usize].entry == user.entry;
        let hash = |index: &u32| users[*index as usize].hash.spread();
        let index = *indices.entry(user.hash.spread(), is_same, hash).or_insert(users.len() as u32).get();
        if index as usize == users.len() {
            users.push(user.clone());
        }
        index
    }
}
