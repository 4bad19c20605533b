//! Keeps events whose days begin at different moments from meeting in a call.
//!
//! One moment can be Monday in one zone and Tuesday in another, so a purchase would seem to come a day before or after
//! the visit in which it was made.

use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

use super::meaning::Dataset;
use crate::call::Call;
use crate::syntax::CLOCK;

impl Dataset<'_> {
    /// Refuses the `index`-th of [`Self::all_keys`] if it is defined with other days than the call has. A call that gives
    /// its own clock is taken at its word.
    pub(super) fn check_same_days(&self, index: usize, call: &Call) -> Result<()> {
        let Some(record) = self.record_at(index).filter(|_| !call.options.has_any(CLOCK)) else { return Ok(()) };
        let pattern = self.keys_at(index).pattern.text();
        let words = record.option_words();
        // This is a call of that pattern without options.
        let mut plain_call = Call { key: pattern, ..Call::new(call.settings, call.now) };
        plain_call.add_record(record, &words)?;
        if !plain_call.defaults.has_any(CLOCK) {
            return Ok(());
        }
        let theirs = plain_call.clock()?;
        let ours = self.clock();
        // Half a year ago shows zones that differ only in their daylight saving time.
        let days = [ours.today(), ours.today() - 182];
        ensure!(
            days.into_iter().all(|day| ours.end_of(day) == theirs.end_of(day)),
            "{} is defined with days that begin at another moment ({}) than this call's ({}), so one visit could fall \
             on two dates; define all events with the same TZ and DAYSTART, or give TZ to compare their dates anyway",
            Quoted(pattern),
            theirs.zone(),
            ours.zone()
        );
        Ok(())
    }
}
