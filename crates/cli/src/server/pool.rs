//! The open connections to each node.

use std::collections::BTreeMap;

use redis::{Connection, RedisResult, Value, cmd};

use super::endpoint::{Endpoint, Greeting, Node};
use crate::failure::{Result, failure};

/// Opens connections when they are first needed, and again after they break.
pub struct Pool {
    pub endpoint: Endpoint,
    pub is_cluster: bool,
    /// How often open connections have broken. While this stays the same, no node in use has restarted.
    pub connections_lost: u64,
    /// Whether new connections to a cluster send READONLY, which lets them read from replicas.
    read_only: bool,
    /// No list is empty.
    connections: BTreeMap<Node, Vec<Connection>>,
    /// Whether each node had the module when it was last dialled.
    modules: BTreeMap<Node, bool>,
}

impl Pool {
    /// Connects to the node in `--url`.
    pub fn open(endpoint: Endpoint, read_only: bool) -> Result<Self> {
        let (seed, Greeting { is_cluster, has_module }) = endpoint.dial(&Node::Seed)?;
        let connections = [(Node::Seed, vec![seed])].into();
        let modules = [(Node::Seed, has_module)].into();
        Ok(Self { endpoint, is_cluster, connections_lost: 0, read_only, connections, modules })
    }

    /// Whether a node has the module; an error if it can't be reached.
    pub fn has_module(&mut self, node: &Node) -> Result<bool> {
        self.connect(node, 1)?;
        Ok(self.modules[node])
    }

    pub fn is_connected(&self, node: &Node) -> bool {
        self.connections.contains_key(node)
    }

    /// Opens connections until the node has `wanted`. One is enough if it takes no more, as at its `maxclients`.
    pub fn connect(&mut self, node: &Node, wanted: usize) -> Result<()> {
        for open in self.connections.get(node).map_or(0, Vec::len)..wanted {
            match self.dial(node) {
                Ok(connection) => self.connections.entry(node.clone()).or_default().push(connection),
                Err(failure) if open == 0 => return Err(failure),
                Err(_) => break,
            }
        }
        Ok(())
    }

    /// Runs `work` on the node's connections. If it fails they are all closed, since replies may be left unread.
    pub fn with<T>(&mut self, node: &Node, work: impl FnOnce(&mut [Connection]) -> RedisResult<T>) -> Result<T> {
        let Some(connections) = self.connections.get_mut(node) else {
            self.connect(node, 1)?;
            return self.with(node, work);
        };
        work(connections).map_err(|error| {
            self.connections.remove(node);
            self.connections_lost += 1;
            self.endpoint.explain(node, &error)
        })
    }

    /// One command, with no retry.
    pub fn ask(&mut self, node: &Node, words: &[&str]) -> Result<Value> {
        let reply = self.with(node, |connections| exchange(&mut connections[0], words))?;
        required(reply, words)
    }

    fn dial(&mut self, node: &Node) -> Result<Connection> {
        let (mut connection, Greeting { is_cluster, has_module }) = self.endpoint.dial(node)?;
        self.modules.insert(node.clone(), has_module);
        if is_cluster && self.read_only {
            let reply =
                exchange(&mut connection, &["READONLY"]).map_err(|error| self.endpoint.explain(node, &error))?;
            required(reply, &["READONLY"])?;
        }
        Ok(connection)
    }
}

fn exchange(connection: &mut Connection, words: &[&str]) -> RedisResult<Value> {
    connection.send_packed_command(&cmd(words[0]).arg(&words[1..]).get_packed_command())?;
    connection.recv_response()
}

/// The reply to a command that the tool can't do without.
fn required(reply: Value, words: &[&str]) -> Result<Value> {
    reply.extract_error().map_err(|error| failure!(Refused, "{} is needed: {error}", words.join(" ")))
}
