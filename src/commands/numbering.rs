//! Which bit of a roster is which user: the ID itself, its place in a `BUCKET`, or what the map `IDS` says.

use std::cell::Cell;

use signin_engine::bucket::Bucket;
use signin_engine::ids::IdMap;
use signin_engine::keys::User;
use signin_engine::source::{RosterCheck, Unpaused, bits_in_use, pace};
use signin_engine::syntax::Opt;
use signin_engine::text::{Quoted, decimal};
use signin_engine::{Result, ensure, error};
use smallvec::SmallVec;

use super::Call;
use super::scope::{Scope, plain_key};
use crate::reply::Reply;
use crate::server::{Gate, Hash};

/// Users that are looked up in the map between two chances to pause.
const LOOKUPS_A_TURN: usize = 64;

pub type Users<'a> = SmallVec<[User<'a>; 1]>;

pub enum Numbering<'a> {
    Direct,
    Bucket(Bucket),
    Map(Map<'a>),
}

pub struct Map<'a> {
    gate: &'a Gate,
    pub name: &'a [u8],
    /// How many users it had when last opened, if it existed. It can only have more by now.
    count: Cell<Option<u64>>,
}

impl<'a> Map<'a> {
    pub fn new(call: &Call<'a>, name: &'a [u8]) -> Result<Self> {
        call.gate.watch_key(plain_key(call, name)?);
        Ok(Self { gate: call.gate, name, count: None.into() })
    }

    pub fn with<R>(&self, work: impl FnOnce(&IdMap<Hash>) -> Result<R>) -> Result<R> {
        Unpaused::run(|unpaused| {
            let map = IdMap::open(self.name, self.gate.hash(unpaused, self.name)?)?;
            self.count.set(map.exists().then(|| map.count()));
            work(&map)
        })
    }

    /// Gives each user the bit that the map has for it, or none.
    pub async fn look_up(&self, users: &mut [User<'_>]) -> Result<()> {
        for users in users.chunks_mut(LOOKUPS_A_TURN) {
            self.with(|map| {
                users
                    .iter_mut()
                    .try_for_each(|user| map.bit(user.text).map(|bit| user.bit = bit.unwrap_or(User::NO_BIT)))
            })?;
            pace(self.gate, 0).await?;
        }
        Ok(())
    }
}

impl RosterCheck for Map<'_> {
    fn check_roster(&self, name: &[u8], roster: &[u8]) -> Result<()> {
        let covered = || self.count.get().is_some_and(|count| bits_in_use(roster) <= count);
        if !covered() {
            self.with(|_| Ok(()))?;
        }
        let (roster, map) = (Quoted(name), Quoted(self.name));
        ensure!(
            self.count.get().is_some(),
            "IDS: the roster {roster} exists but the ID map {map} does not; check the map's name or \
             restore it, and use a new pattern if the rosters were written without IDS"
        );
        ensure!(
            covered(),
            "IDS: the roster {roster} has users that the ID map {map} lacks; the map is another one or an \
             older copy, or the roster was written without IDS"
        );
        Ok(())
    }
}

impl<'a> Numbering<'a> {
    pub fn new(call: &Call<'a>) -> Result<Self> {
        if let Some(words) = call.words(Opt::Bucket) {
            call.only_if(false, &[Opt::Ids], "can't be used with BUCKET: the map already numbers users from 0")?;
            return Bucket::parse(words[0], words[1]).map(Self::Bucket).map_err(|error| error.about("BUCKET"));
        }
        Ok(call.get(Opt::Ids, |name| Map::new(call, name))?.map_or(Self::Direct, Self::Map))
    }

    #[inline]
    pub fn map(&self) -> Option<&Map<'a>> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// The check on rosters for a call that names its users.
    #[inline]
    pub fn roster_check(&self) -> Option<&dyn RosterCheck> {
        self.map().map(|map| map as _)
    }

    /// The check on rosters for a call about everyone in them.
    pub fn population_check(&self) -> Option<&dyn RosterCheck> {
        if let Self::Bucket(bucket) = self { Some(bucket) } else { self.roster_check() }
    }

    /// A map's bits are left to [`Map::look_up`].
    #[inline]
    fn bit(&self, text: &[u8]) -> Result<u64> {
        let id = || {
            decimal(text).ok_or_else(|| {
                error!(
                    "USER {} is not a whole number of at most 64 bits; for other IDs, add IDS with a key for their map",
                    Quoted(text)
                )
            })
        };
        match self {
            Self::Direct => id(),
            Self::Bucket(bucket) => bucket.bit(id()?),
            Self::Map(_) => Ok(User::NO_BIT),
        }
    }

    /// Replies with the user of each of `bits`, between what `before` and `after` add for its index.
    pub async fn name_users(
        &self,
        call: &Call<'_>,
        reply: &mut Reply,
        bits: &[u64],
        before: impl Fn(&mut Reply),
        after: impl Fn(&mut Reply, usize),
    ) -> Result<()> {
        reply.array(bits.len());
        for (bits, first) in bits.chunks(LOOKUPS_A_TURN).zip((0..).step_by(LOOKUPS_A_TURN)) {
            let mut name_all = |map: Option<&IdMap<Hash>>| {
                for (bit, index) in bits.iter().zip(first..) {
                    before(reply);
                    match (map, self) {
                        (Some(map), _) => reply.text(map.text(*bit)?),
                        (_, Self::Bucket(bucket)) => reply.integer(bucket.first_user() + bit),
                        _ => reply.integer(*bit),
                    }
                    after(reply, index);
                }
                Ok(())
            };
            match self.map() {
                Some(map) => map.with(|map| name_all(Some(map))),
                None => name_all(None),
            }?;
            call.pace(reply).await?;
        }
        Ok(())
    }
}

impl<'a> Scope<'a> {
    /// The texts of the call's users, or an empty one if the keys need none.
    #[inline(always)]
    fn texts(&self) -> Result<&'a [&'a [u8]]> {
        let texts = self.user_texts(self.need_user)?;
        Ok(if texts.is_empty() { &[User::UNNAMED.text] } else { texts })
    }

    #[inline(always)]
    fn user(&self, text: &'a [u8]) -> Result<User<'a>> {
        Ok(User { text, bit: if self.has_rosters { self.numbering.bit(text)? } else { User::NO_BIT } })
    }

    /// The user of a call that is no batch and needs no map.
    #[inline(always)]
    pub fn lone_user(&self) -> Result<Option<User<'a>>> {
        if self.call.has(Opt::Users) || self.call.has(Opt::Ids) {
            Ok(None)
        } else {
            self.user(self.texts()?[0]).map(Some)
        }
    }

    /// The call's users, with a map's bits not looked up yet.
    #[inline(always)]
    pub fn named_users(&self) -> Result<Users<'a>> {
        let texts = self.texts()?;
        let mut users = Users::with_capacity(texts.len());
        for text in texts {
            users.push(self.user(text)?);
        }
        Ok(users)
    }

    #[inline]
    pub async fn users(&self) -> Result<Users<'a>> {
        let mut users = self.named_users()?;
        if let Some(map) = self.numbering.map() {
            map.look_up(&mut users).await?;
        }
        Ok(users)
    }
}
