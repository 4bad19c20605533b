//! What the bits of one pattern mean: the part of a definition that is enforced.

use signin_engine::Result;
use signin_engine::day::Day;
use signin_engine::keys::Keys;
use signin_engine::pattern::Layout;

use super::numbering::Numbering;
use crate::options::Options;
use crate::record::{Record, damaged, read_options};
use crate::syntax::Opt;

/// The layout options that a call or a record gives. One that is left out is `None`.
#[derive(Clone, Default)]
pub struct LayoutOptions<'a> {
    pub first_bit: Option<u8>,
    pub origin: Option<Day>,
    pub numbering: Option<Numbering<'a>>,
}

impl<'a> LayoutOptions<'a> {
    /// Reads the layout among `options`. `parse_origin` reads the day of `ORIGIN`.
    pub(super) fn parse(options: &Options<'a>, parse_origin: impl FnOnce(&[u8]) -> Result<Day>) -> Result<Self> {
        Ok(Self {
            first_bit: options.number(Opt::FirstBit, 0..=1)?.map(|bit| bit as u8),
            origin: options.get(Opt::Origin, parse_origin)?,
            numbering: Numbering::parse(options)?,
        })
    }

    /// Reads the layout among the options of the record of `pattern`.
    pub(super) fn recorded(options: &Options<'a>, pattern: &[u8]) -> Result<Self> {
        let parse_origin = |text: &[u8]| Day::from_iso(text).ok_or_else(|| damaged(pattern));
        Self::parse(options, parse_origin).map_err(|_| damaged(pattern))
    }

    /// The layout in the record of `pattern`.
    pub fn of_record(record: &Record, pattern: &[u8]) -> Result<LayoutOptions<'static>> {
        let words = record.option_words();
        let mut options = Options::default();
        read_options(&mut options, pattern, &words)?;
        let LayoutOptions { first_bit, origin, numbering } = LayoutOptions::recorded(&options, pattern)?;
        Ok(LayoutOptions { first_bit, origin, numbering: numbering.map(Numbering::into_owned) })
    }

    /// Only the option that has a meaning for `keys`.
    pub fn suiting(&self, keys: &Keys) -> Self {
        match keys.pattern.layout() {
            Layout::Roster => Self { numbering: self.numbering.clone(), ..Self::default() },
            Layout::Month | Layout::Year => Self { first_bit: self.first_bit, ..Self::default() },
            Layout::Plain => Self { origin: self.origin, ..Self::default() },
        }
    }

    pub fn is_empty(&self) -> bool {
        self.first_bit.is_none() && self.origin.is_none() && self.numbering.is_none()
    }

    /// Whether both give each bit the same meaning. `FIRSTBIT 0` is the same as none.
    pub fn means_the_same(&self, other: &LayoutOptions) -> bool {
        self.first_bit.unwrap_or(0) == other.first_bit.unwrap_or(0)
            && self.origin == other.origin
            && self.numbering == other.numbering
    }

    /// The options as a call would give them.
    pub fn words(&self) -> Vec<Vec<u8>> {
        let mut words: Vec<Vec<u8>> = Vec::new();
        if let Some(bit) = self.first_bit {
            words.extend([Opt::FirstBit.keyword().into(), bit.to_string().into()]);
        }
        if let Some(day) = self.origin {
            words.extend([Opt::Origin.keyword().into(), day.to_string().into()]);
        }
        words.extend(self.numbering.iter().flat_map(Numbering::words));
        words
    }

    /// The options for a message, as in `IDS app:ids`.
    pub fn describe(&self, keys: &Keys) -> String {
        if !self.is_empty() {
            return String::from_utf8_lossy(&self.words().join(&b' ')).replace(char::is_control, "?");
        }
        match keys.pattern.layout() {
            Layout::Roster => "no BUCKET or IDS",
            Layout::Month | Layout::Year => "no FIRSTBIT",
            Layout::Plain => "no ORIGIN",
        }
        .into()
    }
}
