//! The users who meet conditions on their days, counted or listed.

use signin_engine::clock::Timeline;
use signin_engine::population::{Condition, Population};
use signin_engine::text::{Quoted, decimal};
use signin_engine::{Result, ensure, error};

use crate::audience::{Audience, PER_BYTE};
use crate::call::Call;
use crate::dataset::Uses;
use crate::declaration::{Declaration, Effect, Merge, Report, RowShape};
use crate::keyspace::Keyspace;
use crate::options::Words;
use crate::reply::Reply;
use crate::request::{Read, Request};
use crate::syntax::{AUDIENCE, CLOCK, MAX_USERS, NUMBERING, Opt, Value};

/// The users on a page of a scan without `COUNT`.
const DEFAULT_PAGE_SIZE: u64 = 1000;

/// `SIGNIN.SEGMENT`.
pub struct Segment<'a> {
    pub audience: Audience<'a>,
    pub conditions: Vec<Condition>,
}

impl<'a> Request<'a> for Segment<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.SEGMENT",
        summary: "Counts the users whose days meet every condition.",
        complexity: PER_BYTE,
        effect: Effect::Reads,
        key: "pattern",
        values: &[],
        options: &[&[Opt::Days], AUDIENCE, CLOCK, NUMBERING],
        report: Some(Report::new(&["users"], RowShape::Single, Merge::Sum)),
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        Self::parse_for(call, keyspace, Uses::COUNTING)
    }
}

impl<'a> Segment<'a> {
    fn parse_for(call: &Call<'a>, keyspace: &impl Keyspace, uses: Uses) -> Result<Self> {
        let audience = Audience::parse(call, keyspace, uses)?;
        ensure!(call.options.has(Opt::Days), "give at least one DAYS from to min max");
        let conditions = call.options.all(Opt::Days).map(|words| parse_condition(&audience.dataset.timeline, words));
        let conditions = conditions.collect::<Result<_>>().map_err(|error| error.about("DAYS"))?;
        Ok(Self { audience, conditions })
    }
}

/// Reads `from to min max`.
fn parse_condition(timeline: &Timeline, words: Words) -> Result<Condition> {
    let days = |text, name| {
        decimal(text).ok_or_else(|| error!("{name} is {}; give a number of days, or inf for max", Quoted(text)))
    };
    let least = days(words[2], "min")?;
    let unbounded = words[3].strip_prefix(b"+").unwrap_or(words[3]).eq_ignore_ascii_case(b"inf");
    let most = if unbounded { u64::MAX } else { days(words[3], "max")? };
    ensure!(least <= most, "min {least} is over max {most}");
    Ok(Condition { span: timeline.parse_range(words[0], words[1])?, least: least as usize, most: most as usize })
}

impl Read for Segment<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        reply.integer(self.audience.query(keyspace, async |users| users.segment(&self.conditions).await).await?);
        Ok(())
    }
}

/// `SIGNIN.SCAN`.
pub struct Scan<'a> {
    segment: Segment<'a>,
    /// The first bit to look at.
    cursor: u64,
    page_size: usize,
}

impl<'a> Request<'a> for Scan<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.SCAN",
        summary: "Lists the users whose days meet every condition, a page at a time.",
        complexity: "O(N) for all pages together, where N is the size of the rosters that are read",
        effect: Effect::Reads,
        key: "pattern",
        values: &[Value::Integer("cursor")],
        options: &[&[Opt::Days, Opt::Count], AUDIENCE, CLOCK, NUMBERING],
        report: Some(Report::new(&["user"], RowShape::UserPages, Merge::Concatenate)),
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let cursor = decimal(call.values[0]).ok_or_else(|| {
            error!("invalid cursor {}; start with 0, then give what the last page returned", Quoted(call.values[0]))
        })?;
        let page_size = call.options.number(Opt::Count, 1..=MAX_USERS as u64)?.unwrap_or(DEFAULT_PAGE_SIZE) as usize;
        Ok(Self { segment: Segment::parse_for(call, keyspace, Uses::LISTING)?, cursor, page_size })
    }
}

impl Read for Scan<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let Segment { audience, conditions } = &self.segment;
        let numbering = audience.dataset.reader(keyspace);
        // The user after the page is the next cursor, so no page but the first can be empty.
        let scan = async |users: Population<_>| users.scan(conditions, self.cursor, self.page_size + 1).await;
        let bits = audience.query_to_list(&numbering, scan).await?;
        let (page, next) = bits.split_at(self.page_size.min(bits.len()));
        reply.array(2);
        reply.text(next.first().unwrap_or(&0).to_string());
        numbering.list_users(reply, page, None).await
    }
}
