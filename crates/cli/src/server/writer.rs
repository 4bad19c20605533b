//! Runs batches of writes, and notices when a restart or a failover may have undone some.
//!
//! A reply doesn't mean that a write is safe: a server may restart without it, or be replaced by a replica that never
//! got it. So each batch is followed by a [`Checkpoint`] of every primary that holds what was written. A batch during
//! which a primary changed is sent again. Earlier batches are gone from memory, so the new primary must prove that it
//! has them, or the writing ends with an error.

use std::collections::{BTreeSet, HashMap};

use redis::{InfoDict, Value, from_redis_value};
use signin_engine::slot::SLOTS;

use super::call::{Call, Route};
use super::checkpoint::Checkpoint;
use super::client::Server;
use super::endpoint::Node;
use crate::failure::{Cause, Result, failure, require};

/// What came of a batch.
pub struct Written {
    /// For each call, its reply or its refusal.
    pub answers: Vec<Result<Value>>,
    /// Whether the batch was sent more than once, so that the replies don't tell what was new.
    pub repeated: bool,
}

/// Writes to a server, and remembers where.
pub struct Writer {
    server: Server,
    /// For each slot, whether anything was sent to it.
    slots_written: Vec<bool>,
    checkpoints: Vec<Checkpoint>,
}

impl Writer {
    pub fn new(server: Server) -> Self {
        Self { server, slots_written: vec![false; SLOTS.into()], checkpoints: Vec::new() }
    }

    /// The server, for reads between the batches.
    pub fn server(&mut self) -> &mut Server {
        &mut self.server
    }

    /// Runs calls that never block. On success, the primaries hold this batch and all the earlier ones.
    pub fn write(&mut self, calls: &[Call]) -> Result<Written> {
        for call in calls {
            if let Route::Slot(slot) = call.route {
                self.slots_written[usize::from(slot)] = true;
            }
        }
        self.confirm()?;
        let mut backoff = self.server.backoff();
        let mut repeated = false;
        loop {
            let connections_lost = self.server.connections_lost();
            let answers = self.server.pipeline(calls).map_err(|failed| failed.1)?;
            if self.confirm()? && self.server.connections_lost() == connections_lost {
                return Ok(Written { answers, repeated });
            }
            require!(backoff.wait(), Unreachable, "the connection to the server keeps breaking");
            repeated = true;
        }
    }

    /// Takes new checkpoints, and fails if writes from before the last ones may be lost. Returns whether all the
    /// primaries are still the same.
    pub fn confirm(&mut self) -> Result<bool> {
        let mut backoff = self.server.backoff();
        let checkpoints = loop {
            match self.take_checkpoints() {
                Err(failure) if failure.cause == Cause::Unreachable && backoff.wait() => {}
                checkpoints => break checkpoints?,
            }
        };
        let mut same_primaries = true;
        for earlier in &self.checkpoints {
            if !checkpoints.iter().any(|now| now.is_same_primary(earlier)) {
                require!(
                    checkpoints.iter().any(|now| now.took_over_from(earlier)),
                    Unreachable,
                    "the server at {} may have restarted or failed over, and lost check-ins that it had acknowledged",
                    self.server.router.name(&earlier.node)
                );
                same_primaries = false;
            }
        }
        self.checkpoints = checkpoints;
        Ok(same_primaries)
    }

    /// One for each primary that serves a written slot, or served one and has given it to another.
    fn take_checkpoints(&mut self) -> Result<Vec<Checkpoint>> {
        let topology = self.server.refresh()?;
        let mut nodes = BTreeSet::new();
        for slot in (0..SLOTS).filter(|slot| self.slots_written[usize::from(*slot)]) {
            nodes.insert(&topology.shard(slot)?.primary);
        }
        let primaries = topology.primaries();
        nodes.extend(self.checkpoints.iter().map(|earlier| &earlier.node).filter(|node| primaries.contains(node)));
        let nodes: Vec<_> = nodes.into_iter().cloned().collect();
        nodes.into_iter().map(|node| self.take_checkpoint(node)).collect()
    }

    fn take_checkpoint(&mut self, node: Node) -> Result<Checkpoint> {
        let info: Option<InfoDict> = match self.server.router.ask_once(&node, &["INFO", "replication"]) {
            Err(failure) if failure.cause == Cause::Refused => None,
            reply => Some(from_redis_value(reply?)?),
        };
        let role: Option<String> = match &info {
            Some(info) => info.get("role"),
            // No ACL can deny HELLO.
            None => {
                let mut hello: HashMap<String, Value> =
                    from_redis_value(self.server.router.ask_once(&node, &["HELLO", "2"])?)?;
                from_redis_value(hello.remove("role").unwrap_or_default())?
            }
        };
        if role.as_deref() != Some("master") {
            let name = self.server.router.name(&node);
            // A cluster will soon name the new primary, which a single server never does.
            require!(self.server.is_cluster(), Refused, "the server at {name} is a replica; put its primary in --url");
            return Err(failure!(Unreachable, "the server at {name} is no longer a primary"));
        }
        Ok(Checkpoint::new(node, self.server.connections_lost(), info.as_ref()))
    }
}
