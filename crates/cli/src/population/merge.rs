//! Merges the replies of buckets or shards into the one that a single roster of all users would give.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use redis::{Value, from_redis_value, from_redis_value_ref};
use signin_commands::declaration::Merge;
use signin_commands::syntax::Opt;

use super::request::Request;
use crate::failure::{Failure, Result, failure};

/// Merges two replies to `request`. `earlier` is from the parts with lower indexes.
pub fn merge(request: &Request, earlier: Value, later: Value) -> Result<Value> {
    if !request.has(Opt::Split) {
        return merge_one(request, earlier, later);
    }
    let pairs = std::iter::zip(from_redis_value::<Vec<Value>>(earlier)?, from_redis_value::<Vec<Value>>(later)?);
    pairs.map(|(earlier, later)| merge_one(request, earlier, later)).collect::<Result<_>>().map(Value::Array)
}

/// The same for replies without `SPLIT`, or for one key of it.
fn merge_one(request: &Request, earlier: Value, later: Value) -> Result<Value> {
    match request.report.merge {
        Merge::Sum => sum(earlier, later),
        Merge::SumByFirstCell => sum_by_first_cell(all_rows(earlier, later)?),
        Merge::Best => {
            let wanted = request.first_operand().and_then(|n| n.parse().ok()).unwrap_or(usize::MAX);
            best(all_rows(earlier, later)?, wanted)
        }
        Merge::Ranks => unreachable!("ranks are worked out from merged counts"),
        Merge::Concatenate => Ok(Value::Array(all_rows(earlier, later)?)),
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
        _ => Err(misaligned()),
    }
}

fn sum_by_first_cell(rows: Vec<Value>) -> Result<Value> {
    let mut sums = BTreeMap::new();
    for row in rows {
        let first = number_in(&row, 0)?;
        let other_cells = Value::Array(from_redis_value::<Vec<Value>>(row)?.split_off(1));
        let total = match sums.remove(&first) {
            Some(earlier) => sum(earlier, other_cells)?,
            None => other_cells,
        };
        sums.insert(first, total);
    }
    let row =
        |(first, other_cells)| Ok(Value::Array([vec![Value::Int(first)], from_redis_value(other_cells)?].concat()));
    sums.into_iter().map(row).collect::<Result<_>>().map(Value::Array)
}

/// The `wanted` rows with the highest second cell. The sort is stable, so a tie goes to the lower part, and within a
/// part to the lower bit.
fn best(rows: Vec<Value>, wanted: usize) -> Result<Value> {
    let mut scored = rows.into_iter().map(|row| Ok((number_in(&row, 1)?, row))).collect::<Result<Vec<_>>>()?;
    scored.sort_by_key(|(score, _)| Reverse(*score));
    Ok(Value::Array(scored.into_iter().take(wanted).map(|(_, row)| row).collect()))
}

fn all_rows(earlier: Value, later: Value) -> Result<Vec<Value>> {
    let mut rows: Vec<Value> = from_redis_value(earlier)?;
    rows.extend(from_redis_value::<Vec<Value>>(later)?);
    Ok(rows)
}

fn number_in(row: &Value, column: usize) -> Result<i64> {
    Ok(from_redis_value_ref(row.as_sequence().and_then(|cells| cells.get(column)).ok_or_else(misaligned)?)?)
}

fn misaligned() -> Failure {
    failure!(Refused, "the buckets' replies don't line up; do all nodes have the same signin settings?")
}

#[cfg(test)]
mod tests {
    use signin_commands::table::Command;

    use super::*;

    fn request(command: Command) -> Request {
        Request::new(command, "s:{%b}:%F", vec!["3".into(); command.declaration().values.len()]).unwrap()
    }

    fn rows<const N: usize>(pairs: [(i64, i64); N]) -> Value {
        Value::Array(pairs.map(|(a, b)| Value::Array(vec![Value::Int(a), Value::Int(b)])).into())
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
