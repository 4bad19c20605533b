//! All buckets of a roster, asked as one.

mod discovery;
mod merge;
mod presence;
mod request;

use std::collections::BTreeSet;

use redis::{Value, from_redis_value};
use signin_commands::declaration::Effect;
use signin_commands::syntax::Opt;
use signin_commands::table::Command;
use signin_engine::bucket::Bucket;
use signin_engine::day::{Day, MAX_DAYS, Span};
use signin_engine::pattern::Pattern;
use signin_engine::text::Quoted;

use crate::failure::{Cause, Failure, Result, failure, require};
use crate::options::bucket_size;
use crate::server::{self, Call, FailedCall, Role, Server, Settings};
use request::Input;
pub use request::Request;

/// Buckets are asked in groups of this size, so that only so many replies wait in memory to be merged.
const BUCKETS_AT_ONCE: usize = 256;
/// Each setting that shapes a reply, and the option that overrides it.
const SETTINGS: [(&str, Opt); 4] =
    [("timezone", Opt::Tz), ("day-start", Opt::DayStart), ("week-start", Opt::WeekStart), ("tiers", Opt::Levels)];

// The options that `query` and `report` share. A doc comment here would replace their descriptions in `--help`.
#[derive(clap::Args)]
#[group(id = "population")]
#[command(next_help_heading = "Keys, buckets and replicas")]
pub struct Options {
    /// Users in a bucket, for a key with %b
    #[arg(long, value_name = "USERS", value_parser = bucket_size)]
    bucket_size: Option<u64>,
    /// Ask buckets 0 to COUNT-1 [default: those found by scanning the keys]
    #[arg(long, value_name = "COUNT", requires = "bucket_size")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    buckets: Option<u64>,
    /// Read from replicas, and never from primaries
    #[arg(long)]
    replicas: bool,
    /// Read a bitmap or pattern that has no key as empty, instead of failing
    #[arg(long)]
    allow_missing: bool,
}

/// Everyone in a roster, reached through one connection and however many buckets.
pub struct Population<'a> {
    server: Server,
    /// Requests that together name every key and setting that later ones will use. They share their roster and clock.
    samples: &'a [Request],
    /// The buckets in ascending order. A roster without buckets has the single entry `None`.
    buckets: Vec<Option<Bucket>>,
    pub settings: Settings,
}

impl<'a> Population<'a> {
    /// Connects, finds the buckets, and checks that the keys which the `samples` read exist.
    pub fn open(connection: &server::Options, options: &Options, samples: &'a [Request]) -> Result<Self> {
        require!(
            samples[0].key.is_template == options.bucket_size.is_some(),
            Usage,
            "--bucket-size and %b in the key's hash tag, as in sign:{{b%b}}:%Y%m%d, need each other"
        );
        for command in samples.iter().map(|request| request.command) {
            let only_reads = command.declaration().effect == Effect::Reads;
            require!(only_reads || !options.replicas, Usage, "{} writes; leave out --replicas", command.short_name());
        }
        let mut server = Server::connect(connection, if options.replicas { Role::Replica } else { Role::Primary })?;
        let settings = Settings::read(&mut server)?;
        let mut population = Self { server, samples, buckets: vec![None], settings };
        if let Some(size) = options.bucket_size {
            for (setting, _) in
                SETTINGS.iter().filter(|(_, option)| !samples.iter().any(|request| request.has(*option)))
            {
                population.settings.get(setting)?;
            }
            let indexes = match options.buckets {
                Some(count) => population.given_buckets(size, count)?,
                None => population.discovered_buckets(options.allow_missing)?,
            };
            population.buckets = indexes.into_iter().map(|index| Some(Bucket { index, size })).collect();
        }
        if !options.allow_missing {
            let today = population.today()?;
            presence::check(&mut population.server, samples, &population.buckets, today)?;
        }
        Ok(population)
    }

