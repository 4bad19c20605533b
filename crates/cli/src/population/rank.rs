//! Users' ranks among all buckets or shards.
//!
//! Ranks can't be added up, but the numbers of users with each score can. So all parts are asked for those, and each
//! user's own part for their score.

use std::collections::BTreeMap;

use redis::{Value, from_redis_value};
use signin_commands::syntax::{Opt, WHO};
use signin_commands::table::Command;
use signin_engine::population::{Board, Standing};
use signin_engine::shard::Shard;
use signin_engine::text::{Quoted, decimal};

use super::parts::Parts;
use super::request::Request;
use crate::dataset::Split;
use crate::failure::{Result, failure, require};
use crate::server::{Call, FailedCall, Server};

/// What the module replies for one user: a map of `rank`, `score` and `ranked`.
type Fields = BTreeMap<String, Option<u64>>;

/// The users of a call of `SIGNIN.RANK`.
pub fn users(request: &Request) -> Result<Vec<String>> {
    require!(request.has(Opt::User) != request.has(Opt::Users), Usage, "RANK needs either USER id or USERS n id...");
    Ok([request.values(Opt::User), request.values(Opt::Users)].concat())
}

/// The request that counts the users with each of the scores that `request` ranks by.
pub fn counting(request: &Request) -> Result<Request> {
    let command = if request.has(Opt::Range) { Command::Frequency } else { Command::Streaks };
    request.reworded(command, request.values(Opt::Range), |option| command.declaration().accepts(option))
}

/// The board that the merged reply to a request from [`counting`] describes.
pub fn board(counting: &Request, reply: Value) -> Result<Board> {
    let rows: Vec<(usize, u64)> = match counting.command {
        Command::Frequency => (1..).zip(from_redis_value::<Vec<u64>>(reply)?).collect(),
        _ => from_redis_value::<Vec<Value>>(reply)?.into_iter().map(from_redis_value).collect::<Result<_, _>>()?,
    };
    let mut counts = vec![0; rows.iter().map(|(score, _)| score + 1).max().unwrap_or(0)];
    rows.into_iter().for_each(|(score, users)| counts[score] = users);
    Ok(Board::new(counts))
}

/// A row of user, rank, score and ranked users for each of `users`. Without a `board` there is only one part, whose own
/// ranks hold.
pub fn rows(
    server: &mut Server,
    parts: &Parts,
    request: &Request,
    users: &[String],
    board: Option<&Board>,
) -> Result<Value> {
    let mut by_part = BTreeMap::<u64, Vec<&String>>::new();
    for user in users {
        by_part.entry(part_of(user, parts.definition.split())?).or_default().push(user);
    }
    // A bucket that is not asked has no keys, and so its users have no score.
    by_part.retain(|part, _| parts.indexes.binary_search(part).is_ok());
    let for_nobody = request.reworded(Command::Rank, Vec::new(), |option| !WHO.contains(&option))?;
    let call = |(part, users): (&u64, &Vec<&String>)| {
        let mut words = parts.words(&for_nobody, *part)?;
        words.extend([Opt::Users.keyword().into(), users.len().to_string().into()]);
        words.extend(users.iter().map(|user| user.as_bytes().to_vec()));
        Ok(Call::keyed(&words))
    };
    let asked: Vec<_> = by_part.keys().copied().collect();
    let calls = by_part.iter().map(call).collect::<Result<Vec<_>>>()?;
    let replies = server.run(&calls).map_err(|FailedCall(at, failure)| parts.blame(asked[at], failure))?;

    let mut in_own_part = BTreeMap::new();
    for (users, reply) in by_part.into_values().zip(replies) {
        for (user, fields) in users.into_iter().zip(from_redis_value::<Vec<Value>>(reply)?) {
            in_own_part.insert(user, standing(&from_redis_value(fields)?));
        }
    }
    let row = |user: &String| {
        let own = in_own_part.get(user).copied().unwrap_or_default();
        let Standing { rank, score, ranked } = board.map_or(own, |board| board.standing(own.score, own.rank.is_some()));
        let numbers = [rank, Some(score.into()), Some(ranked)];
        let cells = numbers.map(|number| number.map_or(Value::Nil, |number| Value::Int(number as i64)));
        Value::Array([Value::BulkString(user.clone().into())].into_iter().chain(cells).collect())
    };
    Ok(Value::Array(users.iter().map(row).collect()))
}

fn standing(fields: &Fields) -> Standing {
    let field = |name| fields.get(name).copied().flatten();
    Standing { rank: field("rank"), score: field("score").unwrap_or(0) as u32, ranked: field("ranked").unwrap_or(0) }
}

fn part_of(user: &str, split: Split) -> Result<u64> {
    match split {
        Split::Whole => Ok(0),
        Split::Shards { count } => Ok(Shard::of(user.as_bytes(), count).index),
        Split::Buckets { size } => decimal(user.as_bytes()).map(|id| id / size).ok_or_else(|| {
            failure!(Usage, "the user {} is not a whole number, so they are in no bucket", Quoted(user.as_bytes()))
        }),
    }
}
