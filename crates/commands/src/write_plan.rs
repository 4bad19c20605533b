//! The changes of one write, listed before any is made. Applying them can't pause, and can fail only before the first.

use std::cell::Cell;
use std::ops::Range;

use signin_engine::bits::{self, bytes_needed};
use signin_engine::pattern::Pattern;
use signin_engine::{Result, ids};
use smallvec::SmallVec;

use crate::keyspace::{Draft, Edits, Keyspace};
use crate::log::Entry;
use crate::map_plan::MapPlan;

/// One change of one key.
enum Change {
    /// Sets the bits at these indexes of [`WritePlan::bits`].
    SetBits {
        bits: Range<usize>,
        length: usize,
        expiry: Option<i64>,
    },
    /// Clears `run` bits from each of those bits on.
    ClearBits {
        bits: Range<usize>,
        run: u64,
    },
    SetFields(Vec<Vec<u8>>),
    Replace {
        /// Applying the plan takes it out.
        value: Cell<Option<Box<dyn Draft>>>,
        seconds: Option<u64>,
    },
    Remove,
}

struct Step<'p, K: Keyspace> {
    key: K::Permit,
    /// The pattern that gave the key its name, if one did.
    pattern: Option<&'p Pattern<'p>>,
    change: Change,
}

/// Changes, in the order in which they will be made.
pub struct WritePlan<'p, K: Keyspace> {
    steps: SmallVec<[Step<'p, K>; 2]>,
    /// The bits that all steps set or clear, in one list so that a batch needs few allocations.
    bits: SmallVec<[u64; 4]>,
    /// A stream and its new entries. They come first, because only they can be refused.
    log: Option<(K::Permit, SmallVec<[Entry<'p>; 1]>)>,
    /// The changes to an ID map, which come before the steps.
    map: Option<Box<MapPlan<K>>>,
}

/// For each bit that was given to [`WritePlan::set_bits`] or [`WritePlan::clear_bits`], in order, how many bits it
/// changed.
pub type Changed = SmallVec<[u32; 8]>;

impl<K: Keyspace> Default for WritePlan<'_, K> {
    #[inline]
    fn default() -> Self {
        Self { steps: SmallVec::new(), bits: SmallVec::new(), log: None, map: None }
    }
}

impl<'p, K: Keyspace> WritePlan<'p, K> {
    /// Sets `bits`, of which `highest` is the highest. If this creates the key, it expires at `expiry`.
    #[inline]
    pub fn set_bits(
        &mut self,
        key: K::Permit,
        pattern: &'p Pattern<'p>,
        bits: impl Iterator<Item = u64>,
        highest: u64,
        expiry: Option<i64>,
    ) {
        let change = Change::SetBits { bits: self.list(bits), length: bytes_needed(highest), expiry };
        self.steps.push(Step { key, pattern: Some(pattern), change });
    }

    /// Clears `run` bits from each of `first_bits` on, as far as the string reaches.
    pub fn clear_bits(
        &mut self,
        key: K::Permit,
        pattern: &'p Pattern<'p>,
        first_bits: impl Iterator<Item = u64>,
        run: u64,
    ) {
        let change = Change::ClearBits { bits: self.list(first_bits), run };
        self.steps.push(Step { key, pattern: Some(pattern), change });
    }

    /// Sets fields of a hash. `fields` is a name, a value, a name, a value…
    pub fn set_fields(&mut self, key: K::Permit, fields: Vec<Vec<u8>>) {
        self.steps.push(Step { key, pattern: None, change: Change::SetFields(fields) });
    }

    /// Makes `value` the whole string, which lives for `seconds` or for good.
    pub fn replace(&mut self, key: K::Permit, value: Box<dyn Draft>, seconds: Option<u64>) {
        let value = Cell::new(Some(value));
        self.steps.push(Step { key, pattern: None, change: Change::Replace { value, seconds } });
    }

    pub fn remove(&mut self, key: K::Permit) {
        self.steps.push(Step { key, pattern: None, change: Change::Remove });
    }

    /// Removes one of the keys of `pattern`, which exists.
    pub fn remove_from(&mut self, key: K::Permit, pattern: &'p Pattern<'p>) {
        self.steps.push(Step { key, pattern: Some(pattern), change: Change::Remove });
    }

    /// Appends `entries` to a stream, if there are any.
    pub fn append(&mut self, key: K::Permit, entries: SmallVec<[Entry<'p>; 1]>) {
        self.log = (!entries.is_empty()).then_some((key, entries));
    }

    /// Checks and plans the changes to the ID map called `name`, if there are any.
    #[inline]
    pub fn change_map(&mut self, keyspace: &K, name: &[u8], changes: Vec<ids::Change>) -> Result<()> {
        if !changes.is_empty() {
            self.map = Some(Box::new(MapPlan::new(keyspace, name, changes)?));
        }
        Ok(())
    }

    #[inline]
    fn list(&mut self, bits: impl Iterator<Item = u64>) -> Range<usize> {
        let start = self.bits.len();
        self.bits.extend(bits);
        start..self.bits.len()
    }

    /// Makes all the changes, or none.
    #[inline]
    pub fn apply(&self, keyspace: &mut K) -> Result<Changed> {
        if let Some((stream, entries)) = &self.log {
            keyspace.append(stream, entries)?;
        }
        let mut changed = Changed::from_elem(0, self.bits.len());
        let mut signalled: Option<&Pattern> = None;
        if let Some(map) = &self.map {
            map.apply(keyspace);
        }
        for step in &self.steps {
            let mut any_change = false;
            match &step.change {
                Change::SetBits { bits, length, expiry } => {
                    let changed = &mut changed[bits.clone()];
                    any_change = keyspace.set_bits(&step.key, *length, *expiry, &self.bits[bits.clone()], changed);
                }
                Change::ClearBits { bits, run } => keyspace.edit_string(&step.key, 0, None, |bytes, edits| {
                    clear_each(bytes, &self.bits[bits.clone()], *run, &mut changed[bits.clone()], edits);
                    any_change = !edits.is_empty();
                }),
                Change::SetFields(fields) => keyspace.set_fields(&step.key, fields),
                Change::Replace { value, seconds } => {
                    keyspace.replace(&step.key, value.take().expect("a plan is applied once"), *seconds);
                }
                Change::Remove => {
                    keyspace.remove(&step.key);
                    any_change = true;
                }
            }
            // The steps of one pattern follow each other, and one signal is enough for all of them.
            if let Some(pattern) = step.pattern.filter(|pattern| any_change && !pattern.is_literal())
                && !signalled.is_some_and(|last| std::ptr::eq(last, pattern))
            {
                keyspace.signal_pattern(pattern.text());
                signalled = Some(pattern);
            }
        }
        Ok(changed)
    }
}

fn clear_each(bytes: &mut [u8], first_bits: &[u64], run: u64, changed: &mut [u32], edits: &mut Edits) {
    for (first, changed) in first_bits.iter().zip(changed) {
        let cleared = bits::clear(bytes, *first..=first + (run - 1));
        *changed = cleared.count;
        match (cleared.count, run) {
            (0, _) => {}
            (_, 1) => edits.cleared_bits.push(*first),
            _ => edits.bytes.push(cleared.bytes),
        }
    }
}
