//! The keys of one pattern on a server, as a source of check-ins.

use indicatif::ProgressBar;
use signin_commands::syntax::{LAYOUT, Opt};
use signin_engine::clock::Clock;
use signin_engine::day::{Day, Span};
use signin_engine::keys::Keys;
use signin_engine::pattern::Layout;
use signin_engine::{Error, error};

use super::delivery::{Delivery, Faults};
use super::histories::Histories;
use super::look_alikes::LookAlikes;
use super::names::KeyNames;
use super::rosters::Rosters;
use super::selection::Selection;
use crate::dataset::{Definition, KeyPattern, Records};
use crate::failure::{Failure, Result, failure, tell_user};
use crate::pipeline::check_ins::Sink;
use crate::pipeline::{bar, clock};
use crate::server::{self, Role, Server, Settings};

/// Where a pattern doesn't say which days it has, so many after today are looked at.
const DAYS_AHEAD: i32 = 366;

/// A pattern, and all that says what its bits mean.
pub struct StoredKeys<'a> {
    connection: &'a server::Options,
    pub server: Server,
    pub key: KeyPattern,
    pub names: KeyNames,
    pub definition: Definition,
    pub clock: Clock,
    records: Records,
    /// Narrower patterns on the same server, whose keys would pass for histories of this one.
    others: Vec<KeyNames>,
    selection: Selection,
    /// How the options that give the layout begin: with `--` or `--from-`.
    option_prefix: &'static str,
}

impl<'a> StoredKeys<'a> {
    /// Connects, and holds the `given` options to the pattern's records.
    pub fn open(
        connection: &'a server::Options,
        key: &str,
        given: Definition,
        selection: Selection,
        option_prefix: &'static str,
    ) -> Result<Self> {
        let key = KeyPattern::new(key)?;
        let mut server = Server::connect(connection, Role::Primary)?;
        let records = Records::sample(&mut server, &key)?;
        let mut definition = given;
        records.hold_layout(&mut definition)?;
        records.hold_defaults(&mut definition)?;
        check_layout(&key, &definition).map_err(|error| respell_options(&error, option_prefix))?;
        let clock = clock::read(&clock::options(&definition, &Settings::read(&mut server)?)?, Some(&mut server))?;
        let names = KeyNames::new(key.text.as_bytes());
        let mut keys = Self {
            connection,
            server,
            key,
            names,
            definition,
            clock,
            records,
            others: Vec::new(),
            selection,
            option_prefix,
        };
        for other in keys.definition.named_patterns()? {
            keys.leave_out(&KeyNames::new(other.text.as_bytes()));
        }
        Ok(keys)
    }

    /// Passes over the keys of `other`, if it is the narrower pattern.
    pub fn leave_out(&mut self, other: &KeyNames) {
        if self.names.includes(other) && !other.includes(&self.names) {
            self.others.push(other.clone());
        }
    }

    /// Holds month and year histories to their own bits, if neither an option nor a record says which bit is their
    /// first. Reading them from the wrong one would shift every day, so this comes before any row is handed on.
    pub fn check_first_bit(&mut self, bar: &ProgressBar) -> Result<()> {
        if self.key.layout_options() != [Opt::FirstBit] || self.definition.known(Opt::FirstBit).is_some() {
            return Ok(());
        }
        let evidence = self.with_histories(|histories, servers| histories.seek_first_bit(servers, bar))?;
        // Reading a pattern without keys fails anyway, with a better message.
        let Some(evidence) = evidence else { return Ok(()) };
        let shown = self.key.quoted();
        let option = format!("{}first-bit", self.option_prefix);
        match (evidence.against(0), evidence.against(1)) {
            (Some(proof), None) => Err(failure!(File, "{shown} counts from bit 1, because {proof}; give {option} 1")),
            (Some(one), Some(zero)) => Err(failure!(
                File,
                "the keys of {shown} count in two ways: {zero}, but {one}; give {option} 1 or 0, as most of them \
                 count, and --skip-keys or --skip-bad-rows for the others"
            )),
            (None, Some(_)) => Ok(()),
            (None, None) => {
                let note = format!(
                    "note: assuming that {shown} counts from bit 0, which no key proves; if your program sets bit 1 \
                     for the first day, give {option} 1"
                );
                bar.suspend(|| tell_user(note));
                Ok(())
            }
        }
    }

