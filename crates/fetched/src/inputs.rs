//! The bitmaps that a report goes over. Only a window of each is in memory, and the windows move with the blocks.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;
use signin_engine::Result;
use signin_engine::source::{Input, Unpaused};
use signin_engine::vector::LINE;

use crate::link::{Remote, overtaken};
use crate::ranges::{self, Extract, MAX_PIPELINE, MAX_RANGE};

/// The most bytes in the windows of all inputs together.
const MEMORY: usize = 32 << 20;
/// Up to so many samples of so many bytes are read again at the end, to see whether a bitmap is still the same one.
const SAMPLES: usize = 16;
const SAMPLE_BYTES: usize = 64;

/// Some bytes of a string, with their place in it.
struct Window {
    start: usize,
    bytes: Rc<Vec<u8>>,
}

impl Window {
    fn range(&self) -> Range<usize> {
        self.start..self.start + self.bytes.len()
    }
}

/// One string among the inputs.
#[derive(Default)]
struct Bitmap {
    name: Vec<u8>,
    /// As it was first measured. Whatever the string gains later is ignored.
    len: usize,
    window: Option<Window>,
    /// Whether the window was fetched ahead and has not been read since.
    is_unread: bool,
    windows_fetched: usize,
    /// For each of [`SAMPLES`] equal parts of the string, the first bytes with any users in a window that began there.
    samples: BTreeMap<usize, Window>,
}

impl Bitmap {
    /// Whether the window has all of `range` that lies within the string.
    fn holds(&self, range: &Range<usize>) -> bool {
        let held = self.window.as_ref().map_or(0..0, Window::range);
        range.start >= self.len || held.start <= range.start && range.end.min(self.len) <= held.end
    }

    fn move_window(&mut self, start: usize, bytes: Vec<u8>) {
        if let Entry::Vacant(place) = self.samples.entry(start / self.len.div_ceil(SAMPLES))
            && let Some(first) = bytes.iter().position(|byte| *byte != 0)
        {
            let sample = bytes[first..bytes.len().min(first + SAMPLE_BYTES)].to_vec();
            place.insert(Window { start: start + first, bytes: Rc::new(sample) });
        }
        self.window = Some(Window { start, bytes: Rc::new(bytes) });
        self.is_unread = true;
        self.windows_fetched += 1;
    }
}

/// The inputs of one call.
#[derive(Default)]
pub struct Inputs {
    bitmaps: Vec<Bitmap>,
    /// For each input's ID, the index of its bitmap. A call may open one string several times.
    by_id: Vec<usize>,
    by_name: HashMap<Vec<u8>, usize>,
    /// Whether the call has said that it reads its inputs to their ends.
    pub reads_all: bool,
}

impl Inputs {
    pub fn add(&mut self, name: &[u8], len: usize) -> Input {
        let index = *self.by_name.entry(name.to_vec()).or_insert_with(|| {
            self.bitmaps.push(Bitmap { name: name.to_vec(), len, ..Bitmap::default() });
            self.bitmaps.len() - 1
        });
        self.by_id.push(index);
        Input::of_length(self.by_id.len() - 1, self.bitmaps[index].len)
    }

    pub fn name_of(&self, input: Input) -> &[u8] {
        &self.bitmaps[self.by_id[input.id]].name
    }

    /// The most bytes in one window, so that all of them fit in [`MEMORY`].
    pub fn longest_window(&self) -> usize {
        1 << (MEMORY / self.bitmaps.len().max(1)).clamp(LINE, MAX_RANGE).ilog2()
    }

    /// The bytes of `input` at `range`.
    pub fn piece<'t>(
        &mut self,
        remote: &Remote,
        unpaused: &'t Unpaused,
        input: Input,
        range: Range<usize>,
    ) -> Result<&'t [u8]> {
        if range.is_empty() {
            return Ok(&[]);
        }
        let index = self.by_id[input.id];
        if !self.bitmaps[index].holds(&range) {
            self.move_windows(remote, index, &range)?;
        }
        let bitmap = &mut self.bitmaps[index];
        bitmap.is_unread = false;
        let window = bitmap.window.as_ref().expect("the window holds the range");
        Ok(&unpaused.hold(window.bytes.clone())[range.start - window.start..][..range.len()])
    }

    /// Fails unless each bitmap that was fetched in several windows still has the users of its samples.
    ///
    /// A roster that is evicted or deleted may be as long as ever a moment later, since one check-in makes it so. The
    /// windows after that would hold only zeros. A filter may be replaced by another that is no shorter.
    pub fn confirm(&self, remote: &Remote) -> Result<()> {
        let in_doubt = self.bitmaps.iter().filter(|bitmap| bitmap.windows_fetched > 1);
        let samples: Vec<_> =
            in_doubt.flat_map(|bitmap| bitmap.samples.values().map(|sample| (&bitmap.name, sample))).collect();
        let extracts: Vec<_> =
            samples.iter().map(|(name, sample)| Extract { name: name.to_vec(), range: sample.range() }).collect();
        for ((name, sample), now) in samples.into_iter().zip(ranges::fetch(remote, &extracts)?) {
            if sample.bytes.iter().zip(now).any(|(then, now)| then & !now != 0) {
                return Err(overtaken(name));
            }
        }
        Ok(())
    }

    /// Moves the window of the bitmap at `index` to `needed`. The same pipeline moves those of the bitmaps that were
    /// opened next to it, as the block will soon need them too, unless their last window was fetched in vain.
    fn move_windows(&mut self, remote: &Remote, index: usize, needed: &Range<usize>) -> Result<()> {
        let range = self.next_window(&self.bitmaps[index], needed);
        let is_due = |other: &usize| !self.bitmaps[*other].is_unread && !self.bitmaps[*other].holds(needed);
        let neighbours = (index + 1..self.bitmaps.len()).chain((0..index).rev()).filter(is_due);
        let moved: Vec<_> = [index].into_iter().chain(neighbours).take((MAX_PIPELINE / range.len()).max(1)).collect();
        let extract = |index: &usize| {
            let Bitmap { name, len, .. } = &self.bitmaps[*index];
            Extract { name: name.clone(), range: range.start..range.end.min(*len) }
        };
        let extracts: Vec<_> = moved.iter().map(extract).collect();
        // The old windows go first, so that the new ones can take their memory.
        moved.iter().for_each(|index| self.bitmaps[*index].window = None);
        for (index, bytes) in moved.into_iter().zip(ranges::fetch(remote, &extracts)?) {
            self.bitmaps[index].move_window(range.start, bytes);
        }
        Ok(())
    }

    /// A window that holds `needed`, and goes on in the direction in which the blocks move. For a call that may stop
    /// early, such as one page of a scan, windows begin small and double. After a jump, as to the byte of one user,
    /// nothing is fetched ahead.
    fn next_window(&self, bitmap: &Bitmap, needed: &Range<usize>) -> Range<usize> {
        let last = bitmap.window.as_ref().map_or(0..0, Window::range);
        let is_near = needed.start <= last.end + last.len() && last.start <= needed.end + last.len();
        let wanted = match is_near {
            true if self.reads_all => usize::MAX,
            true => 2 * last.len(),
            false => 0,
        };
        let size = wanted.min(self.longest_window()).max(needed.len().next_power_of_two());
        if needed.start < last.start {
            needed.end.saturating_sub(size)..needed.end
        } else {
            needed.start..needed.start + size
        }
    }
}
