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
    #[inline]
    pub fn parse(accepted: &[&[Opt]], words: Words<'a>) -> Result<Self> {
        let (mut options, mut rest) = (Self { words, given: 0, found: SmallVec::new() }, words);
        while let Some(word) = rest.split_off_first() {
            let named = |option: &&Opt| word.eq_ignore_ascii_case(option.keyword().as_bytes());
            let option = *accepted.iter().copied().flatten().find(named).ok_or_else(|| unknown(accepted, word))?;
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

    #[inline]
    pub fn has(&self, option: Opt) -> bool {
        self.given & option.bit() != 0
    }

    /// The values of each time that `option` was given.
    #[inline]
    pub fn all(&self, option: Opt) -> impl Iterator<Item = Words<'a>> {
        self.found
            .iter()
            .filter(move |given| given.0 == option)
            .map(|given| &self.words[given.1.into()..given.2.into()])
    }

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
        if !self.has(option) {
            return Ok(Vec::new());
        }
        self.all(option).map(|words| parse(words[0]).map_err(|error| error.about(option.keyword()))).collect()
    }

    #[inline]
    pub fn number(&self, option: Opt, range: RangeInclusive<u64>) -> Result<Option<u64>> {
        self.get(option, |text| number(text, range))
    }

    /// Refuses any of `options` unless they `fit`; `reason` follows the keyword in the message.
    #[inline]
    pub fn only_if(&self, fit: bool, options: &[Opt], reason: &str) -> Result<()> {
        match options.iter().find(|option| !fit && self.has(**option)) {
            Some(option) => Err(error!("{} {reason}", option.keyword())),
            None => Ok(()),
        }
    }
}

#[inline]
fn take_values<'a>(option: Opt, rest: &mut Words<'a>) -> Result<Words<'a>> {
    let (keyword, values) = (option.keyword(), option.syntax().values);
    if let ([_, Value::Many(_)], Some(count)) = (values, rest.first()) {
        let count = number(count, 1..=MAX_USERS as u64).map_err(|error| error.about(keyword))? as usize;
        let found = rest.len() - 1;
        return rest
            .split_off(..=count)
            .map(|words| &words[1..])
            .ok_or_else(|| error!("{keyword} {count} is followed by only {found} users"));
    }
    rest.split_off(..values.len()).ok_or_else(|| {
        let names: Vec<_> = values.iter().map(|value| value.name()).collect();
        error!("{keyword} is cut short; write {keyword} {}", names.join(" "))
    })
}

#[cold]
fn unknown(accepted: &[&[Opt]], word: &[u8]) -> Error {
    let keywords: Vec<_> = accepted.concat().into_iter().map(Opt::keyword).collect();
    error!("unknown option {}; this command takes {}", Quoted(word), keywords.join(", "))
}
