//! Finds the stretches of a key's name that could be a day, a month or a year.

use std::ops::{Range, RangeInclusive};

use chrono::Datelike;
use signin_engine::day::Day;
use signin_engine::pattern::{Layout, Pattern};

use crate::pipeline::KeyNames;

/// A space stands for any one of the `SEPARATORS`. Where two spellings fit equally well, the earlier one is taken.
const USUAL: [&str; 11] = [
    "%Y%m%d",
    "%Y %m %d",
    "%Y %-m %-d",
    "%Y%m %d",
    "%Y%m %-d",
    "%Y %m%d",
    "%Y%m",
    "%Y %m",
    "%Y %-m",
    "%Y",
    "%Y %m %-d",
];
/// Many numbers fit these by chance.
const UNUSUAL: [&str; 12] = [
    "%y%m%d", "%y %m %d", "%Y%j", "%Y %j", "%d %m %Y", "%m %d %Y", "%d%m%Y", "%m%d%Y", "%y%m", "%Y%-m", "%m %Y", "%m%Y",
];
const SEPARATORS: &[u8] = b"-_/.:";
/// The first years that are believed, if they are written with four digits and with two.
const FIRST_YEAR: i32 = 1990;
const FIRST_SHORT_YEAR: i32 = 2010;

/// One way to write a date in a name.
pub struct Spelling {
    /// The fields of each run of digits, and how many digits they make.
    runs: Vec<(&'static str, RangeInclusive<usize>)>,
    /// Reads the runs, with spaces between them.
    reader: KeyNames,
    years: RangeInclusive<i32>,
    pub layout: Layout,
    pub is_usual: bool,
}

/// A stretch of a name that has the digits of a spelling.
pub struct DateAt<'s> {
    pub place: Range<usize>,
    pub spelling: &'s Spelling,
    /// Whether the digits make a real date in a likely year.
    pub is_real: bool,
}

impl DateAt<'_> {
    /// The fields that stand for this date in a pattern.
    pub fn fields(&self, name: &[u8]) -> Vec<u8> {
        let mut separators = name[self.place.clone()].iter().filter(|byte| !byte.is_ascii_digit());
        let mut fields = Vec::new();
        for (text, _) in &self.spelling.runs {
            fields.extend(text.bytes().chain(separators.next().copied()));
        }
        if fields == b"%Y-%m-%d" { b"%F".into() } else { fields }
    }
}

/// All the spellings that are looked for.
pub struct Spellings(Vec<Spelling>);

impl Spellings {
    /// Keys may be made ahead of time, so next year is believed too.
    pub fn new(today: Day) -> Self {
        let spelling = |text: &'static str| Spelling {
            runs: text.split(' ').map(|run| (run, widths(run))).collect(),
            reader: KeyNames::new(text.as_bytes()),
            years: if text.contains("%y") { FIRST_SHORT_YEAR } else { FIRST_YEAR }..=today.date().year() + 1,
            layout: Pattern::parse(text.as_bytes()).expect("the spellings are valid").layout(),
            is_usual: USUAL.contains(&text),
        };
        Self(USUAL.into_iter().chain(UNUSUAL).map(spelling).collect())
    }

    /// Every way to find a date in `name`. A date never begins or ends inside a run of digits.
    pub fn find(&self, name: &[u8]) -> Vec<DateAt<'_>> {
        let runs = digit_runs(name);
        let starts = (0..runs.len()).filter(|first| follows_a_word(&name[..runs[*first].start]));
        starts
            .flat_map(|first| self.0.iter().map(move |spelling| (first, spelling)))
            .filter_map(|(first, spelling)| spelling.read(name, &runs[first..]))
            .collect()
    }
}

impl Spelling {
    /// Reads a date from the first of `runs` on.
    fn read(&self, name: &[u8], runs: &[Range<usize>]) -> Option<DateAt<'_>> {
        let runs = runs.get(..self.runs.len())?;
        let is_joined = |pair: &[Range<usize>]| match name[pair[0].end..pair[1].start] {
            // A number ahead of a colon and a year is a user or a tenant.
            [b':'] => self.runs[0].0.starts_with("%Y"),
            [separator] => SEPARATORS.contains(&separator),
            _ => false,
        };
        let place = runs[0].start..runs[runs.len() - 1].end;
        if !runs.windows(2).all(is_joined) || name.get(place.end).is_some_and(u8::is_ascii_alphabetic) {
            return None;
        }
        if !runs.iter().zip(&self.runs).all(|(run, (_, widths))| widths.contains(&run.len())) {
            return None;
        }
        let spaced: Vec<_> =
            name[place.clone()].iter().map(|byte| if byte.is_ascii_digit() { *byte } else { b' ' }).collect();
        let is_real = self.reader.read(&spaced).is_some_and(|named| self.years.contains(&named.day.date().year()));
        Some(DateAt { place, spelling: self, is_real })
    }
}

/// How many digits the `fields` of one run make.
fn widths(fields: &str) -> RangeInclusive<usize> {
    let width = |field: &str| match field {
        "Y" => 4,
        "j" => 3,
        _ => 2,
    };
    let most: usize = fields.split('%').skip(1).map(width).sum();
    most - fields.matches('-').count()..=most
}

/// Whether the last word of `before` has no digit. A date may follow `dau`, but not the `3fa` of a random token.
fn follows_a_word(before: &[u8]) -> bool {
    !before.iter().rev().take_while(|byte| byte.is_ascii_alphanumeric()).any(u8::is_ascii_digit)
}

/// Where `text` has digits.
pub fn digit_runs(text: &[u8]) -> Vec<Range<usize>> {
    runs_of(text.len(), |at| text[at].is_ascii_digit())
}

/// The longest ranges below `length` in which `holds` is true of every position.
pub fn runs_of(length: usize, holds: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for at in (0..length).filter(|at| holds(*at)) {
        match runs.last_mut() {
            Some(run) if run.end == at => run.end += 1,
            _ => runs.push(at..at + 1),
        }
    }
    runs
}

/// A name without its digits, which the keys of one pattern share if their users are numbers.
pub fn outline(name: &[u8]) -> Vec<u8> {
    name.iter().copied().filter(|byte| !byte.is_ascii_digit()).collect()
}
