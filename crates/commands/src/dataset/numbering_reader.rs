//! Going between users and their bits, through the ID map if there is one.

use std::cell::Cell;

use signin_engine::keys::User;
use signin_engine::source::{REACH_OF_A_REPORT, RosterCheck, cost, has_bits_past, pace};
use signin_engine::text::Quoted;
use signin_engine::{Result, bucket, ensure};

use super::meaning::Dataset;
use super::numbering::Numbering;
use crate::keyspace::Keyspace;
use crate::map_store::{OpenMap, with_map};
use crate::reply::Reply;

/// Users that are looked up in the map between two chances to pause.
const LOOKUPS_AT_ONCE: usize = 256;
/// How many bits past the map's count are looked at in each roster of a call about some users: one cache line.
const REACH_FOR_USERS: u64 = 512;

impl Numbering<'_> {
    /// A reader for a call that has no patterns.
    #[inline]
    pub fn reader<'r, K>(&'r self, keyspace: &'r K) -> NumberingReader<'r, K> {
        NumberingReader {
            keyspace,
            numbering: self,
            dataset: None,
            map_size: None.into(),
            reach: REACH_FOR_USERS.into(),
        }
    }
}

impl Dataset<'_> {
    #[inline]
    pub fn reader<'r, K>(&'r self, keyspace: &'r K) -> NumberingReader<'r, K> {
        NumberingReader { dataset: Some(self), ..self.numbering.reader(keyspace) }
    }
}

/// A numbering together with the keyspace that holds its ID map, if it has one.
pub struct NumberingReader<'r, K> {
    pub keyspace: &'r K,
    numbering: &'r Numbering<'r>,
    /// The patterns whose witnesses the map must agree with.
    dataset: Option<&'r Dataset<'r>>,
    /// How many users the map had when it was last opened, if it existed. It can only have more by now.
    map_size: Cell<Option<u64>>,
    /// How many bits past that size are looked at in a roster.
    reach: Cell<u64>,
}

