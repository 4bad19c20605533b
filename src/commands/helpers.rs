//! Commands that tell an application where things are.

use signin_engine::bucket::{Bucket, MAX_USER};
use signin_engine::keys::User;
use signin_engine::slot::slot;
use signin_engine::syntax::{CLOCK, HISTORY, MAX_USERS, NUMBERING, Opt, RANGE, Value, WHO};
use signin_engine::text::number;
use signin_engine::{Result, ensure};

use super::numbering::Map;
use super::scope::{Scope, check_user_text};
use super::{Call, Command, Effect};
use crate::reply::Reply;

pub const KEYS: Command = Command {
    name: "SIGNIN.KEYS",
    summary: "Names the keys that a range of days covers.",
    complexity: "O(K), where K is the number of keys",
    effect: Effect::Reads,
    key: "pattern",
    values: RANGE,
    options: &[WHO, CLOCK, HISTORY, NUMBERING],
    handler: handler!(keys),
};

async fn keys(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let scope = Scope::unopened(call)?;
    // A roster's names need no user, but one is accepted, so that the same options serve here and in other commands.
    let named = scope.keys.are_rosters() && (call.has(Opt::User) || call.has(Opt::Users));
    let texts = scope.user_texts(scope.keys.pattern.has_user() || named)?;
    let keys: Vec<_> = scope.keys.covering(scope.range()?).collect();
    Reply::admit(keys.len() * texts.len(), 0)?;
    scope.begin_batch(reply, texts.len());
    for text in if texts.is_empty() { &[User::UNNAMED.text][..] } else { texts } {
        reply.array(keys.len());
        for key in &keys {
            scope.keys.with_name(*key, User { text, ..User::UNNAMED }, |name| reply.text(name));
            call.pace(reply).await?;
        }
    }
    Ok(())
}

pub const BUCKET: Command = Command {
    name: "SIGNIN.BUCKET",
    summary: "Finds the bucket of a user, with its key pattern, bit and slot.",
    complexity: "O(1)",
    effect: Effect::Reads,
    key: "template",
    values: &[Value::Integer("user"), Value::Integer("size")],
    options: &[],
    handler: handler!(bucket),
};

async fn bucket(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let user = number(call.values[0], 0..=MAX_USER).map_err(|error| error.about("user"))?;
    let bucket = Bucket::of(user, Bucket::parse_size(call.values[1])?);
    let pattern = bucket.fill(call.key)?;
    reply.map(4);
    reply.field("key").text(&pattern);
    reply.field("bucket").integer(bucket.index);
    reply.field("offset").integer(bucket.bit(user)?);
    reply.field("slot").integer(slot(&pattern));
    Ok(())
}

pub const ID: Command = Command {
    name: "SIGNIN.ID",
    summary: "Returns the bits that an ID map has given to users.",
    complexity: "O(1) for each user",
    effect: Effect::Reads,
    key: "map",
    values: &[Value::Many("user")],
    options: &[],
    handler: handler!(id),
};

async fn id(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    ensure!(call.values.len() <= MAX_USERS, "the limit is {MAX_USERS} users a call");
    call.values.iter().try_for_each(|text| check_user_text(text))?;
    let mut users: Vec<_> = call.values.iter().map(|text| User { text, ..User::UNNAMED }).collect();
    Map::new(call, call.key)?.look_up(&mut users).await?;
    reply.array(users.len());
    for user in users {
        if user.bit == User::NO_BIT { reply.nil() } else { reply.integer(user.bit) }
    }
    Ok(())
}
