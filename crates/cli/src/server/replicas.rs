//! Decides whether a replica's answer can be trusted.
//!
//! Redis doesn't tell a replica that one of its slots is moving. Keys that have left read as empty there, and so do
//! keys that its primary has received but not yet passed on. An answer therefore counts only if the primary held the
//! whole slot before and after the read, and the replica had caught up with the primary since the slot arrived.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use redis::{Value, from_redis_value, from_redis_value_ref};

use super::backoff::Backoff;
use super::endpoint::Node;
use super::pool::Pool;
use crate::failure::{Result, failure, require};

/// What a primary says of its own slots.
#[derive(Clone, Debug, Default, PartialEq)]
struct OwnSlots {
    /// It rises when the node takes a slot back from another, so a slot that left and returned doesn't go unseen.
    epoch: String,
    served: Vec<RangeInclusive<u16>>,
    leaving: Vec<u16>,
}

impl OwnSlots {
    fn read(pool: &mut Pool, primary: &Node) -> Result<Self> {
        Ok(Self::parse(&from_redis_value::<String>(pool.ask(primary, &["CLUSTER", "NODES"])?)?))
    }

    /// Reads the node's own line of CLUSTER NODES, which ends in entries such as `0-99`, `120` and `[7->-target]`.
    fn parse(nodes: &str) -> Self {
        let mut own = Self::default();
        for line in nodes.lines() {
            let fields: Vec<_> = line.split(' ').collect();
            let [_id, _address, flags, _primary, _ping, _pong, epoch, _link, slots @ ..] = &fields[..] else {
                continue;
            };
            if !flags.contains("myself") {
                continue;
            }
            own.epoch = epoch.to_string();
            for entry in slots {
                let (first, last) = entry.split_once('-').unwrap_or((entry, entry));
                if let (Ok(first), Ok(last)) = (first.parse(), last.parse()) {
                    own.served.push(first..=last);
                } else if last.starts_with('>') {
                    own.leaving.extend(first.trim_start_matches('[').parse::<u16>());
                }
            }
        }
        own
    }

    fn holds_whole(&self, slot: u16) -> bool {
        self.served.iter().any(|range| range.contains(&slot)) && !self.leaving.contains(&slot)
    }
}

/// The checks before and after each round of reads from replicas.
#[derive(Default)]
pub struct ReplicaChecks {
    /// For each replica, its primary's slots at a moment that the replica has caught up with.
    caught_up: BTreeMap<Node, OwnSlots>,
}

impl ReplicaChecks {
    /// Makes sure that the replica is in step. One that isn't may hold less than its primary, or nothing.
    pub fn before_reads(
        &mut self,
        pool: &mut Pool,
        primary: &Node,
        replica: &Node,
        mut backoff: Backoff,
    ) -> Result<()> {
        let mut reached = replica_offset(pool, replica)?;
        if !pool.is_cluster {
            return Ok(());
        }
        let slots = OwnSlots::read(pool, primary)?;
        if self.caught_up.get(replica) == Some(&slots) {
            return Ok(());
        }
        let goal = primary_offset(pool, primary)?;
        while reached < goal {
            require!(
                backoff.wait(),
                Unreachable,
                "the replica at {} lags behind its primary",
                pool.endpoint.name(replica)
            );
            reached = replica_offset(pool, replica)?;
        }
        self.caught_up.insert(replica.clone(), slots);
        Ok(())
    }

    /// Returns a test of whether a slot has stayed whole on the replica since [`Self::before_reads`].
    pub fn after_reads(&self, pool: &mut Pool, primary: &Node, replica: &Node) -> Result<impl Fn(u16) -> bool + use<>> {
        let before = self.caught_up[replica].clone();
        let after = OwnSlots::read(pool, primary)?;
        Ok(move |slot| before.epoch == after.epoch && before.holds_whole(slot) && after.holds_whole(slot))
    }
}

/// How much of its primary's stream a replica has applied; an error if it isn't following that stream.
fn replica_offset(pool: &mut Pool, replica: &Node) -> Result<i64> {
    match pool.ask(replica, &["ROLE"])?.as_sequence() {
        Some([_, _, _, Value::BulkString(state), offset]) if state == b"connected" => Ok(from_redis_value_ref(offset)?),
        _ => {
            Err(failure!(Unreachable, "the replica at {} is not in step with its primary", pool.endpoint.name(replica)))
        }
    }
}

/// How much a primary has written to its replicas.
fn primary_offset(pool: &mut Pool, primary: &Node) -> Result<i64> {
    match pool.ask(primary, &["ROLE"])?.as_sequence() {
        Some([_, Value::Int(offset), _]) => Ok(*offset),
        _ => Err(failure!(Unreachable, "the server at {} is no longer a primary", pool.endpoint.name(primary))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_is_whole_if_it_is_served_and_not_leaving() {
        let own = OwnSlots::parse(
            "a 127.0.0.1:1@2 master - 0 0 2 connected 200-300\n\
             b 127.0.0.1:3@4 myself,master - 0 0 1 connected 0-99 120 [7->-a] [200-<-a]\n",
        );
        let whole = [0, 7, 99, 100, 120, 200].map(|slot| own.holds_whole(slot));
        assert_eq!(whole, [true, false, true, false, true, false]);
    }
}
