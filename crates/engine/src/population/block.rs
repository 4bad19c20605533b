//! Set algebra on one block of users.
//!
//! A stored set is read where it lies, never copied, unless it ends inside the block. Every operation may pause.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::rc::Rc;

use arrayvec::ArrayVec;

use super::buffer::{Buffer, Pool};
use crate::Result;
use crate::source::{Bitmaps, Input, Unpaused, cost, pace};
use crate::vector::{self, Backend, GROUP, LINE, Line};

/// The most bytes that a block covers.
pub(super) const MAX_BLOCK: usize = 128 << 10;

const ENOUGH_STREAMS: usize = 4;

#[repr(align(64))]
struct Constant([Line; MAX_BLOCK / LINE]);
static NOBODY: Constant = Constant([[0; LINE]; MAX_BLOCK / LINE]);
static EVERYONE: Constant = Constant([[0xff; LINE]; MAX_BLOCK / LINE]);

/// Some of a block's users.
#[derive(Clone, Default)]
pub(super) enum Set<'a> {
    #[default]
    Empty,
    Everyone,
    Stored(Input),
    Built(Rc<Buffer<'a>>),
}

impl<'a> Set<'a> {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    pub fn built(buffer: Buffer<'a>, holds_anyone: bool) -> Self {
        if holds_anyone { Self::Built(Rc::new(buffer)) } else { Self::Empty }
    }
}

pub(super) type Group<'a> = ArrayVec<Set<'a>, GROUP>;

pub(super) struct Block<'a> {
    pub bitmaps: &'a dyn Bitmaps,
    pub pool: &'a Pool,
    pub backend: Backend,
    /// The offset of its first byte in a roster.
    pub start: usize,
    /// And of the first one after it.
    pub end: usize,
    /// The last line may be partial. Stored sets are padded with zeros then.
    pub lines: usize,
    /// The query's inputs by ID, each until it is first read here. Empty if they all fit in the cache anyway.
    pub cold: Vec<Cell<Option<Input>>>,
}

/// Calls a kernel that takes 1, 2, 4 or 8 sets, repeating the last set to fill up.
macro_rules! by_size {
    ($sets:expr, |$array:ident| $call:expr) => {{
        let set = |index: usize| $sets[index.min($sets.len() - 1)];
        match $sets.len() {
            1 => by_size!(@call 1, set, $array, $call),
            2 => by_size!(@call 2, set, $array, $call),
            3 | 4 => by_size!(@call 4, set, $array, $call),
            _ => by_size!(@call 8, set, $array, $call),
        }
    }};
    (@call $n:literal, $set:ident, $array:ident, $call:expr) => {{
        let $array: [_; $n] = std::array::from_fn($set);
        $call
    }};
}

