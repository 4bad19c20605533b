//! `LOG`: the stream that gets an entry for each new check-in.

use signin_engine::clock::Timeline;
use signin_engine::day::Day;
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

use crate::dataset::Dataset;

/// The fields of an entry, in order.
pub const FIELDS: [&[u8]; 4] = [b"user", b"day", b"streak", b"before"];

/// One new check-in.
pub struct Entry<'a> {
    pub user: &'a [u8],
    pub timeline: &'a Timeline,
    pub day: Day,
    /// The check-ins of the run that the day is in.
    pub streak: u32,
    /// Those of them that are earlier than the day.
    pub before: u32,
}

impl Entry<'_> {
    /// Lends the value of each of [`FIELDS`].
    pub fn with_values<R>(&self, work: impl FnOnce([&[u8]; FIELDS.len()]) -> R) -> R {
        let [mut offset, mut streak, mut before] = [itoa::Buffer::new(); 3];
        let day = match self.timeline {
            Timeline::Dates(_) => &self.day.spelled(),
            Timeline::Offsets => offset.format(self.day.0).as_bytes(),
        };
        work([self.user, day, streak.format(self.streak).as_bytes(), before.format(self.before).as_bytes()])
    }
}

/// How an entry names the user whom the call names with `text`. One user always gets the same name.
pub(crate) fn user_name<'a>(dataset: &'a Dataset, text: &'a [u8]) -> &'a [u8] {
    if text.is_empty() {
        // A key that is written out for one user is all that names them.
        return dataset.keys.pattern.text();
    }
    let is_number = !dataset.keys.pattern.has_user()
        && dataset.any_keys(|keys| keys.are_rosters())
        && dataset.numbering.map_name().is_none();
    let leading_zeros = text[..text.len() - 1].iter().take_while(|digit| is_number && **digit == b'0').count();
    &text[leading_zeros..]
}

/// Refuses a stream whose name the call's patterns need for another kind of key.
pub(crate) fn check_stream_name(dataset: &Dataset, stream: &[u8]) -> Result<()> {
    ensure!(!dataset.has_roster_named(stream), "LOG: {} is the name of a roster", Quoted(stream));
    ensure!(dataset.numbering.map_name() != Some(stream), "LOG: {} is the ID map", Quoted(stream));
    Ok(())
}
