//! The head: a map's seed and counts, and a table each for its index parts, its text parts and its patterns.

use super::change::Draft;
use super::index;
use super::names::Part;
use super::seal::{u32_at, u64_at};
use super::store::Seed;

const MAGIC: &[u8; 8] = b"IDMAP\0\0\x02";
const SEED_AT: usize = 8;
const COUNTS_AT: usize = 24;
const TABLES_AT: usize = 56;

/// A revision.
const INDEX_ROW: usize = 4;
/// A revision, and the part's first bit.
const TEXTS_ROW: usize = 8;
/// A [`Seat`].
const SEAT_ROW: usize = 16;

#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// How many times the map has been changed.
    pub revision: u64,
    /// The users in the parts, forgotten ones included.
    pub users: u32,
    pub forgotten: u32,
    /// The bit of the user who was forgotten last, which shows that the bitmap of them all is no older copy.
    pub last_forgotten: u32,
    /// While a hash of format 1 is being converted, the users that it had at the last change. Otherwise 0.
    pub format1_users: u32,
    pub text_parts: u32,
    pub seats: u32,
}

impl Counts {
    #[inline]
    fn read(head: &[u8]) -> Self {
        let [users, forgotten, last_forgotten, format1_users, text_parts, seats] =
            [8, 12, 16, 20, 24, 28].map(|at| u32_at(head, COUNTS_AT + at));
        Self { revision: u64_at(head, COUNTS_AT), users, forgotten, last_forgotten, format1_users, text_parts, seats }
    }

    fn write(self, head: &mut Draft) {
        let rest = [self.users, self.forgotten, self.last_forgotten, self.format1_users, self.text_parts, self.seats];
        let mut bytes = [0; TABLES_AT - COUNTS_AT];
        bytes[..8].copy_from_slice(&self.revision.to_be_bytes());
        bytes[8..].copy_from_slice(rest.map(u32::to_be_bytes).as_flattened());
        head.write(COUNTS_AT, &bytes);
    }

    #[inline]
    fn tables(self) -> Tables {
        let index = TABLES_AT + self.seats as usize * SEAT_ROW;
        let texts = index + index::part_count(self.users) as usize * INDEX_ROW;
        Tables { index, texts, end: texts + self.text_parts as usize * TEXTS_ROW }
    }
}

/// Where the tables begin that follow the seats, and where the head ends.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Tables {
    index: usize,
    texts: usize,
    end: usize,
}

impl Tables {
    #[inline]
    fn revision_at(self, part: Part) -> usize {
        match part {
            Part::Index(number) => self.index + number as usize * INDEX_ROW,
            Part::Texts(number) => self.texts + number as usize * TEXTS_ROW,
            Part::Head | Part::Forgotten => unreachable!("only index parts and text parts have a revision"),
        }
    }
}

/// What the map remembers of one pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seat {
    /// The map's hash of the pattern.
    pub owner: u64,
    /// The revision at which the pattern was last given a witness.
    pub revision: u64,
}

/// A stored head, or the empty one of a map that has none yet.
#[derive(Clone, Copy)]
pub struct Head<'a> {
    bytes: &'a [u8],
    pub counts: Counts,
    tables: Tables,
}

impl<'a> Head<'a> {
    pub fn absent() -> Self {
        let counts = Counts::default();
        Self { bytes: &[0; TABLES_AT], counts, tables: counts.tables() }
    }

    /// `None` if `bytes` are no head.
    #[inline]
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let counts = Counts::read(bytes.get(..TABLES_AT)?);
        let tables = counts.tables();
        let whole = bytes.starts_with(MAGIC) && bytes.len() == tables.end;
        let sound = counts.revision > 0
            && (counts.users == 0) == (counts.text_parts == 0)
            && counts.forgotten <= counts.users.max(counts.format1_users);
        (whole && sound).then_some(Self { bytes, counts, tables })
    }

    #[inline]
    pub fn exists(&self) -> bool {
        self.counts.revision > 0
    }

    #[inline]
    pub fn seed(&self) -> &'a Seed {
        self.bytes[SEED_AT..COUNTS_AT].try_into().expect("sixteen bytes")
    }

    /// The revision that an index part or a text part must have.
    #[inline]
    pub fn revision_of(&self, part: Part) -> u32 {
        u32_at(self.bytes, self.tables.revision_at(part))
    }

    #[inline]
    fn text_rows(&self) -> &'a [[u8; TEXTS_ROW]] {
        self.bytes[self.tables.texts..].as_chunks().0
    }

    /// The bits that a text part holds.
    #[inline]
    pub fn bits_of_text_part(&self, number: u32) -> std::ops::Range<u32> {
        let first_bit =
            |number: u32| self.text_rows().get(number as usize).map_or(self.counts.users, |row| u32_at(row, 4));
        first_bit(number)..first_bit(number + 1)
    }

    /// The number of the text part that holds `bit`.
    #[inline]
    pub fn text_part_of(&self, bit: u32) -> Option<u32> {
        let later = self.text_rows().partition_point(|row| u32_at(row, 4) <= bit);
        (later as u32).checked_sub(1).filter(|_| bit < self.counts.users)
    }

    #[inline]
    pub fn seat(&self, number: u32) -> Option<Seat> {
        let at = TABLES_AT + number as usize * SEAT_ROW;
        (number < self.counts.seats)
            .then(|| Seat { owner: u64_at(self.bytes, at), revision: u64_at(self.bytes, at + 8) })
    }
}

/// A head while it is being changed.
pub struct HeadDraft<'a> {
    pub stored: Head<'a>,
    pub seed: Seed,
    pub counts: Counts,
    /// The parts that get the new revision.
    pub revised: Vec<Part>,
    /// The first bits of the text parts that are new.
    pub first_bits: Vec<u32>,
    /// The seats that get the new revision, as their numbers and owners.
    pub seats: Vec<(u32, u64)>,
}

impl<'a> HeadDraft<'a> {
    pub fn new(stored: Head<'a>, seed: Seed) -> Self {
        let counts = Counts { revision: stored.counts.revision.wrapping_add(1), ..stored.counts };
        Self { stored, seed, counts, revised: Vec::new(), first_bits: Vec::new(), seats: Vec::new() }
    }

    pub fn into_draft(self) -> Draft<'a> {
        let tables = self.counts.tables();
        let mut draft = if self.stored.exists() && tables == self.stored.tables {
            Draft::over(self.stored.bytes)
        } else {
            self.copy_with(tables)
        };
        self.counts.write(&mut draft);
        for part in self.revised {
            draft.write(tables.revision_at(part), &(self.counts.revision as u32).to_be_bytes());
        }
        for (first_bit, number) in self.first_bits.iter().zip(self.stored.counts.text_parts..) {
            draft.write(tables.revision_at(Part::Texts(number)) + 4, &first_bit.to_be_bytes());
        }
        for (number, owner) in self.seats {
            let row = [owner, self.counts.revision].map(u64::to_be_bytes);
            draft.write(TABLES_AT + number as usize * SEAT_ROW, row.as_flattened());
        }
        draft
    }

    /// The stored head with longer tables.
    fn copy_with(&self, tables: Tables) -> Draft<'a> {
        let Head { bytes: stored, tables: old, .. } = self.stored;
        let mut draft = Draft::New(vec![0; tables.end]);
        draft.write(0, MAGIC);
        draft.write(SEED_AT, &self.seed);
        draft.write(TABLES_AT, &stored[TABLES_AT..old.index]);
        draft.write(tables.index, &stored[old.index..old.texts]);
        draft.write(tables.texts, &stored[old.texts..]);
        draft
    }
}
