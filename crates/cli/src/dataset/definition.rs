//! The options of SIGNIN.DEFINE for all parts at once, with `%b` wherever the parts differ.

use std::collections::BTreeSet;
use std::fmt;

use signin_commands::options::Options;
use signin_commands::syntax::{DEFAULTS, LAYOUT, Opt, Value};
use signin_commands::table::Command;
use signin_engine::clock::Clock;
use signin_engine::day::{Rest, Weekday};
use signin_engine::pattern::Template;
use signin_engine::slot::hashed;
use signin_engine::text::Quoted;
use signin_engine::user::Rules;
use signin_engine::zone::{DayStart, Zone};
use signin_engine::{Result, ensure, error};

use super::key_pattern::{KeyPattern, fill};
use crate::server::Call;

/// How `%b` divides the users into parts.
#[derive(Clone, Copy, PartialEq)]
pub enum Split {
    /// There is no `%b`.
    Whole,
    Buckets {
        size: u64,
    },
    Shards {
        count: u64,
    },
}

impl Split {
    /// What a part is called.
    pub fn noun(self) -> &'static str {
        if matches!(self, Self::Shards { .. }) { "shard" } else { "bucket" }
    }
}

/// Options with their values. An option that is repeated has all its values in one list. One with an empty list is known
/// to be absent, as `IDS` is in the record of a plain roster.
#[derive(Clone, Default)]
pub struct Definition(Vec<(Opt, Vec<String>)>);

impl Definition {
    /// Stands for the part's own index in `BUCKET` and `SHARD`.
    pub const INDEX: &str = "%b";

    /// From the reply to SIGNIN.DESCRIBE for one part of `pattern`.
    pub fn described(words: &[String], pattern: &KeyPattern, part: u64) -> Result<Self> {
        let words: Vec<_> = words.iter().map(String::as_bytes).collect();
        let options = Options::parse(&[LAYOUT, DEFAULTS], &words)?;
        let own_tag = tag(&fill(&pattern.text, part)?);
        let for_all_parts = |(word, kind): (&&[u8], &Value)| {
            let text = String::from_utf8_lossy(word).into_owned();
            match kind {
                _ if !pattern.is_template => text,
                Value::Integer("index") if text == part.to_string() => Self::INDEX.into(),
                Value::Key(_) | Value::Pattern(_) if tag(word) == own_tag => {
                    text.replacen(&own_tag, &tag(pattern.text.as_bytes()), 1)
                }
                _ => text,
            }
        };
        let mut definition = Self::default();
        for option in all_options() {
            let values = options.all(option).flat_map(|words| words.iter().zip(option.syntax().values));
            definition.give(option, values.map(for_all_parts));
        }
        Ok(definition)
    }

    /// Sets an option, unless there are no `values`.
    pub fn give(&mut self, option: Opt, values: impl IntoIterator<Item: ToString>) {
        let values: Vec<_> = values.into_iter().map(|value| value.to_string()).collect();
        if !values.is_empty() {
            self.set(option, values);
        }
    }

    /// Sets `BUCKET` or `SHARD` for all parts, unless there is no size or count.
    pub fn give_for_each_part(&mut self, option: Opt, number: Option<u64>) {
        self.give(option, number.iter().flat_map(|number| [Self::INDEX.into(), number.to_string()]));
    }

    /// Sets an option. Without `values`, it is from now on known to be absent.
    pub fn set(&mut self, option: Opt, values: Vec<String>) {
        self.0.retain(|(known, _)| *known != option);
        self.0.push((option, values));
    }

    /// `None` if nothing is known of the option.
    pub fn known(&self, option: Opt) -> Option<&[String]> {
        self.0.iter().find(|(known, _)| *known == option).map(|(_, values)| &values[..])
    }

    pub fn values(&self, option: Opt) -> &[String] {
        self.known(option).unwrap_or_default()
    }

    /// The option's only value or, of `BUCKET` and `SHARD`, the size or count.
    pub fn value(&self, option: Opt) -> Option<&str> {
        self.values(option).last().map(String::as_str)
    }

    pub fn number(&self, option: Opt) -> Option<u64> {
        self.value(option)?.parse().ok()
    }

    pub fn has(&self, option: Opt) -> bool {
        self.value(option).is_some()
    }

    pub fn has_defaults(&self) -> bool {
        DEFAULTS.iter().any(|option| self.has(*option))
    }

