//! A reply as the client library would have read it from the module.

use signin_commands::reply::{self, Reply};

/// The reply in RESP2, where a map is an array of names and values.
pub fn received(reply: &Reply) -> redis::Value {
    next(&mut reply.pages().flat_map(|page| page.values()))
}

/// The next value, with those that it contains.
fn next<'a>(values: &mut impl Iterator<Item = reply::Value<'a>>) -> redis::Value {
    match values.next().expect("a reply is whole") {
        reply::Value::Ok => redis::Value::Okay,
        reply::Value::Nil => redis::Value::Nil,
        reply::Value::Integer(number) => redis::Value::Int(number),
        reply::Value::Text(text) => redis::Value::BulkString(text.to_vec()),
        reply::Value::Array(length) => redis::Value::Array((0..length).map(|_| next(values)).collect()),
        reply::Value::Map(pairs) => redis::Value::Array((0..2 * pairs).map(|_| next(values)).collect()),
    }
}
