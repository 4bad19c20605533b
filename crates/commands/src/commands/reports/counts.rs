//! Reports that count the users of one range of days.

use signin_engine::day::Span;
use signin_engine::source::cost;
use signin_engine::{Result, tiers};

use crate::audience::{Audience, PER_BYTE};
use crate::call::Call;
use crate::dataset::Uses;
use crate::declaration::{Declaration, Effect, Merge, Report, RowShape};
use crate::keyspace::Keyspace;
use crate::reply::Reply;
use crate::request::{Read, Request};
use crate::syntax::{AUDIENCE, CLOCK, NUMBERING, Opt, RANGE, SPLIT};

/// `SIGNIN.ACTIVE`.
pub struct Active<'a> {
    audience: Audience<'a>,
    range: Span,
}

impl<'a> Request<'a> for Active<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.ACTIVE",
        summary: "Counts the distinct users who checked in: DAU, WAU, MAU.",
        complexity: PER_BYTE,
        effect: Effect::Reads,
        key: "pattern",
        values: RANGE,
        options: &[SPLIT, AUDIENCE, CLOCK, NUMBERING],
        report: Some(Report::new(&["users"], RowShape::Single, Merge::Sum)),
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let audience = Audience::parse(call, keyspace, Uses::COUNTING)?;
        Ok(Self { range: audience.dataset.parse_range(call)?, audience })
    }
}

impl Read for Active<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let counts = self.audience.query(keyspace, async |users| users.active(self.range).await).await?;
        self.audience.begin_replies(reply, counts).into_iter().for_each(|users| reply.integer(users));
        Ok(())
    }
}

/// `SIGNIN.TIERS`.
pub struct Tiers<'a> {
    audience: Audience<'a>,
    range: Span,
    tiers: tiers::Tiers<'a>,
}

impl<'a> Request<'a> for Tiers<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.TIERS",
        summary: "Counts the users in each activity tier.",
        complexity: PER_BYTE,
        effect: Effect::Reads,
        key: "pattern",
        values: RANGE,
        options: &[&[Opt::Levels], SPLIT, AUDIENCE, CLOCK, NUMBERING],
        report: Some(Report::new(&["tier", "users"], RowShape::Pairs, Merge::Sum)),
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let audience = Audience::parse(call, keyspace, Uses::COUNTING)?;
        let range = audience.dataset.parse_range(call)?;
        Ok(Self { audience, range, tiers: call.tiers(range.len())? })
    }
}

impl Read for Tiers<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let numbering = self.audience.dataset.reader(keyspace);
        let population = self.audience.population(&numbering);
        for users_by_days in self.audience.begin_replies(reply, population.frequency(self.range).await?) {
            let mut sizes = vec![0; self.tiers.names().count()];
            for (days, users) in (0..).zip(&users_by_days) {
                sizes[self.tiers.rank(days)] += users;
            }
            reply.map(sizes.len());
            for (rank, (name, users)) in self.tiers.names().zip(sizes).enumerate() {
                // The inactive users can only be counted if something says who exists.
                let is_known = rank > 0 || population.says_who_exists();
                reply.field(name).integer_or_nil(is_known.then_some(users));
            }
            keyspace.spend(users_by_days.len() * cost::STEP);
            reply.pace(keyspace).await?;
        }
        Ok(())
    }
}

/// `SIGNIN.FREQUENCY`.
pub struct Frequency<'a> {
    audience: Audience<'a>,
    range: Span,
}

impl<'a> Request<'a> for Frequency<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.FREQUENCY",
        summary: "Counts the users who checked in on exactly 1, 2, 3... days.",
        report: Some(Report::new(&["days", "users"], RowShape::Numbered, Merge::Sum)),
        ..Active::DECLARATION
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let Active { audience, range } = Active::parse(call, keyspace)?;
        audience.check_split_size(range.len())?;
        Ok(Self { audience, range })
    }
}

impl Read for Frequency<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let counts = self.audience.query(keyspace, async |users| users.frequency(self.range).await).await?;
        for users_by_days in self.audience.begin_replies(reply, counts) {
            reply.array(self.range.len());
            for days in 1..=self.range.len() {
                reply.integer(users_by_days.get(days).copied().unwrap_or(0));
                reply.pace(keyspace).await?;
            }
        }
        Ok(())
    }
}
