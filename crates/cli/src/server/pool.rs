//! Open connections, one a node.

use std::collections::BTreeMap;

use redis::{Connection, RedisResult, Value, cmd};

use super::endpoint::{Endpoint, Node};
use crate::failure::{Result, failure, require};

pub struct Pool {
    pub endpoint: Endpoint,
    pub is_cluster: bool,
    connections: BTreeMap<Node, Connection>,
}

impl Pool {
    pub fn open(endpoint: Endpoint) -> Result<Self> {
        let (seed, is_cluster) = endpoint.dial(&Node::Seed)?;
        Ok(Self { endpoint, is_cluster, connections: [(Node::Seed, seed)].into() })
    }

    /// Runs `work` on the node's connection, which is opened if need be and dropped if `work` fails.
    pub fn with<T>(&mut self, node: &Node, work: impl FnOnce(&mut Connection) -> RedisResult<T>) -> Result<T> {
        let connection = match self.connections.get_mut(node) {
            Some(connection) => connection,
            None => self.connections.entry(node.clone()).or_insert(self.endpoint.dial(node)?.0),
        };
        work(connection).map_err(|error| {
            self.connections.remove(node);
            self.endpoint.explain(node, &error)
        })
    }

    /// One command, with no retry.
    pub fn ask(&mut self, node: &Node, words: &[&str]) -> Result<Value> {
        let reply = self.with(node, |connection| {
            connection.send_packed_command(&cmd(words[0]).arg(&words[1..]).get_packed_command())?;
            connection.recv_response()
        })?;
        reply.extract_error().map_err(|error| failure!(Refused, "{} is needed: {error}", words.join(" ")))
    }

    /// Makes a replica ready for reads. One that is out of step may hold less than its primary, or nothing.
    pub fn prepare_replica(&mut self, node: &Node) -> Result<()> {
        let role = self.ask(node, &["ROLE"])?;
        require!(
            role.as_sequence().and_then(|role| role.get(3)) == Some(&Value::BulkString(b"connected".into())),
            Unreachable,
            "the replica at {} is not in step with its primary",
            self.endpoint.name(node)
        );
        if self.is_cluster {
            self.ask(node, &["READONLY"])?;
        }
        Ok(())
    }

    /// Forgets all connections, and with them the replies that nobody has read.
    pub fn reset(&mut self) {
        self.connections.clear();
    }
}
