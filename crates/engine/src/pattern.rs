//! Key patterns such as `sign:{b3}:%Y%m%d`.
//!
//! A pattern that parses gives different days (or months, or years) different names, and holds no field inside its
//! hash tag.

use std::borrow::Cow;

use arrayvec::ArrayVec;
use smallvec::SmallVec;

use crate::day::{Civil, Day, Span, spell};
use crate::slot::hash_tag;
use crate::text::{Quoted, decimal};
use crate::{Result, ensure, error};

/// The longest pattern or user text, in bytes.
pub const MAX_TEXT: usize = 1024;
/// These two keep a name within a few times `MAX_TEXT`, and quick to build.
const MAX_FIELDS: usize = 32;
const MAX_USER_FIELDS: usize = 4;

/// Room on the stack for any key's name: `%F` grows by eight bytes, and `%u` to a user text.
type Name = ArrayVec<u8, { (1 + MAX_USER_FIELDS) * MAX_TEXT + 8 * MAX_FIELDS }>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// A key a day, a bit a user.
    Roster,
    /// A key a user and month, a bit a day.
    Month,
    /// A key a user and year, a bit a day.
    Year,
    /// A key a user, a bit a day.
    Plain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Field {
    Year,
    Month,
    Day,
    ShortMonth,
    ShortDay,
    Date,
    User,
    Percent,
}

impl Field {
    const fn bit(self) -> u8 {
        1 << self as u8
    }

    const fn width(self) -> usize {
        if matches!(self, Self::ShortMonth | Self::ShortDay) { 3 } else { 2 }
    }
}

#[derive(Clone, Debug)]
pub struct Pattern<'a> {
    text: Cow<'a, [u8]>,
    /// Each field with the offset of its `%`.
    fields: SmallVec<[(u16, Field); 6]>,
    layout: Layout,
    has_user: bool,
}

impl<'a> Pattern<'a> {
    #[inline]
    pub fn parse(text: &'a [u8]) -> Result<Self> {
        ensure!(text.len() <= MAX_TEXT, "the key pattern has {} bytes; the limit is {MAX_TEXT}", text.len());
        let mut pattern = Self { text: text.into(), fields: SmallVec::new(), layout: Layout::Plain, has_user: false };
        if text.contains(&b'%') {
            pattern.read_fields()?;
        }
        Ok(pattern)
    }

    fn read_fields(&mut self) -> Result<()> {
        let (text, mut at, mut seen) = (&*self.text, 0, 0);
        let shown = Quoted(text);
        while let Some(skip) = text[at..].iter().position(|byte| *byte == b'%') {
            at += skip;
            let field = match &text[at + 1..] {
                [b'Y', ..] => Field::Year,
                [b'm', ..] => Field::Month,
                [b'd', ..] => Field::Day,
                [b'-', b'm', ..] => Field::ShortMonth,
                [b'-', b'd', ..] => Field::ShortDay,
                [b'F', ..] => Field::Date,
                [b'u', ..] => Field::User,
                [b'%', ..] => Field::Percent,
                rest => {
                    let end = text.len().min(at + 2 + usize::from(rest.starts_with(b"-")));
                    return Err(error!(
                        "{} in {shown} is not a field; use %Y, %m, %d, %-m, %-d, %F, %u, or %% for a percent sign",
                        Quoted(&text[at..end])
                    ));
                }
            };
            self.fields.push((at as u16, field));
            seen |= field.bit();
            at += field.width();
        }
        ensure!(self.fields.len() <= MAX_FIELDS, "{shown} has more than {MAX_FIELDS} fields");
        let has = |padded: Field, short: Field| seen & (padded.bit() | short.bit() | Field::Date.bit()) != 0;
        let date =
            (has(Field::Year, Field::Year), has(Field::Month, Field::ShortMonth), has(Field::Day, Field::ShortDay));
        self.layout = match date {
            (true, true, true) => Layout::Roster,
            (true, true, false) => Layout::Month,
            (true, false, false) => Layout::Year,
            (false, false, false) => Layout::Plain,
            (false, ..) => return Err(error!("{shown} needs a year (%Y), or its keys would repeat every year")),
            (true, false, true) => return Err(error!("{shown} has a day but no month; add %m")),
        };
        self.has_user = seen & Field::User.bit() != 0;
        ensure!(
            !(self.has_user && self.layout == Layout::Roster),
            "{shown} has a day field, so each key holds all users and can't have %u; drop %u or the day"
        );
        ensure!(
            !hash_tag(text).is_some_and(|tag| text[tag].contains(&b'%')),
            "{shown} has % inside its hash tag; write the tag out, as in sign:{{42}}:%Y or sign:{{b3}}:%u:%Y"
        );
        ensure!(
            self.fields.iter().filter(|(_, field)| *field == Field::User).count() <= MAX_USER_FIELDS,
            "{shown} has more than {MAX_USER_FIELDS} %u fields"
        );
        ensure!(
            seen & (Field::ShortMonth.bit() | Field::ShortDay.bit()) == 0 || !self.runs_together(),
            "{shown} is ambiguous: it gives different days or users one name; put a separator around %-m and %-d, \
             or use %m and %d"
        );
        Ok(())
    }

