//! Key patterns such as `sign:{b3}:%Y%m%d`, and the templates that give each bucket or shard a pattern of its own.
//!
//! A pattern that parses gives different names to different days (or months, or years) among [`Pattern::days`].

mod field;

use std::borrow::Cow;

use arrayvec::ArrayVec;
use chrono::{Datelike, NaiveDate};
pub use field::{Field, holds_field, scan_fields};
use field::{FieldSet, replace_field};
use smallvec::SmallVec;

use crate::day::{Day, Span, iso_date};
use crate::slot::hash_tag;
use crate::text::{Quoted, decimal};
use crate::{Error, Result, ensure, error};

/// The longest pattern or user text, in bytes.
pub const MAX_TEXT: usize = 1024;
/// The limits on fields keep a key's name within a few times `MAX_TEXT`, and quick to build.
const MAX_FIELDS: usize = 32;
const MAX_USER_FIELDS: usize = 4;

/// The century that `%y` stands for, by its first year and by its days.
const CENTURY_START: u64 = 2000;
const CENTURY: Span = Span::new(Day::from_civil(2000, 1, 1).unwrap(), Day::from_civil(2099, 12, 31).unwrap());

/// Room on the stack for any key's name. A date field grows by at most eight bytes, and `%u` to a user's text.
type Name = ArrayVec<u8, { (1 + MAX_USER_FIELDS) * MAX_TEXT + 8 * MAX_FIELDS }>;

/// How check-ins are spread over keys and bits. The finest date field of a pattern decides it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One key for each day, with a bit for each user.
    Roster,
    /// One key for each user and month, with a bit for each day.
    Month,
    /// One key for each user and year, with a bit for each day.
    Year,
    /// One key for each user, with a bit for each day.
    Plain,
}

/// A key name with fields where the date and the user go.
///
/// ```
/// use signin_engine::day::Day;
/// use signin_engine::pattern::{Layout, Pattern};
///
/// let pattern = Pattern::parse(b"dau:%y%j")?;
/// let day = Day::from_civil(2025, 1, 6).unwrap();
/// assert_eq!(pattern.layout(), Layout::Roster);
/// assert_eq!(pattern.with_roster(day, <[u8]>::to_vec).unwrap(), b"dau:25006");
/// assert_eq!(pattern.day_named(b"dau:25006"), Some(day));
/// # Ok::<(), signin_engine::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pattern<'a> {
    text: Cow<'a, [u8]>,
    /// Each field with the offset of its `%`.
    fields: SmallVec<[(u16, Field); 6]>,
    kinds: FieldSet,
    layout: Layout,
}

impl<'a> Pattern<'a> {
    /// Refuses a text with an unknown field, and one that could give two keys the same name.
    #[inline]
    pub fn parse(text: &'a [u8]) -> Result<Self> {
        ensure!(text.len() <= MAX_TEXT, "the key pattern has {} bytes; the limit is {MAX_TEXT}", text.len());
        let mut pattern =
            Self { text: text.into(), fields: SmallVec::new(), kinds: FieldSet::default(), layout: Layout::Plain };
        if has_percent(text) {
            pattern.read_fields()?;
        }
        Ok(pattern)
    }

    fn read_fields(&mut self) -> Result<()> {
        for (place, field) in scan_fields(&self.text) {
            let field = field.filter(|field| *field != Field::Index);
            let field = field.ok_or_else(|| unknown_field(&self.text, place.start))?;
            self.fields.push((place.start as u16, field));
            self.kinds.insert(field);
        }
        let shown = Quoted(&self.text);
        ensure!(self.fields.len() <= MAX_FIELDS, "{shown} has more than {MAX_FIELDS} fields");
        self.layout = self.layout_of_fields()?;
        ensure!(
            !(self.has_user() && self.layout == Layout::Roster),
            "{shown} has a day field, so each key holds all users and can't have %u; drop %u or the day"
        );
        ensure!(
            self.fields.iter().filter(|(_, field)| *field == Field::User).count() <= MAX_USER_FIELDS,
            "{shown} has more than {MAX_USER_FIELDS} %u fields"
        );
        ensure!(
            !self.kinds.has_any([Field::UnpaddedMonth, Field::UnpaddedDay]) || !self.is_ambiguous(),
            "{shown} is ambiguous: it gives different days or users one name; put a separator around %-m and %-d, \
             or use %m and %d"
        );
        Ok(())
    }

