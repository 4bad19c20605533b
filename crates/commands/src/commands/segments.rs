//! The users who meet conditions on their days and streaks, counted or listed.

use signin_engine::day::Day;
use signin_engine::pattern::Pattern;
use signin_engine::population::{Condition, Population, Score};
use signin_engine::text::{Quoted, decimal};
use signin_engine::{Error, Result, ensure, error};

use crate::audience::{Audience, PER_BYTE};
use crate::call::Call;
use crate::dataset::Uses;
use crate::declaration::{Declaration, Effect, Merge, Report, RowShape};
use crate::keyspace::Keyspace;
use crate::options::Words;
use crate::reply::Reply;
use crate::request::{Read, Request};
use crate::syntax::{AUDIENCE, CLOCK, CONDITIONS, HISTORY, MAX_USERS, NUMBERING, Opt, SPLIT, STREAK_RULES, Value};

/// The users on a page of a scan without `COUNT`.
const DEFAULT_PAGE_SIZE: u64 = 1000;

/// `SIGNIN.SEGMENT`.
pub struct Segment<'a> {
    pub audience: Audience<'a>,
    pub conditions: Vec<Condition<'a>>,
}

impl<'a> Request<'a> for Segment<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.SEGMENT",
        summary: "Counts the users whose days meet every condition.",
        complexity: PER_BYTE,
        effect: Effect::Reads,
        key: "pattern",
        values: &[],
        options: &[CONDITIONS, STREAK_RULES, SPLIT, AUDIENCE, CLOCK, HISTORY, NUMBERING],
        report: Some(Report::new(&["users"], RowShape::Single, Merge::Sum)),
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        Self::parse_for(call, keyspace, Uses::COUNTING)
    }
}

impl<'a> Segment<'a> {
    fn parse_for(call: &Call<'a>, keyspace: &impl Keyspace, uses: Uses) -> Result<Self> {
        let options = &call.options;
        let mut audience = Audience::parse(call, keyspace, uses.with_excuses(options.has(Opt::Streak)))?;
        ensure!(
            options.has_any(&[Opt::Days, Opt::Streak]),
            "give at least one DAYS from to min max, or STREAK min max"
        );
        if !options.has(Opt::Streak) {
            options.reject(STREAK_RULES, "needs STREAK min max")?;
        }
        // Here SINCE is only a streak rule, and hides no days from the other conditions.
        audience.known_days.first = Day::FIRST;

        let mut conditions = Vec::<Condition>::new();
        let mut previous = None;
        for (option, words) in options.in_order() {
            let about_option = |error: Error| error.about(option.keyword());
            match (option, conditions.last_mut()) {
                (Opt::Days, _) => {
                    let days = audience.dataset.timeline.parse_range(words[0], words[1]).map_err(about_option)?;
                    conditions.push(parse_condition(Score::Days(days), &words[2..]).map_err(about_option)?);
                }
                (Opt::Streak, _) => {
                    conditions.push(parse_condition(audience.parse_streak_score(call)?, words).map_err(about_option)?);
                }
                (Opt::In, Some(days)) if previous == Some(Opt::Days) => days.pattern = Some(Pattern::parse(words[0])?),
                (Opt::In, _) => return Err(error!("IN must come right after the DAYS from to min max that it is for")),
                _ => {}
            }
            previous = Some(option);
        }
        Ok(Self { audience, conditions })
    }
}

/// Reads the `min max` that a score must be within.
fn parse_condition<'a>(score: Score<'a>, bounds: Words) -> Result<Condition<'a>> {
    let count = |text, name| {
        decimal(text).ok_or_else(|| error!("{name} is {}; give a whole number, or inf for max", Quoted(text)))
    };
    let least = count(bounds[0], "min")?;
    let unbounded = bounds[1].strip_prefix(b"+").unwrap_or(bounds[1]).eq_ignore_ascii_case(b"inf");
    let most = if unbounded { u64::MAX } else { count(bounds[1], "max")? };
    ensure!(least <= most, "min {least} is over max {most}");
    Ok(Condition { score, pattern: None, least: least as usize, most: most as usize })
}

impl Read for Segment<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let counts = self.audience.query(keyspace, async |users| users.segment(&self.conditions).await).await?;
        self.audience.begin_replies(reply, counts).into_iter().for_each(|users| reply.integer(users));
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
        options: &[CONDITIONS, &[Opt::Count], STREAK_RULES, AUDIENCE, CLOCK, HISTORY, NUMBERING],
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
