//! Builds a dataset from a call, and checks that its options and patterns fit each other.

use signin_engine::clock::Timeline;
use signin_engine::day::{Day, MAX_DAYS};
use signin_engine::keys::Keys;
use signin_engine::pattern::{Layout, Pattern};
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

use super::meaning::Dataset;
use super::numbering::Numbering;
use super::placement::check_slots;
use crate::call::Call;
use crate::keyspace::Keyspace;
use crate::syntax::{NUMBERING, Opt};

/// The options that most calls do without.
const FURTHER_OPTIONS: &[Opt] =
    &[Opt::Also, Opt::Excuse, Opt::Cohort, Opt::Bucket, Opt::Ids, Opt::FirstBit, Opt::Origin, Opt::Keep];

impl<'a> Dataset<'a> {
    /// The dataset of a command that opens the keys.
    #[inline]
    pub fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let dataset = Self::parse_names(call, keyspace)?;
        if keyspace.has_slots() {
            check_slots(&dataset, call)?;
        }
        Ok(dataset)
    }

    /// The dataset of a command that only names the keys, which may then be in any slots.
    #[inline]
    pub fn parse_names(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let keys = Keys::new(Pattern::parse(call.key)?);
        let timeline = if keys.pattern.layout() == Layout::Plain && !call.options.has(Opt::Origin) {
            call.options.reject(
                &[Opt::Tz, Opt::DayStart, Opt::Rest, Opt::By],
                "needs dates; put date fields such as %Y in the key, or give ORIGIN",
            )?;
            Timeline::Offsets
        } else {
            Timeline::Dates(call.clock()?)
        };
        let mut dataset = Self {
            keys,
            also: Vec::new(),
            excuses: Vec::new(),
            cohort: Vec::new(),
            timeline,
            numbering: Numbering::Direct,
            keep: None,
        };
        if call.options.has_any(FURTHER_OPTIONS) {
            dataset.add_patterns(call)?;
            dataset.add_layout(call, keyspace)?;
            dataset.add_keep(call)?;
        }
        Ok(dataset)
    }

    fn add_patterns(&mut self, call: &Call<'a>) -> Result<()> {
        let parse = |text| Pattern::parse(text).map(Keys::new);
        self.also = call.options.each(Opt::Also, parse)?;
        self.excuses = call.options.each(Opt::Excuse, parse)?;
        self.cohort = call.options.each(Opt::Cohort, parse)?;
        Ok(())
    }

    /// Checks that each option about the layout suits some pattern, and applies it.
    fn add_layout(&mut self, call: &Call<'a>, keyspace: &impl Keyspace) -> Result<()> {
        let options = &call.options;
        let is_plain = |keys: &Keys| keys.pattern.layout() == Layout::Plain;
        if !self.any_keys(|keys| keys.are_rosters()) {
            options.reject(NUMBERING, "is for rosters (keys with %d or %F), and this call has none")?;
        }
        if !self.any_keys(|keys| matches!(keys.pattern.layout(), Layout::Month | Layout::Year)) {
            options.reject(&[Opt::FirstBit], "is for month and year histories, and this call has none")?;
        }
        match self.all_keys().find(|keys| is_plain(keys)) {
            None => options.reject(&[Opt::Origin], "is for keys without date fields, and this call has none")?,
            Some(plain) => {
                ensure!(
                    options.has(Opt::Origin) || self.all_keys().all(is_plain),
                    "{} has no date fields, but the call's other keys do; add one such as %Y, or give ORIGIN, the day \
                     of its bit 0",
                    Quoted(plain.pattern.text())
                );
            }
        }
        self.numbering = Numbering::parse(call, keyspace)?;

        let origin = options.get(Opt::Origin, |text| self.clock().parse_fixed_day(text))?.unwrap_or(Day::FIRST);
        let first_bit = options.number(Opt::FirstBit, 0..=1)?.unwrap_or(0) as u8;
        for keys in std::iter::once(&mut self.keys).chain(&mut self.also).chain(&mut self.excuses) {
            keys.origin = origin;
            keys.first_bit = first_bit;
        }
        Ok(())
    }

    fn add_keep(&mut self, call: &Call) -> Result<()> {
        self.keep = call.options.number(Opt::Keep, 0..=MAX_DAYS as u64)?.map(|days| days as i32);
        ensure!(
            self.keep.is_none() || self.keys.pattern.layout() != Layout::Plain,
            "KEEP needs a key with date fields; a plain history has no last day"
        );
        Ok(())
    }
}
