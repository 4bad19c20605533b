//! The keys that a check-in or a clear goes to.

use signin_engine::day::{Day, Span};
use signin_engine::keys::{KeyPeriod, Keys, User};
use signin_engine::pattern::is_pattern_of_users;
use signin_engine::source::{RosterCheck, Unpaused};
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

use crate::dataset::{Dataset, NumberingReader};
use crate::keyspace::Keyspace;

/// The most pairs of user and key in one write. It keeps a write within a few milliseconds.
pub const MAX_PAIRS: usize = 4000;

/// One key of a write, which has passed every check.
pub struct Target<'t, 'd, 'u, K: Keyspace> {
    pub permit: K::Permit,
    pub name: &'t [u8],
    /// Its string as it is now, which is empty if there is no such key.
    pub bytes: &'t [u8],
    pub place: Place<'d, 'u>,
}

/// Which of a dataset's keys a target is, and for whom.
pub struct Place<'d, 'u> {
    pub keys: &'d Keys<'d>,
    pub period: KeyPeriod,
    /// The users who have a bit in it.
    pub users: &'u [User<'u>],
    /// Whether it belongs to the first pattern, and not to an `ALSO`.
    pub is_own: bool,
}

impl Place<'_, '_> {
    /// Each user's bit for `day`.
    #[inline]
    pub fn bits(&self, day: Day) -> impl Iterator<Item = u64> {
        self.users.iter().map(move |user| self.keys.bit(self.period, day, *user))
    }

    /// Refuses to create a history whose name, through its user's text, is itself a roster's pattern or has `%u`. That
    /// name is kept for the pattern's record, on which every other user depends.
    pub fn check_new_name(&self) -> Result<()> {
        if !self.keys.pattern.has_user() {
            return Ok(());
        }
        self.keys.with_name(self.period, self.users[0], |name| {
            ensure!(
                !is_pattern_of_users(name),
                "this user's key would be {}, which is itself a pattern and kept for its definition; escape or remove \
                 the % in such IDs",
                Quoted(name)
            );
            Ok(())
        })
    }
}

/// Refuses a write of `span` that would cover too many keys.
#[inline]
pub fn check_size(dataset: &Dataset, span: Span, users: usize) -> Result<()> {
    let keys = match span.len() {
        1 => 1 + dataset.also.len(),
        _ => dataset.written().map(|keys| keys.covering(span).take(MAX_PAIRS + 1).count()).sum(),
    };
    ensure!(
        keys * users <= MAX_PAIRS,
        "this write covers {}{keys} keys for each of {users} users, over the limit of {MAX_PAIRS} pairs of user and \
         key; send fewer users or a shorter range at a time",
        if keys > MAX_PAIRS { "at least " } else { "" }
    );
    Ok(())
}

/// Checks and visits the keys of the periods that `periods` gives for each written pattern. The first pattern comes
/// first, and within a period the users are in order.
#[inline]
pub fn each_target<'d, 'u, K: Keyspace, P: IntoIterator<Item = KeyPeriod>>(
    dataset: &'d Dataset<'d>,
    numbering: &NumberingReader<K>,
    users: &'u [User<'u>],
    periods: impl Fn(&'d Keys<'d>) -> P,
    mut visit: impl FnMut(Target<'_, 'd, 'u, K>) -> Result<()>,
) -> Result<()> {
    for (index, keys) in dataset.written().enumerate() {
        let users_in_a_key = if keys.pattern.has_user() { 1 } else { users.len() };
        for period in periods(keys) {
            for users in users.chunks(users_in_a_key) {
                let place = Place { keys, period, users, is_own: index == 0 };
                keys.with_name(period, users[0], |name| {
                    Unpaused::run(|unpaused| {
                        let (permit, bytes) = check(dataset, numbering, unpaused, keys, name)?;
                        visit(Target { permit, name, bytes, place })
                    })
                })?;
            }
        }
    }
    Ok(())
}

/// Checks that one key may be written and agrees with the ID map. Returns its permit and its string.
#[inline]
fn check<'t, K: Keyspace>(
    dataset: &Dataset,
    numbering: &'t NumberingReader<K>,
    unpaused: &'t Unpaused,
    keys: &Keys,
    name: &[u8],
) -> Result<(K::Permit, &'t [u8])> {
    ensure!(dataset.numbering.map_name() != Some(name), "IDS: {} is also a key that this call writes", Quoted(name));
    ensure!(
        !(keys.pattern.has_user() && dataset.has_roster_named(name)),
        "this user's key would be {}, which is one of the call's rosters; give the two patterns different prefixes",
        Quoted(name)
    );
    let (permit, bytes) = numbering.keyspace.permit_string(unpaused, name)?;
    if let Some(roster) = bytes.filter(|_| keys.are_rosters()) {
        numbering.check_roster(name, roster)?;
    }
    Ok((permit, bytes.unwrap_or_default()))
}
