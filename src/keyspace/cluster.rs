//! Keeps a call inside its slot, and out of a slot that is being moved.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use lazy_static::lazy_static;
use redis_module::ContextFlags;
use signin_engine::slot::{SLOTS, check_same_slot, hashed, slot, tag_of_slot};
use signin_engine::{Result, ensure};
use smallvec::SmallVec;

use super::leaving;
use super::probe::is_settled_here;
use crate::api::{Context, Global, is_valkey, now_in_milliseconds};

/// Far less than it takes to move a slot away, have the nodes agree on it, and begin to move it back.
const MILLISECONDS_A_MOMENT: i64 = 10;

static IS_CLUSTER_NODE: AtomicBool = AtomicBool::new(false);

lazy_static! {
    /// For each slot, the last moment at which a command found it settled.
    static ref LAST_SETTLED: Global<Vec<i64>> = Global::default();
}

pub fn load(context: Context) {
    // The first call finds the tags of all slots, which no command should pay for.
    tag_of_slot(0);
    if context.is(ContextFlags::CLUSTER) {
        IS_CLUSTER_NODE.store(true, Relaxed);
        LAST_SETTLED.with(context.lock(), |moments| moments.resize(SLOTS.into(), 0));
        if !is_valkey() {
            leaving::subscribe(context);
        }
    }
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
    /// `None` on a server that is no cluster node.
    #[inline]
    pub fn of(key: &[u8]) -> Option<Self> {
        IS_CLUSTER_NODE.load(Relaxed).then(|| Self {
            hashed: SmallVec::from_slice(hashed(key)),
            settled: false.into(),
            lost_keys: false.into(),
        })
    }

    pub fn number(&self) -> u16 {
        slot(&self.hashed)
    }

    /// Forgets what may have changed during a pause.
    pub fn resume(&self) {
        self.settled.set(false);
    }

    pub fn note_deletion(&self, name: &[u8]) {
        self.lost_keys.set(self.lost_keys.get() || slot(name) == self.number());
    }

    /// Refuses a key of another slot.
    #[inline]
    pub fn check_key(&self, name: &[u8]) -> Result<()> {
        check_same_slot(name, &self.hashed)
    }

    /// Refuses to go on while the slot is being moved, because a missing key may then be on the other node.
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

    /// Refuses to take a missing declared key for one that doesn't exist while it may still be on another node.
    ///
    /// A primary that is giving the slot away never runs such a command: the server redirects it. So this only has to rule
    /// out that the slot is arriving, and a slot that was settled here a moment ago can't have left and be coming back.
    /// That spares most calls the probe.
    #[inline]
    pub fn check_not_arriving(&self, context: Context) -> Result<()> {
        let moment = now_in_milliseconds() / MILLISECONDS_A_MOMENT;
        let number = self.number();
        let was_settled = LAST_SETTLED.with(context.lock(), |moments| moments[usize::from(number)] == moment);
        if !was_settled || leaving::is_leaving_primary(context, number) {
            self.check_settled(context, true)?;
            LAST_SETTLED.with(context.lock(), |moments| moments[usize::from(number)] = moment);
        }
        Ok(())
    }

    fn probe(&self, context: Context, in_command: bool) -> bool {
        let number = self.number();
        if leaving::is_leaving_primary(context, number) {
            return false;
        }
        // A timer lacks the client's READONLY, so on a replica the probe would always fail. All that a replica sees of
        // a move is that the slot's keys are deleted or, since Redis 8.4, that the whole slot is taken away.
        if !in_command && context.is(ContextFlags::SLAVE) {
            // SAFETY: it takes any slot number.
            let owned =
                newer_api!(RedisModule_ClusterCanAccessKeysInSlot).is_none_or(|can| unsafe { can(number.into()) } != 0);
            return owned && !self.lost_keys.get();
        }
        is_settled_here(context, number)
    }
}
