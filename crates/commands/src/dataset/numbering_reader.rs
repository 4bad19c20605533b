//! Going between users and their bits, through the ID map if there is one.

use std::cell::Cell;

use signin_engine::ids::IdMap;
use signin_engine::keys::User;
use signin_engine::source::{RosterCheck, Unpaused, bits_in_use, pace};
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

use super::numbering::Numbering;
use crate::keyspace::Keyspace;
use crate::reply::Reply;

/// Users that are looked up in the map between two chances to pause.
const LOOKUPS_AT_ONCE: usize = 64;

impl Numbering<'_> {
    #[inline]
    pub fn reader<'r, K>(&'r self, keyspace: &'r K) -> NumberingReader<'r, K> {
        NumberingReader { keyspace, numbering: self, map_size: Cell::new(None) }
    }
}

/// A numbering together with the keyspace that holds its ID map, if it has one.
pub struct NumberingReader<'r, K> {
    pub keyspace: &'r K,
    numbering: &'r Numbering<'r>,
    /// How many users the map had when it was last opened, if it existed. It can only have more by now.
    map_size: Cell<Option<u64>>,
}

impl<K: Keyspace> NumberingReader<'_, K> {
    /// Opens the ID map called `name` for the length of `work`.
    pub fn with_map<R>(&self, name: &[u8], work: impl FnOnce(&IdMap<K::Hash<'_>>) -> Result<R>) -> Result<R> {
        Unpaused::run(|unpaused| {
            let map = IdMap::open(name, self.keyspace.hash(unpaused, name)?)?;
            self.map_size.set(map.exists().then(|| map.count()));
            work(&map)
        })
    }

    /// Gives each user the bit that the ID map has for them, or none. Without a map, they have their bits already.
    pub async fn look_up(&self, users: &mut [User<'_>]) -> Result<()> {
        let Some(name) = self.numbering.map_name() else { return Ok(()) };
        for users in users.chunks_mut(LOOKUPS_AT_ONCE) {
            self.with_map(name, |map| {
                for user in users {
                    user.bit = map.bit(user.text)?.unwrap_or(User::NO_BIT);
                }
                Ok(())
            })?;
            pace(self.keyspace, 0).await?;
        }
        Ok(())
    }

    /// The check on rosters for a call that names its users. A bucket needs none, as its users' bits are within it.
    #[inline]
    pub fn check_for_named_users(&self) -> Option<&dyn RosterCheck> {
        self.numbering.map_name().map(|_| self as _)
    }

    /// The check on rosters for a report about everyone in them.
    pub fn check_for_everyone(&self) -> Option<&dyn RosterCheck> {
        if let Numbering::Bucket(bucket) = self.numbering { Some(bucket) } else { self.check_for_named_users() }
    }

    /// Replies with an array that has an entry for the user of each of `bits`. With `scores`, an entry is the user and
    /// their score.
    pub async fn list_users(&self, reply: &mut Reply, bits: &[u64], scores: Option<&[usize]>) -> Result<()> {
        reply.array(bits.len());
        for first in (0..bits.len()).step_by(LOOKUPS_AT_ONCE) {
            let mut list_some = |map: Option<&IdMap<K::Hash<'_>>>| {
                for (index, bit) in bits.iter().enumerate().skip(first).take(LOOKUPS_AT_ONCE) {
                    if scores.is_some() {
                        reply.array(2);
                    }
                    match (map, self.numbering) {
                        (Some(map), _) => reply.text(map.text(*bit)?),
                        (_, Numbering::Bucket(bucket)) => reply.integer(bucket.first_user() + bit),
                        _ => reply.integer(*bit),
                    }
                    if let Some(scores) = scores {
                        reply.integer(scores[index]);
                    }
                }
                Ok(())
            };
            match self.numbering.map_name() {
                Some(name) => self.with_map(name, |map| list_some(Some(map)))?,
                None => list_some(None)?,
            }
            reply.pace(self.keyspace).await?;
        }
        Ok(())
    }
}

impl<K: Keyspace> RosterCheck for NumberingReader<'_, K> {
    /// Refuses a roster that has users whom the ID map lacks.
    fn check_roster(&self, name: &[u8], roster: &[u8]) -> Result<()> {
        let Some(map_name) = self.numbering.map_name() else { return Ok(()) };
        let covered = || self.map_size.get().is_some_and(|size| bits_in_use(roster) <= size);
        if !covered() {
            self.with_map(map_name, |_| Ok(()))?;
        }
        ensure!(
            self.map_size.get().is_some(),
            "IDS: the roster {} exists but the ID map {} does not; check the map's name or restore it, and use a new \
             pattern if the rosters were written without IDS",
            Quoted(name),
            Quoted(map_name)
        );
        ensure!(
            covered(),
            "IDS: the roster {} has users that the ID map {} lacks; the map is another one or an older copy, or the \
             roster was written without IDS",
            Quoted(name),
            Quoted(map_name)
        );
        Ok(())
    }
}
