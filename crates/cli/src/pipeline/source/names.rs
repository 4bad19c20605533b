//! Reads the user, the date and the part back from the name of a key.

use chrono::{Datelike, NaiveDate};
use signin_engine::bucket::Bucket;
use signin_engine::day::Day;
use signin_engine::ids::is_part_name;
use signin_engine::pattern::{Field, MAX_TEXT, scan_fields};
use signin_engine::text::{canonical_decimal, decimal};

/// The digits of the largest index of a bucket.
const INDEX_DIGITS: usize = 19;
/// The first of the years that `%y` stands for.
const CENTURY: u64 = 2000;

/// A stretch of a name.
#[derive(Clone)]
enum Piece {
    Literal(Vec<u8>),
    Field(Field),
}

impl Piece {
    /// The fewest and the most bytes that it takes.
    fn widths(&self) -> (usize, usize) {
        match self {
            Self::Literal(text) => (text.len(), text.len()),
            Self::Field(Field::Percent) => (1, 1),
            Self::Field(Field::YearOfCentury | Field::Month | Field::Day) => (2, 2),
            Self::Field(Field::DayOfYear) => (3, 3),
            Self::Field(Field::Year) => (4, 4),
            Self::Field(Field::Date) => (10, 10),
            Self::Field(Field::UnpaddedMonth | Field::UnpaddedDay) => (1, 2),
            Self::Field(Field::Index) => (1, INDEX_DIGITS),
            Self::Field(Field::User) => (1, MAX_TEXT),
        }
    }
}

/// A piece in its place.
#[derive(Clone)]
struct Step {
    piece: Piece,
    /// The fewest and the most bytes that it takes, and that all the pieces after it take.
    widths: (usize, usize),
    widths_after: (usize, usize),
}

/// What a key's name says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Named<'a> {
    /// Empty if the pattern has no `%u`.
    pub user: &'a [u8],
    /// The first day of the key, or 1970-01-01 if the pattern has no date fields.
    pub day: Day,
    /// 0 if the pattern has no `%b`.
    pub part: u64,
}

/// The fields that have been read so far. A field that comes twice must say the same.
#[derive(Clone, Copy, Default)]
struct Found<'a> {
    user: Option<&'a [u8]>,
    part: Option<u64>,
    year: Option<u64>,
    month: Option<u64>,
    day: Option<u64>,
    day_of_year: Option<u64>,
}

impl<'a> Found<'a> {
    /// Takes `text` for `piece`, if it can be that.
    #[inline]
    fn take(&mut self, piece: &Piece, text: &'a [u8]) -> Option<()> {
        fn agree<T: PartialEq + Copy>(known: &mut Option<T>, value: T) -> Option<()> {
            (*known.get_or_insert(value) == value).then_some(())
        }
        match piece {
            Piece::Literal(literal) => (literal == text).then_some(()),
            Piece::Field(Field::Percent) => (text == b"%").then_some(()),
            Piece::Field(Field::User) => agree(&mut self.user, text),
            Piece::Field(Field::Index) => agree(&mut self.part, canonical_decimal(text)?),
            Piece::Field(Field::Year) => agree(&mut self.year, decimal(text)?),
            Piece::Field(Field::YearOfCentury) => agree(&mut self.year, CENTURY + decimal(text)?),
            Piece::Field(Field::Month) => agree(&mut self.month, decimal(text)?),
            Piece::Field(Field::UnpaddedMonth) => agree(&mut self.month, canonical_decimal(text)?),
            Piece::Field(Field::Day) => agree(&mut self.day, decimal(text)?),
            Piece::Field(Field::UnpaddedDay) => agree(&mut self.day, canonical_decimal(text)?),
            Piece::Field(Field::DayOfYear) => agree(&mut self.day_of_year, decimal(text)?),
            Piece::Field(Field::Date) => {
                Day::from_iso(text)?;
                agree(&mut self.year, decimal(&text[..4])?)?;
                agree(&mut self.month, decimal(&text[5..7])?)?;
                agree(&mut self.day, decimal(&text[8..])?)
            }
        }
    }

    /// `None` unless the date is a real one since 1970.
    fn finish(self) -> Option<Named<'a>> {
        let day = match (self.year, self.day_of_year) {
            (None, _) => Day::FIRST,
            (Some(year), None) => Day::from_civil(year, self.month.unwrap_or(1), self.day.unwrap_or(1))?,
            (Some(year), Some(ordinal)) => {
                let date = NaiveDate::from_yo_opt(year as i32, ordinal as u32)?;
                let agrees = |field: Option<u64>, own: u32| field.is_none_or(|field| field == u64::from(own));
                (agrees(self.month, date.month()) && agrees(self.day, date.day())).then(|| Day::from_date(date))?
            }
        };
        (day >= Day::FIRST).then(|| Named { user: self.user.unwrap_or_default(), day, part: self.part.unwrap_or(0) })
    }
}

