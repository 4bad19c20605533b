//! The words of one call, sorted by the command's declaration. Only parsing code looks at them.

use signin_engine::clock::Clock;
use signin_engine::day::Weekday;
use signin_engine::period::By;
use signin_engine::tiers::Tiers;
use signin_engine::zone::{DayStart, Zone};
use signin_engine::{Error, Result, ensure, error};

use crate::declaration::Declaration;
use crate::options::{Options, Words};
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
}

impl<'a> Call<'a> {
    /// A call without arguments yet. It is filled in place by [`Self::read`], which spares every command a copy.
    #[inline]
    pub fn new(settings: &'a Settings, now: i64) -> Self {
        Self { settings, now, key: b"", values: &[], options: Options::default() }
    }

    /// Sorts `words`, which follow the command's name.
    #[inline]
    pub fn read(&mut self, command: &Declaration, words: Words<'a>) -> Result<()> {
        let required = 1 + command.values.len();
        ensure!(
            words.len() == required || words.len() > required && command.takes_more(),
            "wrong number of arguments; write {}",
            command.usage()
        );
        let (fixed, options) = words.split_at(if command.options.is_empty() { words.len() } else { required });
        self.key = fixed[0];
        self.values = &fixed[1..];
        self.options.read(command.options, options).map_err(|error| explain(command, error, self.values))
    }

    /// The clock that the options and the settings describe.
    #[inline]
    pub fn clock(&self) -> Result<Clock> {
        let zone = self.options.get(Opt::Tz, Zone::parse)?.or_else(|| self.settings.zone.clone());
        let day_start = self.options.get(Opt::DayStart, DayStart::parse)?.unwrap_or(self.settings.day_start);
        Ok(Clock::new(zone, day_start, self.now).with_week_start(self.week_start()?))
    }

    #[inline]
    fn week_start(&self) -> Result<Weekday> {
        Ok(self.options.get(Opt::WeekStart, Weekday::parse)?.unwrap_or(self.settings.week_start))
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
