//! Turns a sample of names into findings: sorts the names by pattern, and reads some keys of each.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use signin_engine::day::{Day, Span};
use signin_engine::ids::is_part_name;
use signin_engine::pattern::{Layout, Pattern, is_definable};
use signin_engine::slot::hash_tag;

use super::dates::Spellings;
use super::finding::Finding;
use super::guess::{self, Group, MAX_ALIKE};
use super::probe::{self, Contents};
use super::recorded::{Catalog, Recorded};
use super::sample::{Count, Sample};
use super::users::Users;
use super::{values, words};
use crate::dataset::{KeyPattern, fill};
use crate::failure::Result;
use crate::pipeline::first_bit::{Evidence, History};
use crate::pipeline::{KeyNames, KeySet, LookAlikes};
use crate::server::Server;

/// This many guesses get a glance at a few keys each, and this many of those that pass are examined.
const MAX_GUESSES: usize = 2_000;
const KEYS_AT_A_GLANCE: usize = 5;
const MAX_EXAMINED: usize = 50;
/// The most keys of one pattern that are read and measured.
const KEYS_READ: usize = 1_000;
/// Rosters are looked for by name until this many days in a row have none.
const LONGEST_GAP: i32 = 400;
/// A plain history has no date to mark it, so it is believed only with this many users: numbers, and text.
const FEWEST_PLAIN_NUMBERS: u64 = 3;
const FEWEST_PLAIN_TEXTS: u64 = 20;

/// A guessed pattern whose keys are no check-ins.
pub struct PassedOver {
    pub pattern: Vec<u8>,
    pub reason: String,
}

/// All that was found.
#[derive(Default)]
pub struct Results<'a> {
    pub findings: Vec<Finding<'a>>,
    pub passed_over: Vec<PassedOver>,
    /// The patterns that were too many to examine.
    pub unexamined: usize,
    /// The names of ID maps that no record speaks of.
    pub unclaimed_maps: BTreeSet<Vec<u8>>,
}

/// One look at a server.
pub struct Survey<'a> {
    pub server: &'a mut Server,
    pub sample: &'a Sample,
    pub spellings: &'a Spellings,
    pub today: Day,
}

/// The names of a sample, sorted by what they belong to.
pub struct Sorted<'n> {
    /// One group for each pattern of the catalog, in its order.
    recorded: Vec<Group<'n>>,
    guesses: Vec<Group<'n>>,
    /// The keys of ID maps, each after the name of its map.
    map_keys: Vec<(&'n [u8], &'n [u8])>,
}

