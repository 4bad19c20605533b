//! Reports about everyone in a pattern's rosters.

use signin_engine::Result;
use signin_engine::population::{After, Retention};
use signin_engine::syntax::{AUDIENCE, CLOCK, HISTORY, MAX_USERS, NUMBERING, Opt, PERIOD, RANGE, STREAK_RULES, Value};
use signin_engine::text::number;

use super::everyone::{Everyone, PER_BYTE, rosters};
use super::{Call, Command, Effect};
use crate::reply::Reply;

pub const ACTIVE: Command = Command {
    name: "SIGNIN.ACTIVE",
    summary: "Counts the distinct users who checked in: DAU, WAU, MAU.",
    complexity: PER_BYTE,
    effect: Effect::Reads,
    key: "pattern",
    values: RANGE,
    options: &[AUDIENCE, CLOCK, NUMBERING],
    handler: handler!(active),
};

async fn active(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let everyone = Everyone::new(call)?;
    reply.integer(everyone.population()?.active(everyone.scope.range()?).await?);
    Ok(())
}

pub const TREND: Command = Command {
    name: "SIGNIN.TREND",
    summary: "Counts the active users of each day, week or month, or of a rolling window.",
    complexity: PER_BYTE,
    effect: Effect::Reads,
    key: "pattern",
    values: RANGE,
    options: &[PERIOD, &[Opt::Window, Opt::Since, Opt::Until], AUDIENCE, CLOCK, NUMBERING],
    handler: handler!(trend),
};

async fn trend(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let everyone = Everyone::new(call)?;
    let rows = everyone.rows_until()?;
    let window = call.number(Opt::Window, 1..=rows.by.reach())?.unwrap_or(1) as i32;
    let counts = everyone.population()?.trend(rows, window).await?;
    everyone.table(reply, rows, 1, |reply, row| reply.integer(counts[row])).await
}

pub const RETENTION: Command = Command {
    name: "SIGNIN.RETENTION",
    summary: "Returns a cohort table: how many of each period's users came back.",
    complexity: "O(N * C), where N is the size of the cohorts' rosters and C the number of columns",
    effect: Effect::Reads,
    key: "pattern",
    values: RANGE,
    options: &[
        PERIOD,
        &[Opt::After, Opt::Periods, Opt::Cohort, Opt::New, Opt::Since, Opt::Until],
        AUDIENCE,
        CLOCK,
        NUMBERING,
    ],
    handler: handler!(retention),
};

async fn retention(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let everyone = Everyone::new(call)?;
    let (rows, population) = (everyone.rows()?, everyone.population()?);
    call.only_if(!call.has(Opt::After), &[Opt::Periods], "takes the place of AFTER; give one of them")?;
    call.only_if(call.has(Opt::New), &[Opt::Since], "needs NEW")?;
    let columns = match call.number(Opt::Periods, 1..=rows.by.reach())? {
        Some(periods) => (1..=periods as i32).map(After::exactly).collect(),
        None => call
            .get(Opt::After, |list| After::parse_list(list, rows.by))?
            .unwrap_or([1, 7, 30].map(After::exactly).into()),
    };
    Reply::admit(rows.count * (2 + columns.len()), 0)?;
    let cohort = call.get(Opt::Cohort, |text| rosters(call, text))?;
    let until = everyone.scope.optional_day(Opt::Until)?;
    let query = Retention { rows, columns: &columns, cohort: cohort.as_ref(), new: call.has(Opt::New), until };
    let counts = population.retention(&query).await?;

    let last_period = rows.by.period(population.known.last);
    let table = everyone.table(reply, rows, 2, |reply, row| {
        reply.integer(counts.size(row));
        reply.array(columns.len());
        for (index, column) in columns.iter().enumerate() {
            if rows.first + row as i32 + column.first > last_period {
                reply.nil()
            } else {
                reply.integer(counts.returned(row, index))
            }
        }
    });
    table.await
}

