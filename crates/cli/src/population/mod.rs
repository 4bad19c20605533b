//! All buckets or shards of a roster, asked as one.

mod merge;
mod parts;
mod presence;
mod rank;
mod request;
mod values;

use redis::{Value, from_redis_value};
use signin_commands::declaration::{Effect, Merge};
use signin_commands::syntax::{CLOCK, Opt};
use signin_commands::table::Command;
use signin_engine::day::{Day, MAX_DAYS, Span};
use signin_engine::pattern::Pattern;
use signin_engine::text::Quoted;

use crate::dataset::split_pattern::has_value;
use crate::dataset::{Definition, Split, SplitOptions};
use crate::failure::{Cause, Result, failure, require};
use crate::options::MAX_BUCKETS;
use crate::server::{self, Call, FailedCall, Role, Server, Settings};
use parts::Parts;
pub use request::Request;

/// Parts are asked in groups of this size, so that only so many replies wait in memory to be merged.
const PARTS_AT_ONCE: usize = 256;
/// Each setting that shapes a reply, and the option that overrides it.
const SETTINGS: [(&str, Opt); 4] =
    [("timezone", Opt::Tz), ("day-start", Opt::DayStart), ("week-start", Opt::WeekStart), ("tiers", Opt::Levels)];

// The options that `query` and `report` share. A doc comment here would replace their descriptions in `--help`.
#[derive(clap::Args)]
#[group(id = "population")]
#[command(next_help_heading = "Keys, buckets, shards and replicas")]
pub struct Options {
    #[command(flatten)]
    split: SplitOptions,
    /// Ask buckets 0 to COUNT-1 [default: those found by scanning the keys]
    #[arg(long, value_name = "COUNT", conflicts_with = "shards")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MAX_BUCKETS))]
    buckets: Option<u64>,
    /// Read from replicas, and never from primaries
    #[arg(long)]
    replicas: bool,
    /// Read a bitmap or pattern that has no key as empty, instead of failing
    #[arg(long)]
    allow_missing: bool,
}

/// Everyone in a roster, reached through one connection and however many buckets or shards.
pub struct Population<'a> {
    server: Server,
    /// Requests that together name every key and setting that later ones will use. They share their roster and clock.
    samples: &'a [Request],
    parts: Parts,
    pub settings: Settings,
}

impl<'a> Population<'a> {
    /// Connects, finds the parts, and checks that the keys which the `samples` read exist. The options that are `given`
    /// must agree with the records.
    pub fn open(
        connection: &server::Options,
        options: &Options,
        samples: &'a [Request],
        mut given: Definition,
    ) -> Result<Self> {
        for command in samples.iter().map(|request| request.command) {
            let only_reads = command.declaration().effect == Effect::Reads;
            require!(only_reads || !options.replicas, Usage, "{} writes; leave out --replicas", command.short_name());
        }
        let mut server = Server::connect(connection, if options.replicas { Role::Replica } else { Role::Primary })?;
        let settings = Settings::read(&mut server)?;
        options.split.add_to(&mut given);
        given.give(Opt::Ids, samples[0].value(Opt::Ids));
        let parts = Parts::find(&mut server, samples, given, options.buckets, options.allow_missing)?;
        let mut population = Self { server, samples, parts, settings };
        if samples[0].key.is_template {
            population.check_settings_alike()?;
        }
        if let Some(count) = options.buckets {
            population.check_no_users_beyond(count)?;
        }
        values::check_numbering(&mut population.server, samples, &population.parts)?;
        if !options.allow_missing {
            let today = population.today()?;
            presence::check(&mut population.server, samples, &population.parts.indexes, today)?;
        }
        Ok(population)
    }

    /// The options in force, whether they were given or are recorded.
    pub fn definition(&self) -> &Definition {
        &self.parts.definition
    }

    /// The server, for what is not about users.
    pub fn server(&mut self) -> &mut Server {
        &mut self.server
    }

    /// Runs `work` while all parts are on one day. If that day ends meanwhile, `work` is done again.
    pub fn on_one_day<T>(&mut self, mut work: impl FnMut(&mut Self, Day) -> Result<T>) -> Result<T> {
        let mut today = self.today()?;
        loop {
            let outcome = work(self, today);
            if outcome.as_ref().is_err_and(|failure| failure.cause != Cause::Refused) {
                return outcome;
            }
            let now = self.today()?;
            if now == today {
                return outcome;
            }
            today = now;
        }
    }

    /// The merged reply to a command that has no pages.
    pub fn ask(&mut self, request: &Request) -> Result<Value> {
        if request.report.merge == Merge::Ranks {
            let users = rank::users(request)?;
            let counting = request.key.is_template.then(|| rank::counting(request)).transpose()?;
            let board = counting.map(|counting| rank::board(&counting, self.ask(&counting)?)).transpose()?;
            return rank::rows(&mut self.server, &self.parts, request, &users, board.as_ref());
        }
        let mut merged = None;
        self.on_each_part(
            |parts, part| parts.words(request, part),
            |_, reply| {
                merged = Some(match merged.take() {
                    Some(earlier) => merge::merge(request, earlier, reply)?,
                    None => reply,
                });
                Ok(())
            },
        )?;
        Ok(merged.unwrap_or_default())
    }

