//! A reply under construction. Nothing reaches the client until it is whole, so an error can come at any point.

use signin_engine::clock::Timeline;
use signin_engine::day::Day;
use signin_engine::{Result, ensure};
use smallvec::SmallVec;

const MAX_VALUES: usize = 1_000_000;
const MAX_TEXT_BYTES: usize = 16 << 20;
/// A page is sent in one go, in about 40 µs.
const PAGE_VALUES: usize = 1024;
const PAGE_TEXT_BYTES: usize = 64 << 10;
/// Enough for a date, and for the name of a field.
const SHORT: usize = 14;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Nil,
    Integer(i64),
    Text(&'a [u8]),
    /// The next so many values.
    Array(u32),
    /// The next so many pairs of values.
    Map(u32),
}

/// A value in 16 bytes.
#[derive(Clone, Copy)]
enum Packed {
    Nil,
    Integer(i64),
    Short(u8, [u8; SHORT]),
    /// Where it starts and ends in the page's text.
    Long(u32, u32),
    Array(u32),
    Map(u32),
}

#[derive(Default)]
pub struct Page {
    values: SmallVec<[Packed; 8]>,
    text: Vec<u8>,
}

impl Page {
    #[inline]
    pub fn values(&self) -> impl Iterator<Item = Value<'_>> {
        self.values.iter().map(|value| match value {
            Packed::Nil => Value::Nil,
            Packed::Integer(number) => Value::Integer(*number),
            Packed::Short(len, bytes) => Value::Text(&bytes[..(*len).into()]),
            Packed::Long(start, end) => Value::Text(&self.text[*start as usize..*end as usize]),
            Packed::Array(len) => Value::Array(*len),
            Packed::Map(pairs) => Value::Map(*pairs),
        })
    }
}

#[derive(Default)]
pub struct Reply {
    full: Vec<Page>,
    page: Page,
    values: usize,
    text_bytes: usize,
    /// How many of the full pages [`Self::growth`] has reported.
    reported: usize,
}

impl Reply {
    /// Refuses a reply of this size.
    pub fn admit(values: usize, text_bytes: usize) -> Result<()> {
        ensure!(values <= MAX_VALUES, "the reply is over the limit of {MAX_VALUES} values; ask for less at a time");
        ensure!(text_bytes <= MAX_TEXT_BYTES, "the reply is over the limit of 16 MB; ask for less at a time");
        Ok(())
    }

    /// The bytes that it has gained since the last call, or an error if it is past its limits.
    #[inline]
    pub fn growth(&mut self) -> Result<usize> {
        Self::admit(self.values, self.text_bytes)?;
        let new = &self.full[std::mem::replace(&mut self.reported, self.full.len())..];
        Ok(new.iter().map(|page| page.values.capacity() * size_of::<Packed>() + page.text.capacity()).sum())
    }

    #[inline(always)]
    fn push(&mut self, value: Packed) {
        self.page.values.push(value);
        self.values += usize::from(!matches!(value, Packed::Array(_) | Packed::Map(_)));
        if self.page.values.len() == PAGE_VALUES || self.page.text.len() >= PAGE_TEXT_BYTES {
            self.turn_page();
        }
    }

    #[cold]
    fn turn_page(&mut self) {
        let next = Page { values: SmallVec::with_capacity(self.page.values.len()), text: Vec::new() };
        self.full.push(std::mem::replace(&mut self.page, next));
    }

    #[inline(always)]
    pub fn integer(&mut self, value: impl TryInto<i64>) {
        self.push(Packed::Integer(value.try_into().unwrap_or(i64::MAX)));
    }

    #[inline(always)]
    pub fn text(&mut self, text: impl AsRef<[u8]>) {
        let (text, mut short) = (text.as_ref(), [0; SHORT]);
        self.text_bytes += text.len();
        if let Some(room) = short.get_mut(..text.len()) {
            room.copy_from_slice(text);
            return self.push(Packed::Short(text.len() as u8, short));
        }
        let start = self.page.text.len();
        self.page.text.extend_from_slice(text);
        self.push(Packed::Long(start as u32, self.page.text.len() as u32));
    }

    pub fn nil(&mut self) {
        self.push(Packed::Nil);
    }

    #[inline]
    pub fn array(&mut self, len: usize) {
        self.push(Packed::Array(len as u32));
    }

    #[inline]
    pub fn map(&mut self, pairs: usize) {
        self.push(Packed::Map(pairs as u32));
    }

    /// Starts one of a map's pairs.
    #[inline(always)]
    pub fn field(&mut self, name: impl AsRef<[u8]>) -> &mut Self {
        self.text(name);
        self
    }

    /// A date or, where the call has none, a bit offset.
    #[inline]
    pub fn day(&mut self, timeline: &Timeline, day: Option<Day>) {
        match (day, timeline) {
            (None, _) => self.nil(),
            (Some(day), Timeline::Dates(_)) => self.text(day.spelled()),
            (Some(day), Timeline::Offsets) => self.integer(day.0),
        }
    }

    pub fn page_count(&self) -> usize {
        self.full.len() + 1
    }

    #[inline]
    pub fn pages(&self) -> impl Iterator<Item = &Page> {
        self.full.iter().chain([&self.page])
    }

    pub fn into_pages(mut self) -> Vec<Page> {
        self.full.push(self.page);
        self.full
    }
}
