//! Reads about one user, or about each of a batch.

use signin_engine::Result;
use signin_engine::clock::Timeline;
use signin_engine::day::{Span, spell_all};
use signin_engine::tiers::Tiers;
use signin_engine::user::{self, Count, Question, ask, ask_one};

use crate::call::Call;
use crate::dataset::{Dataset, Uses};
use crate::declaration::{Declaration, Effect};
use crate::keyspace::Keyspace;
use crate::reply::Reply;
use crate::request::{Read, Request};
use crate::syntax::{CLOCK, HISTORY, NUMBERING, Opt, PERIOD, RANGE, STREAK_RULES, WHO};
use crate::users::Users;

/// The complexity of most commands about one user.
pub const PER_KEY: &str = "O(K) for each user, where K is the number of keys that the days cover";

/// Answers that are written between two chances to pause.
const ANSWERS_AT_ONCE: usize = 64;

/// Asks each user the question, and replies with what `write` makes of each answer.
#[inline]
async fn answer_each<Q: Question>(
    dataset: &Dataset<'_>,
    users: &mut Users<'_>,
    question: &Q,
    keyspace: &impl Keyspace,
    reply: &mut Reply,
    write: impl Fn(&mut Reply, &Q::State),
) -> Result<()> {
    let numbering = dataset.reader(keyspace);
    if dataset.numbering.map_name().is_some() {
        numbering.look_up(&mut users.list).await?;
    }
    let records = dataset.records(numbering.check_for_named_users());
    if !users.is_batch {
        let answer = ask_one(keyspace, &records, users.list[0], question).await?;
        write(reply, &answer);
        return Ok(());
    }
    let answers = ask(keyspace, &records, &users.list, question).await?;
    users.begin_reply(reply);
    for answers in answers.chunks(ANSWERS_AT_ONCE) {
        answers.iter().for_each(|answer| write(reply, answer));
        reply.pace(keyspace).await?;
    }
    Ok(())
}

/// `SIGNIN.CHECKED`, which counts the days of a range of one.
pub struct Checked<'a>(RangeCount<'a>);

impl<'a> Request<'a> for Checked<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.CHECKED",
        summary: "Tells whether a user checked in on a day.",
        complexity: "O(1) for each user",
        effect: Effect::Reads,
        key: "pattern",
        values: &[],
        options: &[WHO, &[Opt::Day], CLOCK, HISTORY, NUMBERING],
        report: None,
    };

    #[inline]
    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let dataset = Dataset::parse(call, keyspace, Uses::READING_USERS)?;
        let count = Count(Span::one(dataset.parse_day(call)?));
        Ok(Self(RangeCount { count, users: Users::parse(call, &dataset)?, dataset }))
    }
}

impl Read for Checked<'_> {
    #[inline]
    fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> impl Future<Output = Result<()>> {
        self.0.answer(keyspace, reply)
    }
}

/// `SIGNIN.RANGECOUNT`.
pub struct RangeCount<'a> {
    dataset: Dataset<'a>,
    users: Users<'a>,
    count: Count,
}

impl<'a> Request<'a> for RangeCount<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.RANGECOUNT",
        summary: "Counts the days on which a user checked in.",
        complexity: PER_KEY,
        effect: Effect::Reads,
        key: "pattern",
        values: RANGE,
        options: &[WHO, CLOCK, HISTORY, NUMBERING],
        report: None,
    };

    #[inline]
    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let dataset = Dataset::parse(call, keyspace, Uses::READING_USERS)?;
        Ok(Self { count: Count(dataset.parse_range(call)?), users: Users::parse(call, &dataset)?, dataset })
    }
}

impl Read for RangeCount<'_> {
    #[inline]
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        answer_each(&self.dataset, &mut self.users, &self.count, keyspace, reply, |reply, count| {
            reply.integer(count.days);
        })
        .await
    }
}

/// `SIGNIN.TIER`.
pub struct Tier<'a> {
    dataset: Dataset<'a>,
    users: Users<'a>,
    count: Count,
    tiers: Tiers<'a>,
}

impl<'a> Request<'a> for Tier<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.TIER",
        summary: "Returns a user's activity tier and number of days.",
        complexity: PER_KEY,
        effect: Effect::Reads,
        key: "pattern",
        values: RANGE,
        options: &[WHO, &[Opt::Levels], CLOCK, HISTORY, NUMBERING],
        report: None,
    };

    #[inline]
    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let dataset = Dataset::parse(call, keyspace, Uses::READING_USERS)?;
        let range = dataset.parse_range(call)?;
        Ok(Self { count: Count(range), tiers: call.tiers(range.len())?, users: Users::parse(call, &dataset)?, dataset })
    }
}

impl Read for Tier<'_> {
    #[inline]
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        answer_each(&self.dataset, &mut self.users, &self.count, keyspace, reply, |reply, count| {
            reply.array(2);
            reply.text(self.tiers.name(count.days));
            reply.integer(count.days);
        })
        .await
    }
}

