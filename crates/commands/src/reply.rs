//! A reply under construction. Nothing reaches the client until it is whole, so an error can come at any point.

use signin_engine::clock::Timeline;
use signin_engine::day::Day;
use signin_engine::source::{Source, cost, pace};
use signin_engine::{Result, ensure};

const MAX_VALUES: usize = 1_000_000;
const MAX_TEXT_BYTES: usize = 16 << 20;
/// A page is sent in one go, in about 40 µs.
const PAGE_VALUES: usize = 1024;
const PAGE_TEXT_BYTES: usize = 64 << 10;
/// Enough for a date, and for the name of a field.
const SHORT: usize = 14;

/// One value of a reply, in the order in which RESP sends them.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    /// The status `OK`.
    Ok,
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
    Ok,
    Nil,
    Integer(i64),
    Short(u8, [u8; SHORT]),
    /// Where it starts and ends in the page's text.
    Long(u32, u32),
    Array(u32),
    Map(u32),
}

/// A run of values that is short enough to send without a pause.
#[derive(Default)]
pub struct Page {
    values: Vec<Packed>,
    text: Vec<u8>,
}

impl Page {
    #[inline]
    pub fn values(&self) -> impl Iterator<Item = Value<'_>> {
        self.values.iter().map(|value| match value {
            Packed::Ok => Value::Ok,
            Packed::Nil => Value::Nil,
            Packed::Integer(number) => Value::Integer(*number),
            Packed::Short(len, bytes) => Value::Text(&bytes[..(*len).into()]),
            Packed::Long(start, end) => Value::Text(&self.text[*start as usize..*end as usize]),
            Packed::Array(len) => Value::Array(*len),
            Packed::Map(pairs) => Value::Map(*pairs),
        })
    }
}

/// How many check-ins of a call were new, and how many were for a day that the user already had.
#[derive(Clone, Copy, Default)]
pub struct CheckinCounts {
    pub new: u64,
    pub repeated: u64,
}

/// The values of a reply, in pages.
#[derive(Default)]
pub struct Reply {
    full: Vec<Page>,
    page: Page,
    values: usize,
    text_bytes: usize,
    /// How many of the full pages [`Self::pace`] has accounted for.
    paced_pages: usize,
    /// Not sent to the client: the module adds these up for INFO.
    pub checkins: CheckinCounts,
}

impl Reply {
    /// Refuses a reply of this size.
    #[inline]
    pub fn check_size(values: usize, text_bytes: usize) -> Result<()> {
        ensure!(values <= MAX_VALUES, "the reply is over the limit of {MAX_VALUES} values; ask for less at a time");
        ensure!(text_bytes <= MAX_TEXT_BYTES, "the reply is over the limit of 16 MB; ask for less at a time");
        Ok(())
    }

    /// Refuses this reply if it has grown past the limits.
    #[inline]
    pub fn check_limits(&self) -> Result<()> {
        Self::check_size(self.values, self.text_bytes)
    }

    /// Accounts for the memory and the work of what the reply has gained, and pauses if time is up. A command calls
    /// this now and then while it writes a long reply.
    pub async fn pace(&mut self, source: &impl Source) -> Result<()> {
        // A script gets its reply converted at once, which takes about 100 ns a value. That counts as our work.
        const WORK_A_VALUE: usize = 4096;
        const WORK_A_TEXT_BYTE: usize = 32;
        self.check_limits()?;
        let mut work = cost::STEP;
        for page in &self.full[self.paced_pages..] {
            source.reserve(page.values.capacity() * size_of::<Packed>() + page.text.capacity())?;
            work += page.values.len() * WORK_A_VALUE + page.text.len() * WORK_A_TEXT_BYTE;
        }
        self.paced_pages = self.full.len();
        pace(source, work).await
    }

    /// Empties the reply for another call. Only the memory of one page is kept.
    #[inline]
    pub fn clear(&mut self) {
        if !self.full.is_empty() {
            *self = Self::default();
        }
        self.page.values.clear();
        self.page.text.clear();
        self.values = 0;
        self.text_bytes = 0;
        self.checkins = CheckinCounts::default();
    }

    #[inline]
    fn push(&mut self, value: Packed) {
        self.page.values.push(value);
        self.values += usize::from(!matches!(value, Packed::Array(_) | Packed::Map(_)));
        if self.page.values.len() == PAGE_VALUES || self.page.text.len() >= PAGE_TEXT_BYTES {
            self.turn_page();
        }
    }

    #[cold]
    fn turn_page(&mut self) {
        let next = Page { values: Vec::with_capacity(self.page.values.len()), text: Vec::new() };
        self.full.push(std::mem::replace(&mut self.page, next));
    }

    #[inline]
    pub fn integer(&mut self, value: impl TryInto<i64>) {
        self.push(Packed::Integer(value.try_into().unwrap_or(i64::MAX)));
    }

    #[inline]
    pub fn text(&mut self, text: impl AsRef<[u8]>) {
        let text = text.as_ref();
        let mut short = [0; SHORT];
        self.text_bytes += text.len();
        if let Some(room) = short.get_mut(..text.len()) {
            room.copy_from_slice(text);
            return self.push(Packed::Short(text.len() as u8, short));
        }
        let start = self.page.text.len();
        self.page.text.extend_from_slice(text);
        self.push(Packed::Long(start as u32, self.page.text.len() as u32));
    }

    /// The number, or nil if there is none.
    pub fn integer_or_nil(&mut self, value: Option<u64>) {
        match value {
            Some(value) => self.integer(value),
            None => self.nil(),
        }
    }

    pub fn ok(&mut self) {
        self.push(Packed::Ok);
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
