//! Set algebra on one block of users.
//!
//! A block is the same range of bytes in every roster. A stored string is read in place, and is copied only if it ends
//! inside the block. Every operation may pause the query.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::rc::Rc;

use arrayvec::ArrayVec;

use super::buffer::{Buffer, BufferPool};
use crate::Result;
use crate::source::{Bitmaps, Input, Unpaused, cost, pace};
use crate::vector::{self, Backend, GROUP, LINE, Line};

/// The most bytes that a block covers.
pub(super) const MAX_BLOCK: usize = 128 << 10;

/// Memory delivers data about twice as fast when so many strings are read side by side as when one is.
pub(super) const SIDE_BY_SIDE: usize = 4;

/// The most sets that one call of a kernel reads.
const MAX_SETS_READ: usize = 2 * GROUP;

/// The lines that kernels are given for [`Set::Empty`] and [`Set::Everyone`].
#[repr(align(64))]
struct AlignedLines([Line; MAX_BLOCK / LINE]);
static NOBODY: AlignedLines = AlignedLines([[0; LINE]; MAX_BLOCK / LINE]);
static EVERYONE: AlignedLines = AlignedLines([[0xff; LINE]; MAX_BLOCK / LINE]);

/// Some of a block's users.
#[derive(Clone, Default)]
pub(super) enum Set<'a> {
    #[default]
    Empty,
    Everyone,
    /// The block's part of a string in the database.
    Stored(Input),
    /// The result of an operation.
    Built(Rc<Buffer<'a>>),
}

impl<'a> Set<'a> {
    /// Whether the set is known to be empty. A stored or built one may still hold nobody.
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    /// The set in `buffer`. If it is known to hold nobody, the buffer is given back and later operations are skipped.
    pub fn built(buffer: Buffer<'a>, holds_anyone: bool) -> Self {
        if holds_anyone { Self::Built(Rc::new(buffer)) } else { Self::Empty }
    }
}

/// As many sets as a kernel takes in one call.
pub(super) type Group<'a> = ArrayVec<Set<'a>, GROUP>;

/// One range of users, with what is needed to read and combine sets of them.
pub(super) struct Block<'a> {
    pub bitmaps: &'a dyn Bitmaps,
    pub pool: &'a BufferPool,
    pub backend: Backend,
    /// The offset of its first byte in a roster.
    pub start: usize,
    /// The offset of the first byte after it.
    pub end: usize,
    /// Its length in lines, rounded up. Stored sets are padded with zeros to fill the last line.
    pub lines: usize,
    /// By ID, the inputs whose part in this block has not been read yet, and so is not in the CPU's cache. This is
    /// empty if the inputs are small enough to be cached anyway.
    pub uncached: Vec<Cell<Option<Input>>>,
}

/// One to `N` `items` as the array that a kernel takes, which the last of them is repeated to fill.
pub(super) fn filled<T: Copy, const N: usize>(items: impl IntoIterator<Item = T>) -> [T; N] {
    let mut items = items.into_iter();
    let mut last = None;
    std::array::from_fn(|_| {
        last = items.next().or(last);
        last.expect("there is at least one item")
    })
}

/// Calls a union kernel with an array of 1, 2, 4 or 8 sets. Repeating one to fill the array doesn't change the union.
macro_rules! with_fixed_count {
    ($sets:expr, |$array:ident| $call:expr) => {{
        match $sets.len() {
            1 => with_fixed_count!(@call 1, $sets, $array, $call),
            2 => with_fixed_count!(@call 2, $sets, $array, $call),
            3 | 4 => with_fixed_count!(@call 4, $sets, $array, $call),
            _ => with_fixed_count!(@call 8, $sets, $array, $call),
        }
    }};
    (@call $n:literal, $sets:expr, $array:ident, $call:expr) => {{
        let $array: [&[Line]; $n] = filled($sets.iter().copied());
        $call
    }};
}

