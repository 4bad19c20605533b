//! A single server or a cluster, behind one way to run calls.
//!
//! The client library's cluster pipeline sends a module's commands to primaries only, and doesn't say which call
//! failed. So calls are routed here, over its plain connections. Every call must be harmless to repeat.

mod call;
mod endpoint;
mod lane;
mod patience;
mod pool;
mod settings;
mod topology;

use std::collections::BTreeMap;
use std::time::Duration;

use redis::{RedisError, ServerError, Value};

use crate::failure::{Cause, Failure, Result, failure};
use call::Route;
pub use call::{Call, pack};
use endpoint::Endpoint;
pub use endpoint::{Node, Options};
use lane::{Attempt, Lane};
pub use patience::Patience;
use pool::Pool;
pub use settings::Settings;
pub use topology::Topology;

/// Errors that pass by themselves.
const TRANSIENT: [&str; 7] = ["MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "BUSY"];

/// Which nodes get the calls that have a key.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Primary,
    Replica,
}

/// The call that could not be done, by its position, and why.
pub struct FailedCall(pub usize, pub Failure);

/// Takes a call's position and its reply.
type Taker<'a> = &'a mut dyn FnMut(usize, Value);

pub struct Server {
    pool: Pool,
    topology: Topology,
    role: Role,
    retry_for: Duration,
}

/// What one pass over the unanswered calls leaves to be tried again.
#[derive(Default)]
struct Leftovers {
    attempts: Vec<Attempt>,
    reason: Option<FailedCall>,
}

impl Leftovers {
    fn add(&mut self, attempt: Attempt, reason: &Failure) {
        self.reason.get_or_insert_with(|| FailedCall(attempt.index, reason.clone()));
        self.attempts.push(attempt);
    }
}

impl Server {
    pub fn connect(options: &Options, role: Role) -> Result<Self> {
        let pool = Pool::open(Endpoint::new(options)?)?;
        let retry_for = Duration::from_secs(options.retry_for.into());
        let mut server = Self { pool, topology: Topology::single(None), role, retry_for };
        server.refresh()?;
        Ok(server)
    }

    pub fn is_cluster(&self) -> bool {
        self.pool.is_cluster
    }

    pub fn patience(&self) -> Patience {
        Patience::new(self.retry_for)
    }

    /// Asks anew who serves what.
    pub fn refresh(&mut self) -> Result<&Topology> {
        if self.is_cluster() {
            let mut slots = self.pool.ask(&Node::Seed, &["CLUSTER", "SLOTS"]);
            for node in self.topology.primaries().union(&self.topology.replicas()) {
                slots = slots.or_else(|_| self.pool.ask(node, &["CLUSTER", "SLOTS"]));
            }
            self.topology = Topology::from_slots(&slots?)?;
        } else if self.role == Role::Replica {
            self.topology = Topology::from_role(&self.pool.ask(&Node::Seed, &["ROLE"])?)?;
        }
        Ok(&self.topology)
    }

    pub fn one(&mut self, call: Call) -> Result<Value> {
        Ok(self.run(&[call]).map_err(|failed| failed.1)?.remove(0))
    }

    /// Runs the calls on all their nodes at once, and returns the replies in the same order.
    pub fn run(&mut self, calls: &[Call]) -> Result<Vec<Value>, FailedCall> {
        let mut replies = vec![Value::Nil; calls.len()];
        self.run_each(calls, &mut |index, reply| replies[index] = reply)?;
        Ok(replies)
    }

    /// The same, but hands over each reply as it arrives.
    pub fn run_each(&mut self, calls: &[Call], take: Taker) -> Result<(), FailedCall> {
        let mut attempts: Vec<_> = (0..calls.len()).map(|index| Attempt { index, asked: None }).collect();
        let mut patience = self.patience();
        loop {
            let tried = attempts.len();
            let left = self.round(calls, attempts, take).inspect_err(|_| self.pool.reset())?;
            let Some(reason) = left.reason else { return Ok(()) };
            if left.attempts.len() < tried {
                patience = self.patience();
            }
            if !patience.wait() {
                return Err(reason);
            }
            // If no node answers, the next round fails too and says why.
            self.refresh().ok();
            attempts = left.attempts;
        }
    }

