//! A cell as a user, unless an export or a spreadsheet has damaged it.

use std::borrow::Cow;

use signin_engine::bucket::MAX_USER;
use signin_engine::pattern::MAX_TEXT;
use signin_engine::text::{Quoted, decimal};
use signin_engine::{Result, ensure, error};

use crate::spreadsheet;

/// A user as the module is told of them.
#[derive(Clone)]
pub struct User<'a> {
    pub text: Cow<'a, [u8]>,
    /// 0 where users are any text.
    pub number: u64,
}

/// How to read the users of a file.
#[derive(Clone, Copy)]
pub struct Users {
    /// Whether the keys need whole numbers.
    pub numeric: bool,
    pub verbatim: bool,
}

impl Users {
    #[inline]
    pub fn read(self, cell: &[u8]) -> Result<User<'_>> {
        match decimal(cell).filter(|number| *number <= MAX_USER) {
            Some(number) => Ok(User { text: cell.into(), number: if self.numeric { number } else { 0 } }),
            None => self.read_text(cell),
        }
    }

    /// The cell of `--split`, which is empty if it says "nothing".
    #[inline]
    pub fn read_value(self, cell: &[u8]) -> Result<&[u8]> {
        if cell.is_empty() {
            return Ok(cell);
        }
        let text = as_text("value", cell)?;
        let tidied = Some(text.trim().as_bytes()).filter(|value| !is_missing(value));
        Ok(if self.verbatim { cell } else { tidied.unwrap_or_default() })
    }

    /// The cell that a spreadsheet keeps as text, and that [`Self::read`] takes for exactly this user.
    pub fn cell_for(user: &[u8]) -> Vec<u8> {
        let mut cell = spreadsheet::guarded(user);
        let plain = Self { numeric: false, verbatim: false };
        let is_kept =
            as_text("user", user).and_then(|text| plain.tidied(text)).is_ok_and(|text| text.as_bytes() == user);
        if !is_kept && !cell.starts_with(b"'") {
            cell.insert(0, b'\'');
        }
        cell
    }

    fn read_text(self, cell: &[u8]) -> Result<User<'_>> {
        let exported = spreadsheet::unguarded(cell).filter(|text| !self.verbatim && Self::cell_for(text) == cell);
        let text = match exported {
            Some(text) if str::from_utf8(&text).is_ok() => Cow::Owned(text),
            _ if self.verbatim => as_text("user", cell)?.as_bytes().into(),
            _ => self.tidied(as_text("user", cell)?)?.as_bytes().into(),
        };
        ensure!(!text.is_empty(), "the user is missing");
        ensure!(text.len() <= MAX_TEXT, "the user has {} bytes; the limit is {MAX_TEXT}", text.len());
        if !self.numeric {
            return Ok(User { text, number: 0 });
        }
        let number = decimal(&text).filter(|number| *number <= MAX_USER).ok_or_else(|| {
            error!(
                "the user {} is not a whole number without sign or separators; \
                 to import users as text, give --ids",
                Quoted(&text)
            )
        })?;
        Ok(User { text, number })
    }

    fn tidied(self, text: &str) -> Result<&str> {
        let text = text.trim();
        // Exports write ="007" to keep a spreadsheet from making it a number.
        let text = text.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(text);
        let shown = Quoted(text.as_bytes());
        ensure!(!is_missing(text.as_bytes()), "the user is missing");
        ensure!(!text.contains(char::is_control), "the user {shown} has a control character");
        ensure!(
            !is_scientific(text),
            "a spreadsheet has turned the user into {shown}, and its last digits are lost; \
             export again with that column as text"
        );
        // Three zeros are left alone, because 1.000 may mean a thousand.
        let whole = text.strip_suffix(".0").or_else(|| text.strip_suffix(".00"));
        let Some(whole) = whole.filter(|whole| decimal(whole.as_bytes()).is_some()) else { return Ok(text) };
        ensure!(
            self.numeric && whole.len() <= f64::DIGITS as usize,
            "the user {shown} was saved as a decimal number, which may have changed it; export that column as text"
        );
        Ok(whole)
    }
}

/// The cell as text. A decoder has put a replacement character wherever the file didn't fit its encoding.
fn as_text<'a>(what: &str, cell: &'a [u8]) -> Result<&'a str> {
    let text = str::from_utf8(cell).ok().filter(|text| !text.contains(char::REPLACEMENT_CHARACTER));
    text.ok_or_else(|| error!("the {what} {} is not UTF-8; give the file's --encoding", Quoted(cell)))
}

/// Whether the cell is a database's or a spreadsheet's way to say "nothing".
pub fn is_missing(cell: &[u8]) -> bool {
    matches!(cell, b"" | b"\\N" | b"NULL" | b"null" | b"NaN" | b"N/A" | b"#N/A")
}

/// `1.02E+16`, `1,02E+16` or `1E+16`, but not the hexadecimal `12e45`.
fn is_scientific(text: &str) -> bool {
    matches!(text.as_bytes(), [b'1'..=b'9', b'.' | b',', ..] | [b'1'..=b'9', b'E' | b'e', b'+', ..])
        && text.contains(['E', 'e'])
        && text.replace(',', ".").parse::<f64>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cell: &str, numeric: bool, verbatim: bool) -> String {
        let user = Users { numeric, verbatim }.read(cell.as_bytes());
        user.map_or_else(|error| error.to_string(), |user| String::from_utf8_lossy(&user.text).into())
    }

    #[test]
    fn numbers_lose_their_wrapping() {
        for cell in ["42", " 42\u{a0}", "42.0", "=\"42\""] {
            assert_eq!(read(cell, true, false), "42");
        }
        for cell in ["1.000", "1,000", "-1", "ann", "9223372036854775808"] {
            assert!(read(cell, true, false).contains("--ids"), "{cell}");
        }
    }

    #[test]
    fn text_stays_as_it_is() {
        for cell in ["007", "12e45", "张三", "1.5", "'ann", "o'neil", "a;'b"] {
            assert_eq!(read(cell, false, false), cell);
        }
    }

    #[test]
    fn every_exported_user_comes_back() {
        let pieces = ["", "'", "=", ";", "\t", "\n", " ", "\"", "a", "0", "7", ".0", "NULL", "\u{fffd}"];
        for number in 1..pieces.len().pow(4) {
            let user: String = (0..4).map(|place| pieces[number / pieces.len().pow(place) % pieces.len()]).collect();
            let cell = String::from_utf8(Users::cell_for(user.as_bytes())).unwrap();
            assert_eq!(read(&cell, false, false), user, "{cell:?}");
        }
    }

    #[test]
    fn damage_is_refused_unless_verbatim() {
        for (cell, cause) in
            [("1.02E+16", "lost"), ("1,02E+16", "lost"), ("42.0", "decimal"), ("NULL", "missing"), ("a\0", "control")]
        {
            assert!(read(cell, false, false).contains(cause), "{cell}");
            assert_eq!(read(cell, false, true), cell);
        }
    }
}
