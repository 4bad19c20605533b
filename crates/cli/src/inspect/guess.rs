//! Guesses patterns from the names of keys alone.
//!
//! One name has several readings: in `sign:2024:202501`, either number could be the date. So every name votes for each
//! pattern that could have made it, and then joins the one with the most votes. A name whose digits have the form of a
//! date without being one votes against, which keeps `order:250101` from being a day among `order:250199` and the like.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use signin_engine::pattern::{Layout, Pattern, Template};
use signin_engine::slot::hash_tag;
use signin_engine::text::canonical_decimal;

use super::dates::{DateAt, Spellings, digit_runs, outline, runs_of};
use super::words::suggests_checkins;

/// Names that are longer, or have more numbers, are not guessed at. Their readings would be too many.
const MAX_NAME: usize = 256;
const MAX_NUMBERS: usize = 16;
const MAX_USER_PLACES: usize = 16;
/// These end a user's text. The soft ones may also stand inside it, as in `ann_lee`.
const HARD_SEPARATORS: &[u8] = b":{}|/#";
const SOFT_SEPARATORS: &[u8] = b"_-.";
/// Fewer keys than this may fit an unusual spelling by chance.
const FEWEST_FOR_UNUSUAL: u32 = 3;
/// Of more patterns than this that differ only in a number, one stands for all.
pub const MAX_ALIKE: usize = 8;

/// Keys that seem to have one pattern.
pub struct Group<'a> {
    pub pattern: Vec<u8>,
    pub names: Vec<&'a [u8]>,
    /// A pattern with another spelling of the date that fits as many names.
    pub rival: Option<Vec<u8>>,
    /// How many patterns this one stands for.
    pub alike: usize,
}

impl<'a> Group<'a> {
    pub fn new(pattern: Vec<u8>) -> Self {
        Self { pattern, names: Vec::new(), rival: None, alike: 1 }
    }
}

/// A pattern that could have made a name.
struct Reading {
    pattern: Vec<u8>,
    layout: Layout,
    user: Option<(Likeness, Range<usize>)>,
    has_real_date: bool,
    has_usual_date: bool,
}

/// How much a stretch of a name looks like a user, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    Text,
    NumberInAWord,
    Number,
}

#[derive(Clone, Copy, Default)]
struct Votes {
    fitting: u32,
    against: u32,
}

/// Sorts `names` into groups, the largest first. A name that has no likely reading is in none.
pub fn groups<'a>(names: &[&'a [u8]], spellings: &Spellings) -> Vec<Group<'a>> {
    // Most readings are those of one user, and get a few votes. Keeping only their hashes saves most of the memory.
    let hasher = foldhash::quality::FixedState::default();
    let mut votes = HashMap::<u64, Votes>::default();
    for reading in names.iter().flat_map(|name| readings(name, spellings)) {
        let votes = votes.entry(hasher.hash_one(&reading.pattern)).or_default();
        *(if reading.has_real_date { &mut votes.fitting } else { &mut votes.against }) += 1;
    }

    let mut groups = BTreeMap::<Vec<u8>, Group>::new();
    for name in names {
        let mut ranked: Vec<_> = readings(name, spellings)
            .into_iter()
            .filter_map(|reading| Some((reading.score(votes[&hasher.hash_one(&reading.pattern)])?, reading)))
            .collect();
        // Of two users that fit equally well, the one further right is taken, since names begin with what they share.
        ranked.sort_by_key(|(score, reading)| {
            Reverse((*score, reading.user.as_ref().map(|(likeness, place)| (*likeness, place.start))))
        });
        let Some((top_score, best)) = ranked.first() else { continue };
        let group = groups.entry(best.pattern.clone()).or_insert_with(|| Group {
            rival: ranked
                .get(1)
                .filter(|(score, next)| score == top_score && next.user == best.user)
                .map(|(_, next)| next.pattern.clone()),
            ..Group::new(best.pattern.clone())
        });
        group.names.push(name);
    }

    let mut families = BTreeMap::<Vec<u8>, Vec<Group>>::new();
    for group in with_buckets(groups.into_values()) {
        families.entry(outline(&group.pattern)).or_default().push(group);
    }
    let mut groups: Vec<_> = families.into_values().flat_map(representatives).collect();
    groups.sort_by_key(|group| Reverse(group.names.len()));
    groups
}

impl Reading {
    /// `None` if the votes rule it out. Any date beats none, and of two that fit about as many names, the finer wins.
    fn score(&self, votes: Votes) -> Option<(bool, u32)> {
        let is_pure = votes.fitting >= 3 * votes.against;
        let is_no_chance =
            || self.has_usual_date || votes.fitting >= FEWEST_FOR_UNUSUAL || suggests_checkins(&self.pattern);
        let weight = match self.layout {
            Layout::Roster => 12,
            Layout::Month => 11,
            Layout::Year | Layout::Plain => 10,
        };
        (self.has_real_date && is_pure && is_no_chance())
            .then_some((self.layout != Layout::Plain, votes.fitting * weight))
    }
}

/// All the patterns that could have made `name`.
fn readings(name: &[u8], spellings: &Spellings) -> Vec<Reading> {
    if name.len() > MAX_NAME || digit_runs(name).len() > MAX_NUMBERS {
        return Vec::new();
    }
    let dates = spellings.find(name);
    let mut readings = Vec::new();
    for date in &dates {
        let longer = |other: &&DateAt| other.is_real && other.place != date.place && covers(&other.place, &date.place);
        let longer: Vec<_> = dates.iter().filter(longer).collect();
        if date.spelling.layout == Layout::Roster {
            readings.push(reading(name, Some(date), None));
            continue;
        }
        // The year of `2025-01` is a date by itself only if the `01` is the user.
        let users = user_places(name, &date.place).into_iter();
        let users = users.filter(|(_, user)| longer.iter().all(|other| covers(&other.place, user)));
        readings.extend(users.map(|user| reading(name, Some(date), Some(user))));
    }
    // Any key at all could be a plain history, so only its words can speak for that.
    if suggests_checkins(name) {
        let plain = user_places(name, &(0..0)).into_iter().map(|user| reading(name, None, Some(user)));
        readings.extend(plain.filter(|reading| suggests_checkins(&reading.pattern)));
    }
    readings
}