    /// Whether two fields of varying width have only digits between them.
    fn runs_together(&self) -> bool {
        let mut varying = None;
        self.pieces().any(|(literal, field)| {
            if !literal.iter().all(u8::is_ascii_digit) || matches!(field, Field::Percent | Field::Date) {
                varying = None;
            }
            matches!(field, Field::ShortMonth | Field::ShortDay | Field::User)
                && varying.replace(field).is_some_and(|earlier| earlier != field)
        })
    }

    /// Each field with the literal text before it.
    #[inline]
    fn pieces(&self) -> impl Iterator<Item = (&[u8], Field)> {
        let mut from = 0;
        self.fields.iter().map(move |&(at, field)| {
            let literal = &self.text[from..at.into()];
            from = usize::from(at) + field.width();
            (literal, field)
        })
    }

    pub fn into_owned(self) -> Pattern<'static> {
        Pattern { text: self.text.into_owned().into(), ..self }
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Whether it has `%u`.
    pub fn has_user(&self) -> bool {
        self.has_user
    }

    /// Whether it is its own one name.
    pub fn is_literal(&self) -> bool {
        self.fields.is_empty()
    }

    /// Puts the name of the key for `date` and `user` in `name`. `user` has at most [`MAX_TEXT`] bytes.
    #[inline]
    fn render(&self, date: Civil, user: &[u8], name: &mut Name) {
        name.clear();
        // Inlined at each use, so that a date field is a move of a known size.
        #[inline(always)]
        fn put(name: &mut Name, bytes: &[u8]) {
            if !bytes.is_empty() {
                name.try_extend_from_slice(bytes).expect("every name fits");
            }
        }
        let date = spell(date);
        for (literal, field) in self.pieces() {
            match literal {
                [separator] => put(name, &[*separator]),
                _ => put(name, literal),
            }
            match field {
                Field::Year => put(name, &date[..4]),
                Field::ShortMonth if date[5] == b'0' => put(name, &date[6..7]),
                Field::Month | Field::ShortMonth => put(name, &date[5..7]),
                Field::ShortDay if date[8] == b'0' => put(name, &date[9..]),
                Field::Day | Field::ShortDay => put(name, &date[8..]),
                Field::Date => put(name, &date),
                Field::User => put(name, user),
                Field::Percent => put(name, b"%"),
            }
        }
        put(name, &self.text[self.fields.last().map_or(0, |(at, field)| usize::from(*at) + field.width())..]);
    }

    #[inline]
    pub(crate) fn with_name<R>(&self, date: Civil, user: &[u8], work: impl FnOnce(&[u8]) -> R) -> R {
        let mut name = Name::new();
        self.render(date, user, &mut name);
        work(&name)
    }

    /// Lends the name of the roster of `day`.
    pub fn with_roster<R>(&self, day: Day, work: impl FnOnce(&[u8]) -> R) -> R {
        self.with_name(day.civil(), b"", work)
    }

    /// Whether `name` is the roster of one of `days` or, for a history, begins like one.
    pub fn covers(&self, name: &[u8], days: Span) -> bool {
        let Some((prefix, _)) = self.pieces().next() else { return name == self.text() };
        name.starts_with(prefix)
            && (self.layout != Layout::Roster || self.day_named(name).is_some_and(|day| days.contains(day)))
    }

    /// The day whose roster has this name, if there is one.
    pub fn day_named(&self, name: &[u8]) -> Option<Day> {
        // An unpadded month or day has one digit or two: try each way.
        [(2, 2), (2, 1), (1, 2), (1, 1)].into_iter().find_map(|(month_width, day_width)| {
            let (mut rest, mut date) = (name, [0; 3]);
            for (literal, field) in self.pieces() {
                rest = rest.strip_prefix(literal)?;
                let parts: &[(usize, usize, usize)] = match field {
                    Field::Year => &[(0, 0, 4)],
                    Field::Month => &[(1, 0, 2)],
                    Field::Day => &[(2, 0, 2)],
                    Field::ShortMonth => &[(1, 0, month_width)],
                    Field::ShortDay => &[(2, 0, day_width)],
                    Field::Date => &[(0, 0, 4), (1, 5, 7), (2, 8, 10)],
                    Field::User | Field::Percent => &[],
                };
                for &(part, start, end) in parts {
                    date[part] = decimal(rest.get(start..end)?)?;
                }
                rest = rest.get(parts.last().map_or(1, |part| part.2)..)?;
            }
            let day = Day::from_civil(date[0], date[1], date[2])?;
            (day >= Day::FIRST && self.with_roster(day, |own| own == name)).then_some(day)
        })
    }
}
