//! The words of one call, sorted by the command's declaration. Only parsing code looks at them.

use signin_engine::clock::Clock;
use signin_engine::day::Weekday;
use signin_engine::period::By;
use signin_engine::tiers::Tiers;
use signin_engine::zone::{DayStart, Zone};
use signin_engine::{Error, Result, ensure, error};

use crate::declaration::Declaration;
use crate::options::{Accepted, Options, Words};
use crate::record::{Record, RecordKind, read_options};
use crate::settings::Settings;
use crate::syntax::Opt;

/// A call's arguments, with the settings and the moment at which it runs.
pub struct Call<'a> {
    pub settings: &'a Settings,
    /// In Unix seconds.
    pub now: i64,
    /// The first argument.
    pub key: &'a [u8],
    /// The arguments between the key and the options.
    pub values: Words<'a>,
    pub options: Options<'a>,
    /// The record of the first argument.
    pub record: Option<&'a Record>,
    /// Its options, if it is a definition.
    pub defaults: Options<'a>,
    /// Its options, if it is only a guard. They are checked, and never filled in.
    pub guarded: Options<'a>,
}

impl<'a> Call<'a> {
    /// A call without arguments yet. It is filled in place by [`Self::read`], which spares every command a copy.
    #[inline]
    pub fn new(settings: &'a Settings, now: i64) -> Self {
        Self {
            settings,
            now,
            key: b"",
            values: &[],
            options: Options::default(),
            record: None,
            defaults: Options::default(),
            guarded: Options::default(),
        }
    }

    /// Sorts `words`, which follow the command's name. `accepted` holds the command's options.
    #[inline]
    pub fn read(&mut self, command: &Declaration, accepted: &Accepted, words: Words<'a>) -> Result<()> {
        let required = 1 + command.values.len();
        ensure!(
            words.len() == required || words.len() > required && command.takes_more(),
            "wrong number of arguments; write {}",
            command.usage()
        );
        let (fixed, options) = words.split_at(if command.options.is_empty() { words.len() } else { required });
        self.key = fixed[0];
        self.values = &fixed[1..];
        self.options.read(accepted, options).map_err(|error| explain(command, error, self.values))
    }

    /// Takes in the record of the first argument, whose options are `words`.
    #[inline]
    pub fn add_record(&mut self, record: &'a Record, words: Words<'a>) -> Result<()> {
        self.record = Some(record);
        let options = if record.kind() == RecordKind::Defined { &mut self.defaults } else { &mut self.guarded };
        read_options(options, self.key, words)
    }

    /// Whether the call gives an option, or else its definition does.
    #[inline]
    pub fn has_setting(&self, option: Opt) -> bool {
        self.options.has(option) || self.defaults.has(option)
    }

    /// Reads an option from the call, or else from its definition.
    #[inline]
    pub fn setting<T>(&self, option: Opt, parse: impl FnOnce(&'a [u8]) -> Result<T>) -> Result<Option<T>> {
        if self.options.has(option) { &self.options } else { &self.defaults }.get(option, parse)
    }

    /// The clock that the options, the definition and the settings describe.
    #[inline]
    pub fn clock(&self) -> Result<Clock> {
        let zone = self.setting(Opt::Tz, Zone::parse)?.or_else(|| self.settings.zone.clone());
        let day_start = self.setting(Opt::DayStart, DayStart::parse)?.unwrap_or(self.settings.day_start);
        Ok(Clock::new(zone, day_start, self.now).with_week_start(self.week_start()?))
    }

    #[inline]
    fn week_start(&self) -> Result<Weekday> {
        Ok(self.setting(Opt::WeekStart, Weekday::parse)?.unwrap_or(self.settings.week_start))
    }

    /// The period to count in.
    #[inline]
    pub fn period(&self) -> Result<By> {
        let by = self.options.get(Opt::By, |text| By::parse(text, self.week_start()?))?.unwrap_or(By::Day);
        if !matches!(by, By::Week(_)) {
            self.options.reject(&[Opt::WeekStart], "needs BY week")?;
        }
        Ok(by)
    }

    /// The tiers for a range of `days`.
    #[inline]
    pub fn tiers(&self, days: usize) -> Result<Tiers<'a>> {
        Ok(self.options.get(Opt::Levels, Tiers::parse)?.unwrap_or_else(|| self.settings.tiers.scaled(days)))
    }
}

/// A keyword among `values` shows that a value is missing, which is then the real cause of an error in the options.
#[cold]
fn explain(command: &Declaration, error: Error, values: Words) -> Error {
    match values.iter().find_map(|word| Opt::named(word).filter(|option| command.accepts(*option))) {
        Some(option) => error!("{} comes too early; write {}, and then the options", option.keyword(), command.usage()),
        None => error,
    }
}
