//! The report on users who take several steps in order.

use signin_engine::day::Span;
use signin_engine::pattern::Pattern;
use signin_engine::{Result, ensure, population};

use crate::audience::Audience;
use crate::call::Call;
use crate::dataset::Uses;
use crate::declaration::{Declaration, Effect, Merge, Report, RowShape};
use crate::keyspace::Keyspace;
use crate::reply::Reply;
use crate::request::{Read, Request};
use crate::syntax::{AUDIENCE, CLOCK, NUMBERING, Opt, RANGE, SPLIT};

/// The days that a user has for all steps, without `WITHIN` and at most.
const DEFAULT_WITHIN: u64 = 7;
const MAX_WITHIN: u64 = 365;

/// `SIGNIN.FUNNEL`.
pub struct Funnel<'a> {
    audience: Audience<'a>,
    /// The days on which the first step counts.
    range: Span,
    /// The rosters of the second step and the later ones.
    steps: Vec<Pattern<'a>>,
    within: i32,
}

impl<'a> Request<'a> for Funnel<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.FUNNEL",
        summary: "Counts the users who reach each of several steps, in order and in time.",
        complexity: "O(N log W), where N is the size of the rosters that are read and W is WITHIN",
        effect: Effect::Reads,
        key: "pattern",
        values: RANGE,
        options: &[&[Opt::Step, Opt::Within, Opt::Until], SPLIT, AUDIENCE, CLOCK, NUMBERING],
        report: Some(Report::new(&["step", "users"], RowShape::Numbered, Merge::Sum)),
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let audience = Audience::parse(call, keyspace, Uses::COUNTING)?;
        let range = audience.parse_range_until(call, audience.dataset.parse_day_option(call, Opt::Until)?)?;
        let steps = call.options.each(Opt::Step, Pattern::parse)?;
        ensure!(!steps.is_empty(), "give at least one STEP pattern; the call's own pattern is the first step");
        let within = call.options.number(Opt::Within, 0..=MAX_WITHIN)?.unwrap_or(DEFAULT_WITHIN) as i32;
        Ok(Self { audience, range, steps, within })
    }
}

impl Read for Funnel<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let query = population::Funnel { range: self.range, steps: &self.steps, within: self.within };
        let funnels = self.audience.query(keyspace, async |users| users.funnel(&query).await).await?;
        for counts in self.audience.begin_replies(reply, funnels) {
            reply.array(counts.len());
            counts.into_iter().for_each(|users| reply.integer(users));
        }
        Ok(())
    }
}