    /// Runs `work` while all buckets are on one day. If that day ends meanwhile, `work` is done again.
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
        let mut merged = None;
        self.on_each_bucket(
            |bucket| request.words_for(bucket),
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

    /// Follows a command's cursor to the end in one bucket after another, and calls `each` with every list of users.
    pub fn each_page(&mut self, request: &Request, mut each: impl FnMut(Value) -> Result<()>) -> Result<()> {
        // The cursor follows the command's name and its key.
        const CURSOR: usize = 2;
        for &bucket in &self.buckets {
            let mut words = request.words_for(bucket)?;
            loop {
                let page = self.server.one(Call::keyed(&words)).map_err(|failure| failure.in_bucket(bucket))?;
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

    /// The indexes of the buckets that have any of the dataset's keys.
    fn discovered_buckets(&mut self, allow_missing: bool) -> Result<Vec<u64>> {
        let templates: BTreeSet<_> = self.samples.iter().flat_map(Request::templates).collect();
        let found = discovery::discover(&mut self.server, &templates)?;
        match found.is_empty() {
            false => Ok(found.into_iter().collect()),
            // An empty bucket gives the reply its rows of zeros.
            true if allow_missing => Ok(vec![0]),
            true => Err(presence::missing(&Input { option: None, name: &self.samples[0].key })),
        }
    }

    /// The indexes below `count`, unless the next bucket has users: a count in a script goes stale as users are added.
    fn given_buckets(&mut self, size: u64, count: u64) -> Result<Vec<u64>> {
        self.buckets = vec![Some(Bucket { index: count, size })];
        let users_beyond = self.today().and_then(|today| {
            self.ask(&self.samples[0].on_same_roster(Command::Active, &[&first_readable(today).to_string(), "today"])?)
        });
        require!(
            !matches!(users_beyond, Ok(Value::Int(1..))),
            Usage,
            "bucket {count} has users too, so --buckets {count} is too few; raise it or leave it out"
        );
        Ok((0..count).collect())
    }

    fn today(&mut self) -> Result<Day> {
        Ok(self.days("today")?.first)
    }

    /// The days that a spelling such as `yesterday` or `2025-01` stands for, once all buckets agree on them.
    ///
    /// The nodes' clocks differ a little, so at midnight they may need a moment to agree.
    pub fn days(&mut self, spelling: &str) -> Result<Span> {
        let dataset = &self.samples[0];
        let mut backoff = self.server.backoff();
        let words = [vec![spelling.into(); 2], dataset.clock_words()].concat();
        loop {
            let mut readings = Vec::new();
            self.on_each_bucket(
                |bucket| {
                    let start = ["SIGNIN.KEYS".into(), dataset.key.text_for(bucket)?];
                    Ok(start.into_iter().chain(words.iter().cloned().map(Into::into)).collect())
                },
                |bucket, reply| {
                    readings.push(days_named(&dataset.key.text_for(bucket)?, from_redis_value(reply)?)?);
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

    /// Sends each bucket the command that `words` gives it, and passes the replies to `take` in the buckets' order.
    fn on_each_bucket(
        &mut self,
        words: impl Fn(Option<Bucket>) -> Result<Vec<Vec<u8>>>,
        mut take: impl FnMut(Option<Bucket>, Value) -> Result<()>,
    ) -> Result<()> {
        for buckets in self.buckets.chunks(BUCKETS_AT_ONCE) {
            let calls = buckets.iter().map(|bucket| Ok(Call::keyed(&words(*bucket)?))).collect::<Result<Vec<_>>>()?;
            let replies = self.server.run(&calls).map_err(|FailedCall(at, failure)| failure.in_bucket(buckets[at]))?;
            buckets.iter().zip(replies).try_for_each(|(bucket, reply)| take(*bucket, reply))?;
        }
        Ok(())
    }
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

impl Failure {
    /// Names the bucket in which the failure happened, if there are buckets.
    fn in_bucket(self, bucket: Option<Bucket>) -> Self {
        match bucket {
            Some(bucket) => self.about(format_args!("bucket {}", bucket.index)),
            None => self,
        }
    }
}