/// `SIGNIN.STREAK`.
pub struct Streak<'a> {
    dataset: Dataset<'a>,
    users: Users<'a>,
    question: user::Streak,
}

impl<'a> Request<'a> for Streak<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.STREAK",
        summary: "Returns a user's streak of days, weeks or months.",
        complexity: "O(K) for each user, where K is the number of keys that the streak covers",
        effect: Effect::Reads,
        key: "pattern",
        values: &[],
        options: &[WHO, STREAK_RULES, CLOCK, HISTORY, NUMBERING],
        report: None,
    };

    #[inline]
    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let dataset = Dataset::parse(call, keyspace, Uses::READING_USERS.with_excuses(true))?;
        Ok(Self { question: dataset.parse_streak(call)?, users: Users::parse(call, &dataset)?, dataset })
    }
}

impl Read for Streak<'_> {
    #[inline]
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        answer_each(&self.dataset, &mut self.users, &self.question, keyspace, reply, |reply, streak| {
            reply.integer(streak.length);
        })
        .await
    }
}

/// `SIGNIN.STATS`.
pub struct Stats<'a> {
    dataset: Dataset<'a>,
    users: Users<'a>,
    question: user::Stats,
}

impl<'a> Request<'a> for Stats<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.STATS",
        summary: "Returns a user's total, first and last day, and current and longest streak.",
        complexity: PER_KEY,
        effect: Effect::Reads,
        key: "pattern",
        values: RANGE,
        options: &[
            WHO,
            &[Opt::Grace, Opt::Excuse, Opt::Rest, Opt::Gap],
            PERIOD,
            &[Opt::Min],
            CLOCK,
            HISTORY,
            NUMBERING,
        ],
        report: None,
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let dataset = Dataset::parse(call, keyspace, Uses::READING_USERS.with_excuses(true))?;
        let today = dataset.timeline.past().last;
        let question = user::Stats::new(dataset.parse_range(call)?, today, dataset.parse_rules(call)?);
        Ok(Self { question, users: Users::parse(call, &dataset)?, dataset })
    }
}

impl Read for Stats<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let timeline = &self.dataset.timeline;
        answer_each(&self.dataset, &mut self.users, &self.question, keyspace, reply, |reply, stats| {
            reply.map(7);
            reply.field("days").integer(stats.all.days);
            reply.field("first").day(timeline, stats.all.ends.map(|ends| ends.first));
            reply.field("last").day(timeline, stats.all.ends.map(|ends| ends.last));
            reply.field("streak").integer(stats.current.length);
            reply.field("longest").integer(stats.longest.days);
            reply.field("longest-from").day(timeline, stats.longest.ends.map(|ends| ends.first));
            reply.field("longest-to").day(timeline, stats.longest.ends.map(|ends| ends.last));
        })
        .await
    }
}

/// `SIGNIN.CALENDAR`.
pub struct Calendar<'a> {
    dataset: Dataset<'a>,
    users: Users<'a>,
    range: Span,
    /// Whether the reply is a digit for every day, and not a list of days.
    as_digits: bool,
}

impl<'a> Request<'a> for Calendar<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.CALENDAR",
        summary: "Lists the days on which a user checked in.",
        complexity: "O(D) for each user, where D is the number of days",
        effect: Effect::Reads,
        key: "pattern",
        values: RANGE,
        options: &[WHO, &[Opt::Bits], CLOCK, HISTORY, NUMBERING],
        report: None,
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let dataset = Dataset::parse(call, keyspace, Uses::READING_USERS)?;
        let range = dataset.parse_range(call)?;
        let users = Users::parse(call, &dataset)?;
        let as_digits = call.options.has(Opt::Bits);
        if as_digits {
            Reply::check_size(users.list.len(), users.list.len() * range.len())?;
        }
        Ok(Self { dataset, users, range, as_digits })
    }
}

impl Read for Calendar<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let Self { dataset, users, range, as_digits } = self;
        let numbering = dataset.reader(keyspace);
        numbering.look_up(&mut users.list).await?;
        let mut calendar = user::Calendar::new(keyspace, *range, users.list.len())?;
        ask(keyspace, &dataset.records(numbering.check_for_named_users()), &users.list, &calendar.question()).await?;

        let mut digits = vec![b'0'; if *as_digits { range.len() } else { 0 }];
        users.begin_reply(reply);
        for user in 0..users.list.len() {
            if *as_digits {
                digits.fill(b'0');
                calendar.days(user).for_each(|day| digits[(day - range.first) as usize] = b'1');
                reply.text(&digits);
            } else {
                reply.array(calendar.count(user));
                match dataset.timeline {
                    Timeline::Dates(_) => spell_all(calendar.days(user)).for_each(|date| reply.text(date)),
                    Timeline::Offsets => calendar.days(user).for_each(|offset| reply.integer(offset.0)),
                }
            }
            keyspace.spend(range.len());
            reply.pace(keyspace).await?;
        }
        Ok(())
    }
}