impl<'a> Block<'a> {
    pub fn stored(&self, input: Input) -> Set<'a> {
        if input.len > self.start { Set::Stored(input) } else { Set::Empty }
    }

    /// Those of `inputs` that reach this block.
    pub fn all_stored<'i>(&self, inputs: &'i [Input]) -> impl Iterator<Item = Set<'a>> + use<'a, 'i> {
        let start = self.start;
        self.bitmaps.spend(inputs.len() * 32);
        inputs.iter().filter(move |input| input.len > start).map(|input| Set::Stored(*input))
    }

    pub fn buffer(&self, planes: usize) -> Buffer<'a> {
        self.pool.take(self.lines * planes)
    }

    pub async fn pace(&self, work: usize) -> Result<()> {
        pace(self.bitmaps, work).await
    }

    /// Lends the lines of `sets` to a kernel.
    pub async fn lend<'s, R>(
        &self,
        sets: impl IntoIterator<Item = &'s Set<'a>>,
        kernel: impl FnOnce(&[&[Line]]) -> R,
    ) -> Result<R>
    where
        'a: 's,
    {
        let (bytes, mut work) = (self.lines * LINE, 4 * cost::STEP);
        let result = Unpaused::run(|unpaused| {
            let mut padded = Vec::new();
            let mut lines = ArrayVec::<&[Line], { 2 * GROUP }>::new();
            let mut first_reads = ArrayVec::<usize, { 2 * GROUP }>::new();
            for set in sets {
                work += if matches!(set, Set::Stored(_)) { bytes } else { bytes / 8 };
                lines.push(match set {
                    Set::Empty => &NOBODY.0[..self.lines],
                    Set::Everyone => &EVERYONE.0[..self.lines],
                    Set::Built(buffer) => buffer,
                    Set::Stored(input) => {
                        first_reads.extend(self.cold.get(input.id).and_then(Cell::get).map(|input| input.id));
                        let rest = &self.bitmaps.bytes(unpaused, *input)?[self.start..input.len.min(self.end)];
                        if rest.len() < bytes {
                            padded.push((lines.len(), self.padded(rest)));
                        }
                        rest.get(..bytes).unwrap_or_default().as_chunks().0
                    }
                });
            }
            for (index, buffer) in &padded {
                lines[*index] = buffer;
            }
            for id in &first_reads {
                if first_reads.len() < ENOUGH_STREAMS {
                    work += self.warm(unpaused, *id)?;
                }
                self.cold[*id].set(None);
            }
            Ok(kernel(&lines))
        })?;
        self.pace(work).await?;
        Ok(result)
    }

    /// Memory delivers one stream at half the speed of several. So when an operation is about to read a lone input for
    /// the first time, that input's neighbours, which the query will want next, are pulled into the cache with it.
    fn warm(&self, unpaused: &Unpaused, id: usize) -> Result<usize> {
        let (bytes, group) = (self.lines * LINE, &self.cold[id / GROUP * GROUP..]);
        let mut sets = ArrayVec::<&[Line], GROUP>::new();
        for input in group
            .iter()
            .take(GROUP)
            .filter_map(Cell::take)
            .filter(|input| input.len.min(self.end) >= self.start + bytes)
        {
            sets.push(self.bitmaps.bytes(unpaused, input)?[self.start..][..bytes].as_chunks().0);
        }
        if sets.len() >= ENOUGH_STREAMS {
            std::hint::black_box(by_size!(sets, |sets| vector::count_union(self.backend, sets, None)));
        }
        Ok(sets.len() * bytes)
    }

    fn padded(&self, bytes: &[u8]) -> Buffer<'a> {
        let mut buffer = self.buffer(1);
        let (head, tail) = buffer.as_flattened_mut().split_at_mut(bytes.len());
        head.copy_from_slice(bytes);
        tail.fill(0);
        buffer
    }

    /// Fills `group` with sets of the same union as `sets`, merging until a kernel can take them at once.
    async fn gather(&self, sets: impl IntoIterator<Item = Set<'a>>, group: &mut Group<'a>) -> Result<()> {
        for set in sets.into_iter().filter(|set| !set.is_empty()) {
            if group.len() == GROUP {
                let merged = self.merge(group).await?;
                group.clear();
                group.push(merged);
            }
            group.push(set);
        }
        Ok(())
    }

    async fn merge(&self, group: &[Set<'a>]) -> Result<Set<'a>> {
        let mut out = self.buffer(1);
        self.lend(group, |sets| by_size!(sets, |sets| vector::union(self.backend, sets, &mut out))).await?;
        Ok(Set::built(out, true))
    }

    pub async fn union(&self, sets: impl IntoIterator<Item = Set<'a>>) -> Result<Set<'a>> {
        let mut group = Group::new();
        self.gather(sets, &mut group).await?;
        if group.len() < 2 { Ok(group.pop().unwrap_or_default()) } else { self.merge(&group).await }
    }

    pub async fn union_of(&self, inputs: &[Input]) -> Result<Set<'a>> {
        match inputs {
            [] => Ok(Set::Empty),
            [only] => Ok(self.stored(*only)),
            _ => self.union(self.all_stored(inputs)).await,
        }
    }

    /// How many users of `mask` are in any of `sets`.
    pub async fn count_union(&self, sets: impl IntoIterator<Item = Set<'a>>, mask: &Set<'a>) -> Result<u64> {
        let mut group = Group::new();
        if !mask.is_empty() {
            self.gather(sets, &mut group).await?;
        }
        if group.is_empty() {
            return Ok(0);
        }
        let mask = Some(mask).filter(|mask| !matches!(mask, Set::Everyone));
        self.lend(group.iter().chain(mask), |lines| {
            let (sets, mask) = lines.split_at(group.len());
            by_size!(sets, |sets| vector::count_union(self.backend, sets, mask.first().copied()))
        })
        .await
    }

    pub async fn count(&self, set: &Set<'a>) -> Result<u64> {
        self.count_union([set.clone()], &Set::Everyone).await
    }

    /// The size of each row's intersection with each column, all read at one moment.
    pub async fn count_pairs<const R: usize, const C: usize>(
        &self,
        rows: [&Set<'a>; R],
        columns: [&Set<'a>; C],
    ) -> Result<[[u64; C]; R]> {
        if rows.iter().all(|set| set.is_empty()) || columns.iter().all(|set| set.is_empty()) {
            return self.pace(cost::STEP).await.map(|()| [[0; C]; R]);
        }
        self.lend(rows.into_iter().chain(columns), |lines| {
            vector::count_pairs(self.backend, std::array::from_fn(|r| lines[r]), std::array::from_fn(|c| lines[R + c]))
        })
        .await
    }

    pub async fn and(&self, set: &Set<'a>, other: &Set<'a>) -> Result<Set<'a>> {
        match (set, other) {
            (Set::Empty, _) | (_, Set::Empty) => Ok(Set::Empty),
            (Set::Everyone, only) | (only, Set::Everyone) => Ok(only.clone()),
            _ => self.intersect([set, other], false).await,
        }
    }

    pub async fn and_not(&self, set: &Set<'a>, other: &Set<'a>) -> Result<Set<'a>> {
        if set.is_empty() || other.is_empty() { Ok(set.clone()) } else { self.intersect([set, other], true).await }
    }

    async fn intersect(&self, sets: [&Set<'a>; 2], negated: bool) -> Result<Set<'a>> {
        let mut out = self.buffer(1);
        let any =
            self.lend(sets, |sets| vector::intersect(self.backend, [sets[0], sets[1]], negated, &mut out)).await?;
        Ok(Set::built(out, any))
    }

    /// The lines of `set` in a buffer, which can be changed and kept across pauses.
    pub async fn copy(&self, set: &Set<'a>) -> Result<Buffer<'a>> {
        let mut copy = self.buffer(1);
        self.lend([set], |sets| copy.copy_from_slice(sets[0])).await?;
        Ok(copy)
    }

    /// Visits the bits of `set` from `least` up, counted from the start of a roster, until `visit` breaks.
    pub async fn each_bit(
        &self,
        set: &Set<'a>,
        least: u64,
        mut visit: impl FnMut(u64) -> ControlFlow<()>,
    ) -> Result<()> {
        if set.is_empty() {
            return self.pace(cost::STEP).await;
        }
        let copy = self.copy(set).await?;
        let skipped = ((least / 8) as usize).saturating_sub(self.start) / LINE;
        for (at, line) in copy.iter().enumerate().skip(skipped).filter(|(_, line)| **line != [0; LINE]) {
            let (first, mut work) = ((self.start + at * LINE) as u64 * 8, 0);
            for (word, first) in line.as_chunks().0.iter().zip((first..).step_by(64)) {
                let mut word = u64::from_be_bytes(*word);
                while word != 0 {
                    let bit = first + u64::from(word.leading_zeros());
                    if bit >= least && visit(bit).is_break() {
                        return Ok(());
                    }
                    word ^= 1 << word.ilog2();
                    work += cost::STEP;
                }
            }
            self.pace(work).await?;
        }
        Ok(())
    }
}
