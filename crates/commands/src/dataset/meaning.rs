//! The dataset itself, and the days and rules that are read on its timeline.

use signin_engine::clock::{Clock, Timeline};
use signin_engine::day::{Day, Rest, Span};
use signin_engine::keys::Keys;
use signin_engine::period::By;
use signin_engine::source::RosterCheck;
use signin_engine::text::Quoted;
use signin_engine::user::{OlderDays, Quota, Records, Rules, Streak};
use signin_engine::{Result, error};

use super::layout::LayoutOptions;
use super::numbering::Numbering;
use crate::call::Call;
use crate::record::Record;
use crate::syntax::Opt;

/// The keys of one call, and what their bits stand for.
pub struct Dataset<'a> {
    /// The pattern of the first argument.
    pub keys: Keys<'a>,
    pub also: Vec<Keys<'a>>,
    pub excuses: Vec<Keys<'a>>,
    /// The rosters of other events that a report reads, such as those of `COHORT` or `STEP`. Each is here once.
    pub other_rosters: Vec<Keys<'a>>,
    pub timeline: Timeline,
    pub numbering: Numbering<'a>,
    /// For how many days the first pattern's keys are kept after their last day.
    pub keep: Option<i32>,
    /// Set if the first pattern's keys expire: those of days before this one may have.
    pub expired_before: Option<Day>,
    /// The first pattern's record.
    pub(super) record: Option<&'a Record>,
    /// Those of the other patterns, in the order of [`Self::all_keys`].
    pub(super) further_records: Vec<Option<Record>>,
    /// In a report on several events, the index of a pattern whose record has a numbering.
    pub(super) numbered_by_record: Option<u8>,
    /// In a write, the layout for the patterns that have no record yet, if there are any and it is not the plain one.
    pub to_record: Option<Box<LayoutOptions<'a>>>,
}

/// What a command does with a dataset, which decides the parts of a definition that apply to it.
#[derive(Clone, Copy)]
pub struct Uses {
    /// It writes the `ALSO` patterns.
    pub also: bool,
    /// It steps over the days of the `EXCUSE` patterns.
    pub excuses: bool,
    /// It gives keys their expiry, or reads a user's days from before the kept ones.
    pub keep: bool,
    /// It names or lists users, so it must have the recorded layout.
    pub names_users: bool,
    /// It opens keys, so on a cluster they must be in its slot.
    pub opens_keys: bool,
    /// The records of its further patterns apply to it.
    pub records: bool,
}

impl Uses {
    /// A report that only counts users.
    pub const COUNTING: Self =
        Self { also: false, excuses: false, keep: false, names_users: false, opens_keys: true, records: true };
    /// A report that lists users.
    pub const LISTING: Self = Self { names_users: true, ..Self::COUNTING };
    /// A read of some users' days.
    pub const READING_USERS: Self = Self { keep: true, ..Self::LISTING };
    /// A write of some users' days.
    pub const WRITING_USERS: Self = Self { also: true, ..Self::READING_USERS };
    /// A command that only works out the names of keys.
    pub const NAMING_KEYS: Self = Self { opens_keys: false, ..Self::COUNTING };
    /// `SIGNIN.DEFINE`, which takes everything from its own options.
    pub const DEFINING: Self = Self { records: false, ..Self::WRITING_USERS };

    /// The same, with the defined `EXCUSE` patterns if `excuses` is true.
    pub const fn with_excuses(self, excuses: bool) -> Self {
        Self { excuses, ..self }
    }
}