pub const LIFECYCLE: Command = Command {
    name: "SIGNIN.LIFECYCLE",
    summary: "Counts each period's new, returning, resurrected and dormant users.",
    complexity: "O(N), where N is the size of all rosters up to the last day",
    effect: Effect::Reads,
    key: "pattern",
    values: RANGE,
    options: &[PERIOD, &[Opt::Since, Opt::Until], AUDIENCE, CLOCK, NUMBERING],
    handler: handler!(lifecycle),
};

async fn lifecycle(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let everyone = Everyone::new(call)?;
    let rows = everyone.rows_until()?;
    let counts = everyone.population()?.lifecycle(rows).await?;
    let table = everyone.table(reply, rows, 4, |reply, row| {
        let users = counts[row];
        [users.new, users.returning, users.resurrected, users.dormant]
            .into_iter()
            .for_each(|count| reply.integer(count));
    });
    table.await
}

pub const TIERS: Command = Command {
    name: "SIGNIN.TIERS",
    summary: "Counts the users in each activity tier.",
    complexity: PER_BYTE,
    effect: Effect::Reads,
    key: "pattern",
    values: RANGE,
    options: &[&[Opt::Levels], AUDIENCE, CLOCK, NUMBERING],
    handler: handler!(tiers),
};

async fn tiers(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let everyone = Everyone::new(call)?;
    let range = everyone.scope.range()?;
    let tiers = call.tiers(range.len())?;
    let mut sizes = vec![0; tiers.names().count()];
    for (days, users) in (0..).zip(everyone.population()?.frequency(range).await?) {
        sizes[tiers.rank(days)] += users;
    }
    reply.map(sizes.len());
    for (rank, (name, users)) in tiers.names().zip(sizes).enumerate() {
        if rank == 0 && !call.has(Opt::Filter) { reply.field(name).nil() } else { reply.field(name).integer(users) }
    }
    Ok(())
}

pub const FREQUENCY: Command = Command {
    name: "SIGNIN.FREQUENCY",
    summary: "Counts the users who checked in on exactly 1, 2, 3... days.",
    complexity: PER_BYTE,
    effect: Effect::Reads,
    key: "pattern",
    values: RANGE,
    options: &[AUDIENCE, CLOCK, NUMBERING],
    handler: handler!(frequency),
};

async fn frequency(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let everyone = Everyone::new(call)?;
    let range = everyone.scope.range()?;
    let counts = everyone.population()?.frequency(range).await?;
    reply.array(range.len());
    for days in 1..=range.len() {
        reply.integer(counts.get(days).copied().unwrap_or(0));
        call.pace(reply).await?;
    }
    Ok(())
}

pub const STREAKS: Command = Command {
    name: "SIGNIN.STREAKS",
    summary: "Counts the users with each length of streak.",
    complexity: "O(N), where N is the size of the rosters that the longest streak covers",
    effect: Effect::Reads,
    key: "pattern",
    values: &[],
    options: &[STREAK_RULES, AUDIENCE, CLOCK, HISTORY, NUMBERING],
    handler: handler!(streaks),
};

async fn streaks(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let everyone = Everyone::new(call)?;
    let counts = everyone.population()?.streaks(everyone.scope.streak()?, &everyone.scope.excuses).await?;
    let rows = counts.iter().enumerate().skip(1).filter(|(_, users)| **users > 0);
    reply.array(rows.clone().count());
    for (length, users) in rows {
        reply.array(2);
        reply.integer(length);
        reply.integer(*users);
        call.pace(reply).await?;
    }
    Ok(())
}

pub const TOP: Command = Command {
    name: "SIGNIN.TOP",
    summary: "Returns the users with the longest streaks.",
    values: &[Value::Integer("n")],
    handler: handler!(top),
    ..STREAKS
};

async fn top(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let everyone = Everyone::new(call)?;
    let (scope, n) = (&everyone.scope, number(call.values[0], 1..=MAX_USERS as u64).map_err(|error| error.about("n"))?);
    let leaders = everyone.population()?.top(n as usize, scope.streak()?, &scope.excuses).await?;
    let (bits, streaks): (Vec<_>, Vec<_>) = leaders.into_iter().unzip();
    scope
        .numbering
        .name_users(call, reply, &bits, |reply| reply.array(2), |reply, row| reply.integer(streaks[row]))
        .await
}