impl<'a> Survey<'a> {
    /// Sorts the names by pattern, and fills `catalog` with the records that it meets.
    pub fn sort_names(&mut self, catalog: &mut Catalog) -> Result<Sorted<'a>> {
        let (records, names): (Vec<_>, Vec<_>) = self.sample.names().into_iter().partition(|name| is_definable(name));
        catalog.read(self.server, records)?;
        let sorted = self.sort(&names, catalog);
        // The scan may have missed a record, or --match have hidden it, but a guess says where to look for it.
        let known = catalog.patterns.len();
        let texts: Vec<_> = sorted.guesses.iter().take(MAX_GUESSES).filter_map(first_part_of).collect();
        catalog.read(self.server, texts.iter().map(|text| &text[..]))?;
        Ok(if catalog.patterns.len() > known { self.sort(&names, catalog) } else { sorted })
    }

    fn sort(&self, names: &[&'a [u8]], catalog: &Catalog) -> Sorted<'a> {
        let mut recorded: Vec<_> = catalog.patterns.keys().map(|text| Group::new(text.clone().into())).collect();
        let mut readers: Vec<_> = recorded.iter().map(|group| KeyNames::new(&group.pattern)).enumerate().collect();
        // `sign:%u` fits every name of `sign:%u:%Y` too, so the longer pattern is tried first.
        readers.sort_by_key(|(at, _)| Reverse(recorded[*at].pattern.len()));
        readers.truncate(MAX_GUESSES);
        let maps: Vec<_> = catalog.patterns.values().filter_map(Recorded::map_names).take(MAX_GUESSES).collect();
        let mut map_keys = Vec::new();
        let mut others = Vec::new();
        for &name in names {
            let fits = |(_, reader): &&(usize, KeyNames)| reader.read(name).is_some();
            if is_part_name(name) {
                map_keys.extend(map_of(name).map(|map| (map, name)));
            } else if maps.iter().any(|map| map.read(name).is_some()) {
                map_keys.push((name, name));
            } else if let Some((at, _)) = readers.iter().find(fits) {
                recorded[*at].names.push(name);
            } else {
                others.push(name);
            }
        }
        Sorted { recorded, guesses: guess::groups(&others, self.spellings), map_keys }
    }

    /// Looks at the keys of each pattern.
    pub fn examine_all<'c>(&mut self, sorted: Sorted, catalog: &'c Catalog) -> Result<Results<'c>> {
        let mut results = Results {
            unclaimed_maps: sorted.map_keys.iter().map(|(map, _)| map.to_vec()).collect(),
            ..Results::default()
        };
        let guesses = self.glance_at(sorted.guesses, &mut results)?;
        let recorded = sorted.recorded.into_iter().zip(catalog.patterns.values().map(Some));
        for (group, record) in recorded.chain(guesses.into_iter().map(|guess| (guess, None))) {
            let map_names = record.and_then(Recorded::map_names);
            let is_its_map = |name: &[u8]| map_names.as_ref().is_some_and(|reader| reader.read(name).is_some());
            results.unclaimed_maps.retain(|name| !is_its_map(name));
            if results.findings.len() == MAX_EXAMINED {
                results.unexamined += 1;
                continue;
            }
            match self.examine(&group, record)? {
                Ok(mut finding) => {
                    let map_keys = sorted.map_keys.iter().filter(|(map, _)| is_its_map(map)).map(|(_, key)| *key);
                    let map_keys: Vec<_> = map_keys.collect();
                    let measured = probe::some_of(&map_keys, KEYS_READ);
                    finding.map_memory = probe::memory(self.server, &measured, self.sample.count(&map_keys))?;
                    results.findings.push(finding);
                }
                Err(reason) => results.passed_over.push(PassedOver { pattern: group.pattern, reason }),
            }
        }
        // Rosters are what reports read, so they are listed first.
        results.findings.sort_by_key(|finding| (finding.recorded.is_none(), !finding.key.is_roster()));
        Ok(results)
    }

    /// Reads a few keys of each guess, and returns the guesses that may be check-ins, the likeliest first.
    fn glance_at<'n>(&mut self, mut guesses: Vec<Group<'n>>, results: &mut Results) -> Result<Vec<Group<'n>>> {
        guesses.sort_by_cached_key(|guess| !words::suggests_checkins(&guess.pattern));
        results.unexamined += guesses.len().saturating_sub(MAX_GUESSES);
        guesses.truncate(MAX_GUESSES);
        let glances: Vec<_> = guesses.iter().map(|guess| probe::some_of(&guess.names, KEYS_AT_A_GLANCE)).collect();
        let mut contents = probe::contents(self.server, &glances.concat())?.into_iter();
        let mut promising = Vec::new();
        for (guess, glance) in guesses.into_iter().zip(glances) {
            let contents: Vec<_> = contents.by_ref().take(glance.len()).collect();
            let layout = parse(&guess.pattern).map_or(Layout::Roster, |key| key.parsed.layout());
            let objections: Option<Vec<_>> = contents.iter().map(|one| values::objection_to_one(one, layout)).collect();
            match objections {
                Some(reasons) => {
                    results.passed_over.push(PassedOver { pattern: guess.pattern, reason: reasons[0].into() })
                }
                None => promising.push(guess),
            }
        }
        results.unexamined += promising.len().saturating_sub(2 * MAX_EXAMINED);
        promising.truncate(2 * MAX_EXAMINED);
        Ok(promising)
    }

    /// The finding, or the reason why the keys are no check-ins. A record is always believed.
    fn examine<'c>(&mut self, group: &Group, recorded: Option<&'c Recorded>) -> Result<Result<Finding<'c>, String>> {
        let Some(key) = parse(&group.pattern) else { return Ok(Err("their names are not UTF-8".into())) };
        let layout = key.parsed.layout();
        let reader = KeyNames::new(&group.pattern);
        let first_day = |name: &[u8]| reader.read(name).map(|named| named.day).filter(|_| layout != Layout::Plain);
        let all_named = || group.names.iter().filter_map(|name| reader.read(name));
        let parts: BTreeSet<_> = all_named().map(|named| named.part).filter(|_| key.is_template).collect();

        let mut names = group.names.clone();
        let mut keys = self.sample.count(&names);
        let is_searched = key.is_roster() && !self.sample.is_whole();
        let rosters = if is_searched {
            self.find_rosters(&key, parts.first(), all_named().map(|named| named.day).min())?
        } else {
            Vec::new()
        };
        if is_searched {
            names.extend(rosters.iter().map(|name| &name[..]));
            names.sort_unstable();
            names.dedup();
            keys = match keys {
                _ if !key.is_template => Count::Exactly(names.len() as u64),
                Count::About(estimate) => Count::About(estimate.max(names.len() as u64)),
                _ => Count::AtLeast(names.len() as u64),
            };
        }

        let read = probe::some_of(&names, KEYS_READ);
        let contents = probe::contents(self.server, &read)?;
        // A counter among the histories would prove things that are not so.
        let bitmaps =
            read.iter().zip(&contents).filter(|(_, contents)| values::objection_to_one(contents, layout).is_none());
        let histories = bitmaps.filter_map(|(name, contents)| {
            Some(History { name, first_day: first_day(name)?, bytes: contents.start()? })
        });
        let strays: Vec<_> =
            read.iter().zip(&contents).filter(|(_, contents)| values::is_surely_no_bitmap(contents, layout)).collect();
        let days = || names.iter().filter_map(|name| first_day(name));
        let lengths = || contents.iter().filter_map(Contents::length);
        let users = all_named().map(|named| named.user);
        let mut finding = Finding {
            recorded,
            keys,
            memory: None,
            dates: days().min().zip(days().max()).map(|(first, last)| Span::new(first, last)),
            has_all_dates: self.sample.is_whole() || is_searched && !key.is_template,
            parts,
            shortest: lengths().min().unwrap_or(0),
            longest: lengths().max().unwrap_or(0),
            users: (key.parsed.has_user() && !names.is_empty()).then(|| Users::of(users, self.sample.is_whole())),
            first_bit: matches!(layout, Layout::Month | Layout::Year)
                .then(|| Evidence::gather(histories, layout, self.today)),
            map_memory: None,
            rival: group.rival.clone(),
            alike: group.alike,
            strays: strays.first().map(|(name, _)| (strays.len(), name.to_vec())),
            look_alikes: BTreeSet::new(),
            key,
        };
        if let Some(reason) = objection(&finding, &contents).filter(|_| recorded.is_none()) {
            return Ok(Err(reason));
        }
        finding.memory = probe::memory(self.server, &read, keys)?;
        if finding.key.parsed.has_user() {
            finding.look_alikes = self.look_alikes(&finding.key, &reader, group)?;
        }
        Ok(Ok(finding))
    }

    /// The kinds of keys outside `group` that fit its pattern all the same, and at which `copy` would stop.
    fn look_alikes(&mut self, key: &KeyPattern, reader: &KeyNames, group: &Group) -> Result<BTreeSet<String>> {
        let judge = LookAlikes::new(key, self.today + 366);
        let user_of = |name: &'a [u8]| reader.read(name).map(|named| named.user);
        let mut doubtful = Sample::names(self.sample);
        doubtful.retain(|name| user_of(name).is_some_and(|user| judge.doubts(user)));
        let doubtful = probe::some_of(&doubtful, KEYS_READ);
        let own: BTreeSet<_> = group.names.iter().collect();
        let mut kinds = BTreeSet::new();
        // Leaving out a kind loses check-ins if any of its keys is a history, so the user must decide on that one.
        let mut histories = Vec::new();
        for (name, contents) in doubtful.iter().zip(probe::contents(self.server, &doubtful)?) {
            let Some((user, value)) = user_of(name).zip(contents.start()) else { continue };
            match judge.judge(self.server, name, user, value)? {
                Some(look_alike) if !own.contains(name) => drop(kinds.insert(look_alike.kind)),
                _ => histories.push(name),
            }
        }
        kinds.retain(|kind| {
            let skipped = KeySet::from(&kind[..]);
            !histories.iter().any(|name| skipped.contains(name))
        });
        Ok(kinds)
    }

    /// Looks for the rosters of one bucket by name, from tomorrow back to well before the `earliest` that is known.
    fn find_rosters(&mut self, key: &KeyPattern, part: Option<&u64>, earliest: Option<Day>) -> Result<Vec<Vec<u8>>> {
        let text = fill(&key.text, part.copied().unwrap_or(0))?;
        let pattern = Pattern::parse(&text)?;
        let mut found = Vec::new();
        let mut last = Day(self.today.0 + 1);
        let mut earliest = earliest.unwrap_or(last).min(last);
        loop {
            let days = Span::new(Day(earliest.0 - LONGEST_GAP), last).within(pattern.days());
            let names: Vec<_> = days.days().filter_map(|day| pattern.with_roster(day, <[u8]>::to_vec)).collect();
            if names.is_empty() {
                return Ok(found);
            }
            let lengths = probe::lengths(self.server, &names.iter().map(|name| &name[..]).collect::<Vec<_>>())?;
            for ((day, name), _) in days.days().zip(names).zip(lengths).filter(|(_, length)| length.unwrap_or(0) > 0) {
                earliest = earliest.min(day);
                found.push(name);
            }
            last = Day(days.first.0 - 1);
        }
    }
}

