//! Keeps rosters without a record from meeting rosters whose record gives them a `BUCKET` or `IDS`.
//!
//! A write with either option leaves a record, so rosters that have none most likely hold plain IDs. A pattern may also
//! have no record because nothing was written yet, and so it is only refused once one of its rosters turns up. The option
//! in the call is no proof, because the first pattern's guard may be what makes the call give it.

use signin_engine::text::Quoted;
use signin_engine::{Result, error};

use super::meaning::Dataset;

impl Dataset<'_> {
    /// Refuses the roster called `name` if it belongs to a pattern without a record, in a call that has
    /// [`Self::numbered_by_record`].
    pub(super) fn refuse_if_unrecorded(&self, name: &[u8]) -> Result<()> {
        let Some(numbered) = self.numbered_by_record else { return Ok(()) };
        let mut unrecorded = self.all_keys().enumerate().filter(|(index, _)| self.record_at(*index).is_none());
        match unrecorded.find(|(_, keys)| keys.are_rosters() && keys.pattern.day_named(name).is_some()) {
            Some((_, keys)) => Err(error!(
                "{} numbers its users with BUCKET or IDS, but {} has no record of either, so the same bit may be \
                 another user; if they are numbered alike, give that option once to SIGNIN.DEFINE for the latter",
                Quoted(self.keys_at(numbered.into()).pattern.text()),
                Quoted(keys.pattern.text())
            )),
            None => Ok(()),
        }
    }
}
