//! The names of a map's parts, such as `app:ids@{bnvj}index0@idpart`.
//!
//! They lie in the slot of the map's name, and no two maps share one. That is what lets the right to a map's name stand
//! for the right to its parts.

use arrayvec::ArrayVec;

use crate::pattern::MAX_TEXT;
use crate::slot::{hash_tag, slot, tag_of_slot};
use crate::text::Quoted;
use crate::{Result, ensure};

/// Ends the name of every part.
const SUFFIX: &[u8] = b"@idpart";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The counts, the seed and the revision of every other part.
    Head,
    /// A piece of the hash table that leads from a text to its bit.
    Index(u32),
    /// The texts of a run of bits.
    Texts(u32),
    /// A bitmap of the users who were forgotten.
    Forgotten,
}

/// Whether `name` is kept for the parts of maps, so that no call may use it as a bitmap.
#[inline]
pub fn is_part_name(name: &[u8]) -> bool {
    name.ends_with(SUFFIX)
}

/// Refuses such a name, where a call would take it for a bitmap or a map.
#[inline]
pub fn check_not_a_part(name: &[u8]) -> Result<()> {
    ensure!(!is_part_name(name), "the key {} ends in @idpart, which is kept for the parts of ID maps", Quoted(name));
    Ok(())
}

/// Makes the names of one map's parts.
#[derive(Clone, Copy)]
pub struct PartNames<'a> {
    map: &'a [u8],
    /// A hash tag in the map's slot, unless its name has one.
    tag: Option<[u8; 6]>,
    /// Only the first brace can open a hash tag, so if the name has a stray one, the tag also goes in front.
    tag_leads: bool,
}

impl<'a> PartNames<'a> {
    /// `map` has at most [`MAX_TEXT`] bytes.
    #[inline]
    pub fn of(map: &'a [u8]) -> Self {
        if hash_tag(map).is_some() {
            return Self { map, tag: None, tag_leads: false };
        }
        let [a, b, c, d] = tag_of_slot(slot(map));
        Self { map, tag: Some([b'{', a, b, c, d, b'}']), tag_leads: map.contains(&b'{') }
    }

    /// Lends the name of `part`.
    #[inline]
    pub fn with_name<R>(&self, part: Part, work: impl FnOnce(&[u8]) -> R) -> R {
        let mut name = ArrayVec::<u8, { MAX_TEXT + 64 }>::new();
        let mut put = |bytes: &[u8]| name.try_extend_from_slice(bytes).expect("every name fits");
        if let Some(tag) = self.tag.filter(|_| self.tag_leads) {
            put(&tag);
        }
        put(self.map);
        put(b"@");
        if let Some(tag) = self.tag {
            put(&tag);
        }
        match part {
            Part::Head => put(b"head"),
            Part::Index(_) => put(b"index"),
            Part::Texts(_) => put(b"texts"),
            Part::Forgotten => put(b"forgotten"),
        }
        if let Part::Index(number) | Part::Texts(number) = part {
            put(itoa::Buffer::new().format(number).as_bytes());
        }
        put(SUFFIX);
        work(&name)
    }

    pub fn name(&self, part: Part) -> Vec<u8> {
        self.with_name(part, <[u8]>::to_vec)
    }
}
