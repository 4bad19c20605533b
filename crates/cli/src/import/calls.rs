//! The two kinds of SIGNIN.CHECKIN call that an import sends. The reply to either is how many rows are new.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use signin_commands::syntax::Opt;
use signin_engine::Result;

use super::target::{Place, Target};
use crate::server::{Call, Opening, PackedWords};

/// More openings than this are not kept, since a file may have millions of buckets.
const MAX_OPENINGS: usize = 20_000;

/// Builds the calls for one target.
pub struct Calls<'a> {
    target: &'a Target,
    /// By part, and by whether the day has expired.
    openings: HashMap<(u64, bool), Opening>,
}

impl<'a> Calls<'a> {
    pub fn new(target: &'a Target) -> Self {
        Self { target, openings: HashMap::default() }
    }

    /// Checks many users in on one day.
    pub fn for_day(&mut self, place: Place, users: &PackedWords) -> Result<Call> {
        let words = [keyword(Opt::Day), &place.day.spelled(), keyword(Opt::Total), keyword(Opt::Users)];
        Ok(self.shared_opening(place)?.call(&words, users))
    }

    /// Checks one user in on many days, of which that of `place` is one. Either all have expired, or none has.
    pub fn for_user(&mut self, place: Place, user: &[u8], days: &PackedWords) -> Result<Call> {
        let with_user = [keyword(Opt::User), user, keyword(Opt::Dates)];
        let words = if self.target.names_users { &with_user[..] } else { &[keyword(Opt::Dates)] };
        match self.target.tag_per_user {
            true => Ok(self.target.opening(place, user)?.call(words, days)),
            false => Ok(self.shared_opening(place)?.call(words, days)),
        }
    }

    fn shared_opening(&mut self, place: Place) -> Result<&Opening> {
        if self.openings.len() > MAX_OPENINGS {
            self.openings.clear();
        }
        Ok(match self.openings.entry((place.part, self.target.is_expired(place.day))) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.target.opening(place, b"")?),
        })
    }
}

fn keyword(option: Opt) -> &'static [u8] {
    option.keyword().as_bytes()
}
