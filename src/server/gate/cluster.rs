//! Keeps a call inside its slot, and out of a slot that is being moved.

use std::cell::Cell;

use signin_engine::pattern::Pattern;
use signin_engine::slot::{SLOTS, hash_tag, hashed, retagged, slot};
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure, error};
use smallvec::SmallVec;

use crate::server::api::{Context, Global, Text, raw, since_7_2};

/// On a cluster, a number for each slot that hashes to it; otherwise empty.
static TAGS: Global<Vec<u32>> = Global::new(Vec::new());

pub fn load(context: Context) {
    if context.is(raw::REDISMODULE_CTX_FLAGS_CLUSTER) {
        let (mut tags, mut missing, mut tag) = (vec![0; SLOTS.into()], SLOTS, 0u32);
        while missing > 0 {
            tag += 1;
            let known = &mut tags[usize::from(slot(itoa::Buffer::new().format(tag).as_bytes()))];
            missing -= u16::from(std::mem::replace(known, tag) == 0);
        }
        TAGS.with(|all| *all = tags);
    }
}

pub fn unload() {
    TAGS.with(std::mem::take);
}

/// The slot of a call's declared key.
pub struct Slot {
    /// The part of that key which is hashed.
    hashed: SmallVec<[u8; 24]>,
    /// Whether the slot was seen to be settled in this slice.
    settled: Cell<bool>,
    /// Whether any key of the slot was deleted during a pause.
    lost_keys: Cell<bool>,
}

impl Slot {
    /// `None` on a single server.
    #[inline]
    pub fn of(key: &[u8]) -> Option<Self> {
        TAGS.with(|tags| !tags.is_empty()).then(|| Self {
            hashed: SmallVec::from_slice(hashed(key)),
            settled: false.into(),
            lost_keys: false.into(),
        })
    }

    pub fn resume(&self) {
        self.settled.set(false);
    }

    pub fn note_deletion(&self, name: &[u8]) {
        self.lost_keys.set(self.lost_keys.get() || self.holds(name));
    }

    #[inline]
    fn holds(&self, name: &[u8]) -> bool {
        hashed(name) == &self.hashed[..] || slot(name) == slot(&self.hashed)
    }

    pub fn admit_pattern(&self, pattern: &Pattern) -> Result<()> {
        let text = pattern.text();
        ensure!(!pattern.has_field_in_tag(), "on a cluster, {} can't have a field inside its hash tag", Quoted(text));
        if pattern.is_literal() || hash_tag(text).is_some() {
            return self.admit_key(text);
        }
        let tag = if self.hashed.contains(&b'%') { b"b0" } else { &self.hashed[..] };
        Err(error!(
            CrossSlot,
            "on a cluster, {} needs a hash tag to keep its keys in one slot, as in {}",
            Quoted(text),
            Quoted(&retagged(text, tag))
        ))
    }

    #[inline]
    pub fn admit_key(&self, name: &[u8]) -> Result<()> {
        ensure!(
            self.holds(name),
            CrossSlot,
            "{} is not in the slot of the command's key; give it the same hash tag, ahead of any %u, as in {}",
            Quoted(name),
            Quoted(&retagged(name, &self.hashed))
        );
        Ok(())
    }

    /// A pattern is never a key, so a node that is giving a slot away sends its calls to the one that is taking it,
    /// which may not have the real keys yet. No API tells of that, but a command on two absent keys of the slot fails
    /// on both nodes for as long as it lasts.
    #[inline]
    pub fn check_settled(&self, context: Context, in_command: bool) -> Result<()> {
        if !self.settled.get() && !cfg!(feature = "sabotage") {
            ensure!(
                self.probe(context, in_command),
                Transient,
                "this key's slot is being moved; send the command again"
            );
            self.settled.set(true);
        }
        Ok(())
    }

    fn probe(&self, context: Context, in_command: bool) -> bool {
        let number = slot(&self.hashed);
        // A timer lacks the client's READONLY, so on a replica the probe would always fail. All that a replica sees of
        // a move is that the slot's keys are deleted or, since Redis 8.4, that the whole slot is taken away.
        if !in_command && context.is(raw::REDISMODULE_CTX_FLAGS_SLAVE) {
            // SAFETY: it takes any slot number.
            let owned =
                newer_api!(RedisModule_ClusterCanAccessKeysInSlot).is_none_or(|can| unsafe { can(number.into()) } != 0);
            return owned && !self.lost_keys.get();
        }
        let mut name = SmallVec::<[u8; 32]>::from_slice(b"signin:probe:{");
        name.extend_from_slice(itoa::Buffer::new().format(TAGS.with(|tags| tags[usize::from(number)])).as_bytes());
        name.extend_from_slice(b"}\0");
        // `D` stops after the checks, without running the command.
        let flags = if since_7_2() { c"DEvbv" } else { c"Evbv" };
        context.call(c"EXISTS", flags, &[Text::new(&name)], &name[..name.len() - 1], &[]).is_ok()
    }
}
