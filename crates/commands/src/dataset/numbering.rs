//! Which bit of a roster is which user: the ID itself, its place in a `BUCKET`, or what the map `IDS` says.

use std::borrow::Cow;

use signin_engine::bucket::Bucket;
use signin_engine::keys::User;
use signin_engine::shard::Shard;
use signin_engine::text::{Quoted, decimal};
use signin_engine::{Result, error};

use crate::options::Options;
use crate::syntax::Opt;

/// How the users of a call's rosters are numbered.
#[derive(Clone, PartialEq, Eq)]
pub enum Numbering<'a> {
    /// A user's ID is their bit.
    Direct,
    Bucket(Bucket),
    /// By the ID map called `name`, which holds all users or those of one shard.
    Map {
        name: Cow<'a, [u8]>,
        shard: Option<Shard>,
    },
}

impl<'a> Numbering<'a> {
    /// The numbering that `options` give, if they give one.
    pub(super) fn parse(options: &Options<'a>) -> Result<Option<Self>> {
        let Some(map) = options.words(Opt::Ids) else {
            options.reject(&[Opt::Shard], "goes with IDS; for numeric IDs, use BUCKET")?;
            let bucket = options.words(Opt::Bucket).map(|words| Bucket::parse(words[0], words[1]).map(Self::Bucket));
            return bucket.transpose().map_err(|error| error.about("BUCKET"));
        };
        options.reject(&[Opt::Bucket], "can't be used with IDS: the map already numbers users from 0")?;
        let shard = options.words(Opt::Shard).map(|words| Shard::parse(words[0], words[1]));
        Ok(Some(Self::Map { name: map[0].into(), shard: shard.transpose().map_err(|error| error.about("SHARD"))? }))
    }

    /// The options that give this numbering.
    pub(super) fn words(&self) -> Vec<Vec<u8>> {
        let pair = |option: Opt, first: u64, second: u64| {
            [option.keyword().to_string(), first.to_string(), second.to_string()].map(String::into_bytes)
        };
        match self {
            Self::Direct => Vec::new(),
            Self::Bucket(bucket) => pair(Opt::Bucket, bucket.index, bucket.size).into(),
            Self::Map { name, shard } => {
                let shard = shard.iter().flat_map(|shard| pair(Opt::Shard, shard.index, shard.count));
                [Opt::Ids.keyword().into(), name.to_vec()].into_iter().chain(shard).collect()
            }
        }
    }

    pub(super) fn into_owned(self) -> Numbering<'static> {
        match self {
            Self::Direct => Numbering::Direct,
            Self::Bucket(bucket) => Numbering::Bucket(bucket),
            Self::Map { name, shard } => Numbering::Map { name: name.into_owned().into(), shard },
        }
    }

    /// Whether this names the same map as `whole`, and only leaves its shard out.
    pub(super) fn is_part_of(&self, whole: &Self) -> bool {
        matches!(self, Self::Map { shard: None, .. }) && self.map_name() == whole.map_name()
    }

    #[inline]
    pub fn map_name(&self) -> Option<&[u8]> {
        if let Self::Map { name, .. } = self { Some(name) } else { None }
    }

    /// A user's bit, where it follows from the ID alone. A map's bits are left to a `NumberingReader`.
    #[inline]
    pub fn bit(&self, text: &[u8]) -> Result<u64> {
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
            Self::Map { shard, .. } => shard.map_or(Ok(()), |shard| shard.check_user(text)).map(|()| User::NO_BIT),
        }
    }
}
