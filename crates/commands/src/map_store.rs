//! An ID map's keys in a keyspace.

use signin_engine::Result;
use signin_engine::ids::{IdMap, Seed, Store};
use signin_engine::source::Unpaused;

use crate::keyspace::{Fields, Keyspace};

/// The keys of one map, while the call is not paused.
pub struct MapStore<'t, K: Keyspace> {
    keyspace: &'t K,
    unpaused: &'t Unpaused,
    name: &'t [u8],
    hash: Option<K::Hash<'t>>,
}

/// An open ID map.
pub type OpenMap<'m, 't, K> = IdMap<'m, MapStore<'t, K>>;

/// Opens the map called `name` for the length of `work`, which looks up about `lookups` users. The caller's right to
/// the name is checked here, and stands for the right to the parts.
#[inline]
pub fn with_map<K: Keyspace, R>(
    keyspace: &K,
    name: &[u8],
    lookups: usize,
    work: impl FnOnce(&OpenMap<K>) -> Result<R>,
) -> Result<R> {
    Unpaused::run(|unpaused| {
        let store = MapStore { keyspace, unpaused, name, hash: keyspace.hash(unpaused, name)? };
        work(&IdMap::open(&store, lookups)?)
    })
}

impl<K: Keyspace> Store for MapStore<'_, K> {
    #[inline]
    fn name(&self) -> &[u8] {
        self.name
    }

    #[inline]
    fn field_count(&self) -> u64 {
        self.hash.as_ref().map_or(0, Fields::count)
    }

    fn field<R>(&self, field: &[u8], read: impl FnOnce(&[u8]) -> R) -> Option<R> {
        self.hash.as_ref()?.get(field, read)
    }

    #[inline]
    fn part(&self, name: &[u8]) -> Result<Option<&[u8]>> {
        self.keyspace.map_part(self.unpaused, name)
    }

    #[inline]
    fn confirms_texts(&self) -> bool {
        !self.keyspace.is_remote()
    }

    fn random_seed(&self) -> Seed {
        self.keyspace.random_seed()
    }
}