impl<'a> Block<'a> {
    /// The block's users in `input`.
    pub fn stored(&self, input: Input) -> Set<'a> {
        if input.len > self.start { Set::Stored(input) } else { Set::Empty }
    }

    /// The sets of those `inputs` that are long enough to reach this block.
    pub fn all_stored<'i>(&self, inputs: &'i [Input]) -> impl Iterator<Item = Set<'a>> + use<'a, 'i> {
        let start = self.start;
        self.bitmaps.spend(inputs.len() * 32);
        inputs.iter().filter(move |input| input.len > start).map(|input| Set::Stored(*input))
    }

    /// The block, cut into blocks of so many `bytes`, which are whole lines. The last may be shorter.
    pub fn parts(&self, bytes: usize) -> Vec<Self> {
        let part = |start: usize| {
            let end = self.end.min(start + bytes);
            Self { start, end, lines: (end - start).div_ceil(LINE), uncached: Vec::new(), ..*self }
        };
        (self.start..self.end).step_by(bytes).map(part).collect()
    }

    /// A buffer with room for so many sets of this block.
    pub fn buffer(&self, planes: usize) -> Buffer<'a> {
        self.pool.take(self.lines * planes)
    }

    /// Records `work`, and pauses if time is up.
    pub async fn pace(&self, work: usize) -> Result<()> {
        pace(self.bitmaps, work).await
    }

    /// Runs `kernel` on the lines of `sets`, and then pauses if time is up. All reading of sets goes through here.
    pub async fn with_lines<'s, R>(
        &self,
        sets: impl IntoIterator<Item = &'s Set<'a>>,
        kernel: impl FnOnce(&[&[Line]]) -> R,
    ) -> Result<R>
    where
        'a: 's,
    {
        let bytes = self.lines * LINE;
        let mut work = 4 * cost::STEP;
        let result = Unpaused::run(|unpaused| {
            let mut padded = ArrayVec::<_, MAX_SETS_READ>::new();
            let mut lines = ArrayVec::<&[Line], MAX_SETS_READ>::new();
            let mut first_reads = ArrayVec::<usize, MAX_SETS_READ>::new();
            for set in sets {
                work += if matches!(set, Set::Stored(_)) { bytes } else { bytes / 8 };
                lines.push(match set {
                    Set::Empty => &NOBODY.0[..self.lines],
                    Set::Everyone => &EVERYONE.0[..self.lines],
                    Set::Built(buffer) => buffer,
                    Set::Stored(input) => {
                        first_reads.extend(self.uncached.get(input.id).and_then(Cell::get).map(|input| input.id));
                        let rest = self.bitmaps.piece(unpaused, *input, self.start..input.len.min(self.end))?;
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
                if first_reads.len() < SIDE_BY_SIDE {
                    work += self.preload_neighbors(unpaused, *id)?;
                }
                self.uncached[*id].set(None);
            }
            Ok(kernel(&lines))
        })?;
        self.pace(work).await?;
        Ok(result)
    }

    /// Reads the input `id` into the CPU's cache together with those that were opened next to it, which the query will
    /// want soon. That is quicker than reading them one by one; see [`SIDE_BY_SIDE`]. Returns the bytes read.
    fn preload_neighbors(&self, unpaused: &Unpaused, id: usize) -> Result<usize> {
        let bytes = self.lines * LINE;
        let group = &self.uncached[id / GROUP * GROUP..];
        let mut sets = ArrayVec::<&[Line], GROUP>::new();
        for input in group
            .iter()
            .take(GROUP)
            .filter_map(Cell::take)
            .filter(|input| input.len.min(self.end) >= self.start + bytes)
        {
            sets.push(self.bitmaps.piece(unpaused, input, self.start..self.start + bytes)?.as_chunks().0);
        }
        if sets.len() >= SIDE_BY_SIDE {
            std::hint::black_box(with_fixed_count!(sets, |sets| vector::count_union(self.backend, sets, None)));
        }
        Ok(sets.len() * bytes)
    }

    /// A copy of `bytes`, with zeros up to the end of the block.
    fn padded(&self, bytes: &[u8]) -> Buffer<'a> {
        let mut buffer = self.buffer(1);
        let (head, tail) = buffer.as_flattened_mut().split_at_mut(bytes.len());
        head.copy_from_slice(bytes);
        tail.fill(0);
        buffer
    }

    /// Puts `sets` in `group`. Whenever that is full, its sets are replaced by their union to make room.
    async fn reduce_to_group(&self, sets: impl IntoIterator<Item = Set<'a>>, group: &mut Group<'a>) -> Result<()> {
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

    /// Builds the union of `group`.
    async fn merge(&self, group: &[Set<'a>]) -> Result<Set<'a>> {
        let mut out = self.buffer(1);
        self.with_lines(group, |sets| with_fixed_count!(sets, |sets| vector::union(self.backend, sets, &mut out)))
            .await?;
        Ok(Set::built(out, true))
    }

    /// The users in any of `sets`.
    pub async fn union(&self, sets: impl IntoIterator<Item = Set<'a>>) -> Result<Set<'a>> {
        let mut group = Group::new();
        self.reduce_to_group(sets, &mut group).await?;
        if group.len() < 2 { Ok(group.pop().unwrap_or_default()) } else { self.merge(&group).await }
    }

    /// The users in any of `inputs`.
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
            self.reduce_to_group(sets, &mut group).await?;
        }
        if group.is_empty() {
            return Ok(0);
        }
        let mask = Some(mask).filter(|mask| !matches!(mask, Set::Everyone));
        self.with_lines(group.iter().chain(mask), |lines| {
            let (sets, mask) = lines.split_at(group.len());
            with_fixed_count!(sets, |sets| vector::count_union(self.backend, sets, mask.first().copied()))
        })
        .await
    }

    /// How many users `set` has.
    pub async fn count(&self, set: &Set<'a>) -> Result<u64> {
        self.count_union([set.clone()], &Set::Everyone).await
    }

    /// How many users of `mask` each of `sets` has, of which there are one to [`SIDE_BY_SIDE`]. Further counts in the
    /// result mean nothing.
    pub async fn count_each(&self, sets: &[Set<'a>], mask: &Set<'a>) -> Result<[u64; SIDE_BY_SIDE]> {
        let wanted = std::array::from_fn(|index| index < sets.len());
        if matches!(mask, Set::Everyone) {
            self.with_lines(sets, |sets| vector::count_each(self.backend, filled(sets.iter().copied()), wanted)).await
        } else {
            Ok(self.count_some_pairs([mask], filled(sets), [wanted]).await?[0])
        }
    }

    /// The size of each row's intersection with each column, all read at one moment. A count that is not `wanted` may be
    /// skipped, and then means nothing.
    pub async fn count_some_pairs<const R: usize, const C: usize>(
        &self,
        rows: [&Set<'a>; R],
        columns: [&Set<'a>; C],
        wanted: [[bool; C]; R],
    ) -> Result<[[u64; C]; R]> {
        if rows.iter().all(|set| set.is_empty()) || columns.iter().all(|set| set.is_empty()) {
            return self.pace(cost::STEP).await.map(|()| [[0; C]; R]);
        }
        self.with_lines(rows.into_iter().chain(columns), |lines| {
            let rows = std::array::from_fn(|row| lines[row]);
            vector::count_pairs(self.backend, rows, std::array::from_fn(|column| lines[R + column]), wanted)
        })
        .await
    }

    /// The users in both sets.
    pub async fn and(&self, set: &Set<'a>, other: &Set<'a>) -> Result<Set<'a>> {
        match (set, other) {
            (Set::Empty, _) | (_, Set::Empty) => Ok(Set::Empty),
            (Set::Everyone, only) | (only, Set::Everyone) => Ok(only.clone()),
            _ => self.intersect([set, other], [false, false]).await,
        }
    }

    /// The users of `set` who are not in `other`.
    pub async fn and_not(&self, set: &Set<'a>, other: &Set<'a>) -> Result<Set<'a>> {
        if set.is_empty() || other.is_empty() {
            return Ok(set.clone());
        }
        self.intersect([set, other], [false, true]).await
    }

    /// The users who are in each of `sets` that is not `negated`, and in none that is.
    pub async fn intersect<const N: usize>(&self, sets: [&Set<'a>; N], negated: [bool; N]) -> Result<Set<'a>> {
        let mut out = self.buffer(1);
        let kernel =
            |sets: &[&[Line]]| vector::intersect(self.backend, filled(sets.iter().copied()), negated, &mut out);
        let any = self.with_lines(sets, kernel).await?;
        Ok(Set::built(out, any))
    }

    /// The lines of `set` in a buffer, which can be changed and kept across pauses.
    pub async fn copy(&self, set: &Set<'a>) -> Result<Buffer<'a>> {
        let mut copy = self.buffer(1);
        self.with_lines([set], |sets| copy.copy_from_slice(sets[0])).await?;
        Ok(copy)
    }

    /// Visits the users of `set` in ascending order, from `least` on and until `visit` breaks. A user is given as a bit
    /// of the whole roster.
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
            let first = (self.start + at * LINE) as u64 * 8;
            let mut work = 0;
            for (word, first) in line.as_chunks().0.iter().zip((first..).step_by(64)) {
                // This goes a word at a time because bitvec's `iter_ones` takes about 100 instructions for each bit.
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
