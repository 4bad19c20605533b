//! The changes of one write to its ID map, with every key checked.

use signin_engine::Result;
use signin_engine::bits::{self, bytes_needed};
use signin_engine::ids::Change;

use crate::keyspace::Keyspace;

pub struct MapPlan<K: Keyspace> {
    name: Vec<u8>,
    hash: K::Permit,
    /// Each change with the permit for its part, or with none if it is a change to the hash.
    changes: Vec<(Option<K::Permit>, Change)>,
}

impl<K: Keyspace> MapPlan<K> {
    /// Checks that `changes` can be made to the map called `name`.
    pub fn new(keyspace: &K, name: &[u8], changes: Vec<Change>) -> Result<Self> {
        let hash = keyspace.permit_hash(name)?;
        let mut permitted = Vec::with_capacity(changes.len());
        for change in changes {
            let was_read = matches!(change, Change::Patch { .. });
            permitted.push((change.part().map(|part| keyspace.permit_map_part(part, was_read)).transpose()?, change));
        }
        Ok(Self { name: name.into(), hash, changes: permitted })
    }

    pub fn apply(&self, keyspace: &mut K) {
        for (part, change) in &self.changes {
            let key = part.as_ref().unwrap_or(&self.hash);
            match change {
                Change::SetFields(fields) => keyspace.set_fields(key, fields),
                Change::RemoveField(field) => keyspace.remove_field(key, field),
                Change::DeleteHash => keyspace.remove(key),
                Change::Replace { bytes, .. } => keyspace.replace_map_part(key, bytes),
                Change::Patch { patches, .. } => keyspace.edit_string(key, 0, None, |bytes, edits| {
                    edits.bytes.extend(patches.iter().map(|patch| patch.at..patch.at + patch.bytes.len()));
                    for (patch, range) in patches.iter().zip(&edits.bytes) {
                        bytes[range.clone()].copy_from_slice(&patch.bytes);
                    }
                }),
                Change::SetBit { bit, .. } => keyspace.edit_string(key, bytes_needed(*bit), None, |bytes, edits| {
                    bits::set(bytes, *bit);
                    edits.set_bits.push(*bit);
                }),
            }
        }
        // Clients watch and cache a map by its name.
        keyspace.signal_pattern(&self.name);
    }
}
