//! A map of either format, open for reading.

use super::entry::Text;
use super::format1::Format1;
use super::names::Part;
use super::parts::{Parts, Sought};
use super::store::{Store, damaged};
use super::witness::Witness;
use crate::text::Quoted;
use crate::{Result, ensure};

/// Every text that is passed to a map has from 1 to [`MAX_TEXT`](crate::pattern::MAX_TEXT) bytes.
pub struct IdMap<'a, S> {
    pub(super) parts: Parts<'a, S>,
    /// The hash that answers until the parts have all of its users.
    pub(super) format1: Option<Format1<'a, S>>,
}

impl<'a, S: Store> IdMap<'a, S> {
    /// Opens the map in `store`, which need not exist. `lookups` is about how many users will be asked for.
    #[inline]
    pub fn open(store: &'a S, lookups: usize) -> Result<Self> {
        let mut map = Self { parts: Parts::open(store, lookups)?, format1: None };
        // The name of a map of format 2 holds a single field. The head tells the format too, so it needn't be read.
        let head = &map.parts.head;
        if !(store.field_count() == 1 && head.exists() && head.counts.format1_users == 0) {
            map.format1 = map.open_unusual()?;
        }
        Ok(map)
    }

    /// Makes sense of anything but a whole map of format 2.
    fn open_unusual(&self) -> Result<Option<Format1<'a, S>>> {
        let Parts { store, head, .. } = self.parts;
        let name = Quoted(store.name());
        if store.field_count() == 0 {
            ensure!(
                !head.exists() && !self.parts.exists(Part::Texts(0))?,
                "IDS: the ID map {name} is gone, but its parts are still there; restore it, or to start afresh delete \
                 the keys that begin with its name and end in @idpart"
            );
            return Ok(None);
        }
        let says = |format: &[u8]| store.field(b"format", |found| found == format) == Some(true);
        if says(b"2") {
            ensure!(
                store.field_count() == 1,
                "IDS: {name} is damaged or not an ID map: it has other fields than 'format'"
            );
            return Err(self.parts.fault(Part::Head, if head.exists() { "is an older copy" } else { "is missing" }));
        }
        ensure!(says(b"1"), "IDS: {name} is damaged or not an ID map: its field 'format' is neither 1 nor 2");
        let format1 = Format1::open(store, head.counts.forgotten)?;
        let converting = head.counts.users < head.counts.format1_users && head.counts.format1_users <= format1.users;
        if head.exists() && !converting {
            return Err(damaged(store, format_args!("its hash is older than its keys that end in @idpart")));
        }
        Ok(Some(format1))
    }

    #[inline]
    pub fn exists(&self) -> bool {
        self.parts.head.exists() || self.format1.is_some()
    }

    /// How many bits have been given out, to forgotten users too.
    #[inline]
    pub fn users(&self) -> u64 {
        self.format1.as_ref().map_or(self.parts.head.counts.users, |format1| format1.users).into()
    }

    /// How many users are still only in a hash of format 1.
    pub fn unconverted(&self) -> u64 {
        self.users() - u64::from(self.parts.head.counts.users)
    }

    /// Fails unless this is the map that gave `pattern` its witness, and no older copy of it.
    #[inline]
    pub fn check_witness(&self, pattern: &[u8], witness: &Witness) -> Result<()> {
        ensure!(
            witness.agrees_with(&self.parts.head),
            "IDS: the ID map {} {}; {} was written when it had {} users; restore the map, or to start afresh DEL \
             that pattern's record and its rosters",
            Quoted(self.parts.store.name()),
            if self.exists() { "is an older copy or another map" } else { "is missing" },
            Quoted(pattern),
            witness.users
        );
        Ok(())
    }

    #[inline]
    pub fn bit(&self, text: &[u8]) -> Result<Option<u64>> {
        let bit = match &self.format1 {
            Some(format1) => format1.bit(text)?,
            None => self.parts.find(&Sought::new(&self.parts.hasher, text))?,
        };
        Ok(bit.map(u64::from))
    }

    /// Tells `note` the bit of each text in turn. For many texts that is much quicker than [`Self::bit`].
    pub fn bits<'t>(&self, mut texts: impl Iterator<Item = &'t [u8]>, mut note: impl FnMut(Option<u64>)) -> Result<()> {
        match self.format1 {
            Some(_) => texts.try_for_each(|text| self.bit(text).map(&mut note)),
            None => self.parts.find_all(&self.parts.hasher, texts, |_, bit| note(bit.map(u64::from))),
        }
    }

    /// The text of `bit`, or `None` if its user was forgotten.
    pub fn text(&self, bit: u64) -> Result<Option<Text>> {
        ensure!(
            bit < self.users(),
            "IDS: the ID map {} has given nobody the bit {bit}; it is another map or an older copy, or the bit was set \
             without IDS",
            Quoted(self.parts.store.name())
        );
        let bit = bit as u32;
        let Some(format1) = &self.format1 else { return self.parts.text(bit) };
        let text = format1.text(bit)?;
        if text.is_none() {
            self.parts.confirm_forgotten(bit)?;
        }
        Ok(text)
    }

    /// The name of the part that is a bitmap of the forgotten users, if there are any.
    pub fn forgotten(&self) -> Result<Option<Vec<u8>>> {
        self.parts.forgotten()
    }
}