    /// Follows a command's cursor to the end in one part after another, and calls `each` with every list of users.
    pub fn each_page(&mut self, request: &Request, mut each: impl FnMut(Value) -> Result<()>) -> Result<()> {
        // The cursor follows the command's name and its key.
        const CURSOR: usize = 2;
        for &part in &self.parts.indexes {
            let mut words = self.parts.words(request, part)?;
            loop {
                let page = self.server.one(Call::keyed(&words)).map_err(|failure| self.parts.blame(part, failure))?;
                let (cursor, users): (Vec<u8>, Value) = from_redis_value(page)?;
                each(users)?;
                if cursor == b"0" {
                    break;
                }
                words[CURSOR] = cursor;
            }
        }
        Ok(())
    }

    /// Fails if the nodes differ in a setting that would shape their replies.
    fn check_settings_alike(&self) -> Result<()> {
        let is_overridden =
            |option| self.definition().has(option) || self.samples.iter().any(|request| request.has(option));
        let mut in_force = SETTINGS.iter().filter(|(_, option)| !is_overridden(*option));
        in_force.try_for_each(|(setting, _)| self.settings.get(setting).map(drop))
    }

    /// Fails if bucket `count` has users: a count in a script goes stale as users are added.
    fn check_no_users_beyond(&mut self, count: u64) -> Result<()> {
        let has_buckets = matches!(self.definition().split(), Split::Buckets { .. });
        require!(has_buckets, Usage, "--buckets is for a key with %b and a --bucket-size");
        let asked = std::mem::replace(&mut self.parts.indexes, vec![count]);
        let users_beyond = self.today().and_then(|today| {
            self.ask(&self.samples[0].on_same_roster(Command::Active, &[&first_readable(today).to_string(), "today"])?)
        });
        self.parts.indexes = asked;
        require!(
            !matches!(users_beyond, Ok(Value::Int(1..))),
            Usage,
            "bucket {count} has users too, so --buckets {count} is too few; raise it or leave it out"
        );
        Ok(())
    }

    fn today(&mut self) -> Result<Day> {
        Ok(self.days("today")?.first)
    }

    /// The days that a spelling such as `yesterday` or `2025-01` stands for, once all parts agree on them.
    ///
    /// The nodes' clocks differ a little, so at midnight they may need a moment to agree.
    pub fn days(&mut self, spelling: &str) -> Result<Span> {
        let dataset = &self.samples[0];
        let mut backoff = self.server.backoff();
        let words = [vec![spelling.into(); 2], dataset.clock_words()].concat();
        loop {
            let mut readings = Vec::new();
            self.on_each_part(
                |parts, part| {
                    let start = [Command::Keys.declaration().name.into(), dataset.key.text_for(part)?];
                    let clock = parts.missing_defaults(Command::Keys, dataset, part)?;
                    Ok(start.into_iter().chain(words.iter().cloned().map(Into::into)).chain(clock).collect())
                },
                |part, reply| {
                    readings.push(days_named(&dataset.key.text_for(part)?, from_redis_value(reply)?)?);
                    Ok(())
                },
            )?;
            let one = readings[0];
            let Some(other) = readings.iter().find(|other| **other != one) else { return Ok(one) };
            require!(
                backoff.wait(),
                Refused,
                "{spelling} is {} on one node and {} on another; check their clocks and signin.timezone",
                one.first,
                other.first
            );
        }
    }

    /// Sends each part the command that `words` gives it, and passes the replies to `take` in the parts' order.
    fn on_each_part(
        &mut self,
        words: impl Fn(&Parts, u64) -> Result<Vec<Vec<u8>>>,
        mut take: impl FnMut(u64, Value) -> Result<()>,
    ) -> Result<()> {
        let parts = &self.parts;
        for group in parts.indexes.chunks(PARTS_AT_ONCE) {
            let calls = group.iter().map(|part| Ok(Call::keyed(&words(parts, *part)?))).collect::<Result<Vec<_>>>()?;
            let replies = self.server.run(&calls).map_err(|FailedCall(at, failure)| parts.blame(group[at], failure))?;
            group.iter().zip(replies).try_for_each(|(part, reply)| take(*part, reply))?;
        }
        Ok(())
    }
}

/// Replaces each pattern with `%v` in the `SPLIT` of `request` by the bitmaps of all its values. If there is one, this
/// connects, with the arguments of [`Population::open`].
pub fn expand_split(
    connection: &server::Options,
    options: &Options,
    request: &mut Request,
    given: &Definition,
) -> Result<()> {
    let keys = request.values(Opt::Split);
    if keys.iter().any(|key| has_value(key)) {
        let is_about_rosters = |option| option == Opt::Ids || CLOCK.contains(&option);
        let rosters = [request.reworded(Command::Active, vec!["today".into(); 2], is_about_rosters)?];
        let mut population = Population::open(connection, options, &rosters, given.clone())?;
        request.set_split_keys(&values::expand(&mut population.server, &keys, &population.parts)?);
    }
    Ok(())
}

/// The days of the rosters that SIGNIN.KEYS has named.
fn days_named(pattern: &[u8], names: Vec<Vec<u8>>) -> Result<Span> {
    let pattern = Pattern::parse(pattern)?;
    let day_of = |name: Option<&Vec<u8>>| {
        let day = name.and_then(|name| pattern.day_named(name));
        day.ok_or_else(|| failure!(Refused, "{} has no key for that day", Quoted(pattern.text())))
    };
    Ok(Span::new(day_of(names.first())?, day_of(names.last())?))
}

/// The first day of the longest range that the module reads and that ends on `last`.
pub fn first_readable(last: Day) -> Day {
    Day::FIRST.max(last - (MAX_DAYS - 1))
}

/// A user in a reply, which is a number or, with an ID map, any bytes.
pub fn user_text(user: Value) -> Result<Vec<u8>> {
    match user {
        Value::Int(number) => Ok(number.to_string().into()),
        text => Ok(from_redis_value(text)?),
    }
}
