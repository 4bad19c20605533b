//! One call of a command: its arguments, sorted by the command's declaration, and what it runs with.

use std::ops::Deref;

use signin_engine::Result;
use signin_engine::clock::Clock;
use signin_engine::day::Weekday;
use signin_engine::options::{Options, Words};
use signin_engine::period::By;
use signin_engine::source::{Source, cost, pace};
use signin_engine::syntax::Opt;
use signin_engine::tiers::Tiers;
use signin_engine::zone::{DayStart, Zone};

use super::Command;
use crate::reply::Reply;
use crate::server::Gate;
use crate::settings::Settings;

pub struct Call<'a> {
    pub gate: &'a Gate,
    pub settings: &'a Settings,
    /// Unix seconds.
    pub now: i64,
    pub key: &'a [u8],
    /// The arguments between the key and the options.
    pub values: Words<'a>,
    options: Options<'a>,
}

impl<'a> Deref for Call<'a> {
    type Target = Options<'a>;

    fn deref(&self) -> &Options<'a> {
        &self.options
    }
}

impl<'a> Call<'a> {
    /// The server has checked that `words` holds the key and the command's values.
    #[inline(always)]
    pub fn new(command: &Command, words: Words<'a>, gate: &'a Gate, settings: &'a Settings, now: i64) -> Result<Self> {
        let count = if command.options.is_empty() { words.len() - 1 } else { command.values.len() };
        let (values, rest) = words[1..].split_at(count);
        let options = Options::parse(command.options, rest).map_err(|error| command.explain(error, values))?;
        Ok(Self { gate, settings, now, key: words[0], values, options })
    }

    #[inline(always)]
    pub fn clock(&self) -> Result<Clock> {
        let zone = self.get(Opt::Tz, Zone::parse)?.or_else(|| self.settings.zone.clone());
        let day_start = self.get(Opt::DayStart, DayStart::parse)?.unwrap_or(self.settings.day_start);
        Ok(Clock::new(zone, day_start, self.now).with_week_start(self.week_start()?))
    }

    #[inline]
    fn week_start(&self) -> Result<Weekday> {
        Ok(self.get(Opt::WeekStart, Weekday::parse)?.unwrap_or(self.settings.week_start))
    }

    #[inline(always)]
    pub fn by(&self) -> Result<By> {
        let week_start = self.week_start()?;
        let by = self.get(Opt::By, |text| By::parse(text, week_start))?.unwrap_or(By::Day);
        self.only_if(matches!(by, By::Week(_)), &[Opt::WeekStart], "needs BY week")?;
        Ok(by)
    }

    /// The tiers for a range of `days`.
    #[inline(always)]
    pub fn tiers(&self, days: usize) -> Result<Tiers<'a>> {
        Ok(self.get(Opt::Levels, Tiers::parse)?.unwrap_or_else(|| self.settings.tiers.scaled(days)))
    }

    /// Accounts for what a long reply has gained, and pauses if time is up.
    #[inline]
    pub async fn pace(&self, reply: &mut Reply) -> Result<()> {
        // Building a byte of a reply takes as long as scanning this many.
        const WORK_A_BYTE: usize = 32;
        let bytes = reply.growth()?;
        self.gate.reserve(bytes)?;
        pace(self.gate, cost::STEP + bytes * WORK_A_BYTE).await
    }
}
