//! Keeps text from being run or rounded by a spreadsheet that opens a CSV file.

use signin_engine::text::canonical_decimal;

/// A spreadsheet shows a longer number as 1.23457E+11, and saves it so.
pub const MOST_DIGITS: usize = 11;
/// The characters that begin a formula. East Asian versions of Excel accept the full-width forms too.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// A spreadsheet that expects another separator than the comma may begin a new cell after any of these.
const OTHER_SEPARATORS: &[u8] = b";\t\r\n";

/// `text`, with an apostrophe wherever a spreadsheet might begin a cell that it would not keep as it is.
pub fn guarded(text: &[u8]) -> Vec<u8> {
    let mut guarded = Vec::with_capacity(text.len() + 1);
    // A spreadsheet may hide a leading apostrophe, so a text that has one of its own gets a second.
    let needs_apostrophe = is_formula(text) || is_reformatted_number(text) || text.trim_ascii().starts_with(b"'");
    let mut pieces = text.split_inclusive(|byte| OTHER_SEPARATORS.contains(byte));
    guarded.extend(needs_apostrophe.then_some(b'\''));
    guarded.extend(pieces.next().unwrap_or_default());
    for piece in pieces {
        guarded.extend(hides_formula(piece).then_some(b'\''));
        guarded.extend(piece);
    }
    guarded
}

/// `cell` without the apostrophes that [`guarded`] could have put there, or `None` if it has none.
pub fn unguarded(cell: &[u8]) -> Option<Vec<u8>> {
    if !cell.contains(&b'\'') {
        return None;
    }
    let mut text = Vec::with_capacity(cell.len());
    for (index, piece) in cell.split_inclusive(|byte| OTHER_SEPARATORS.contains(byte)).enumerate() {
        text.extend(piece.strip_prefix(b"'").filter(|rest| index == 0 || hides_formula(rest)).unwrap_or(piece));
    }
    (text.len() < cell.len()).then_some(text)
}

/// Whether a formula follows any apostrophes. Such a text gets one more, so that no two texts are guarded alike.
fn hides_formula(text: &[u8]) -> bool {
    is_formula(&text[text.iter().take_while(|byte| **byte == b'\'').count()..])
}

/// Whether a formula begins after the characters that a spreadsheet may drop from the start of a cell.
fn is_formula(text: &[u8]) -> bool {
    const BYTE_ORDER_MARK: char = '\u{feff}';
    let may_be_dropped = |c: char| {
        c.is_whitespace() || c.is_control() || ['"', BYTE_ORDER_MARK, char::REPLACEMENT_CHARACTER].contains(&c)
    };
    String::from_utf8_lossy(text).trim_start_matches(may_be_dropped).starts_with(FORMULA_STARTS)
}

/// Whether it is a number that a spreadsheet would write differently, such as `007` or `1.10`.
fn is_reformatted_number(text: &[u8]) -> bool {
    let text = text.trim_ascii();
    let is_number = str::from_utf8(text).is_ok_and(|text| text.parse::<f64>().is_ok_and(f64::is_finite));
    let is_kept = canonical_decimal(text).is_some() && text.len() <= MOST_DIGITS;
    is_number && !is_kept
}

#[cfg(test)]
mod tests {
    fn guarded(text: &str) -> String {
        String::from_utf8(super::guarded(text.as_bytes())).unwrap()
    }

    #[test]
    fn formulas_and_numbers_that_would_change_are_guarded() {
        let formulas = ["=1+1", " @SUM(A1)", "-2", "＝1+1", "＋1", "\0=1+1", "\u{feff}=1", "\u{3000}=1", "\"=1"];
        for text in formulas.into_iter().chain(["007", "12e45", "10200000000000001", "1.10", "'a"]) {
            assert_eq!(guarded(text), format!("'{text}"));
        }
    }

    #[test]
    fn a_formula_after_another_separator_is_guarded() {
        assert_eq!(guarded("x;=1+1"), "x;'=1+1");
        assert_eq!(guarded("x\t@A1\n \"+1;y"), "x\t'@A1\n' \"+1;y");
        assert_eq!(guarded("\t=1"), "'\t'=1");
    }

    #[test]
    fn other_text_is_unchanged() {
        for text in ["", "42", "13800138000", "2025-01-31", "nan", "ann@example.com", "a;b", "a=b;"] {
            assert_eq!(guarded(text), text);
        }
    }
}
