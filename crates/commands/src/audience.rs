//! What every report about everyone begins with: rosters, and who counts in them.

use signin_engine::day::{Day, Span};
use signin_engine::pattern::{Layout, Pattern};
use signin_engine::population::{Hardware, PerGroup, Population, Rows, Score, check_split_size};
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

use crate::call::Call;
use crate::dataset::{Dataset, NumberingReader, Uses, plain_key};
use crate::keyspace::Keyspace;
use crate::options::Words;
use crate::reply::Reply;
use crate::syntax::Opt;

/// The complexity of most reports.
pub const PER_BYTE: &str = "O(N), where N is the size of the rosters that are read";

/// The most keys in all of a call's `ANYOF` options together. They are opened without a pause.
const MAX_FILTER_KEYS: usize = 512;

/// The users of a dataset's rosters who are in every filter and in no exclusion.
pub struct Audience<'a> {
    pub dataset: Dataset<'a>,
    /// The keys of each `FILTER` and `ANYOF`.
    filters: Vec<Words<'a>>,
    exclusions: Vec<&'a [u8]>,
    /// The keys of `SPLIT`, each of which gets a reply of its own.
    split: Words<'a>,
    /// Days outside are taken as empty: those before `SINCE`, and those after `UNTIL` or today.
    pub known_days: Span,
    hardware: &'a Hardware,
}

impl<'a> Audience<'a> {
    pub fn parse(call: &Call<'a>, keyspace: &impl Keyspace, uses: Uses) -> Result<Self> {
        check_is_roster(call.key)?;
        call.options.get(Opt::Cohort, check_is_roster)?;
        call.options.each(Opt::Step, check_is_roster)?;
        call.options.each(Opt::In, check_is_roster)?;
        let dataset = Dataset::parse(call, keyspace, uses)?;
        ensure!(
            !dataset.excuses.iter().any(|keys| keys.pattern.has_user()),
            "EXCUSE, in the call or in its definition, can't have %u in a report about everyone; keep freezes in rosters, as in freeze:%Y%m%d"
        );
        let today = dataset.clock().today();
        let since = dataset.parse_day_option(call, Opt::Since)?.unwrap_or(Day::FIRST);
        let until = dataset.parse_day_option(call, Opt::Until)?.unwrap_or(today);
        let filter_keys: usize = call.options.all(Opt::AnyOf).map(<[_]>::len).sum();
        ensure!(
            filter_keys <= MAX_FILTER_KEYS,
            "ANYOF: {filter_keys} keys in all are over the limit of {MAX_FILTER_KEYS}"
        );
        let filters = [plain_keys(call, keyspace, Opt::Filter)?, plain_keys(call, keyspace, Opt::AnyOf)?].concat();
        Ok(Self {
            dataset,
            filters,
            split: plain_keys(call, keyspace, Opt::Split)?.pop().unwrap_or_default(),
            exclusions: call.options.each(Opt::Exclude, |name| plain_key(call, keyspace, name))?,
            known_days: Span::new(since, until.min(today)),
            hardware: &call.settings.hardware,
        })
    }

    /// Reads the rows of a table: the periods of the call's range that begin by `last_day`.
    pub fn parse_rows(&self, call: &Call, last_day: Option<Day>) -> Result<Rows> {
        Ok(Rows::new(self.parse_range_until(call, last_day)?, call.period()?, self.dataset.clock()))
    }

    /// Reads the call's range, without the days after `last_day`. That may leave none.
    pub fn parse_range_until(&self, call: &Call, last_day: Option<Day>) -> Result<Span> {
        let range = self.dataset.parse_range(call)?;
        Ok(Span::new(range.first, last_day.map_or(range.last, |day| day.min(range.last))))
    }

    /// Refuses a split that is too large for a report whose reply has so many `values`.
    pub fn check_split_size(&self, values: usize) -> Result<()> {
        check_split_size(self.split.len(), values)
    }

    /// Begins the array that holds the replies of a split, if there is one. The caller adds a reply for each answer.
    pub fn begin_replies<T>(&self, reply: &mut Reply, answers: PerGroup<T>) -> PerGroup<T> {
        if !self.split.is_empty() {
            reply.array(answers.len());
        }
        answers
    }

    /// Reads the streak rules, as the score that they give each user.
    pub fn parse_streak_score(&self, call: &Call) -> Result<Score<'a>> {
        Ok(Score::Streak { streak: self.dataset.parse_streak(call)?, excuses: self.dataset.excuses.clone() })
    }

    /// The engine's view of these users, whose methods are the queries.
    pub fn population<'p, K: Keyspace>(&'p self, numbering: &'p NumberingReader<K>) -> Population<'p, K> {
        Population {
            source: numbering.keyspace,
            hardware: self.hardware,
            clock: self.dataset.clock(),
            pattern: &self.dataset.keys.pattern,
            filters: &self.filters,
            exclusions: &self.exclusions,
            split: self.split,
            roster_check: numbering.check_for_everyone(),
            known: self.known_days,
            summaries: numbering.keyspace.summaries(),
        }
    }

    /// Runs a query that lists some of these users. Those whom the ID map has forgotten have no name, and are left out.
    pub async fn query_to_list<K: Keyspace, R>(
        &self,
        numbering: &NumberingReader<'_, K>,
        query: impl AsyncFnOnce(Population<K>) -> Result<R>,
    ) -> Result<R> {
        let forgotten = numbering.forgotten_users()?;
        let exclusions: Vec<_> = self.exclusions.iter().copied().chain(forgotten.as_deref()).collect();
        query(Population { exclusions: &exclusions, ..self.population(numbering) }).await
    }

    /// Runs a query on these users.
    pub async fn query<K: Keyspace, R>(&self, keyspace: &K, query: impl AsyncFnOnce(Population<K>) -> R) -> R {
        query(self.population(&self.dataset.reader(keyspace))).await
    }
}

/// The keys of each time that `option` was given.
fn plain_keys<'a>(call: &Call<'a>, keyspace: &impl Keyspace, option: Opt) -> Result<Vec<Words<'a>>> {
    for name in call.options.all(option).flatten() {
        plain_key(call, keyspace, name).map_err(|error| error.about(option.keyword()))?;
    }
    Ok(call.options.all(option).collect())
}

fn check_is_roster(text: &[u8]) -> Result<()> {
    ensure!(
        Pattern::parse(text)?.layout() == Layout::Roster,
        "{} is not a roster; this needs a key a day, with %Y, %m and %d (or %F, or %Y and %j), as in sign:%Y%m%d",
        Quoted(text)
    );
    Ok(())
}