    fn layout_of_fields(&self) -> Result<Layout> {
        let has_year = self.kinds.has_any([Field::Year, Field::YearOfCentury, Field::Date]);
        // The day of the year tells the month as well.
        let has_month = self.kinds.has_any([Field::Month, Field::UnpaddedMonth, Field::DayOfYear, Field::Date]);
        let has_day = self.kinds.has_any([Field::Day, Field::UnpaddedDay, Field::DayOfYear, Field::Date]);
        let shown = Quoted(&self.text);
        match (has_year, has_month, has_day) {
            (true, true, true) => Ok(Layout::Roster),
            (true, true, false) => Ok(Layout::Month),
            (true, false, false) => Ok(Layout::Year),
            (false, false, false) => Ok(Layout::Plain),
            (false, ..) => Err(error!("{shown} needs a year (%Y or %y), or its keys would repeat every year")),
            (true, false, true) => Err(error!("{shown} has a day but no month; add %m, or use %j")),
        }
    }

    /// Whether two different fields of varying width have only digits between them, so that a name doesn't show where
    /// the first one ends.
    fn is_ambiguous(&self) -> bool {
        let mut last_varying = None;
        self.pieces().any(|(literal, field)| {
            if !literal.iter().all(u8::is_ascii_digit) || matches!(field, Field::Percent | Field::Date) {
                last_varying = None;
            }
            matches!(field, Field::UnpaddedMonth | Field::UnpaddedDay | Field::User)
                && last_varying.replace(field).is_some_and(|earlier| earlier != field)
        })
    }

    /// Each field with the literal text before it.
    #[inline]
    fn pieces(&self) -> impl Iterator<Item = (&[u8], Field)> {
        let mut from = 0;
        self.fields.iter().map(move |&(at, field)| {
            let literal = &self.text[from..at.into()];
            from = usize::from(at) + field.written_len();
            (literal, field)
        })
    }

    /// The literal text after the last field.
    #[inline]
    fn tail(&self) -> &[u8] {
        &self.text[self.fields.last().map_or(0, |(at, field)| usize::from(*at) + field.written_len())..]
    }