impl<'a> Dataset<'a> {
    /// The first pattern, and then those of `ALSO`.
    #[inline]
    pub fn written(&self) -> impl Iterator<Item = &Keys<'a>> {
        std::iter::once(&self.keys).chain(&self.also)
    }

    /// Whether `test` holds for any pattern of the call.
    #[inline]
    pub fn any_keys(&self, test: impl Fn(&Keys) -> bool) -> bool {
        test(&self.keys) || self.has_further_keys() && self.all_keys().any(test)
    }

    /// Whether `name` is the name of some day's roster, in any pattern of the call.
    #[inline]
    pub fn has_roster_named(&self, name: &[u8]) -> bool {
        self.any_keys(|keys| keys.are_rosters() && keys.pattern.day_named(name).is_some())
    }

    #[inline]
    pub(super) fn has_further_keys(&self) -> bool {
        self.also.len() + self.excuses.len() + self.other_rosters.len() > 0
    }

    pub fn all_keys(&self) -> impl Iterator<Item = &Keys<'a>> {
        self.written().chain(&self.excuses).chain(&self.other_rosters)
    }

    /// The `index`-th of [`Self::all_keys`].
    pub(super) fn keys_at(&self, index: usize) -> &Keys<'a> {
        if index == 0 { &self.keys } else { self.all_keys().nth(index).expect("there is such a pattern") }
    }

    pub(super) fn keys_at_mut(&mut self, index: usize) -> &mut Keys<'a> {
        let Some(further) = index.checked_sub(1) else { return &mut self.keys };
        self.also.iter_mut().chain(&mut self.excuses).chain(&mut self.other_rosters).nth(further).expect("there is one")
    }

    /// The record of the `index`-th of [`Self::all_keys`].
    pub fn record_at(&self, index: usize) -> Option<&Record> {
        index.checked_sub(1).map_or(self.record, |further| self.further_records.get(further)?.as_ref())
    }

    /// The clock of a call whose first pattern has date fields.
    pub fn clock(&self) -> &Clock {
        self.timeline.clock().expect("a pattern with date fields has a clock")
    }

    /// Where one user's days are read from.
    #[inline]
    pub fn records<'r>(&'r self, roster_check: Option<&'r dyn RosterCheck>) -> Records<'r> {
        Records {
            keys: &self.keys,
            older: self.older_days(),
            excuses: &self.excuses,
            timeline: &self.timeline,
            roster_check,
        }
    }

    /// The first pattern's keys expire, so the days before the kept ones come from the user's own history.
    #[inline]
    pub fn older_days(&self) -> Option<OlderDays<'_>> {
        let before = self.expired_before?;
        Some(OlderDays { history: self.also.iter().find(|keys| keys.pattern.has_user())?, before })
    }

    /// Reads the call's `from` and `to`.
    #[inline]
    pub fn parse_range(&self, call: &Call) -> Result<Span> {
        self.timeline.parse_range(call.values[0], call.values[1])
    }

    /// Reads an option whose value is a day.
    #[inline]
    pub fn parse_day_option(&self, call: &Call, option: Opt) -> Result<Option<Day>> {
        call.options.get(option, |text| self.timeline.parse_day(text))
    }

    /// Reads `DAY`, which is today by default.
    #[inline]
    pub fn parse_day(&self, call: &Call) -> Result<Day> {
        self.parse_day_option(call, Opt::Day)?.or_else(|| Some(self.timeline.clock()?.today())).ok_or_else(|| {
            error!(
                "{} has no date fields, so there is no today; write the date in the key as fields, as in sign:%Y%m%d \
                 or sign:%u:%Y, or else give DAY with a bit offset or ORIGIN with the day of bit 0",
                Quoted(call.key)
            )
        })
    }

    /// Reads the streak rules.
    #[inline]
    pub fn parse_rules(&self, call: &Call) -> Result<Rules> {
        let by = call.period()?;
        let rest = if by == By::Day {
            call.options.reject(&[Opt::Min], "needs BY week or BY month")?;
            call.setting(Opt::Rest, Rest::parse)?
        } else {
            // Every period has rest days, so they would excuse the periods in which the user did the least.
            call.options.reject(&[Opt::Rest], "can't be used with BY week or month; ask for fewer days with MIN")?;
            None
        };
        Ok(Rules {
            grace: call.options.has(Opt::Grace),
            rest: rest.unwrap_or_default(),
            since: self.parse_day_option(call, Opt::Since)?.unwrap_or(Day::FIRST),
            gap: call.setting(Opt::Gap, Rules::parse_gap)?.unwrap_or(0),
            by,
            quota: call.options.get(Opt::Min, |text| Quota::parse(text, by))?.unwrap_or(Quota::Days(1)),
        })
    }

    /// Reads the streak rules, and the day to count back from.
    #[inline]
    pub fn parse_streak(&self, call: &Call) -> Result<Streak> {
        Ok(Streak { day: self.parse_day(call)?, rules: self.parse_rules(call)? })
    }
}
