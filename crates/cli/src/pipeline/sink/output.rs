//! Chooses the sink that a key pattern calls for.

use indicatif::ProgressBar;
use signin_engine::clock::Clock;

use super::keys::KeyWriter;
use super::options::Request;
use super::outcome::Outcome;
use super::progress::Progress;
use super::values::ValueWriter;
use crate::dataset::split_pattern::SplitPattern;
use crate::failure::Result;
use crate::pipeline::check_ins::Sink;

/// Keys on a server, ready to be written.
pub enum Output<'a> {
    /// Rosters or histories.
    CheckIns(Box<KeyWriter<'a>>),
    /// A bitmap for each value.
    Values(Box<ValueWriter>),
}

impl<'a> Output<'a> {
    /// `split` is the key, if it has `%v`. `adopts` is for [`ValueWriter::connect`].
    pub fn connect(request: Request<'a>, split: Option<SplitPattern>, adopts: bool) -> Result<Self> {
        Ok(match split {
            Some(pattern) if !pattern.has_days() => {
                Self::Values(ValueWriter::connect(request, pattern, adopts)?.into())
            }
            split => Self::CheckIns(KeyWriter::connect(request, split)?.into()),
        })
    }

    pub fn clock(&self) -> &Clock {
        match self {
            Self::CheckIns(writer) => &writer.clock,
            Self::Values(writer) => &writer.clock,
        }
    }

    /// Whether users must be whole numbers.
    pub fn needs_numbers(&self) -> bool {
        match self {
            Self::CheckIns(writer) => writer.target().needs_numbers(),
            Self::Values(writer) => writer.needs_numbers(),
        }
    }

    /// Writes all that `source` adds to the sink that it is lent.
    pub fn fill<T>(
        self,
        progress: &Progress,
        bar: &ProgressBar,
        source: impl FnOnce(&mut dyn Sink) -> Result<T>,
    ) -> Result<(T, Outcome)> {
        match self {
            Self::CheckIns(mut writer) => writer.fill(progress, source),
            Self::Values(writer) => writer.fill(progress, bar, source),
        }
    }
}
