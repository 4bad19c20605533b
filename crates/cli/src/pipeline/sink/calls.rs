//! The two kinds of SIGNIN.CHECKIN call that carry rows. The reply to either is how many rows are new.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use signin_commands::syntax::Opt;
use signin_engine::Result;

use super::target::Place;
use super::targets::Targets;
use crate::server::{Call, Opening, PackedWords};

/// More openings than this are not kept, since a file may have millions of buckets.
const MAX_OPENINGS: usize = 20_000;

/// Builds the calls for all targets.
pub struct Calls<'a> {
    targets: &'a Targets,
    /// By target and part, and by whether the day has expired.
    openings: HashMap<(usize, u64, bool), Opening>,
}

impl<'a> Calls<'a> {
    pub fn new(targets: &'a Targets) -> Self {
        Self { targets, openings: HashMap::default() }
    }

    /// Checks many users in on one day.
    pub fn for_day(&mut self, place: Place, users: &PackedWords) -> Result<Call> {
        let words = [keyword(Opt::Day), &place.day.spelled(), keyword(Opt::Total), keyword(Opt::Users)];
        Ok(self.shared_opening(place)?.call(&words, users))
    }

    /// Checks one user in on many days, of which that of `place` is one. Either all have expired, or none has.
    pub fn for_user(&mut self, place: Place, user: &[u8], days: &PackedWords) -> Result<Call> {
        let target = self.targets.get(place.target);
        let with_user = [keyword(Opt::User), user, keyword(Opt::Dates)];
        let words = if target.names_users { &with_user[..] } else { &[keyword(Opt::Dates)] };
        match target.tag_per_user {
            true => Ok(target.opening(place, user)?.call(words, days)),
            false => Ok(self.shared_opening(place)?.call(words, days)),
        }
    }

    fn shared_opening(&mut self, place: Place) -> Result<&Opening> {
        if self.openings.len() > MAX_OPENINGS {
            self.openings.clear();
        }
        let target = self.targets.get(place.target);
        Ok(match self.openings.entry((place.target, place.part, target.is_expired(place.day))) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(target.opening(place, b"")?),
        })
    }
}

fn keyword(option: Opt) -> &'static [u8] {
    option.keyword().as_bytes()
}
