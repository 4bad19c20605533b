//! The keys that a write goes to.

use signin_engine::day::{Day, Span};
use signin_engine::keys::{KeyPeriod, Keys, User};
use signin_engine::source::RosterCheck;
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

use super::scope::Scope;
use crate::server::Bitmap;

/// Keeps a write within a few milliseconds.
const MAX_PAIRS: usize = 4000;

/// One key of a write.
pub struct Target<'t> {
    pub keys: &'t Keys<'t>,
    pub key: KeyPeriod,
    pub name: &'t [u8],
    pub users: &'t [User<'t>],
    /// The index of the first of `users`, if the key is the command's own and not one of `ALSO`.
    pub first_own: Option<usize>,
}

impl Target<'_> {
    #[inline]
    pub fn bits(&self, day: Day) -> impl ExactSizeIterator<Item = u64> {
        self.users.iter().map(move |user| self.keys.bit(self.key, day, *user))
    }
}

impl Scope<'_> {
    /// Visits each key that holds some of `span` for some of `users`, the command's own first.
    #[inline]
    pub fn each_target(&self, span: Span, users: &[User], mut visit: impl FnMut(Target) -> Result<()>) -> Result<()> {
        for (keys, own) in self.written().zip([true].into_iter().chain(std::iter::repeat(false))) {
            let sharing = if keys.pattern.has_user() { 1 } else { users.len() };
            for key in keys.covering(span) {
                for (index, users) in users.chunks(sharing).enumerate() {
                    let first_own = own.then_some(index);
                    keys.with_name(key, users[0], |name| visit(Target { keys, key, name, users, first_own }))?;
                }
            }
        }
        Ok(())
    }

    /// The number of keys that a write covers for one user.
    #[inline]
    pub fn count_targets(&self, span: Span, users: usize) -> Result<usize> {
        let keys = match span.len() {
            1 => 1 + self.also.len(),
            _ => self.written().map(|keys| keys.covering(span).take(MAX_PAIRS + 1).count()).sum(),
        };
        ensure!(
            keys * users <= MAX_PAIRS,
            "this write covers {}{keys} keys for each of {users} users, over the limit of {MAX_PAIRS} pairs of user and key; \
             send fewer users or a shorter range at a time",
            if keys > MAX_PAIRS { "at least " } else { "" }
        );
        Ok(keys)
    }

    /// Opens a key for writing, if it agrees with the ID map.
    #[inline]
    pub fn open(&self, target: &Target) -> Result<Bitmap<'_>> {
        let bitmap = self.call.gate.bitmap(target.name)?;
        if let Some(map) = self.numbering.map() {
            ensure!(map.name != target.name, "IDS: {} is also a key that this call writes", Quoted(map.name));
            if let Some(roster) = bitmap.contents().filter(|_| target.keys.are_rosters()) {
                map.check_roster(target.name, roster)?;
            }
        }
        Ok(bitmap)
    }
}