    /// The same pattern, with its own copy of the text.
    pub fn into_owned(self) -> Pattern<'static> {
        Pattern { text: self.text.into_owned().into(), ..self }
    }

    /// The pattern as it was written.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The text of the pattern that names the same keys for this one user, and takes no `USER`.
    ///
    /// ```
    /// use signin_engine::pattern::Pattern;
    ///
    /// assert_eq!(Pattern::parse(b"sign:{%u}:%Y")?.text_for_user(b"42"), b"sign:{42}:%Y");
    /// assert_eq!(Pattern::parse(b"sign:%u:%Y")?.text_for_user(b"50%m"), b"sign:50%%m:%Y");
    /// # Ok::<(), signin_engine::Error>(())
    /// ```
    pub fn text_for_user(&self, user: &[u8]) -> Vec<u8> {
        let escaped = user.split(|byte| *byte == b'%').collect::<Vec<_>>().join(&b"%%"[..]);
        replace_field(&self.text, Field::User, &escaped)
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Whether it has `%u`.
    #[inline]
    pub fn has_user(&self) -> bool {
        self.kinds.has_any([Field::User])
    }

    /// Whether it has no `%` at all, so that its text is the name of its only key.
    pub fn is_literal(&self) -> bool {
        self.fields.is_empty()
    }

    /// Whether the hash tag holds a field, be it only `%%`. The keys then have other tags than the pattern itself, so a
    /// cluster would route a call to the wrong slot.
    pub fn has_field_in_tag(&self) -> bool {
        hash_tag(&self.text).is_some_and(|tag| self.text[tag].contains(&b'%'))
    }

    /// The days that have a key. Those are all days, except that `%y` can only name the years 2000 to 2099.
    #[inline]
    pub fn days(&self) -> Span {
        if self.kinds.has_any([Field::YearOfCentury]) { CENTURY } else { Span::ALL }
    }

    /// Appends the name of the key for `date` and `user` to `name`. `user` has at most [`MAX_TEXT`] bytes.
    #[inline]
    fn render(&self, date: NaiveDate, user: &[u8], name: &mut Name) {
        // When this is inlined at each use, a date field is a move of a known size instead of a call to `memcpy`.
        #[inline(always)]
        fn put(name: &mut Name, bytes: &[u8]) {
            if !bytes.is_empty() {
                name.try_extend_from_slice(bytes).expect("every name fits");
            }
        }
        let iso = iso_date(date);
        for (literal, field) in self.pieces() {
            match literal {
                [separator] => put(name, &[*separator]),
                _ => put(name, literal),
            }
            match field {
                Field::Year => put(name, &iso[..4]),
                Field::YearOfCentury => put(name, &iso[2..4]),
                Field::UnpaddedMonth if iso[5] == b'0' => put(name, &iso[6..7]),
                Field::Month | Field::UnpaddedMonth => put(name, &iso[5..7]),
                Field::UnpaddedDay if iso[8] == b'0' => put(name, &iso[9..]),
                Field::Day | Field::UnpaddedDay => put(name, &iso[8..]),
                Field::DayOfYear => put(name, &day_of_year_digits(date)),
                Field::Date => put(name, &iso),
                Field::User => put(name, user),
                Field::Percent => put(name, b"%"),
                Field::Index => unreachable!("a pattern with %b doesn't parse"),
            }
        }
        put(name, self.tail());
    }

    /// Lends the name of the key for `user` and `date`, which must be one of [`Self::days`].
    #[inline]
    pub(crate) fn with_name<R>(&self, date: NaiveDate, user: &[u8], work: impl FnOnce(&[u8]) -> R) -> R {
        let mut name = Name::new();
        self.render(date, user, &mut name);
        work(&name)
    }

    /// Lends the name of the roster of `day`. Returns `None` if the day is not one of [`Self::days`].
    pub fn with_roster<R>(&self, day: Day, work: impl FnOnce(&[u8]) -> R) -> Option<R> {
        self.days().contains(day).then(|| self.with_name(day.date(), b"", work))
    }

    /// Whether it has a date field or `%u`, and so stands for more than one key.
    #[inline]
    pub fn has_fields(&self) -> bool {
        self.layout != Layout::Plain || self.has_user()
    }

    /// The day whose roster has this name, if there is one.
    pub fn day_named(&self, name: &[u8]) -> Option<Day> {
        // An unpadded month or day has one digit or two. Try each way, and check the guess by naming its roster.
        [(2, 2), (2, 1), (1, 2), (1, 1)].into_iter().find_map(|(month_digits, day_digits)| {
            let day = self.guess_day(name, month_digits, day_digits)?;
            self.with_roster(day, |own| own == name)?.then_some(day)
        })
    }

    /// Reads a date from the places in `name` where the fields would be, if `%-m` and `%-d` had so many digits.
    fn guess_day(&self, mut name: &[u8], month_digits: usize, day_digits: usize) -> Option<Day> {
        let [mut year, mut month, mut day] = [0; 3];
        let mut day_of_year = None;
        for (literal, field) in self.pieces() {
            name = name.strip_prefix(literal)?;
            let mut take_number = |digits: usize| decimal(name.split_off(..digits)?);
            match field {
                Field::Year => year = take_number(4)?,
                Field::YearOfCentury => year = CENTURY_START + take_number(2)?,
                Field::Month => month = take_number(2)?,
                Field::UnpaddedMonth => month = take_number(month_digits)?,
                Field::Day => day = take_number(2)?,
                Field::UnpaddedDay => day = take_number(day_digits)?,
                Field::DayOfYear => day_of_year = Some(take_number(3)?),
                Field::Date => return Day::from_iso(name.get(..10)?),
                Field::Percent => name = name.get(1..)?,
                Field::User | Field::Index => return None,
            }
        }
        match day_of_year {
            Some(ordinal) => NaiveDate::from_yo_opt(year as i32, ordinal as u32).map(Day::from_date),
            None => Day::from_civil(year, month, day),
        }
    }
}

