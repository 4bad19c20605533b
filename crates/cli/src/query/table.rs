//! A merged reply as named columns and flat rows.

use redis::{Value, from_redis_value};
use signin_commands::syntax::Opt;
use signin_engine::text::items;

use crate::failure::Result;
use crate::population::{Command, Request, user_text};

/// The module's own default for RETENTION.
const DEFAULT_AFTER: &str = "1,7,30";

/// One value in a row of the answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Nil,
    Count(i64),
    /// A user is text even if it is a number, because JavaScript and spreadsheets round a 64-bit ID.
    Text(Vec<u8>),
}

/// The names of the answer's columns.
pub fn columns(request: &Request) -> Vec<String> {
    let names: &[_] = match request.command {
        Command::Active | Command::Segment | Command::Store => &["users"],
        Command::Trend => &["period", "users"],
        Command::Retention => &["cohort", "users"],
        Command::Tiers => &["tier", "users"],
        Command::Frequency => &["days", "users"],
        Command::Streaks => &["streak", "users"],
        Command::Top => &["user", "streak"],
        Command::Lifecycle => &["period", "new", "returning", "resurrected", "dormant"],
        Command::Scan => &["user"],
    };
    let mut columns: Vec<_> = names.iter().map(|name| name.to_string()).collect();
    if request.command == Command::Retention {
        columns.extend(offsets(request).iter().map(|offset| format!("after_{offset}")));
    }
    columns
}

/// The columns of a RETENTION, as `AFTER` spells them.
fn offsets(request: &Request) -> Vec<String> {
    match request.value(Opt::Periods).and_then(|count| count.parse::<u16>().ok()) {
        Some(count) => (1..=count).map(|offset| offset.to_string()).collect(),
        None => {
            let list = request.value(Opt::After).unwrap_or(DEFAULT_AFTER);
            items(list.as_bytes()).map(|item| String::from_utf8_lossy(item).into()).collect()
        }
    }
}

/// The rows of a merged reply to any command but SCAN.
pub fn rows(command: Command, reply: Value) -> Result<Vec<Vec<Cell>>> {
    Ok(match command {
        Command::Tiers => flat(reply)?.chunks(2).map(<[Cell]>::to_vec).collect(),
        Command::Frequency => (1..).zip(flat(reply)?).map(|(days, users)| vec![Cell::Count(days), users]).collect(),
        Command::Top => {
            let row = |[user, streak]: [Value; 2]| Ok([vec![Cell::Text(user_text(user)?)], flat(streak)?].concat());
            from_redis_value::<Vec<_>>(reply)?.into_iter().map(row).collect::<Result<_>>()?
        }
        _ => reply.into_sequence().unwrap_or_else(|one| vec![one]).into_iter().map(flat).collect::<Result<_>>()?,
    })
}

/// The values in a reply, however deeply they are nested.
fn flat(value: Value) -> Result<Vec<Cell>> {
    Ok(match value {
        Value::Nil => vec![Cell::Nil],
        Value::Int(count) => vec![Cell::Count(count)],
        Value::Array(values) => values.into_iter().map(flat).collect::<Result<Vec<_>>>()?.concat(),
        text => vec![Cell::Text(from_redis_value(text)?)],
    })
}
