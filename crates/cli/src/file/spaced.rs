//! Rows whose columns are split by spaces. There a date's time is a word of its own, and must not be lost.

use signin_engine::zone::Zone;

use super::date_format::is_abbreviation;
use super::record::Record;

/// What is known of the columns of such a file.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spaced {
    pub day: Option<usize>,
    /// The names in the header. Without one, every word counts as a column, as it does in awk.
    pub named_columns: Option<usize>,
}

impl Spaced {
    /// Fills `record` with the words of `pieces`, which was cut at every single space.
    pub fn regroup(self, pieces: &Record, record: &mut Record) {
        let mut words = pieces.cells().filter(|piece| !piece.is_empty());
        let surplus = self.named_columns.map(|named| words.clone().count().saturating_sub(named));
        while let Some(word) = words.next() {
            record.push(word);
            if self.day != Some(record.len() - 1) {
                continue;
            }
            let time_words = time_words(words.clone()).min(surplus.unwrap_or(usize::MAX));
            for word in words.clone().take(time_words) {
                record.extend_last(b" ");
                record.extend_last(word);
            }
            if surplus.is_some() && time_words > 0 {
                words.nth(time_words - 1);
            }
        }
    }
}

/// How many of the `words` after a date belong to it: a time, and then `PM`, an offset or a zone.
pub fn time_words<'a>(mut words: impl Iterator<Item = &'a [u8]>) -> usize {
    let is_time = |word: &[u8]| word[0].is_ascii_digit() && word.contains(&b':');
    let is_addition = |word: &&[u8]| match *word {
        // A shorter number is more likely an amount.
        [b'+' | b'-', digits @ ..] => {
            matches!(digits, [_, _, b':', _, _]) || digits.len() == 4 && digits.iter().all(u8::is_ascii_digit)
        }
        b"AM" | b"PM" | b"am" | b"pm" | b"Z" => true,
        _ => str::from_utf8(word).is_ok_and(|word| {
            is_abbreviation(word)
                || word.starts_with(char::is_uppercase)
                    && word.contains(['/', '+', '-'])
                    && Zone::parse(word.as_bytes()).is_ok()
        }),
    };
    if words.next().is_some_and(|word| !word.is_empty() && is_time(word)) {
        1 + words.take_while(is_addition).count()
    } else {
        0
    }
}