/// Why the keys of a guessed pattern are no check-ins.
fn objection(finding: &Finding, contents: &[Contents]) -> Option<String> {
    let layout = finding.layout();
    if let Some(reason) = values::objection(contents, layout) {
        return Some(reason.into());
    }
    let users = finding.users.as_ref();
    let user_count = users.map_or(0, |users| users.count.number());
    let has_text_users = users.is_some_and(|users| !users.are_numbers());
    let fewest_plain = if has_text_users { FEWEST_PLAIN_TEXTS } else { FEWEST_PLAIN_NUMBERS };
    if layout == Layout::Plain && user_count < fewest_plain {
        return Some("they have no date, and too few users to tell".into());
    }
    if layout == Layout::Roster && finding.alike.max(finding.parts.len()) > MAX_ALIKE && finding.longest <= 3 {
        return Some("they are a key for each user and day, which is no layout that can be read".into());
    }

    // The rest are only signs, which a name like `sign` outweighs.
    let pattern = finding.key.text.as_bytes();
    if words::suggests_checkins(pattern) {
        None
    } else if let Some(word) = words::other_use(pattern) {
        Some(format!("their names say '{word}'"))
    } else if has_text_users && user_count == 1 {
        Some("they name no users".into())
    } else if layout == Layout::Roster && values::looks_random(contents) {
        Some("their bits look random".into())
    } else {
        let is_impossible = finding.first_bit.as_ref().is_some_and(Evidence::is_mostly_impossible);
        is_impossible.then(|| "they have bits that stand for no day".into())
    }
}

fn parse(pattern: &[u8]) -> Option<KeyPattern> {
    KeyPattern::new(str::from_utf8(pattern).ok()?).ok()
}

/// Where the record of a guessed pattern would be: at its text, with the bucket of its first key in place of `%b`.
fn first_part_of(guess: &Group) -> Option<Vec<u8>> {
    let part = KeyNames::new(&guess.pattern).read(guess.names.first()?)?.part;
    fill(str::from_utf8(&guess.pattern).ok()?, part).ok()
}

/// The name of the ID map that has this part, as in `app:ids@{bnvj}index0@idpart`.
fn map_of(part: &[u8]) -> Option<&[u8]> {
    let mut pieces = part.rsplitn(3, |byte| *byte == b'@').skip(1);
    let (own_name, map) = pieces.next().zip(pieces.next())?;
    // A map whose name has a stray brace gets the tag in front of it too.
    let tag = hash_tag(own_name).map_or(&b""[..], |tag| &own_name[..=tag.end]);
    Some(map.strip_prefix(tag).unwrap_or(map))
}
