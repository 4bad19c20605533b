//! Builds a dataset from a call and its first pattern's definition, and checks that the options fit the patterns.

use signin_engine::clock::Timeline;
use signin_engine::day::MAX_DAYS;
use signin_engine::keys::Keys;
use signin_engine::pattern::{Layout, Pattern};
use signin_engine::text::number;
use signin_engine::{Result, ensure};

use super::layout::LayoutOptions;
use super::meaning::{Dataset, Uses};
use super::numbering::Numbering;
use super::placement::check_slots;
use super::plain_key::plain_key;
use crate::call::Call;
use crate::keyspace::Keyspace;
use crate::record::Record;
use crate::syntax::{NUMBERING, Opt};

/// The options that most calls do without.
const FURTHER_OPTIONS: &[Opt] = &[
    Opt::Also,
    Opt::Excuse,
    Opt::Cohort,
    Opt::Step,
    Opt::In,
    Opt::Bucket,
    Opt::Ids,
    Opt::Shard,
    Opt::FirstBit,
    Opt::Origin,
    Opt::Keep,
];

impl<'a> Dataset<'a> {
    /// The dataset of a command that makes these `uses` of it.
    // Inlining spares every call a copy of the dataset.
    #[inline(always)]
    pub fn parse(call: &Call<'a>, keyspace: &impl Keyspace, uses: Uses) -> Result<Self> {
        let keys = Keys::new(Pattern::parse(call.key)?);
        let timeline = if keys.pattern.layout() == Layout::Plain && !call.has_setting(Opt::Origin) {
            Timeline::Offsets
        } else {
            Timeline::Dates(call.clock()?)
        };
        let mut dataset = Self {
            keys,
            also: Vec::new(),
            excuses: Vec::new(),
            other_rosters: Vec::new(),
            timeline,
            numbering: Numbering::Direct,
            keep: None,
            expired_before: None,
            record: call.record,
            further_records: Vec::new(),
            numbered_by_record: None,
            to_record: None,
        };
        if [&call.options, &call.defaults, &call.guarded].iter().any(|options| options.has_any(FURTHER_OPTIONS)) {
            dataset.add_further_options(call, keyspace, uses)?;
        }
        if let Timeline::Offsets = dataset.timeline {
            call.options.reject(
                &[Opt::Tz, Opt::DayStart, Opt::Rest, Opt::By],
                "needs dates; put date fields such as %Y in the key, or give ORIGIN",
            )?;
        }
        if keyspace.has_slots() && uses.opens_keys {
            check_slots(&dataset, call)?;
        }
        Ok(dataset)
    }

    #[inline(never)]
    fn add_further_options(&mut self, call: &Call<'a>, keyspace: &impl Keyspace, uses: Uses) -> Result<()> {
        self.add_keep(call, uses)?;
        self.add_patterns(call, uses)?;
        let given = self.given_layout(call, keyspace)?;
        self.resolve_layouts(call, keyspace, uses, given)
    }

    fn add_keep(&mut self, call: &Call, uses: Uses) -> Result<()> {
        if uses.keep {
            let days = call.setting(Opt::Keep, |text| number(text, 0..=MAX_DAYS as u64))?;
            self.keep = days.map(|days| days as i32);
        }
        ensure!(
            self.keep.is_none() || self.keys.pattern.layout() != Layout::Plain,
            "KEEP needs a key with date fields; a plain history has no last day"
        );
        if uses.keep && self.keys.pattern.layout() != Layout::Plain {
            // Whoever creates a key gives it its expiry, and their zone may be ahead of this call's.
            let oldest_kept = self.keep.map(|days| self.clock().latest_today() - days);
            let start_of_key = |day| if self.keys.days().contains(day) { self.keys.key(day).days.first } else { day };
            self.expired_before = oldest_kept.map(start_of_key).max(call.record.and_then(Record::short_lived_before));
        }
        Ok(())
    }

    /// Adds the defined patterns that the command has a use for, and then the call's own.
    fn add_patterns(&mut self, call: &Call<'a>, uses: Uses) -> Result<()> {
        let parse = |text| Pattern::parse(text).map(Keys::new);
        let patterns = |option, with_defined: bool| -> Result<Vec<Keys<'a>>> {
            let has_defined = with_defined && call.defaults.has(option);
            let mut all = if has_defined { call.defaults.each(option, parse)? } else { Vec::new() };
            if call.options.has(option) {
                for keys in call.options.each(option, parse)? {
                    if !all.iter().any(|known| known.pattern.text() == keys.pattern.text()) {
                        all.push(keys);
                    }
                }
            }
            Ok(all)
        };
        self.also = patterns(Opt::Also, uses.also || self.expired_before.is_some())?;
        if !uses.also {
            // A read needs only the history that has the days which KEEP has removed.
            self.also.retain(|keys| keys.pattern.has_user());
            self.also.truncate(1);
        }
        self.excuses = patterns(Opt::Excuse, uses.excuses)?;
        self.other_rosters = patterns(Opt::Cohort, false)?;
        self.other_rosters.extend(patterns(Opt::Step, false)?);
        self.other_rosters.extend(patterns(Opt::In, false)?);
        Ok(())
    }

    /// Reads the call's own layout options, each of which must suit one of its patterns.
    fn given_layout(&self, call: &Call<'a>, keyspace: &impl Keyspace) -> Result<LayoutOptions<'a>> {
        let options = &call.options;
        if !self.any_keys(|keys| keys.are_rosters()) {
            options.reject(NUMBERING, "is for rosters (keys with %d or %F), and this call has none")?;
        }
        if !self.any_keys(|keys| matches!(keys.pattern.layout(), Layout::Month | Layout::Year)) {
            options.reject(&[Opt::FirstBit], "is for month and year histories, and this call has none")?;
        }
        if !self.any_keys(|keys| keys.pattern.layout() == Layout::Plain) {
            options.reject(&[Opt::Origin], "is for keys without date fields, and this call has none")?;
        }
        options.get(Opt::Ids, |name| plain_key(call, keyspace, name))?;
        LayoutOptions::parse(options, |text| self.clock().parse_fixed_day(text))
    }
}
