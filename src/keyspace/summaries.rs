//! The keyspace as the host of the engine's summaries.

use std::rc::Rc;

use redis_module::ContextFlags;
use signin_engine::source::Input;
use signin_engine::summaries::{Host, KeptBitmap, Store};

use super::gate::{self, ServerKeyspace, SummaryUse};
use crate::api::{ServerLock, hears_of_all_new_keys};
use crate::summaries;

impl Host for ServerKeyspace<'_> {
    fn store(&self) -> &Store {
        // SAFETY: a keyspace is only used, and only dropped, in a callback. It has no context while it is dropped.
        summaries::store(unsafe { ServerLock::assume() })
    }

    fn database(&self) -> i32 {
        self.0.context().database()
    }

    fn command(&self) -> &str {
        self.0.acl.command().name
    }

    /// A call that can't pause has a limit on its work, and whether it stays within that must not depend on what was
    /// asked before. So it uses no summaries.
    fn allows_summaries(&self) -> bool {
        let gate = self.0;
        let cannot_block = ContextFlags::DENY_BLOCKING | ContextFlags::LUA | ContextFlags::MULTI;
        gate.summary_use.get() != SummaryUse::Barred
            && gate.meter.may_pause()
            && !gate.acl.is_unlisted()
            && !(gate.in_command() && gate.context().is(cannot_block))
    }

    fn with_name(&self, input: Input, work: &mut dyn FnMut(&[u8])) {
        match &self.0.inputs.borrow()[input.id] {
            gate::Input::Stored { name, .. } => work(name),
            gate::Input::Kept(_) => unreachable!("only a key has a name"),
        }
    }

    fn add_input(&self, bitmap: Rc<KeptBitmap>, len: usize) -> Input {
        let mut inputs = self.0.inputs.borrow_mut();
        let input = Input::new(inputs.len(), &bitmap.bytes.borrow()[..len]);
        inputs.push(gate::Input::Kept(bitmap));
        input
    }

    fn has_room_for(&self, bytes: usize) -> bool {
        summaries::has_room_for(self.0.context(), bytes)
    }

    fn begin_watching(&self) {
        self.0.summary_use.set(SummaryUse::Begun);
        summaries::begin_watching(self.0.context());
    }

    fn tells_of_all_new_keys(&self) -> bool {
        hears_of_all_new_keys()
    }

    fn rights(&self) -> Option<Vec<u8>> {
        self.0.acl.rights(self.0.context(), self.0.in_command())
    }
}
