//! A merged reply as flat rows.

use redis::{Value, from_redis_value};
use signin_commands::declaration::RowShape;

use crate::failure::Result;
use crate::population::{Request, user_text};

/// One value in a row of the answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Nil,
    Count(i64),
    /// A user is text even if it is a number, because JavaScript and spreadsheets round a 64-bit ID.
    Text(Vec<u8>),
}

/// The rows of a reply. Of a page of users, `reply` is the list without the cursor. With `SPLIT`, each row begins with
/// its key.
pub fn rows(request: &Request, reply: Value) -> Result<Vec<Vec<Cell>>> {
    let shape = request.report.rows;
    let Some(keys) = request.split_keys() else { return rows_in(shape, reply) };
    let mut rows = Vec::new();
    for (key, reply) in keys.zip(from_redis_value::<Vec<Value>>(reply)?) {
        rows.extend(rows_in(shape, reply)?.into_iter().map(|row| [vec![Cell::Text(key.into())], row].concat()));
    }
    Ok(rows)
}

fn rows_in(shape: RowShape, reply: Value) -> Result<Vec<Vec<Cell>>> {
    let items = from_redis_value::<Vec<Value>>;
    match shape {
        RowShape::Single => Ok(vec![flat(reply)?]),
        RowShape::Rows => items(reply)?.into_iter().map(flat).collect(),
        RowShape::Pairs => Ok(flat(reply)?.chunks(2).map(<[Cell]>::to_vec).collect()),
        RowShape::Numbered => Ok((1..).zip(flat(reply)?).map(|(place, cell)| vec![Cell::Count(place), cell]).collect()),
        RowShape::UserRows => items(reply)?.into_iter().map(|row| user_row(items(row)?)).collect(),
        RowShape::UserPages => items(reply)?.into_iter().map(|user| user_row([user])).collect(),
    }
}

/// A row whose first cell is a user.
fn user_row(cells: impl IntoIterator<Item = Value>) -> Result<Vec<Cell>> {
    let mut cells = cells.into_iter();
    let mut row = vec![Cell::Text(user_text(cells.next().unwrap_or_default())?)];
    for cell in cells {
        row.extend(flat(cell)?);
    }
    Ok(row)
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
