//! One call of a command: its arguments, sorted by the command's declaration, and what it runs with.

use std::ops::RangeInclusive;

use signin_engine::clock::Clock;
use signin_engine::day::Weekday;
use signin_engine::period::By;
use signin_engine::source::{Source, cost, pace};
use signin_engine::text::{Quoted, number};
use signin_engine::tiers::Tiers;
use signin_engine::zone::{DayStart, Zone};
use signin_engine::{Error, Result, ensure, error};
use smallvec::SmallVec;

use super::Command;
use super::syntax::{MAX_USERS, Opt, Value};
use crate::reply::Reply;
use crate::server::Gate;
use crate::settings::Settings;

type Words<'a> = &'a [&'a [u8]];

pub struct Call<'a> {
    pub gate: &'a Gate,
    pub settings: &'a Settings,
    /// Unix seconds.
    pub now: i64,
    pub key: &'a [u8],
    /// The arguments between the key and the options.
    pub values: Words<'a>,
    /// The [`Opt::bit`] of each option that was given.
    given: u64,
    words: Words<'a>,
    /// Each with where its values start and end in `words`.
    options: SmallVec<[(Opt, u16, u16); 8]>,
}

impl<'a> Call<'a> {
    /// The server has checked that `words` holds the key and the command's values.
    #[inline]
    pub fn new(command: &Command, words: Words<'a>, gate: &'a Gate, settings: &'a Settings, now: i64) -> Result<Self> {
        let count = if command.options.is_empty() { words.len() - 1 } else { command.values.len() };
        let (values, mut rest) = words[1..].split_at(count);
        let mut call = Self { gate, settings, now, key: words[0], values, words, given: 0, options: SmallVec::new() };
        while let Some(word) = rest.split_off_first() {
            let option = command.options().find(|option| word.eq_ignore_ascii_case(option.keyword().as_bytes()));
            let option = option.ok_or_else(|| unknown(command, word))?;
            let (keyword, most) = (option.keyword(), option.syntax().most);
            if call.has(option) {
                ensure!(most > 1, "{keyword} is repeated; give it once");
                ensure!(call.all(option).count() < most, "{keyword} is repeated too often; the limit is {most}");
            }
            let count = take_values(option, &mut rest)?.len();
            let end = words.len() - rest.len();
            call.options.push((option, (end - count) as u16, end as u16));
            call.given |= option.bit();
        }
        Ok(call)
    }

    #[inline]
    pub fn has(&self, option: Opt) -> bool {
        self.given & option.bit() != 0
    }

    /// The values of each time that `option` was given.
    #[inline]
    pub fn all(&self, option: Opt) -> impl Iterator<Item = Words<'a>> {
        self.options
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

    #[inline]
    pub fn clock(&self) -> Result<Clock> {
        let zone = self.get(Opt::Tz, Zone::parse)?.or_else(|| self.settings.zone.clone());
        Ok(Clock::new(zone, self.get(Opt::DayStart, DayStart::parse)?.unwrap_or(self.settings.day_start), self.now))
    }

    #[inline]
    pub fn by(&self) -> Result<By> {
        let week_start = self.get(Opt::WeekStart, Weekday::parse)?.unwrap_or(self.settings.week_start);
        let by = self.get(Opt::By, |text| By::parse(text, week_start))?.unwrap_or(By::Day);
        self.only_if(matches!(by, By::Week(_)), &[Opt::WeekStart], "needs BY week")?;
        Ok(by)
    }

    /// The tiers for a range of `days`.
    #[inline]
    pub fn tiers(&self, days: usize) -> Result<Tiers<'a>> {
        Ok(self.get(Opt::Levels, Tiers::parse)?.unwrap_or_else(|| self.settings.tiers.scaled(days)))
    }

    /// Accounts for `values` more values of a long reply, and pauses if time is up.
    #[inline]
    pub async fn pace(&self, reply: &mut Reply, values: usize) -> Result<()> {
        self.gate.reserve(reply.growth()?)?;
        pace(self.gate, values * 2 * cost::STEP).await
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
fn unknown(command: &Command, word: &[u8]) -> Error {
    let keywords: Vec<_> = command.options().map(Opt::keyword).collect();
    error!("unknown option {}; {} takes {}", Quoted(word), command.name, keywords.join(", "))
}
