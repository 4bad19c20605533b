//! Leaderboards, by streak or by the days of a range: who leads, and where a user stands.

use signin_engine::Result;
use signin_engine::population::{Population, Score};
use signin_engine::text::number;

use crate::audience::{Audience, PER_BYTE};
use crate::call::Call;
use crate::dataset::Uses;
use crate::declaration::{Declaration, Effect, Merge, Report, RowShape};
use crate::keyspace::Keyspace;
use crate::options::Options;
use crate::reply::Reply;
use crate::request::{Read, Request};
use crate::syntax::{AUDIENCE, CLOCK, HISTORY, MAX_USERS, NUMBERING, Opt, STREAK_RULES, Value, WHO};
use crate::users::Users;

/// Reads who is on a board, and what they are ranked by.
fn parse_board<'a>(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<(Audience<'a>, Score<'a>)> {
    let Some(range) = call.options.words(Opt::Range) else {
        let audience = Audience::parse(call, keyspace, Uses::LISTING.with_excuses(true))?;
        let score = audience.parse_streak_score(call)?;
        return Ok((audience, score));
    };
    call.options.reject(STREAK_RULES, "is a streak rule, and RANGE ranks by days in place of streaks")?;
    let audience = Audience::parse(call, keyspace, Uses::LISTING)?;
    let days = audience.dataset.timeline.parse_range(range[0], range[1]).map_err(|error| error.about("RANGE"))?;
    Ok((audience, Score::Days(days)))
}

/// `SIGNIN.TOP`.
pub struct Top<'a> {
    audience: Audience<'a>,
    score: Score<'a>,
    /// The most users to list.
    size: usize,
}

impl<'a> Request<'a> for Top<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.TOP",
        summary: "Returns the users with the longest streaks, or the most days in a range.",
        complexity: PER_BYTE,
        effect: Effect::Reads,
        key: "pattern",
        values: &[Value::Integer("n")],
        options: &[&[Opt::Range], STREAK_RULES, AUDIENCE, CLOCK, HISTORY, NUMBERING],
        report: Some(Report {
            further_columns: score_column,
            ..Report::new(&["user"], RowShape::UserRows, Merge::Best)
        }),
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let (audience, score) = parse_board(call, keyspace)?;
        let size = number(call.values[0], 1..=MAX_USERS as u64).map_err(|error| error.about("n"))? as usize;
        Ok(Self { audience, score, size })
    }
}

fn score_column(options: &Options) -> Result<Vec<String>> {
    Ok(vec![if options.has(Opt::Range) { "days" } else { "streak" }.into()])
}

impl Read for Top<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let numbering = self.audience.dataset.reader(keyspace);
        let top = async |users: Population<_>| users.top(self.size, &self.score).await;
        let leaders = self.audience.query_to_list(&numbering, top).await?;
        let (bits, scores): (Vec<_>, Vec<_>) = leaders.into_iter().unzip();
        numbering.list_users(reply, &bits, Some(&scores)).await
    }
}

/// `SIGNIN.RANK`.
pub struct Rank<'a> {
    audience: Audience<'a>,
    score: Score<'a>,
    users: Users<'a>,
}

impl<'a> Request<'a> for Rank<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.RANK",
        summary: "Returns a user's place among everyone, by streak or by days in a range.",
        values: &[],
        options: &[WHO, &[Opt::Range], STREAK_RULES, AUDIENCE, CLOCK, HISTORY, NUMBERING],
        report: Some(Report::new(&["user", "rank", "score", "ranked"], RowShape::UserRows, Merge::Ranks)),
        ..Top::DECLARATION
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let (audience, score) = parse_board(call, keyspace)?;
        Ok(Self { users: Users::parse(call, &audience.dataset)?, audience, score })
    }
}

impl Read for Rank<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let numbering = self.audience.dataset.reader(keyspace);
        numbering.look_up(&mut self.users.list).await?;
        let standings = self.audience.population(&numbering).rank(&self.score, &self.users.list).await?;
        self.users.begin_reply(reply);
        for standing in standings {
            reply.map(3);
            reply.field("rank").integer_or_nil(standing.rank);
            reply.field("score").integer(standing.score);
            reply.field("ranked").integer(standing.ranked);
            reply.pace(keyspace).await?;
        }
        Ok(())
    }
}