    /// The pattern and its layout, for the summary.
    pub fn describe(&self) -> String {
        let layout = self.definition.only(|option| LAYOUT.contains(&option)).to_string();
        if layout.is_empty() { self.key.quoted().to_string() } else { format!("{} with {layout}", self.key.quoted()) }
    }

    /// What to tell someone who may expect days that `KEEP` has removed.
    pub fn describe_keep(&self) -> Option<String> {
        let days = self.definition.value(Opt::Keep)?;
        let also = self.definition.values(Opt::Also).first()?;
        Some(format!("{} keeps only {days} days; older ones are in {also}", self.key.quoted()))
    }

    /// The error for a pattern without any key, which is most likely misspelt.
    pub fn missing(&self) -> Failure {
        failure!(Usage, "no key matches {}; signin-cli inspect lists the patterns that a server has", self.key.quoted())
    }

    /// Hands the check-ins of `days` to `sink`, and shows that `step` on the `bar`. Returns whether the pattern has
    /// any key, be it of other days.
    pub fn read(
        &mut self,
        days: Span,
        sink: &mut dyn Sink,
        faults: &mut Faults,
        bar: &ProgressBar,
        step: &str,
    ) -> Result<bool> {
        let delivery = &mut Delivery { sink, faults, bar, step };
        if !self.key.is_roster() {
            return self.with_histories(|histories, servers| histories.read(servers, days, delivery));
        }
        let Self { server, key, names, definition, selection, clock, option_prefix, .. } = self;
        bar::begin(bar, step, None);
        let horizon = clock.today() + DAYS_AHEAD;
        let rosters = Rosters { key, names, selection, latest_today: clock.latest_today(), horizon, option_prefix };
        let parts = rosters.find(server)?;
        self.records.read(server, parts.keys().copied())?;
        self.records.hold_layout(definition)?;
        let has_keys = !parts.is_empty();
        rosters.read(server, parts, definition, days, delivery).map(|()| has_keys)
    }

    /// Lends the keys as histories, with the two connections that reading those takes.
    fn with_histories<T>(&mut self, work: impl FnOnce(&Histories, [&mut Server; 2]) -> Result<T>) -> Result<T> {
        let Self { server, key, names, definition, others, selection, clock, option_prefix, .. } = self;
        let origin = definition.value(Opt::Origin).filter(|_| key.parsed.layout() == Layout::Plain);
        let horizon = clock.today() + DAYS_AHEAD;
        let histories = Histories {
            keys: Keys {
                pattern: key.parsed.clone(),
                first_bit: definition.number(Opt::FirstBit).unwrap_or(0) as u8,
                origin: origin.map_or(Ok(Day::FIRST), |day| clock.parse_fixed_day(day.as_bytes()))?,
            },
            names,
            others,
            selection,
            look_alikes: LookAlikes::new(key, horizon),
            latest_today: clock.latest_today(),
            horizon,
            option_prefix,
        };
        work(&histories, [&mut Server::connect(self.connection, Role::Primary)?, server])
    }
}

/// Refuses a layout that leaves open what a bit means.
fn check_layout(key: &KeyPattern, definition: &Definition) -> Result<(), Error> {
    key.check_tells_users_and_days(definition.has(Opt::Origin))?;
    if key.is_template && !key.is_roster() {
        // The name of a history tells its user, in whichever bucket or shard it lies.
        let any_part = KeyPattern { is_template: false, ..key.clone() };
        return definition.only(|option| ![Opt::Bucket, Opt::Shard].contains(&option)).check_fit(&[any_part]);
    }
    definition.check_fit(std::slice::from_ref(key))
}

/// Names the source's own options in an error that names those of a layout.
fn respell_options(error: &Error, prefix: &str) -> Error {
    error!("{}", format!(" {error}").replace(" --", &format!(" {prefix}")).trim_start())
}
