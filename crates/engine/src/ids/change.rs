//! Changes to a map's keys, as data.

use smallvec::SmallVec;

/// Sending this many unchanged bytes to a replica costs less than beginning another patch.
const SMALL_GAP: usize = 32;

/// One plain command's worth of change to one key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Sets fields of the hash at the map's name: a name, a value, a name, a value…
    SetFields(Vec<Vec<u8>>),
    /// Removes a field of that hash.
    RemoveField(Vec<u8>),
    /// Deletes that hash, which may be huge, so it has to be freed in the background.
    DeleteHash,
    /// Makes `bytes` the whole of a part, which need not exist.
    Replace { part: Vec<u8>, bytes: Vec<u8> },
    /// Overwrites bytes inside a part that exists. The patches are in order and don't overlap.
    Patch { part: Vec<u8>, patches: Vec<Patch> },
    /// Sets a bit in a part, which is created or grown if need be.
    SetBit { part: Vec<u8>, bit: u64 },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Patch {
    pub at: usize,
    pub bytes: SmallVec<[u8; 16]>,
}

impl Change {
    /// The key that changes, or `None` for the hash at the map's name.
    pub fn part(&self) -> Option<&[u8]> {
        match self {
            Self::Replace { part, .. } | Self::Patch { part, .. } | Self::SetBit { part, .. } => Some(part),
            Self::SetFields(_) | Self::RemoveField(_) | Self::DeleteHash => None,
        }
    }
}

/// A part while it is being changed.
pub enum Draft<'a> {
    /// All of its future bytes.
    New(Vec<u8>),
    /// Its stored bytes, and what to write over them.
    Patched(&'a [u8], Vec<Patch>),
}

impl<'a> Draft<'a> {
    pub fn over(stored: &'a [u8]) -> Self {
        Self::Patched(stored, Vec::with_capacity(8))
    }

    /// Writes must not overlap.
    #[inline]
    pub fn write(&mut self, at: usize, bytes: &[u8]) {
        match self {
            Self::New(all) => all[at..at + bytes.len()].copy_from_slice(bytes),
            Self::Patched(_, patches) => patches.push(Patch { at, bytes: SmallVec::from_slice(bytes) }),
        }
    }

    /// The change to the key `part`, with patches that lie close together joined.
    pub fn into_change(self, part: Vec<u8>) -> Change {
        match self {
            Self::New(bytes) => Change::Replace { part, bytes },
            Self::Patched(stored, mut patches) => {
                patches.sort_unstable_by_key(|patch| patch.at);
                patches.dedup_by(|next, patch| {
                    let gap = &stored[patch.at + patch.bytes.len()..next.at];
                    if gap.len() <= SMALL_GAP {
                        patch.bytes.extend_from_slice(gap);
                        patch.bytes.extend_from_slice(&next.bytes);
                    }
                    gap.len() <= SMALL_GAP
                });
                Change::Patch { part, patches }
            }
        }
    }
}
