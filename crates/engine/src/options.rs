//! The options of one call, sorted out by their [`syntax`](crate::syntax).

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use crate::syntax::{MAX_USERS, Opt, Value};
use crate::text::{Quoted, number};
use crate::{Error, Result, ensure, error};

pub type Words<'a> = &'a [&'a [u8]];

pub struct Options<'a> {
    words: Words<'a>,
    /// The [`Opt::bit`] of each option that was given.
    given: u64,
    /// Each with where its values start and end in `words`. The limits on options keep that under 11,000.
    found: SmallVec<[(Opt, u16, u16); 8]>,
}

impl<'a> Options<'a> {
    /// Reads `words` as options from the groups in `accepted`, in any order and letter case.
    #[inline(always)]
    pub fn parse(accepted: &[&[Opt]], words: Words<'a>) -> Result<Self> {
        let (mut options, mut rest) = (Self { words, given: 0, found: SmallVec::new() }, words);
        while let Some(word) = rest.split_off_first() {
            let option = Opt::named(word).filter(|option| accepted.iter().any(|group| group.contains(option)));
            let option = option.ok_or_else(|| options.unknown(accepted, word))?;
            let (keyword, most) = (option.keyword(), option.syntax().most);
            if options.has(option) {
                ensure!(most > 1, "{keyword} is repeated; give it once");
                ensure!(options.all(option).count() < most, "{keyword} is repeated too often; the limit is {most}");
            }
            let count = take_values(option, &mut rest)?.len();
            let end = words.len() - rest.len();
            options.found.push((option, (end - count) as u16, end as u16));
            options.given |= option.bit();
        }
        Ok(options)
    }

    #[inline(always)]
    pub fn has(&self, option: Opt) -> bool {
        self.given & option.bit() != 0
    }

    #[inline(always)]
    pub fn has_any(&self, options: &[Opt]) -> bool {
        self.given & options.iter().fold(0, |bits, option| bits | option.bit()) != 0
    }

    /// The values of each time that `option` was given.
    #[inline(always)]
    pub fn all(&self, option: Opt) -> impl Iterator<Item = Words<'a>> {
        self.found
            .iter()
            .filter(move |given| given.0 == option)
            .map(|given| &self.words[given.1.into()..given.2.into()])
    }

    #[inline(always)]
    pub fn words(&self, option: Opt) -> Option<Words<'a>> {
        if self.has(option) { self.all(option).next() } else { None }
    }

    /// Reads an option's value, naming the option in any error.
    #[inline(always)]
    pub fn get<T>(&self, option: Opt, parse: impl FnOnce(&'a [u8]) -> Result<T>) -> Result<Option<T>> {
        self.words(option).map(|words| parse(words[0]).map_err(|error| error.about(option.keyword()))).transpose()
    }

    /// Reads each value of an option that may be repeated.
    #[inline(always)]
    pub fn each<T>(&self, option: Opt, parse: impl Fn(&'a [u8]) -> Result<T>) -> Result<Vec<T>> {
        self.all(option).map(|words| parse(words[0]).map_err(|error| error.about(option.keyword()))).collect()
    }

    #[inline(always)]
    pub fn number(&self, option: Opt, range: RangeInclusive<u64>) -> Result<Option<u64>> {
        self.get(option, |text| number(text, range))
    }

    /// Refuses any of `options` unless they `fit`; `reason` follows the keyword in the message.
    #[inline(always)]
    pub fn only_if(&self, fit: bool, options: &[Opt], reason: &str) -> Result<()> {
        if fit || !self.has_any(options) { Ok(()) } else { Err(self.misfit(options, reason)) }
    }

    /// The likeliest causes are a list without commas and a wrong count, so this names the option that came before.
    #[cold]
    fn unknown(&self, accepted: &[&[Opt]], word: &[u8]) -> Error {
        let keywords: Vec<_> = accepted.concat().into_iter().map(Opt::keyword).collect();
        let after = self.found.last().map_or(String::new(), |found| format!(" after {}", found.0.usage()));
        error!("unknown option {}{after}; this command takes {}", Quoted(word), keywords.join(", "))
    }

    #[cold]
    fn misfit(&self, options: &[Opt], reason: &str) -> Error {
        error!("{} {reason}", options.iter().find(|option| self.has(**option)).map_or("", |option| option.keyword()))
    }
}

#[inline(always)]
fn take_values<'a>(option: Opt, rest: &mut Words<'a>) -> Result<Words<'a>> {
    let (mut skipped, mut count) = (0, option.syntax().values.len());
    if let ([_, Value::Many(_)], Some(n)) = (option.syntax().values, rest.first()) {
        (skipped, count) = (1, 1 + number(n, 1..=MAX_USERS as u64).map_err(|error| error.about("USERS n"))? as usize);
    }
    let values = rest.split_off(..count).map(|values| &values[skipped..]);
    values.ok_or_else(|| error!("{} has too few values; write {}", option.keyword(), option.usage()))
}