fn reading(name: &[u8], date: Option<&DateAt>, user: Option<(Likeness, Range<usize>)>) -> Reading {
    let mut fields = Vec::from_iter(date.map(|date| (date.place.clone(), date.fields(name))));
    fields.extend(user.as_ref().map(|(_, place)| (place.clone(), b"%u".to_vec())));
    fields.sort_by_key(|(place, _)| place.start);
    let mut pattern = Vec::with_capacity(name.len() + 8);
    let mut done = 0;
    for (place, field) in fields {
        pattern.extend(literal(&name[done..place.start]));
        pattern.extend(field);
        done = place.end;
    }
    pattern.extend(literal(&name[done..]));
    Reading {
        pattern,
        layout: date.map_or(Layout::Plain, |date| date.spelling.layout),
        user,
        has_real_date: date.is_none_or(|date| date.is_real),
        has_usual_date: date.is_none_or(|date| date.spelling.is_usual),
    }
}

/// Where the user could stand in a name that has its date at `date`.
fn user_places(name: &[u8], date: &Range<usize>) -> Vec<(Likeness, Range<usize>)> {
    let is_soft = |at: usize| SOFT_SEPARATORS.contains(&name[at]);
    let borders_date = |at: usize| !date.is_empty() && (at + 1 == date.start || at == date.end) && is_soft(at);
    let is_free = |at: usize| !HARD_SEPARATORS.contains(&name[at]) && !date.contains(&at) && !borders_date(at);
    let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
    let mut places = Vec::new();
    for piece in runs_of(name.len(), is_free) {
        let numbers = digit_runs(&name[piece.clone()]);
        let numbers: Vec<_> = numbers.iter().map(|run| piece.start + run.start..piece.start + run.end).collect();
        if numbers == [piece.clone()] {
            places.push((Likeness::Number, piece));
            continue;
        }
        // A token with more numbers than `v2_user_42` is a UUID or the like, and is only taken whole.
        if numbers.len() <= 2 {
            let at_word_ends = numbers.into_iter().filter(|number| number.end == piece.end || is_soft(number.end));
            places.extend(at_word_ends.map(|number| (Likeness::NumberInAWord, number)));
        }
        // Something must be left to name the keys, as `sign` is in `sign:ann` and in `sign_ann`.
        if name[..piece.start].iter().chain(&name[piece.end..]).any(is_letter) {
            places.push((Likeness::Text, piece));
        } else {
            let after_separators = (piece.start + 1..piece.end - 1).filter(|at| is_soft(*at));
            places.extend(after_separators.map(|at| (Likeness::Text, at + 1..piece.end)));
        }
    }
    places.truncate(MAX_USER_PLACES);
    places
}

/// `text` as literal text in a pattern.
pub fn literal(text: &[u8]) -> Vec<u8> {
    text.split(|byte| *byte == b'%').collect::<Vec<_>>().join(&b"%%"[..])
}

fn covers(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Joins the groups whose patterns differ only in the number in their hash tag, and leaves out invalid patterns.
fn with_buckets<'a>(groups: impl Iterator<Item = Group<'a>>) -> Vec<Group<'a>> {
    let mut by_template = BTreeMap::<Vec<u8>, Vec<Group>>::new();
    for group in groups.filter(|group| Pattern::parse(&group.pattern).is_ok()) {
        let template = templates(&group.pattern).pop().map_or_else(|| group.pattern.clone(), |(template, _)| template);
        by_template.entry(template).or_default().push(group);
    }
    let join = |(template, mut parts): (Vec<u8>, Vec<Group<'a>>)| match parts.len() {
        1 => parts.remove(0),
        _ => {
            let rivals: BTreeSet<_> =
                parts.iter().map(|part| templates(part.rival.as_ref()?).pop().map(|(rival, _)| rival)).collect();
            Group {
                rival: if rivals.len() == 1 { rivals.into_iter().flatten().next() } else { None },
                names: parts.into_iter().flat_map(|part| part.names).collect(),
                ..Group::new(template)
            }
        }
    };
    by_template.into_iter().map(join).collect()
}

/// The patterns with `%b` that could have given `pattern`, each with the index that does.
pub fn templates(pattern: &[u8]) -> Vec<(Vec<u8>, u64)> {
    let Some(tag) = hash_tag(pattern) else { return Vec::new() };
    let with_index_at = |run: Range<usize>| {
        let index = canonical_decimal(&pattern[tag.clone()][run.clone()])?;
        let template = [&pattern[..tag.start + run.start], b"%b", &pattern[tag.start + run.end..]].concat();
        Template::parse(&template).is_ok().then_some((template, index))
    };
    digit_runs(&pattern[tag.clone()]).into_iter().filter_map(with_index_at).collect()
}

/// The groups of a `family`, whose patterns differ only in numbers, or the largest if they are too many to list.
fn representatives(mut family: Vec<Group>) -> Vec<Group> {
    let alike = family.len();
    if alike > MAX_ALIKE {
        family.sort_by_key(|group| Reverse(group.names.len()));
        family.truncate(1);
        family[0].alike = alike;
    }
    family
}