/// What `%j` stands for. If this is inlined, the compiler computes it for every name, also of patterns without `%j`.
#[inline(never)]
fn day_of_year_digits(date: NaiveDate) -> [u8; 3] {
    [100, 10, 1].map(|unit| b'0' + (date.ordinal() / unit % 10) as u8)
}

/// The error for the `%` at offset `at` of a pattern's text.
#[cold]
fn unknown_field(text: &[u8], at: usize) -> Error {
    let written = &text[at..];
    let length = if written.starts_with(b"%-") { 3 } else { 2 };
    error!(
        "{} in {} is not a field; use %Y, %y, %m, %d, %-m, %-d, %j, %F, %u, or %% for a percent sign",
        Quoted(&written[..length.min(written.len())]),
        Quoted(text)
    )
}

/// A pattern or plain key with `%b` in its hash tag. Filling in the index of a bucket or a shard gives that one's own
/// pattern, whose keys all lie in one slot.
///
/// ```
/// use signin_engine::pattern::Template;
///
/// assert_eq!(Template::parse(b"sign:{b%b}:%F")?.fill(12)?, b"sign:{b12}:%F");
/// # Ok::<(), signin_engine::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Template<'a> {
    text: &'a [u8],
}

impl<'a> Template<'a> {
    /// Whether `text` has `%b` anywhere, and so was meant as a template.
    pub fn is_meant(text: &[u8]) -> bool {
        scan_fields(text).any(|(_, field)| field == Some(Field::Index))
    }

    /// Refuses a text unless its hash tag has `%b` and no other field, and the rest is a valid pattern.
    pub fn parse(text: &'a [u8]) -> Result<Self> {
        ensure!(text.len() <= MAX_TEXT, "the template has {} bytes; the limit is {MAX_TEXT}", text.len());
        let shown = Quoted(text);
        let tag = hash_tag(text).filter(|tag| Self::is_meant(&text[tag.clone()]));
        let tag = tag.ok_or_else(|| error!("{shown} needs %b inside its hash tag, as in sign:{{b%b}}:%Y%m%d"))?;
        let sample_tag = replace_field(&text[tag.clone()], Field::Index, b"0");
        let sample = [&text[..tag.start], &sample_tag, &text[tag.end..]].concat();
        ensure!(
            !Pattern::parse(&sample)?.has_field_in_tag(),
            "{shown} has another field beside %b inside its hash tag, so its keys would not share a slot"
        );
        Ok(Self { text })
    }

    /// The text with `index` in place of each `%b`. This fails only if the digits make it too long for a pattern.
    pub fn fill(self, index: u64) -> Result<Vec<u8>> {
        let filled = replace_field(self.text, Field::Index, itoa::Buffer::new().format(index).as_bytes());
        ensure!(filled.len() <= MAX_TEXT, "the key pattern has {} bytes; the limit is {MAX_TEXT}", filled.len());
        Ok(filled)
    }
}

/// Whether `name` is the text of a pattern that can be defined. Such a key is kept for the pattern's record.
#[inline]
pub fn is_definable(name: &[u8]) -> bool {
    name.contains(&b'%') && Pattern::parse(name).is_ok_and(|pattern| pattern.has_fields())
}

/// Whether `name` is the text of a pattern that tells users apart: a roster's, or one with `%u`. No history may be created
/// under such a name, because all of that pattern's users depend on the record there.
#[inline]
pub fn is_pattern_of_users(name: &[u8]) -> bool {
    let tells_users_apart = |pattern: Pattern| pattern.has_user() || pattern.layout() == Layout::Roster;
    name.contains(&b'%') && Pattern::parse(name).is_ok_and(tells_users_apart)
}

/// Whether a key's name may have fields. Every call asks, so this looks at eight bytes at a time.
#[inline]
pub fn has_percent(text: &[u8]) -> bool {
    let is_in = |bytes: &[u8; 8]| bytes.iter().fold(false, |found, byte| found | (*byte == b'%'));
    match text.last_chunk() {
        Some(last) => is_in(last) || text.as_chunks().0.iter().any(is_in),
        None => text.contains(&b'%'),
    }
}
