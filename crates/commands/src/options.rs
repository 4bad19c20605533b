//! The options of one call, sorted out by their [`syntax`](crate::syntax).

use std::ops::RangeInclusive;

use signin_engine::text::{Quoted, number};
use signin_engine::{Error, Result, ensure, error};
use smallvec::SmallVec;

use crate::syntax::{Opt, OptionSet};

/// Some arguments of a call.
pub type Words<'a> = &'a [&'a [u8]];

/// The options that a command or a record takes.
pub struct Accepted<'g> {
    groups: &'g [&'g [Opt]],
    set: OptionSet,
}

impl<'g> Accepted<'g> {
    pub const fn new(groups: &'g [&'g [Opt]]) -> Self {
        Self { groups, set: OptionSet::of(groups) }
    }
}

/// Options with their values, which are still text.
#[derive(Default)]
pub struct Options<'a> {
    given: OptionSet,
    /// In the order in which they were given.
    found: SmallVec<[(Opt, Words<'a>); 6]>,
}

impl<'a> Options<'a> {
    /// Reads `words` as options from the groups in `accepted`, in any order and letter case.
    #[inline]
    pub fn parse(accepted: &[&[Opt]], words: Words<'a>) -> Result<Self> {
        let mut options = Self::default();
        options.read(&Accepted::new(accepted), words)?;
        Ok(options)
    }

    /// Like [`Self::parse`], in place.
    #[inline]
    pub(crate) fn read(&mut self, accepted: &Accepted, mut words: Words<'a>) -> Result<()> {
        while let Some(word) = words.split_off_first() {
            let option = Opt::named(word).filter(|option| accepted.set.contains(*option));
            let option = option.ok_or_else(|| self.unknown(accepted.groups, word))?;
            if self.has(option) {
                self.check_repeat(option)?;
            }
            self.found.push((option, take_values(option, &mut words)?));
            self.given.insert(option);
        }
        Ok(())
    }

    fn check_repeat(&self, option: Opt) -> Result<()> {
        let keyword = option.keyword();
        let most = option.syntax().most;
        ensure!(most > 1, "{keyword} is repeated; give it once");
        ensure!(self.all(option).count() < most, "{keyword} is repeated too often; the limit is {most}");
        Ok(())
    }

    #[inline]
    pub fn has(&self, option: Opt) -> bool {
        self.given.contains(option)
    }

    #[inline]
    pub fn has_any(&self, options: &[Opt]) -> bool {
        options.iter().any(|option| self.has(*option))
    }

    /// Each option with its values, in the order in which they were given.
    pub fn in_order(&self) -> impl Iterator<Item = (Opt, Words<'a>)> {
        self.found.iter().copied()
    }

    /// The values of each time that `option` was given.
    #[inline]
    pub fn all(&self, option: Opt) -> impl Iterator<Item = Words<'a>> {
        self.found.iter().filter(move |(given, _)| *given == option).map(|(_, values)| *values)
    }

    /// The values of an option that is given once at most.
    #[inline]
    pub fn words(&self, option: Opt) -> Option<Words<'a>> {
        if self.has(option) { self.all(option).next() } else { None }
    }

    /// Reads an option's value, naming the option in any error.
    #[inline]
    pub fn get<T>(&self, option: Opt, parse: impl FnOnce(&'a [u8]) -> Result<T>) -> Result<Option<T>> {
        self.words(option).map(|words| parse(words[0]).map_err(|error| error.about(option.keyword()))).transpose()
    }

    /// Reads each value of an option that may be repeated.
    #[inline]
    pub fn each<T>(&self, option: Opt, parse: impl Fn(&'a [u8]) -> Result<T>) -> Result<Vec<T>> {
        self.all(option).map(|words| parse(words[0]).map_err(|error| error.about(option.keyword()))).collect()
    }

    /// Reads an option's value as a whole number within `range`.
    #[inline]
    pub fn number(&self, option: Opt, range: RangeInclusive<u64>) -> Result<Option<u64>> {
        self.get(option, |text| number(text, range))
    }

    /// Fails if any of `options` was given. In the message, `reason` follows its keyword.
    #[inline]
    pub fn reject(&self, options: &[Opt], reason: &str) -> Result<()> {
        match options.iter().find(|option| self.has(**option)) {
            Some(option) => Err(error!("{} {reason}", option.keyword())),
            None => Ok(()),
        }
    }

    /// The likeliest causes are a list without commas and a wrong count, so this names the option that came before.
    #[cold]
    fn unknown(&self, accepted: &[&[Opt]], word: &[u8]) -> Error {
        let keywords: Vec<_> = accepted.concat().into_iter().map(Opt::keyword).collect();
        let after = self.found.last().map_or(String::new(), |(option, _)| format!(" after {}", option.usage()));
        error!("unknown option {}{after}; this command takes {}", Quoted(word), keywords.join(", "))
    }
}

/// Takes an option's values off the front of `rest`. The count in front of a list is not one of them.
#[inline]
fn take_values<'a>(option: Opt, rest: &mut Words<'a>) -> Result<Words<'a>> {
    let mut count = option.syntax().values.len();
    if let Some(longest) = option.syntax().longest_list()
        && let Some(n) = rest.split_off_first()
    {
        let about_count = |error: Error| error.about(&format!("{} n", option.keyword()));
        count = number(n, 1..=longest as u64).map_err(about_count)? as usize;
    }
    rest.split_off(..count).ok_or_else(|| error!("{} has too few values; write {}", option.keyword(), option.usage()))
}