/// The names that one pattern gives its keys, in all buckets or shards.
#[derive(Clone)]
pub struct KeyNames {
    text: Vec<u8>,
    steps: Vec<Step>,
}

impl KeyNames {
    /// `text` is a valid pattern, which may have `%b`.
    pub fn new(text: &[u8]) -> Self {
        let mut pieces = Vec::new();
        let mut at = 0;
        for (place, field) in scan_fields(text) {
            pieces.push(Piece::Literal(text[at..place.start].into()));
            pieces.push(Piece::Field(field.unwrap_or(Field::Percent)));
            at = place.end;
        }
        pieces.push(Piece::Literal(text[at..].into()));
        pieces.retain(|piece| piece.widths().0 > 0);
        let step = |(index, piece): (usize, &Piece)| {
            let later = pieces[index + 1..].iter().map(Piece::widths);
            let widths_after = later.fold((0, 0), |sums, widths| (sums.0 + widths.0, sums.1 + widths.1));
            Step { piece: piece.clone(), widths: piece.widths(), widths_after }
        };
        Self { text: text.into(), steps: pieces.iter().enumerate().map(step).collect() }
    }

    /// A pattern for `SCAN … MATCH` that matches at least these names.
    pub fn glob(&self) -> Vec<u8> {
        Bucket::glob(&self.text)
    }

    /// `None` if the pattern gives no key this name.
    #[inline]
    pub fn read<'a>(&self, name: &'a [u8]) -> Option<Named<'a>> {
        if is_part_name(name) { None } else { self.read_from(0, name, Found::default()) }
    }

    /// Whether a usual name of `other` is one of these too, as `sign:u:42:2025` is one of `sign:%u:%Y`.
    pub fn includes(&self, other: &Self) -> bool {
        let sample = other.steps.iter().flat_map(|step| match &step.piece {
            Piece::Literal(text) => text.as_slice(),
            Piece::Field(Field::Percent) => b"%",
            Piece::Field(Field::User | Field::Index) => b"1",
            Piece::Field(Field::Year) => b"2025",
            Piece::Field(Field::YearOfCentury) => b"25",
            Piece::Field(Field::Month | Field::UnpaddedMonth | Field::Day | Field::UnpaddedDay) => b"11",
            Piece::Field(Field::DayOfYear) => b"315",
            Piece::Field(Field::Date) => b"2025-11-11",
        });
        self.read(&sample.copied().collect::<Vec<_>>()).is_some()
    }

    /// Reads `rest` as the pieces from `first` on, trying each width that leaves the later ones a width of their own.
    fn read_from<'a>(&self, first: usize, mut rest: &'a [u8], mut found: Found<'a>) -> Option<Named<'a>> {
        for (index, Step { piece, widths, widths_after }) in self.steps.iter().enumerate().skip(first) {
            let fewest = widths.0.max(rest.len().saturating_sub(widths_after.1));
            let most = widths.1.min(rest.len().checked_sub(widths_after.0)?);
            if fewest != most {
                return (fewest..=most).find_map(|width| {
                    let mut found = found;
                    found.take(piece, &rest[..width])?;
                    self.read_from(index + 1, &rest[width..], found)
                });
            }
            found.take(piece, rest.split_off(..most)?)?;
        }
        found.finish().filter(|_| rest.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pattern: &str, name: &str) -> Option<String> {
        let Named { user, day, part } = KeyNames::new(pattern.as_bytes()).read(name.as_bytes())?;
        Some(format!("{} {day} {part}", String::from_utf8_lossy(user)))
    }

    #[test]
    fn every_field_is_read_back() {
        for (pattern, name, meaning) in [
            ("s:%u:%Y%m", "s:a:b:202502", "a:b 2025-02-01 0"),
            ("s:{%u}:%y:%u", "s:{a:25}:25:a:25", "a:25 2025-01-01 0"),
            ("%Y-%-m:%u%%", "2025-11:7%%", "7% 2025-11-01 0"),
            ("s:{b%b1}:%Y%j", "s:{b211}:2024366", " 2024-12-31 21"),
            ("s:%u", "s:42", "42 1970-01-01 0"),
        ] {
            assert_eq!(read(pattern, name).as_deref(), Some(meaning), "{pattern}");
        }
    }

    #[test]
    fn a_name_that_the_pattern_never_gives_is_not_read() {
        for (pattern, name) in [
            ("s:%u:%Y%m", "s:1:202513"),
            ("s:%u:%Y%m", "s::202501"),
            ("s:%u:%Y%m", "s:%u:%Y%m"),
            ("s:%u:%Y-%-m", "s:1:2025-01"),
            ("s:{%u}:%u:%Y", "s:{1}:2:2025"),
            ("s:{b%b}:%F", "s:{b01}:2025-01-01"),
            ("s:%u:%Y", "s:1:1969"),
            ("s:%u", "s:ids@{bnvj}head@idpart"),
        ] {
            assert_eq!(read(pattern, name), None, "{name}");
        }
    }
}
