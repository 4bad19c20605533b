//! The module's settings. Each node has its own, so they can differ by mistake.

use std::collections::{BTreeSet, HashMap};

use redis::from_redis_value;

use super::client::Server;
use crate::failure::{Cause, Result, require};

/// One map for each node that could be asked.
#[derive(Default)]
pub struct Settings(Vec<HashMap<String, String>>);

impl Settings {
    /// Leaves out nodes that deny CONFIG or are down: the calls that need such a node will say so.
    pub fn read(server: &mut Server) -> Result<Self> {
        let mut maps = Vec::new();
        for node in server.nodes() {
            match server.ask_once(&node, &["CONFIG", "GET", "signin.*"]) {
                Ok(reply) => maps.push(from_redis_value(reply)?),
                Err(failure) if failure.cause == Cause::NoModule => return Err(failure),
                Err(_) => {}
            }
        }
        Ok(Self(maps))
    }

    /// The value of `signin.<name>`, if it is known; an error if the nodes disagree.
    pub fn get(&self, name: &str) -> Result<Option<&str>> {
        let name = format!("signin.{name}");
        let values: BTreeSet<_> = self.0.iter().filter_map(|map| map.get(&name)).collect();
        require!(values.len() < 2, Refused, "the nodes differ in {name}: {values:?}; CONFIG SET it alike on each");
        Ok(values.first().map(|value| value.as_str()))
    }
}
