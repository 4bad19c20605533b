//! All buckets of a roster, asked as one.

mod command;
mod discovery;
mod merge;
mod request;

use redis::{Value, from_redis_value};
use signin_engine::bucket::Bucket;
use signin_engine::day::{Day, MAX_DAYS};
use signin_engine::pattern::Pattern;
use signin_engine::syntax::Opt;
use signin_engine::text::Quoted;

use crate::failure::{Cause, Failure, Result, failure, require};
use crate::options::bucket_size;
use crate::server::{self, Call, FailedCall, Role, Server, Settings};
pub use command::Command;
pub use request::Request;

/// Replies held at once, before they are merged.
const BUCKETS_AT_ONCE: usize = 256;
/// Each setting that shapes a reply, and the option that overrides it.
const SETTINGS: [(&str, Opt); 4] =
    [("timezone", Opt::Tz), ("day-start", Opt::DayStart), ("week-start", Opt::WeekStart), ("tiers", Opt::Levels)];

#[derive(clap::Args)]
#[group(id = "population")]
#[command(next_help_heading = "Buckets and replicas")]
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
}

pub struct Population<'a> {
    server: Server,
    /// Names the roster and its clock.
    scope: &'a Request,
    /// Ascending, and never empty: a roster without buckets is one `None`.
    buckets: Vec<Option<Bucket>>,
    pub settings: Settings,
}

impl<'a> Population<'a> {
    /// Ready for requests whose keys `scope` names too.
    pub fn open(connection: &server::Options, options: &Options, scope: &'a Request) -> Result<Self> {
        require!(
            scope.is_bucketed() == options.bucket_size.is_some(),
            Usage,
            "--bucket-size and %b in the key's hash tag, as in sign:{{b%b}}:%Y%m%d, need each other"
        );
        require!(!options.replicas || scope.command != Command::Store, Usage, "STORE writes; leave out --replicas");
        let mut server = Server::connect(connection, if options.replicas { Role::Replica } else { Role::Primary })?;
        let settings = Settings::read(&mut server)?;
        let mut population = Self { server, scope, buckets: vec![None], settings };
        if let Some(size) = options.bucket_size {
            for (setting, _) in SETTINGS.iter().filter(|(_, option)| scope.value(*option).is_none()) {
                population.settings.get(setting)?;
            }
            population.choose_buckets(size, options.buckets)?;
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

    /// The merged reply to any command but SCAN.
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

    /// Hands over each user of each page of a SCAN, in the order of buckets.
    pub fn scan(&mut self, request: &Request, mut each: impl FnMut(Vec<u8>) -> Result<()>) -> Result<()> {
        for &bucket in &self.buckets {
            let mut words = request.words_for(bucket)?;
            if request.value(Opt::Count).is_none() {
                words.splice(3..3, ["COUNT", "10000"].map(Into::into));
            }
            loop {
                let page = self.server.one(Call::keyed(&words)).map_err(|failure| failure.in_bucket(bucket))?;
                let users: Vec<Value>;
                (words[2], users) = from_redis_value(page)?;
                users.into_iter().try_for_each(|user| each(user_text(user)?))?;
                if words[2] == b"0" {
                    break;
                }
            }
        }
        Ok(())
    }

    fn choose_buckets(&mut self, size: u64, count: Option<u64>) -> Result<()> {
        let bucket = |index| Some(Bucket { index, size });
        let Some(count) = count else {
            let templates: Vec<_> = self.scope.templates().collect();
            self.buckets = discovery::discover(&mut self.server, &templates)?.into_iter().map(bucket).collect();
            require!(!self.buckets.is_empty(), Usage, "no key matches {}", Quoted(templates[0].as_bytes()));
            return Ok(());
        };
        // Users outgrow a count that was written into a script: look into the next bucket.
        self.buckets = vec![bucket(count)];
        let beyond = self.today().and_then(|today| {
            self.ask(&self.scope.sibling(Command::Active, &[&first_readable(today).to_string(), "today"])?)
        });
        require!(
            !matches!(beyond, Ok(Value::Int(1..))),
            Usage,
            "bucket {count} has users too, so --buckets {count} is too few; raise it or leave it out"
        );
        self.buckets = (0..count).map(bucket).collect();
        Ok(())
    }

    fn today(&mut self) -> Result<Day> {
        self.day("today")
    }

    /// The day that all buckets take a spelling for. Their clocks may need a moment to agree at midnight.
    pub fn day(&mut self, spelling: &str) -> Result<Day> {
        let (scope, mut patience) = (self.scope, self.server.patience());
        let words = [vec![spelling.into(); 2], scope.clock_words()].concat();
        loop {
            let (mut first, mut last) = (Day::LAST, Day::FIRST);
            self.on_each_bucket(
                |bucket| {
                    let start = ["SIGNIN.KEYS".into(), scope.key_of(bucket)?];
                    Ok(start.into_iter().chain(words.iter().cloned().map(Into::into)).collect())
                },
                |bucket, reply| {
                    let [name]: [Vec<u8>; 1] = from_redis_value(reply)?;
                    let day = Pattern::parse(&scope.key_of(bucket)?)?.day_named(&name);
                    let day =
                        day.ok_or_else(|| failure!(Refused, "unexpected name for {spelling}: {}", Quoted(&name)))?;
                    (first, last) = (first.min(day), last.max(day));
                    Ok(())
                },
            )?;
            if first == last {
                return Ok(first);
            }
            require!(
                patience.wait(),
                Refused,
                "{spelling} is {first} on one node and {last} on another; check their clocks and signin.timezone"
            );
        }
    }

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

/// The start of the longest range that ends today.
pub fn first_readable(today: Day) -> Day {
    Day::FIRST.max(today - (MAX_DAYS - 1))
}

/// A user in a reply, which is a number or, with an ID map, any bytes.
pub fn user_text(user: Value) -> Result<Vec<u8>> {
    match user {
        Value::Int(number) => Ok(number.to_string().into()),
        text => Ok(from_redis_value(text)?),
    }
}

impl Failure {
    fn in_bucket(self, bucket: Option<Bucket>) -> Self {
        match bucket {
            Some(bucket) => self.about(format_args!("bucket {}", bucket.index)),
            None => self,
        }
    }
}