    /// Only the options for which `wanted` holds.
    pub fn only(&self, wanted: impl Fn(Opt) -> bool) -> Self {
        Self(self.0.iter().filter(|(option, _)| wanted(*option)).cloned().collect())
    }

    /// Without the layout options that suit none of `patterns`, which the module would refuse.
    pub fn suiting(&self, patterns: &[KeyPattern]) -> Self {
        let suits = |option| patterns.iter().any(|pattern| pattern.layout_options().contains(&option));
        self.only(|option| !LAYOUT.contains(&option) || suits(option))
    }

    /// The patterns that `ALSO` or `EXCUSE` names.
    pub fn patterns(&self, option: Opt) -> Result<Vec<KeyPattern>> {
        self.values(option).iter().map(|text| KeyPattern::new(text)).collect()
    }

    /// The patterns that `ALSO` and `EXCUSE` name.
    pub fn named_patterns(&self) -> Result<Vec<KeyPattern>> {
        Ok([self.patterns(Opt::Also)?, self.patterns(Opt::Excuse)?].concat())
    }

    pub fn split(&self) -> Split {
        let for_each_part = |option| self.number(option).filter(|_| self.values(option)[0] == Self::INDEX);
        match (for_each_part(Opt::Bucket), for_each_part(Opt::Shard)) {
            (Some(size), _) => Split::Buckets { size },
            (None, Some(count)) => Split::Shards { count },
            (None, None) => Split::Whole,
        }
    }

    /// The options as one part's call gives them.
    pub fn words(&self, part: u64) -> Result<Vec<Vec<u8>>> {
        let mut words = Vec::new();
        for (option, values) in self.each_use() {
            words.push(option.keyword().into());
            for (value, kind) in values.iter().zip(option.syntax().values) {
                words.push(match kind {
                    Value::Key(_) | Value::Pattern(_) => fill(value, part)?,
                    _ if value == Self::INDEX => part.to_string().into(),
                    _ => value.clone().into(),
                });
            }
        }
        Ok(words)
    }

    /// The SIGNIN.DEFINE that gives one part of `key` these options.
    pub fn define_call(&self, key: &KeyPattern, part: u64, replaces: bool) -> Result<Call> {
        let mut words = vec![Command::Define.declaration().name.into(), fill(&key.text, part)?];
        words.extend(self.words(part)?);
        words.extend(replaces.then(|| Opt::Replace.keyword().into()));
        Ok(Call::keyed(&words))
    }

    /// Checks that the layout suits `patterns`, and that `%b` stands wherever the parts need keys of their own.
    pub fn check_fit(&self, patterns: &[KeyPattern]) -> Result<()> {
        let split = self.split();
        let flag = if self.has(Opt::Shard) { "--shards" } else { "--bucket-size" };
        for pattern in patterns {
            let shown = pattern.quoted();
            ensure!(
                !pattern.is_template || split != Split::Whole,
                "{shown} has %b, so it needs --bucket-size or --shards; signin-cli define records them for a roster"
            );
            ensure!(
                pattern.is_template || split == Split::Whole || !pattern.is_roster(),
                "{flag} needs %b in the hash tag of {shown}, as in sign:{{b%b}}:%Y%m%d"
            );
        }
        ensure!(
            split == Split::Whole || patterns.iter().any(|pattern| pattern.is_template),
            "{flag} needs %b in the key, as in sign:{{b%b}}:%Y%m%d"
        );

        let suiting = self.suiting(patterns);
        for (option, complaint) in [
            (Opt::Ids, "--ids is for rosters; a history takes any user as it is"),
            (Opt::Origin, "--origin is for a pattern without date fields"),
            (Opt::FirstBit, "--first-bit is for a month or year history"),
        ] {
            ensure!(suiting.has(option) == self.has(option), "{complaint}");
        }
        let map = self.value(Opt::Ids);
        match (split, patterns.iter().find(|pattern| pattern.is_roster())) {
            (Split::Shards { .. }, Some(roster)) => {
                let tag = tag(roster.text.as_bytes());
                ensure!(map.is_some(), "--shards needs an ID map for each shard, such as ids:{tag}");
            }
            (Split::Buckets { .. }, _) => {
                ensure!(map.is_none(), "buckets take no ID map; give --shards instead");
            }
            _ => {}
        }
        let template = patterns.iter().find(|pattern| pattern.is_template);
        match (map, template) {
            (Some(map), Some(template)) => check_same_tag(map, template),
            (Some(map), None) if Template::is_meant(map.as_bytes()) => {
                Err(error!("the ID map {} has %b, but the key has none", Quoted(map.as_bytes())))
            }
            _ => Ok(()),
        }
    }

