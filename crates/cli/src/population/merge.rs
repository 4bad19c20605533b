//! Merges the buckets' replies into the one that a single roster of all users would give.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use redis::{Value, from_redis_value};

use super::command::Command;
use super::request::Request;
use crate::failure::{Result, failure};

/// Merges two replies to `request`, each from one bucket or already merged from several.
pub fn merge(request: &Request, earlier: Value, later: Value) -> Result<Value> {
    match request.command {
        Command::Streaks => {
            let mut users_by_length = BTreeMap::new();
            for (length, users) in pairs(earlier, later)? {
                *users_by_length.entry(length).or_default() += users;
            }
            Ok(rows(users_by_length))
        }
        Command::Top => {
            let mut best = pairs(earlier, later)?;
            best.sort_unstable_by_key(|&(user, streak)| (Reverse(streak), user));
            best.truncate(request.operand().and_then(|n| n.parse().ok()).unwrap_or(usize::MAX));
            Ok(rows(best))
        }
        _ => sum(earlier, later),
    }
}

/// Adds the counts. All else (periods, tier names, nil cells, the shape) must be the same.
fn sum(one: Value, other: Value) -> Result<Value> {
    match (one, other) {
        (Value::Int(one), Value::Int(other)) => Ok(Value::Int(one + other)),
        (Value::Array(one), Value::Array(other)) if one.len() == other.len() => {
            one.into_iter().zip(other).map(|(one, other)| sum(one, other)).collect::<Result<_>>().map(Value::Array)
        }
        (one, other) if one == other => Ok(one),
        _ => Err(failure!(Refused, "the buckets' replies don't line up; do all nodes have the same signin settings?")),
    }
}

/// The rows of two replies whose rows are pairs of integers.
fn pairs(one: Value, other: Value) -> Result<Vec<(i64, i64)>> {
    let one: Vec<[i64; 2]> = from_redis_value(one)?;
    let other: Vec<[i64; 2]> = from_redis_value(other)?;
    Ok(one.into_iter().chain(other).map(Into::into).collect())
}

/// A reply with a row for each pair.
fn rows(pairs: impl IntoIterator<Item = (i64, i64)>) -> Value {
    Value::Array(pairs.into_iter().map(|(a, b)| Value::Array(vec![Value::Int(a), Value::Int(b)])).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(command: Command) -> Request {
        Request::new(command, "s:{%b}:%F", vec!["3".into(); command.operands()]).unwrap()
    }

    #[test]
    fn ties_go_to_the_lowest_user() {
        let merged = merge(&request(Command::Top), rows([(2, 5), (1, 4)]), rows([(11, 9), (10, 5), (12, 5)]));
        assert_eq!(merged.unwrap(), rows([(11, 9), (2, 5), (10, 5)]));
    }

    #[test]
    fn streak_lengths_are_matched_up() {
        let merged = merge(&request(Command::Streaks), rows([(1, 5), (4, 1)]), rows([(2, 7), (4, 2)]));
        assert_eq!(merged.unwrap(), rows([(1, 5), (2, 7), (4, 3)]));
    }

    #[test]
    fn nil_stays_nil_and_is_never_a_zero() {
        let row = |count| Value::Array(vec![Value::BulkString(b"day".into()), Value::Int(count), Value::Nil]);
        assert_eq!(sum(row(1), row(2)).unwrap(), row(3));
        assert!(sum(Value::Nil, Value::Int(1)).is_err());
        assert!(sum(rows([(1, 1)]), rows([])).is_err());
    }
}
