//! The values that a file has in the column of `--split`.

use foldhash::HashMap;

use crate::dataset::split_pattern::{MAX_VALUES, name_of};
use crate::failure::failure;
use crate::numbers::{counted, grouped};
use crate::pipeline::check_ins::Rejection;

/// The summary names this many.
const LISTED: usize = 5;

/// Values, numbered from 1 in the order in which they came.
#[derive(Default)]
pub struct DistinctValues {
    numbers: HashMap<Vec<u8>, usize>,
    /// How each is written in a key.
    names: Vec<String>,
    numbers_by_name: HashMap<String, usize>,
}

impl DistinctValues {
    /// The value's number, and whether it is new.
    #[inline]
    pub fn number(&mut self, value: &[u8]) -> Result<(usize, bool), Rejection> {
        if let Some(number) = self.numbers.get(value) {
            return Ok((*number, false));
        }
        let name = name_of(value)?;
        if self.names.len() == MAX_VALUES {
            let limit = grouped(MAX_VALUES as u64);
            let examples = self.names[..LISTED].join(", ");
            let refusal = failure!(
                File,
                "the column of --split has over {limit} distinct values ({examples}…), and each would get keys of its \
                 own; is it the right column?"
            );
            return Err(refusal.into());
        }
        self.names.push(name.clone());
        self.numbers_by_name.insert(name, self.names.len());
        self.numbers.insert(value.into(), self.names.len());
        Ok((self.names.len(), true))
    }

    /// How the value with this number is written in a key.
    pub fn name(&self, number: usize) -> &str {
        &self.names[number - 1]
    }

    /// The number of the value that is written as `name`, if the file has it.
    pub fn number_of_name(&self, name: &str) -> Option<usize> {
        self.numbers_by_name.get(name).copied()
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// For the summary.
    pub fn describe(&self) -> Option<String> {
        let mut names: Vec<_> = self.names.iter().map(String::as_str).collect();
        names.sort_unstable();
        let rest = names.split_off(LISTED.min(names.len())).len() as u64;
        let others = if rest > 0 { format!(" and {}", counted(rest, "other")) } else { String::new() };
        (!names.is_empty()).then(|| names.join(", ") + &others)
    }
}
