//! A reply under construction. Nothing reaches the client until it is whole, so an error can come at any point.

use signin_engine::clock::Timeline;
use signin_engine::day::Day;
use signin_engine::{Result, ensure};
use smallvec::SmallVec;

const MAX_VALUES: usize = 1_000_000;
const MAX_TEXT_BYTES: usize = 16 << 20;
/// A page is sent in one go, in about 40 µs.
const PAGE: usize = 16 << 10;
/// A tag and a number.
const HEAD: usize = 9;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Nil,
    Integer(i64),
    Text(&'a [u8]),
    /// The next so many values.
    Array(usize),
    /// The next so many pairs of values.
    Map(usize),
}

/// Whole values, each a tag, a number and perhaps that many bytes of text.
#[derive(Default)]
pub struct Page(SmallVec<[u8; 128]>);

impl Page {
    #[inline]
    pub fn values(&self) -> impl Iterator<Item = Value<'_>> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let ([tag, number @ ..], tail) = rest.split_first_chunk::<HEAD>()?;
            let number = i64::from_ne_bytes(*number);
            rest = tail;
            Some(match tag {
                b':' => Value::Integer(number),
                b'$' => Value::Text(rest.split_off(..number as usize)?),
                b'*' => Value::Array(number as usize),
                b'%' => Value::Map(number as usize),
                _ => Value::Nil,
            })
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
        Ok(new.iter().map(|page| page.0.capacity()).sum())
    }

    #[inline]
    fn push(&mut self, tag: u8, number: i64) {
        if self.page.0.len() > PAGE - 2 * HEAD {
            self.full.push(std::mem::replace(&mut self.page, Page(SmallVec::with_capacity(PAGE))));
        }
        let mut head = [tag; HEAD];
        head[1..].copy_from_slice(&number.to_ne_bytes());
        self.page.0.extend_from_slice(&head);
        self.values += usize::from(!matches!(tag, b'*' | b'%'));
    }

    #[inline]
    pub fn integer(&mut self, value: impl TryInto<i64>) {
        self.push(b':', value.try_into().unwrap_or(i64::MAX));
    }

    #[inline]
    pub fn text(&mut self, text: impl AsRef<[u8]>) {
        let text = text.as_ref();
        self.push(b'$', text.len() as i64);
        self.page.0.extend_from_slice(text);
        self.text_bytes += text.len();
    }

    pub fn nil(&mut self) {
        self.push(b'_', 0);
    }

    #[inline]
    pub fn array(&mut self, len: usize) {
        self.push(b'*', len as i64);
    }

    #[inline]
    pub fn map(&mut self, pairs: usize) {
        self.push(b'%', pairs as i64);
    }

    /// Starts one of a map's pairs.
    #[inline]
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
