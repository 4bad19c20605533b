//! Which node serves which slots. A single server is one node that serves them all.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use redis::{Value, from_redis_value_ref};
use signin_engine::slot::SLOTS;

use super::endpoint::Node;
use crate::failure::{Result, failure};

/// A range of slots, its primary, and its replicas, of which `--replicas` reads from the first.
#[derive(Clone, Debug, PartialEq)]
pub struct Shard {
    slots: RangeInclusive<u16>,
    pub primary: Node,
    pub replicas: Vec<Node>,
}

/// Shards in the order of their slots.
#[derive(Clone, Debug, PartialEq)]
pub struct Topology(Vec<Shard>);

impl Topology {
    /// A server that is not part of a cluster.
    pub fn single(replica: Option<Node>) -> Self {
        Self(vec![Shard { slots: 0..=SLOTS - 1, primary: Node::Seed, replicas: Vec::from_iter(replica) }])
    }

    /// From a single server's reply to ROLE.
    pub fn from_role(reply: &Value) -> Result<Self> {
        Ok(Self::single(match reply.as_sequence() {
            Some([_, _, Value::Array(replicas)]) => replicas.first().map(node).transpose()?,
            _ => Some(Node::Seed),
        }))
    }

    /// From the reply to CLUSTER SLOTS.
    pub fn from_slots(reply: &Value) -> Result<Self> {
        let mut shards = Vec::new();
        for range in reply.as_sequence().unwrap_or_default() {
            if let Some([first, last, primary, replicas @ ..]) = range.as_sequence() {
                shards.push(Shard {
                    slots: from_redis_value_ref(first)?..=from_redis_value_ref(last)?,
                    primary: node(primary)?,
                    replicas: Vec::from_iter(replicas.iter().map(node).collect::<Result<BTreeSet<_>>>()?),
                });
            }
        }
        shards.sort_by_key(|shard| *shard.slots.start());
        Ok(Self(shards))
    }

    /// The shard that serves `slot`; an error if there is none.
    pub fn shard(&self, slot: u16) -> Result<&Shard> {
        let shard = self.0.get(self.0.partition_point(|shard| *shard.slots.end() < slot));
        shard
            .filter(|shard| shard.slots.contains(&slot))
            .ok_or_else(|| failure!(Unreachable, "no node of the cluster serves slot {slot}"))
    }

    /// The primary of each slot in turn; an error if one has none.
    pub fn owners(&self) -> Result<Vec<Node>> {
        (0..SLOTS).map(|slot| Ok(self.shard(slot)?.primary.clone())).collect()
    }

    pub fn primaries(&self) -> BTreeSet<Node> {
        self.0.iter().map(|shard| shard.primary.clone()).collect()
    }

    /// Those that are read from.
    pub fn replicas(&self) -> BTreeSet<Node> {
        self.0.iter().filter_map(|shard| shard.replicas.first().cloned()).collect()
    }

    /// Every primary and every replica.
    pub fn all_nodes(&self) -> BTreeSet<Node> {
        self.0.iter().flat_map(|shard| shard.replicas.iter().chain([&shard.primary])).cloned().collect()
    }
}

fn node(reply: &Value) -> Result<Node> {
    let Some([host, port, ..]) = reply.as_sequence() else {
        return Err(failure!(Refused, "the server named a node without an address"));
    };
    Ok(Node::At(from_redis_value_ref::<Option<String>>(host)?.unwrap_or_default(), from_redis_value_ref(port)?))
}
