//! A text part: the entries of a run of bits, one after another.
//!
//! After the seal come three numbers: how many entries there are, where the last one ends, and the length that they all
//! have, or 0. Entries of mixed lengths are found through the *marks*, which fill the part from its end backward and
//! tell where every sixteenth entry begins.

use super::change::Draft;
use super::entry;
use super::seal::{FULL_SIZE, SEAL_SIZE, size_for, u32_at};

const ENTRIES_AT: usize = SEAL_SIZE + 12;
const ENTRIES_A_MARK: usize = 16;
const MARK_SIZE: usize = 4;

/// The three numbers.
#[derive(Clone, Copy)]
struct Shape {
    count: usize,
    end: usize,
    common_length: usize,
}

impl Shape {
    const EMPTY: Self = Self { count: 0, end: ENTRIES_AT, common_length: 0 };

    fn with(self, entry: &[u8]) -> Self {
        let common_length = if self.count == 0 || self.common_length == entry.len() { entry.len() } else { 0 };
        Self { count: self.count + 1, end: self.end + entry.len(), common_length }
    }

    #[inline]
    fn marks_size(self) -> usize {
        self.count.div_ceil(ENTRIES_A_MARK) * MARK_SIZE
    }

    #[inline]
    fn needed(self) -> usize {
        self.end + self.marks_size()
    }
}

/// The bytes of one text part.
#[derive(Clone, Copy)]
pub struct TextPart<'a> {
    bytes: &'a [u8],
}

impl<'a> TextPart<'a> {
    /// `bytes` have the length of a part. Returns `None` unless they have room for `count` entries, and say so.
    #[inline]
    pub fn new(bytes: &'a [u8], count: u32) -> Option<Self> {
        let part = Self { bytes };
        let shape = part.shape();
        (shape.count == count as usize && shape.end >= ENTRIES_AT && shape.needed() <= bytes.len()).then_some(part)
    }

    #[inline]
    fn shape(self) -> Shape {
        let [count, end, common_length] = [0, 4, 8].map(|at| u32_at(self.bytes, SEAL_SIZE + at) as usize);
        Shape { count, end, common_length }
    }

    /// The bytes from some entry on, and how many entries must be skipped there to reach the one at `place`.
    #[inline]
    pub fn approach(self, place: usize) -> Option<(&'a [u8], usize)> {
        let shape = self.shape();
        let (start, skip) = if place >= shape.count {
            return None;
        } else if shape.common_length > 0 {
            (ENTRIES_AT + place * shape.common_length, 0)
        } else {
            (u32_at(self.bytes, mark_at(self.bytes.len(), place)) as usize, place % ENTRIES_A_MARK)
        };
        Some((self.bytes.get(start.max(ENTRIES_AT)..shape.end)?, skip))
    }

    /// The entry at `place`, or `None` if the part is damaged.
    #[inline]
    pub fn entry(self, place: usize) -> Option<&'a [u8]> {
        let (mut rest, skip) = self.approach(place)?;
        for _ in 0..skip {
            entry::split_off(&mut rest)?;
        }
        entry::split_off(&mut rest)
    }

    /// The part with the user at `place` forgotten, or `None` if it is damaged.
    pub fn without(self, place: usize) -> Option<Draft<'a>> {
        let forgotten = self.entry(place)?;
        let blank = entry::blank_for(forgotten);
        if blank.len() == forgotten.len() {
            let mut draft = Draft::over(self.bytes);
            draft.write(forgotten.as_ptr().addr() - self.bytes.as_ptr().addr(), &blank);
            return Some(draft);
        }
        // The part is sized afresh, or its size would tell that the text was long.
        let mut writer = TextWriter::new(0);
        let mut rest = &self.bytes[ENTRIES_AT..self.shape().end];
        for other in 0..self.shape().count {
            let entry = entry::split_off(&mut rest)?;
            writer.push(if other == place { &blank } else { entry }).then_some(())?;
        }
        Some(writer.into_draft())
    }
}

/// Where the mark for the entry at `place` lies in a part of `size` bytes.
#[inline]
fn mark_at(size: usize, place: usize) -> usize {
    size - (place / ENTRIES_A_MARK + 1) * MARK_SIZE
}

/// Adds entries to a stored part or to a new one.
pub struct TextWriter<'a> {
    stored: Option<TextPart<'a>>,
    least_size: usize,
    shape: Shape,
    entries: Vec<u8>,
    marks: Vec<u32>,
}

impl<'a> TextWriter<'a> {
    /// A new part, of at least `least_size` bytes.
    pub fn new(least_size: usize) -> Self {
        Self { stored: None, least_size, shape: Shape::EMPTY, entries: Vec::new(), marks: Vec::new() }
    }

    pub fn after(stored: TextPart<'a>) -> Self {
        Self { stored: Some(stored), shape: stored.shape(), ..Self::new(stored.bytes.len()) }
    }

    /// Returns whether the entry fitted.
    #[inline]
    pub fn push(&mut self, entry: &[u8]) -> bool {
        let shape = self.shape.with(entry);
        if shape.needed() > FULL_SIZE {
            return false;
        }
        if self.shape.count.is_multiple_of(ENTRIES_A_MARK) {
            self.marks.push(self.shape.end as u32);
        }
        self.entries.extend_from_slice(entry);
        self.shape = shape;
        true
    }

    /// The part, but for its seal.
    pub fn into_draft(self) -> Draft<'a> {
        let size = size_for(self.shape.needed().max(self.least_size));
        let mut draft = match self.stored {
            Some(stored) if stored.bytes.len() == size => Draft::over(stored.bytes),
            Some(stored) => {
                let shape = stored.shape();
                let mut bytes = vec![0; size];
                bytes[..shape.end].copy_from_slice(&stored.bytes[..shape.end]);
                bytes[size - shape.marks_size()..]
                    .copy_from_slice(&stored.bytes[stored.bytes.len() - shape.marks_size()..]);
                Draft::New(bytes)
            }
            None => Draft::New(vec![0; size]),
        };
        let Shape { count, end, common_length } = self.shape;
        draft.write(SEAL_SIZE, [count, end, common_length].map(|number| (number as u32).to_be_bytes()).as_flattened());
        if !self.entries.is_empty() {
            draft.write(end - self.entries.len(), &self.entries);
        }
        for (mark, at) in self.marks.iter().rev().zip((size - self.shape.marks_size()..).step_by(MARK_SIZE)) {
            draft.write(at, &mark.to_be_bytes());
        }
        draft
    }
}