    /// Checks that the patterns with `%b` among the defaults have the hash tag of `key`. That is how
    /// [`Self::described`] finds the `%b` again.
    pub fn check_tags(&self, key: &KeyPattern) -> Result<()> {
        let named = [Opt::Also, Opt::Excuse].into_iter().flat_map(|option| self.values(option));
        named.filter(|text| Template::is_meant(text.as_bytes())).try_for_each(|text| check_same_tag(text, key))
    }

    /// Each option with its values, once for each time that a call gives it.
    fn each_use(&self) -> impl Iterator<Item = (Opt, &[String])> {
        all_options().flat_map(|option| {
            self.values(option).chunks(option.syntax().values.len()).map(move |values| (option, values))
        })
    }
}

/// As in `IDS app:{b%b}:ids SHARD %b 16 TZ UTC`.
impl fmt::Display for Definition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let uses: Vec<_> = self.each_use().map(|(option, values)| describe(option, values)).collect();
        f.write_str(&uses.join(" "))
    }
}

/// Whether two lists of values give `option` the same meaning, however they are spelled.
pub fn means_the_same(option: Opt, one: &[String], other: &[String]) -> bool {
    fn alike<T: PartialEq>(one: &str, other: &str, parse: impl Fn(&[u8]) -> Result<T>) -> bool {
        one == other || matches!((parse(one.as_bytes()), parse(other.as_bytes())), (Ok(a), Ok(b)) if a == b)
    }
    match (option, one, other) {
        (Opt::FirstBit, [bit], []) | (Opt::FirstBit, [], [bit]) => bit == "0",
        (Opt::Also | Opt::Excuse, _, _) => BTreeSet::from_iter(one) == BTreeSet::from_iter(other),
        (Opt::Tz, [one], [other]) => alike(one, other, |text| Ok(Zone::parse(text)?.to_string())),
        (Opt::DayStart, [one], [other]) => alike(one, other, DayStart::parse),
        (Opt::WeekStart, [one], [other]) => alike(one, other, Weekday::parse),
        (Opt::Rest, [one], [other]) => alike(one, other, Rest::parse),
        (Opt::Gap, [one], [other]) => alike(one, other, Rules::parse_gap),
        (Opt::Origin, [one], [other]) => {
            alike(one, other, |text| Clock::new(Some(Zone::UTC), DayStart::default(), 0).parse_fixed_day(text))
        }
        _ => one == other,
    }
}

/// An option for a message, as in `TZ UTC` or `no IDS`.
pub fn describe(option: Opt, values: &[String]) -> String {
    match values {
        [] => format!("no {}", option.keyword()),
        _ => format!("{} {}", option.keyword(), values.join(" ")).replace(char::is_control, "?"),
    }
}

fn all_options() -> impl Iterator<Item = Opt> {
    LAYOUT.iter().chain(DEFAULTS).copied()
}

/// The hash tag of a key, with its braces.
fn tag(key: &[u8]) -> String {
    format!("{{{}}}", String::from_utf8_lossy(hashed(key)))
}

fn check_same_tag(name: &str, key: &KeyPattern) -> Result<()> {
    let wanted = tag(key.text.as_bytes());
    ensure!(
        key.is_template && tag(name.as_bytes()) == wanted,
        "{} and {} need the same hash tag, with %b in it",
        Quoted(name.as_bytes()),
        key.quoted()
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_parts_record_gives_the_words_of_any_other() {
        let words = "IDS s:{b3}:ids SHARD 3 16 KEEP 3 ALSO u:{b3}:%u:%Y ALSO b3:%u:%Y EXCUSE off:{b33}:%Y";
        let words: Vec<_> = words.split(' ').map(String::from).collect();
        let definition = Definition::described(&words, &KeyPattern::new("s:{b%b}:%F").unwrap(), 3).unwrap();
        assert!(definition.split() == Split::Shards { count: 16 });
        assert_eq!(
            String::from_utf8(definition.words(7).unwrap().join(&b' ')).unwrap(),
            "IDS s:{b7}:ids SHARD 7 16 KEEP 3 ALSO u:{b7}:%u:%Y ALSO b3:%u:%Y EXCUSE off:{b33}:%Y"
        );
    }
}
