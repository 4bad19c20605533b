//! What the records of a call's rosters remember of their ID map.

use signin_engine::Result;
use signin_engine::ids::{IdMap, Store, Witness};
use signin_engine::keys::Keys;
use smallvec::SmallVec;

use super::meaning::Dataset;

/// New witnesses, each with the index of its pattern in [`Dataset::all_keys`].
pub type Witnesses = SmallVec<[(usize, Witness); 1]>;

impl<'a> Dataset<'a> {
    /// The roster patterns among the first and those of `ALSO`, with their indexes.
    #[inline]
    pub fn written_rosters(&self) -> impl Iterator<Item = (usize, &Keys<'a>)> {
        self.written().enumerate().filter(|(_, keys)| keys.are_rosters())
    }

    /// The witness of the `index`-th of [`Self::all_keys`].
    #[inline]
    pub fn witness_at(&self, index: usize) -> Option<Witness> {
        self.record_at(index)?.witness()
    }

    /// Fails if `map` is not the one that the call's patterns were written with, or is an older copy of it.
    #[inline]
    pub(super) fn check_witnesses(&self, map: &IdMap<impl Store>) -> Result<()> {
        for index in 0..=self.further_records.len() {
            if let Some(witness) = self.witness_at(index) {
                map.check_witness(self.keys_at(index).pattern.text(), &witness)?;
            }
        }
        Ok(())
    }
}
