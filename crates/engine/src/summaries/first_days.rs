//! Where a pattern's rosters begin. Without this, every question about "ever before" looks up each day since 1970.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use foldhash::HashMap;

use super::ledger::{Charge, Ledger};
use super::questions::Recipe;
use crate::day::Day;
use crate::pattern::Pattern;

/// Every written key is compared with the patterns that begin like it, so there are at most this many of those.
const MOST_ALIKE: usize = 16;

/// The days at the start of a range for which a pattern has no key.
pub struct FirstDay {
    /// The database, the pattern, the start of the range and the rights of the calls that may rely on this.
    recipe: Recipe,
    pattern: Pattern<'static>,
    from: Day,
    /// A call has found no key from `from` up to the day before this.
    searched: Cell<Day>,
    /// The earliest day whose key was written since the search began.
    written: Cell<Day>,
    last_used: Cell<Duration>,
    is_discarded: Cell<bool>,
    _charge: Charge,
}

impl FirstDay {
    /// The earliest day that may have a key.
    pub fn get(&self) -> Day {
        self.searched.get().min(self.written.get())
    }

    /// Records that no day before this one was found to have a key.
    pub fn found_none_before(&self, day: Day) {
        self.searched.update(|searched| searched.max(day));
    }

    /// Has it dropped soon, because the rosters are too small to justify its memory.
    pub fn discard(&self) {
        self.is_discarded.set(true);
    }
}

/// The entries whose patterns have the same text before their first field.
type Alike = Vec<Rc<FirstDay>>;

/// The first days that are known.
#[derive(Default)]
pub(super) struct FirstDays {
    /// By the length of the text before the pattern's first field, and then by that text.
    by_prefix: BTreeMap<usize, HashMap<Box<[u8]>, Alike>>,
}

fn prefix<'p>(pattern: &'p Pattern) -> &'p [u8] {
    pattern.text().split(|byte| *byte == b'%').next().unwrap_or_default()
}

impl FirstDays {
    /// The memory that one entry takes.
    pub fn memory(recipe: &Recipe) -> usize {
        size_of::<FirstDay>() + 3 * recipe.memory()
    }

    pub fn is_empty(&self) -> bool {
        self.by_prefix.is_empty()
    }

    fn alike(&self, prefix: &[u8]) -> &[Rc<FirstDay>] {
        self.by_prefix.get(&prefix.len()).and_then(|map| map.get(prefix)).map_or(&[], Vec::as_slice)
    }

    pub fn find(&self, recipe: &Recipe, pattern: &Pattern, now: Duration) -> Option<Rc<FirstDay>> {
        let found = self.alike(prefix(pattern)).iter().find(|known| known.recipe == *recipe)?;
        found.last_used.set(now);
        Some(found.clone())
    }

    /// Adds an entry for a search that is about to begin, unless there are too many.
    pub fn add(
        &mut self,
        ledger: &Rc<Ledger>,
        recipe: Recipe,
        pattern: &Pattern,
        from: Day,
        now: Duration,
    ) -> Option<Rc<FirstDay>> {
        let prefix = prefix(pattern);
        let has_too_many_lengths = self.by_prefix.len() == MOST_ALIKE && !self.by_prefix.contains_key(&prefix.len());
        if has_too_many_lengths || self.alike(prefix).len() == MOST_ALIKE {
            return None;
        }
        let entry = Rc::new(FirstDay {
            _charge: Charge::new(ledger, Self::memory(&recipe)),
            recipe,
            pattern: pattern.clone().into_owned(),
            from,
            searched: from.into(),
            written: Day::LAST.into(),
            last_used: now.into(),
            is_discarded: false.into(),
        });
        self.by_prefix.entry(prefix.len()).or_default().entry(prefix.into()).or_default().push(entry.clone());
        Some(entry)
    }

    /// Takes into account that a key of this name may exist now. Its database is ignored, which at worst costs time.
    pub fn note_key(&self, name: &[u8]) {
        for (length, map) in &self.by_prefix {
            for entry in name.get(..*length).and_then(|prefix| map.get(prefix)).into_iter().flatten() {
                if let Some(day) = entry.pattern.day_named(name).filter(|day| *day >= entry.from) {
                    entry.written.update(|written| written.min(day));
                }
            }
        }
    }

    /// Drops the entries that were last used before `time`.
    pub fn drop_unused(&mut self, time: Duration) {
        self.by_prefix.retain(|_, map| {
            map.retain(|_, alike| {
                alike.retain(|entry| entry.last_used.get() >= time && !entry.is_discarded.get());
                !alike.is_empty()
            });
            !map.is_empty()
        });
    }
}
