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
use super::names::KeyNames;
use super::rosters::Rosters;
use crate::dataset::{Definition, KeyPattern, Records};
use crate::failure::{Failure, Result, failure};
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
    /// How the options that give the layout begin: with `--` or `--from-`.
    option_prefix: &'static str,
}

impl<'a> StoredKeys<'a> {
    /// Connects, and holds the `given` options to the pattern's records.
    pub fn open(
        connection: &'a server::Options,
        key: &str,
        given: Definition,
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
        let mut keys =
            Self { connection, server, key, names, definition, clock, records, others: Vec::new(), option_prefix };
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
        let Self { server, key, names, definition, option_prefix, .. } = self;
        let delivery = &mut Delivery { sink, faults, bar, step };
        let horizon = self.clock.today() + DAYS_AHEAD;
        if key.is_roster() {
            bar::begin(bar, step, None);
            let rosters = Rosters { key, names, horizon, option_prefix };
            let parts = rosters.find(server)?;
            self.records.read(server, parts.keys().copied())?;
            self.records.hold_layout(definition)?;
            let has_keys = !parts.is_empty();
            return rosters.read(server, parts, definition, days, delivery).map(|()| has_keys);
        }
        let origin = definition.value(Opt::Origin).filter(|_| key.parsed.layout() == Layout::Plain);
        let keys = Keys {
            pattern: key.parsed.clone(),
            first_bit: definition.number(Opt::FirstBit).unwrap_or(0) as u8,
            origin: origin.map_or(Ok(Day::FIRST), |day| self.clock.parse_fixed_day(day.as_bytes()))?,
        };
        let scanner = &mut Server::connect(self.connection, Role::Primary)?;
        Histories { keys, names, others: &self.others, horizon, option_prefix }.read([scanner, server], days, delivery)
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
