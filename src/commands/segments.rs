//! The users who meet conditions on their days: counted, listed or stored.

use signin_engine::day::MAX_DAYS;
use signin_engine::population::Condition;
use signin_engine::syntax::{AUDIENCE, CLOCK, MAX_USERS, NUMBERING, Opt, Value};
use signin_engine::text::{Quoted, decimal};
use signin_engine::{Result, ensure, error};

use super::everyone::{Everyone, PER_BYTE};
use super::scope::plain_key;
use super::{Call, Command, Effect};
use crate::reply::Reply;

fn conditions(everyone: &Everyone) -> Result<Vec<Condition>> {
    let scope = &everyone.scope;
    ensure!(scope.call.has(Opt::Days), "give at least one DAYS from to min max");
    let condition = |words: &[&[u8]]| {
        let days = |text, name| {
            decimal(text).ok_or_else(|| error!("{name} is {}; give a number of days, or inf for max", Quoted(text)))
        };
        let least = days(words[2], "min")?;
        let unbounded = words[3].strip_prefix(b"+").unwrap_or(words[3]).eq_ignore_ascii_case(b"inf");
        let most = if unbounded { u64::MAX } else { days(words[3], "max")? };
        ensure!(least <= most, "min {least} is over max {most}");
        Ok(Condition {
            span: scope.timeline.parse_range(words[0], words[1])?,
            least: least as usize,
            most: most as usize,
        })
    };
    scope.call.all(Opt::Days).map(condition).collect::<Result<_>>().map_err(|error| error.about("DAYS"))
}

pub const SEGMENT: Command = Command {
    name: "SIGNIN.SEGMENT",
    summary: "Counts the users whose days meet every condition.",
    complexity: PER_BYTE,
    effect: Effect::Reads,
    key: "pattern",
    values: &[],
    options: &[&[Opt::Days], AUDIENCE, CLOCK, NUMBERING],
    handler: handler!(segment),
};

async fn segment(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let everyone = Everyone::new(call)?;
    reply.integer(everyone.population()?.segment(&conditions(&everyone)?).await?);
    Ok(())
}

pub const SCAN: Command = Command {
    name: "SIGNIN.SCAN",
    summary: "Lists the users whose days meet every condition, a page at a time.",
    complexity: "O(N) for all pages together, where N is the size of the rosters that are read",
    effect: Effect::Reads,
    key: "pattern",
    values: &[Value::Integer("cursor")],
    options: &[&[Opt::Days, Opt::Count], AUDIENCE, CLOCK, NUMBERING],
    handler: handler!(scan),
};

async fn scan(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let everyone = Everyone::new(call)?;
    let cursor = decimal(call.values[0]).ok_or_else(|| {
        error!("invalid cursor {}; start with 0, then give what the last page returned", Quoted(call.values[0]))
    })?;
    let count = call.number(Opt::Count, 1..=MAX_USERS as u64)?.unwrap_or(1000) as usize;
    // The user after the page is the next cursor, so no page but the first can be empty.
    let bits = everyone.population()?.scan(&conditions(&everyone)?, cursor, count + 1).await?;
    reply.array(2);
    reply.text(bits.get(count).unwrap_or(&0).to_string());
    everyone.scope.numbering.name_users(call, reply, &bits[..count.min(bits.len())], |_| (), |_, _| ()).await
}

pub const STORE: Command = Command {
    name: "SIGNIN.STORE",
    summary: "Stores the users whose days meet every condition as a bitmap.",
    complexity: PER_BYTE,
    effect: Effect::WritesElsewhere,
    key: "pattern",
    values: &[Value::Text("dest")],
    options: &[&[Opt::Days, Opt::Ex], AUDIENCE, CLOCK, NUMBERING],
    handler: handler!(store),
};

async fn store(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let everyone = Everyone::new(call)?;
    let (scope, dest) = (&everyone.scope, plain_key(call, call.values[0]).map_err(|error| error.about("dest"))?);
    ensure!(scope.keys.pattern.day_named(dest).is_none(), "dest {} is one of the pattern's rosters", Quoted(dest));
    ensure!(scope.numbering.map().is_none_or(|map| map.name != dest), "dest {} is the ID map", Quoted(dest));
    let (seconds, conditions) = (call.number(Opt::Ex, 1..=MAX_DAYS as u64 * 86_400)?, conditions(&everyone)?);
    call.gate.bitmap(dest)?;

    let (size, bitmap) = everyone.population()?.bitmap(&conditions).await?;
    call.gate.replace(dest, &bitmap, seconds)?;
    reply.integer(size);
    Ok(())
}
