//! Reads a key's name by a pattern: the way back from `sign:42:202501` to its user and its month.

use chrono::NaiveDate;
use signin_engine::day::Day;
use signin_engine::pattern::{Field, scan_fields};
use signin_engine::text::{canonical_decimal, decimal};

/// No index of a bucket has more digits than this.
const MAX_INDEX_DIGITS: usize = 19;

/// What a name has in the places of a pattern's fields. The numbers need not make a real date.
#[derive(Clone, Copy, Default)]
pub struct Filling<'a> {
    pub user: Option<&'a [u8]>,
    pub index: Option<u64>,
    year: Option<u64>,
    month: Option<u64>,
    day: Option<u64>,
    day_of_year: Option<u64>,
}

impl<'a> Filling<'a> {
    /// The first day that the key holds. `None` if the name has no date, or an impossible one.
    pub fn first_day(&self) -> Option<Day> {
        match self.day_of_year {
            Some(ordinal) => NaiveDate::from_yo_opt(self.year? as i32, ordinal as u32).map(Day::from_date),
            None => Day::from_civil(self.year?, self.month.unwrap_or(1), self.day.unwrap_or(1)),
        }
    }

    /// Whether the date is a real one, if the name has any.
    pub fn is_real(&self) -> bool {
        self.year.is_none() || self.first_day().is_some()
    }

    /// The same with `text` for `field`. `None` if that is no such text, or the field has had another.
    fn with(mut self, field: Field, text: &'a [u8]) -> Option<Self> {
        let (place, number) = match field {
            Field::User => return (*self.user.get_or_insert(text) == text).then_some(self),
            Field::Index => (&mut self.index, canonical_decimal(text)?),
            Field::Year => (&mut self.year, decimal(text)?),
            Field::YearOfCentury => (&mut self.year, 2000 + decimal(text)?),
            Field::Month => (&mut self.month, decimal(text)?),
            Field::UnpaddedMonth => (&mut self.month, canonical_decimal(text)?),
            Field::Day => (&mut self.day, decimal(text)?),
            Field::UnpaddedDay => (&mut self.day, canonical_decimal(text)?),
            Field::DayOfYear => (&mut self.day_of_year, decimal(text)?),
            Field::Date | Field::Percent => unreachable!("a shape has these written out"),
        };
        (*place.get_or_insert(number) == number).then_some(self)
    }
}

enum Piece {
    Literal(Vec<u8>),
    Field(Field),
}

/// A pattern, with or without `%b`, that is ready to read names.
pub struct Shape(Vec<Piece>);

impl Shape {
    pub fn new(pattern: &[u8]) -> Self {
        let mut pieces = Vec::new();
        let mut done = 0;
        for (place, field) in scan_fields(pattern) {
            if place.start > done {
                pieces.push(Piece::Literal(pattern[done..place.start].into()));
            }
            done = place.end;
            match field {
                Some(Field::Date) => pieces.extend(Self::new(b"%Y-%m-%d").0),
                Some(Field::Percent) | None => pieces.push(Piece::Literal(b"%".into())),
                Some(field) => pieces.push(Piece::Field(field)),
            }
        }
        if done < pattern.len() {
            pieces.push(Piece::Literal(pattern[done..].into()));
        }
        Self(pieces)
    }

    /// `None` if the name has another shape.
    pub fn read<'a>(&self, name: &'a [u8]) -> Option<Filling<'a>> {
        self.read_on(name, Filling::default())
    }

    /// Like [`Self::read`], for a part of a name whose other parts gave `filling`.
    pub fn read_on<'a>(&self, text: &'a [u8], filling: Filling<'a>) -> Option<Filling<'a>> {
        read_pieces(&self.0, text, filling)
    }
}

/// Tries each width that a field can have. A field that comes again must repeat its text, which keeps the search short.
fn read_pieces<'a>(pieces: &[Piece], text: &'a [u8], filling: Filling<'a>) -> Option<Filling<'a>> {
    let (field, later) = match pieces.split_first() {
        None => return text.is_empty().then_some(filling),
        Some((Piece::Literal(literal), later)) => return read_pieces(later, text.strip_prefix(&literal[..])?, filling),
        Some((Piece::Field(field), later)) => (*field, later),
    };
    let mut widths = match field {
        Field::User => 1..=text.len(),
        Field::Index => 1..=MAX_INDEX_DIGITS,
        Field::UnpaddedMonth | Field::UnpaddedDay => 1..=2,
        Field::Year => 4..=4,
        Field::DayOfYear => 3..=3,
        _ => 2..=2,
    };
    widths.find_map(|width| {
        let (own, rest) = text.split_at_checked(width)?;
        read_pieces(later, rest, filling.with(field, own)?)
    })
}

/// `text` as literal text in a pattern.
pub fn literal(text: &[u8]) -> Vec<u8> {
    text.split(|byte| *byte == b'%').collect::<Vec<_>>().join(&b"%%"[..])
}

/// The stretches of a pattern between its fields.
pub fn literal_text(pattern: &[u8]) -> String {
    let mut text = pattern.to_vec();
    scan_fields(pattern).for_each(|(place, _)| text[place].fill(b' '));
    String::from_utf8_lossy(&text).into()
}
