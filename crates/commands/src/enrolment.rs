//! Giving the users of a check-in their bits in an ID map, after making sure that no new bit has a past.

use signin_engine::bits;
use signin_engine::day::{Day, Span};
use signin_engine::ids::Edit;
use signin_engine::keys::User;
use signin_engine::pattern::Pattern;
use signin_engine::source::{RosterCheck, Unpaused, pace};
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};
use smallvec::{SmallVec, smallvec};

use crate::dataset::{Dataset, NumberingReader, Witnesses};
use crate::keyspace::Keyspace;
use crate::request::Prepared;
use crate::roster_days::days_to_search;
use crate::write_plan::WritePlan;

/// How many bits of a roster are searched between two chances to pause.
const BITS_AT_ONCE: u64 = 1 << 21;

/// The users of a check-in with their bits, and the witnesses that its patterns need for those bits.
pub struct Enrolled<'a> {
    pub users: SmallVec<[User<'a>; 1]>,
    pub witnesses: Witnesses,
}

/// Searches the rosters of all days for bits that the map hasn't given out. That is needed only for a pattern that is
/// about to get its first witness, and for every pattern of the call that creates the map.
#[inline]
pub async fn search_unwitnessed(dataset: &Dataset<'_>, keyspace: &impl Keyspace) -> Result<Prepared> {
    let mut written = dataset.written_rosters().peekable();
    if written.peek().is_some() && written.all(|(index, _)| dataset.witness_at(index).is_some()) {
        return Ok(Prepared::Ready);
    }
    let numbering = dataset.reader(keyspace);
    let is_new = !numbering.with_map(0, |map| Ok(map.exists()))?;
    let is_searched = |index| is_new || index <= dataset.also.len() && dataset.witness_at(index).is_none();
    let searched = dataset.all_keys().enumerate().filter(|(index, keys)| keys.are_rosters() && is_searched(*index));
    let patterns: Vec<_> = searched.map(|(_, keys)| &keys.pattern).collect();
    if patterns.is_empty() {
        return Ok(Prepared::Ready);
    }
    for day in days_to_search(keyspace, &patterns, Span::new(Day::FIRST, dataset.clock().today() + 2))? {
        for pattern in &patterns {
            search_roster(&numbering, pattern, day).await?;
        }
    }
    Ok(Prepared::ParseAgain)
}

/// Looks at all of a roster past the map's count, which is much if it was allocated ahead.
async fn search_roster<K: Keyspace>(numbering: &NumberingReader<'_, K>, pattern: &Pattern<'_>, day: Day) -> Result<()> {
    let keyspace = numbering.keyspace;
    let mut next = Some(numbering.bits_given_out());
    while let Some(first) = next {
        let end = first + BITS_AT_ONCE;
        let search = |name: &[u8]| {
            Unpaused::run(|unpaused| {
                let Some(roster) = keyspace.read(unpaused, name)? else { return Ok(None) };
                // A roster that expires meanwhile is no reason to begin again.
                keyspace.release_keys();
                let has_bits = || bits::any(roster, first.max(numbering.bits_given_out())..end);
                numbering.refuse_if(name, has_bits)?;
                keyspace.spend(roster.len().saturating_sub(bits::byte_of(first)).min(bits::byte_of(BITS_AT_ONCE)));
                Ok((bits::byte_of(end) < roster.len()).then_some(end))
            })
        };
        next = pattern.with_roster(day, search).unwrap_or(Ok(None))?;
        pace(keyspace, 0).await?;
    }
    Ok(())
}

/// Finds the bit of each of `users`, and plans the entries of those who are new to the map. `first_day` is the earliest
/// day that the call writes.
pub fn enrol<'a, K: Keyspace>(
    dataset: &Dataset,
    numbering: &NumberingReader<K>,
    users: &[User<'a>],
    first_day: Day,
    plan: &mut WritePlan<K>,
) -> Result<Enrolled<'a>> {
    // Whether a call is allowed must not depend on whether its users are new.
    numbering.keyspace.check_may_write(numbering.map_name())?;
    let mut bits: SmallVec<[u64; 1]> = smallvec![0; users.len()];
    let mut witnesses = Witnesses::new();
    let mut newcomers = 0;
    let is_witnessed = |index, bit| dataset.witness_at(index).is_some_and(|witness| witness.covers(bit));
    let changes = numbering.with_map(users.len(), |map| {
        // Most check-ins are of one user whom the map and the patterns know, and need no edit.
        if let [user] = users
            && map.unconverted() == 0
            && let Some(bit) = map.bit(user.text)?
            && dataset.written_rosters().all(|(index, _)| is_witnessed(index, bit))
        {
            bits[0] = bit;
            return Ok(Vec::new());
        }
        let mut edit = Edit::assign(map, users.iter().map(|user| user.text), &mut bits)?;
        newcomers = edit.users() - map.users();
        let highest = bits.iter().copied().max().unwrap_or(0);
        for (index, keys) in dataset.written_rosters().filter(|(index, _)| !is_witnessed(*index, highest)) {
            witnesses.push((index, edit.witness(keys.pattern.text(), dataset.witness_at(index).as_ref())?));
        }
        Ok(edit.into_changes())
    })?;
    if newcomers > 0 {
        numbering.expect_newcomers(newcomers);
        check_recent_rosters(dataset, numbering, first_day)?;
    }
    plan.change_map(numbering.keyspace, numbering.map_name(), changes)?;
    let mut users = SmallVec::<[User; 1]>::from_slice(users);
    users.iter_mut().zip(bits).for_each(|(user, bit)| user.bit = bit);
    Ok(Enrolled { users, witnesses })
}

/// No witness shows a bit that was set by a plain command, or a map that was restored together with the records. The
/// rosters of the last week and of the day before this one are the likeliest to.
fn check_recent_rosters<K: Keyspace>(dataset: &Dataset, numbering: &NumberingReader<K>, first_day: Day) -> Result<()> {
    let map_name = numbering.map_name();
    let today = dataset.clock().today();
    let check = |name: &[u8]| {
        Unpaused::run(|unpaused| match numbering.keyspace.read(unpaused, name)? {
            Some(roster) => numbering.check_roster(name, roster),
            None => Ok(()),
        })
    };
    for keys in dataset.all_keys().filter(|keys| keys.are_rosters()) {
        ensure!(keys.pattern.day_named(map_name).is_none(), "IDS: {} is the name of a roster", Quoted(map_name));
        for day in Span::new(today - 7, today + 2).days().chain([first_day - 1]) {
            keys.pattern.with_roster(day, check).unwrap_or(Ok(()))?;
        }
    }
    Ok(())
}