    fn round(&mut self, calls: &[Call], attempts: Vec<Attempt>, take: Taker) -> Result<Leftovers, FailedCall> {
        let mut left = Leftovers::default();
        let mut lanes = self.lanes(calls, attempts, &mut left)?;
        while !lanes.is_empty() {
            for (node, lane) in &mut lanes {
                if let Err(failure) = self.pool.with(node, |connection| lane.send(connection, calls)) {
                    put_off(lane, failure, &mut left)?;
                }
            }
            for (node, lane) in lanes.iter_mut().filter(|(_, lane)| !lane.attempts.is_empty()) {
                match self.pool.with(node, |connection| lane.receive(connection, calls)) {
                    Ok((index, Value::ServerError(error))) => self.sort_out(node, index, error, &mut left)?,
                    Ok((index, reply)) => take(index, reply),
                    Err(failure) => put_off(lane, failure, &mut left)?,
                }
            }
            lanes.retain(|_, lane| !lane.attempts.is_empty());
        }
        Ok(left)
    }

    /// Deals the attempts out to their nodes.
    fn lanes(
        &mut self,
        calls: &[Call],
        attempts: Vec<Attempt>,
        left: &mut Leftovers,
    ) -> Result<BTreeMap<Node, Lane>, FailedCall> {
        let mut lanes = BTreeMap::<Node, Lane>::new();
        let mut replicas = Vec::new();
        for attempt in attempts {
            match (&attempt.asked, &calls[attempt.index].route) {
                (Some(node), _) | (None, Route::Node(node)) => {
                    lanes.entry(node.clone()).or_default().attempts.push_back(attempt);
                }
                (None, Route::Slot(slot)) => match self.node_for(*slot) {
                    Ok(node) => {
                        if self.role == Role::Replica && !replicas.contains(node) {
                            replicas.push(node.clone());
                        }
                        lanes.entry(node.clone()).or_default().attempts.push_back(attempt);
                    }
                    Err(failure) => left.add(attempt, &failure),
                },
            }
        }
        for (node, lane) in lanes.iter_mut().filter(|(node, _)| replicas.contains(node)) {
            self.pool.prepare_replica(node).or_else(|failure| put_off(lane, failure, left))?;
        }
        lanes.retain(|_, lane| !lane.attempts.is_empty());
        Ok(lanes)
    }

    fn node_for(&self, slot: u16) -> Result<&Node> {
        let shard = self.topology.shard(slot)?;
        if self.role == Role::Primary {
            return Ok(&shard.primary);
        }
        shard.replica.as_ref().ok_or_else(|| {
            let primary = self.pool.endpoint.name(&shard.primary);
            failure!(Unreachable, "the server at {primary} has no replica that is up; leave out --replicas")
        })
    }

    /// Puts a call off if its error will pass, and fails it otherwise.
    fn sort_out(&self, node: &Node, index: usize, error: ServerError, left: &mut Leftovers) -> Result<(), FailedCall> {
        let text = format!("{} {}", error.code(), error.details().unwrap_or_default());
        if !TRANSIENT.contains(&error.code()) {
            return Err(FailedCall(index, failure!(Refused, "{}", text.strip_prefix("ERR ").unwrap_or(&text))));
        }
        let redirect = (error.code() == "ASK").then(|| RedisError::from(error));
        let address = redirect.as_ref().and_then(|redirect| redirect.redirect_node()?.0.rsplit_once(':'));
        let asked = address.and_then(|(host, port)| Some(Node::At(host.to_owned(), port.parse().ok()?)));
        let reason = failure!(Unreachable, "the server at {} keeps answering: {text}", self.pool.endpoint.name(node));
        left.add(Attempt { index, asked }, &reason);
        Ok(())
    }
}

/// Leaves all of a lane for the next round if its node can't be reached, and fails it otherwise.
fn put_off(lane: &mut Lane, failure: Failure, left: &mut Leftovers) -> Result<(), FailedCall> {
    if failure.cause != Cause::Unreachable {
        return Err(FailedCall(lane.attempts[0].index, failure));
    }
    lane.attempts.drain(..).for_each(|attempt| left.add(Attempt { asked: None, ..attempt }, &failure));
    Ok(())
}
