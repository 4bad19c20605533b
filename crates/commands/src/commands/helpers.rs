//! Commands that tell an application where things are.

use signin_engine::bucket::{self, MAX_USER};
use signin_engine::day::Span;
use signin_engine::keys::User;
use signin_engine::pattern::Template;
use signin_engine::shard;
use signin_engine::slot::slot;
use signin_engine::text::number;
use signin_engine::{Result, ensure};

use crate::call::Call;
use crate::dataset::{Dataset, Numbering, Uses, plain_key};
use crate::declaration::{Declaration, Effect};
use crate::keyspace::Keyspace;
use crate::options::Words;
use crate::reply::Reply;
use crate::request::{Read, Request};
use crate::syntax::{CLOCK, HISTORY, MAX_USERS, NUMBERING, Opt, RANGE, Value, WHO};
use crate::users::{check_user_text, parse_texts};

/// `SIGNIN.KEYS`.
pub struct Keys<'a> {
    dataset: Dataset<'a>,
    range: Span,
    user_texts: Words<'a>,
    is_batch: bool,
}

impl<'a> Request<'a> for Keys<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.KEYS",
        summary: "Names the keys that a range of days covers.",
        complexity: "O(K), where K is the number of keys",
        effect: Effect::Reads,
        key: "pattern",
        values: RANGE,
        options: &[WHO, CLOCK, HISTORY, NUMBERING],
        report: None,
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let dataset = Dataset::parse(call, keyspace, Uses::NAMING_KEYS)?;
        // A roster's names need no user, but one is accepted, so that the same options serve here and elsewhere.
        let takes_user = dataset.keys.pattern.has_user() || dataset.keys.are_rosters() && call.options.has_any(WHO);
        Ok(Self {
            user_texts: parse_texts(call, takes_user)?,
            range: dataset.parse_range(call)?,
            is_batch: call.options.has(Opt::Users),
            dataset,
        })
    }
}

impl Read for Keys<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let keys = &self.dataset.keys;
        let periods: Vec<_> = keys.covering(self.range).collect();
        Reply::check_size(periods.len() * self.user_texts.len(), 0)?;
        if self.is_batch {
            reply.array(self.user_texts.len());
        }
        for text in self.user_texts {
            reply.array(periods.len());
            for period in &periods {
                keys.with_name(*period, User { text, ..User::UNNAMED }, |name| reply.text(name));
                reply.pace(keyspace).await?;
            }
        }
        Ok(())
    }
}

/// `SIGNIN.BUCKET`.
pub struct Bucket<'a> {
    template: &'a [u8],
    user: u64,
    size: u64,
}

impl<'a> Request<'a> for Bucket<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.BUCKET",
        summary: "Finds the bucket of a user, with its key pattern, bit and slot.",
        complexity: "O(1)",
        effect: Effect::Reads,
        key: "template",
        values: &[Value::Integer("user"), Value::Integer("size")],
        options: &[],
        report: None,
    };
    const USES_DEFINITION: bool = false;

    fn parse(call: &Call<'a>, _: &impl Keyspace) -> Result<Self> {
        Ok(Self {
            template: call.key,
            user: number(call.values[0], 0..=MAX_USER).map_err(|error| error.about("user"))?,
            size: bucket::Bucket::parse_size(call.values[1])?,
        })
    }
}

impl Read for Bucket<'_> {
    async fn answer(&mut self, _: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let bucket = bucket::Bucket::of(self.user, self.size);
        let pattern = bucket.fill(self.template)?;
        reply.map(4);
        reply.field("key").text(&pattern);
        reply.field("bucket").integer(bucket.index);
        reply.field("offset").integer(bucket.bit(self.user)?);
        reply.field("slot").integer(slot(&pattern));
        Ok(())
    }
}

/// `SIGNIN.SHARD`.
pub struct Shard<'a> {
    template: Template<'a>,
    shard: shard::Shard,
}

impl<'a> Request<'a> for Shard<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.SHARD",
        summary: "Finds the shard of a user, with its key pattern and slot.",
        values: &[Value::Text("user"), Value::Integer("count")],
        ..Bucket::DECLARATION
    };
    const USES_DEFINITION: bool = false;

    fn parse(call: &Call<'a>, _: &impl Keyspace) -> Result<Self> {
        check_user_text(call.values[0])?;
        let shard = shard::Shard::of(call.values[0], shard::Shard::parse_count(call.values[1])?);
        Ok(Self { template: Template::parse(call.key)?, shard })
    }
}

impl Read for Shard<'_> {
    async fn answer(&mut self, _: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let pattern = self.template.fill(self.shard.index)?;
        reply.map(3);
        reply.field("key").text(&pattern);
        reply.field("shard").integer(self.shard.index);
        reply.field("slot").integer(slot(&pattern));
        Ok(())
    }
}

/// `SIGNIN.ID`.
pub struct Id<'a> {
    numbering: Numbering<'a>,
    users: Vec<User<'a>>,
}

impl<'a> Request<'a> for Id<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.ID",
        summary: "Returns the bits that an ID map has given to users.",
        complexity: "O(1) for each user",
        effect: Effect::Reads,
        key: "map",
        values: &[Value::Many("user")],
        options: &[],
        report: None,
    };
    const USES_DEFINITION: bool = false;

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        ensure!(call.values.len() <= MAX_USERS, "the limit is {MAX_USERS} users a call");
        call.values.iter().try_for_each(|text| check_user_text(text))?;
        Ok(Self {
            numbering: Numbering::Map { name: plain_key(call, keyspace, call.key)?.into(), shard: None },
            users: call.values.iter().map(|text| User { text, ..User::UNNAMED }).collect(),
        })
    }
}

impl Read for Id<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        self.numbering.reader(keyspace).look_up(&mut self.users).await?;
        reply.array(self.users.len());
        for user in &self.users {
            reply.integer_or_nil(Some(user.bit).filter(|bit| *bit != User::NO_BIT));
        }
        Ok(())
    }
}