impl<K: Keyspace> NumberingReader<'_, K> {
    /// The name of the ID map, which the numbering must have.
    #[inline]
    pub fn map_name(&self) -> &[u8] {
        self.numbering.map_name().expect("the numbering has a map")
    }

    /// Opens that map for the length of `work`, which looks up about `lookups` users.
    #[inline]
    pub fn with_map<R>(&self, lookups: usize, work: impl FnOnce(&OpenMap<K>) -> Result<R>) -> Result<R> {
        with_map(self.keyspace, self.map_name(), lookups, |map| {
            self.dataset.map_or(Ok(()), |dataset| dataset.check_witnesses(map))?;
            self.map_size.set(map.exists().then(|| map.users()));
            work(map)
        })
    }

    /// How many bits the map had given out when it was last opened.
    pub fn bits_given_out(&self) -> u64 {
        self.map_size.get().unwrap_or(0)
    }

    /// Makes the check of rosters cover the bits that so many users are about to get, from a map that may be new.
    pub fn expect_newcomers(&self, users: u64) {
        self.map_size.set(Some(self.bits_given_out()));
        self.reach.update(|reach| reach + users);
    }

    /// Gives each user the bit that the ID map has for them, or none. Without a map, they have their bits already.
    pub async fn look_up(&self, users: &mut [User<'_>]) -> Result<()> {
        if self.numbering.map_name().is_none() {
            return Ok(());
        }
        for users in users.chunks_mut(LOOKUPS_AT_ONCE) {
            self.with_map(users.len(), |map| {
                if let [user] = users {
                    user.bit = map.bit(user.text)?.unwrap_or(User::NO_BIT);
                    return Ok(());
                }
                let users = Cell::from_mut(&mut *users).as_slice_of_cells();
                let mut next = users.iter();
                map.bits(users.iter().map(|user| user.get().text), |bit| {
                    next.next().inspect(|user| user.update(|user| User { bit: bit.unwrap_or(User::NO_BIT), ..user }));
                })
            })?;
            pace(self.keyspace, users.len() * cost::LOOKUP).await?;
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
        self.reach.set(REACH_OF_A_REPORT);
        let has_record_to_match = self.dataset.is_some_and(|dataset| dataset.numbered_by_record.is_some());
        (has_record_to_match || *self.numbering != Numbering::Direct).then_some(self)
    }

    /// The name of a bitmap of the users whom the ID map has forgotten, if there are any. The call may read it from now
    /// on.
    pub fn forgotten_users(&self) -> Result<Option<Vec<u8>>> {
        if self.numbering.map_name().is_none() {
            return Ok(None);
        }
        Ok(self.with_map(0, |map| map.forgotten())?.inspect(|part| self.keyspace.admit_map_part(part)))
    }

    /// Replies with an array that has an entry for the user of each of `bits`, none of whom was among the
    /// [`Self::forgotten_users`]. With `scores`, an entry is the user and their score.
    pub async fn list_users(&self, reply: &mut Reply, bits: &[u64], scores: Option<&[usize]>) -> Result<()> {
        reply.array(bits.len());
        for first in (0..bits.len()).step_by(LOOKUPS_AT_ONCE) {
            let mut list_some = |map: Option<&OpenMap<K>>| {
                for (index, bit) in bits.iter().enumerate().skip(first).take(LOOKUPS_AT_ONCE) {
                    if scores.is_some() {
                        reply.array(2);
                    }
                    match (map, self.numbering) {
                        (Some(map), _) => {
                            reply.text(
                                map.text(*bit)?.ok_or_else(|| self.keyspace.begin_again("a user was forgotten"))?,
                            );
                            self.keyspace.spend(cost::LOOKUP);
                        }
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
                Some(_) => self.with_map(LOOKUPS_AT_ONCE, |map| list_some(Some(map)))?,
                None => list_some(None)?,
            }
            reply.pace(self.keyspace).await?;
        }
        Ok(())
    }

    /// Refuses the roster called `name` if it `has_strangers`, that is bits which the map hasn't given out. It is asked
    /// again once the map's size is up to date.
    #[inline]
    pub fn refuse_if(&self, name: &[u8], has_strangers: impl Fn() -> bool) -> Result<()> {
        if !has_strangers() {
            return Ok(());
        }
        let exists = self.with_map(0, |map| Ok(map.exists()))?;
        ensure!(
            exists || !has_strangers(),
            "IDS: the roster {} exists but the ID map {} does not; check the map's name or restore it, and use a new \
             pattern if the rosters were written without IDS",
            Quoted(name),
            Quoted(self.map_name())
        );
        ensure!(
            !has_strangers(),
            "IDS: the roster {} has users that the ID map {} lacks; the map is another one or an older copy, or the \
             roster was written without IDS",
            Quoted(name),
            Quoted(self.map_name())
        );
        Ok(())
    }
}

impl<K: Keyspace> RosterCheck for NumberingReader<'_, K> {
    /// Refuses a roster that has users whom the bucket or the ID map lacks, any roster if there is no map, and one that
    /// may number its users in another way.
    #[inline]
    fn check_roster(&self, name: &[u8], roster: &[u8]) -> Result<()> {
        self.dataset.map_or(Ok(()), |dataset| dataset.refuse_if_unrecorded(name))?;
        let has_strangers = || self.map_size.get().is_none_or(|size| has_bits_past(roster, size, self.reach.get()));
        match self.numbering {
            Numbering::Direct => Ok(()),
            Numbering::Bucket(bucket) => bucket.check_roster(name, roster),
            Numbering::Map { .. } => self.refuse_if(name, has_strangers),
        }
    }

    fn limit(&self) -> Result<u64> {
        match self.numbering {
            // No roster is longer than the largest bucket.
            Numbering::Direct => Ok(bucket::MAX_SIZE),
            Numbering::Bucket(bucket) => bucket.limit(),
            Numbering::Map { .. } => self.map_size.get().map_or_else(|| self.with_map(0, |map| Ok(map.users())), Ok),
        }
    }
}
