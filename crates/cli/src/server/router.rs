//! Sends each call to its node, and tries again while slots move or nodes fail over.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use redis::{RedisError, ServerError, Value};

use super::backoff::Backoff;
use super::call::{Call, Route};
use super::endpoint::{Endpoint, Node, Options};
use super::pool::Pool;
use super::queue::{Attempt, Queue, Sending};
use super::replicas::ReplicaChecks;
use super::topology::Topology;
use crate::failure::{Cause, Failure, Result, failure, require};

/// Errors that pass by themselves. A primary that steps down answers its blocked clients with `UNBLOCKED`.
const TRANSIENT: [&str; 8] = ["MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "BUSY", "UNBLOCKED"];

/// Which nodes get the calls that have a key.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Primary,
    Replica,
}

/// The call that could not be done, by its position, and why.
pub struct FailedCall(pub usize, pub Failure);

/// The connections to a single server or a whole cluster.
pub struct Router {
    pool: Pool,
    topology: Topology,
    role: Role,
    retry_for: Duration,
    replica_checks: ReplicaChecks,
}

/// What came of one pass over the unanswered calls.
#[derive(Default)]
struct Round {
    /// Replies and refusals, each with its call's position.
    answers: Vec<(usize, Result<Value>)>,
    /// The attempts to make next, and why the first of them is needed.
    retries: Vec<Attempt>,
    reason: Option<FailedCall>,
}

impl Round {
    fn retry(&mut self, attempt: Attempt, reason: &Failure) {
        self.reason.get_or_insert_with(|| FailedCall(attempt.index, reason.clone()));
        self.retries.push(attempt);
    }

    /// Leaves calls for the next round if their node can't be reached, and fails them otherwise.
    fn abandon(&mut self, attempts: impl IntoIterator<Item = Attempt>, failure: &Failure) {
        for Attempt { index, .. } in attempts {
            match failure.cause {
                Cause::Unreachable => self.retry(Attempt { index, asked: None }, failure),
                _ => self.answers.push((index, Err(failure.clone()))),
            }
        }
    }
}

impl Router {
    pub fn connect(options: &Options, role: Role) -> Result<Self> {
        let mut router = Self {
            pool: Pool::open(Endpoint::new(options)?, role == Role::Replica)?,
            topology: Topology::single(None),
            role,
            retry_for: Duration::from_secs(options.retry_for.into()),
            replica_checks: ReplicaChecks::default(),
        };
        router.refresh()?;
        Ok(router)
    }

    pub fn is_cluster(&self) -> bool {
        self.pool.is_cluster
    }

    /// A new series of retries, as long as `--retry-for` allows.
    pub fn backoff(&self) -> Backoff {
        Backoff::new(self.retry_for)
    }

    /// Asks anew which node serves which slots.
    pub fn refresh(&mut self) -> Result<&Topology> {
        if self.is_cluster() {
            let mut nodes = vec![Node::Seed];
            nodes.extend(self.topology.primaries().into_iter().chain(self.topology.replicas()));
            // Open connections come first, because dialling a node that is down may take seconds.
            nodes.sort_by_key(|node| !self.pool.is_connected(node));
            let mut slots = self.pool.ask(&nodes[0], &["CLUSTER", "SLOTS"]);
            for node in &nodes[1..] {
                slots = slots.or_else(|_| self.pool.ask(node, &["CLUSTER", "SLOTS"]));
            }
            self.topology = Topology::from_slots(&slots?)?;
        } else if self.role == Role::Replica {
            self.topology = Topology::from_role(&self.pool.ask(&Node::Seed, &["ROLE"])?)?;
        }
        Ok(&self.topology)
    }

    /// Whether a node has the module; an error if it can't be reached.
    pub fn has_module(&mut self, node: &Node) -> Result<bool> {
        self.pool.has_module(node)
    }

    /// The nodes that get the calls that have a key.
    pub fn nodes(&self) -> BTreeSet<Node> {
        match self.role {
            Role::Primary => self.topology.primaries(),
            Role::Replica => self.topology.replicas(),
        }
    }

    /// Which node served which slots when that was last asked.
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// One command, with no retry.
    pub fn ask_once(&mut self, node: &Node, words: &[&str]) -> Result<Value> {
        self.pool.ask(node, words)
    }

    /// The node's `host:port`.
    pub fn name(&self, node: &Node) -> String {
        self.pool.endpoint.name(node)
    }

    /// How often a connection has broken so far.
    pub fn connections_lost(&self) -> u64 {
        self.pool.connections_lost
    }

    /// Makes rounds until every call is answered, or none has been for as long as `--retry-for` allows.
    pub fn answer_all(&mut self, calls: &[Call], sending: Sending) -> Result<Vec<Result<Value>>, FailedCall> {
        let mut answers = vec![Ok(Value::Nil); calls.len()];
        let mut attempts = (0..calls.len()).map(|index| Attempt { index, asked: None }).collect();
        let mut backoff = self.backoff();
        loop {
            let round = self.round(calls, attempts, sending);
            if !round.answers.is_empty() {
                backoff = self.backoff();
            }
            for (index, answer) in round.answers {
                answers[index] = answer;
            }
            let Some(reason) = round.reason else { return Ok(answers) };
            if !backoff.wait() {
                return Err(reason);
            }
            // If no node answers, the next round fails too and says why.
            self.refresh().ok();
            attempts = round.retries;
        }
    }

    fn round(&mut self, calls: &[Call], attempts: Vec<Attempt>, sending: Sending) -> Round {
        let mut round = Round::default();
        let mut queues = BTreeMap::<Node, Queue>::new();
        // Each replica that is read from, with its primary.
        let mut replicas = BTreeMap::new();
        for attempt in attempts {
            match self.node_for(&attempt, &calls[attempt.index], &mut replicas) {
                Ok(node) => queues.entry(node).or_insert_with(|| Queue::new(sending)).attempts.push_back(attempt),
                Err(failure) => round.abandon([attempt], &failure),
            }
        }
        for (node, queue) in &mut queues {
            if let Err(failure) = self.prepare(node, queue, calls, replicas.get(node)) {
                round.abandon(queue.attempts.drain(..), &failure);
                replicas.remove(node);
            }
        }
        self.drain(queues, calls, &mut round);
        if self.is_cluster() {
            for (replica, primary) in &replicas {
                self.retry_moved_slots(primary, replica, calls, &mut round);
            }
        }
        round
    }

    /// Where an attempt goes. If that is a replica, it is noted in `replicas`.
    fn node_for(&self, attempt: &Attempt, call: &Call, replicas: &mut BTreeMap<Node, Node>) -> Result<Node> {
        let shard = match (&attempt.asked, &call.route) {
            (Some(node), _) | (None, Route::Node(node)) => return Ok(node.clone()),
            (None, Route::Slot(slot)) => self.topology.shard(*slot)?,
        };
        if self.role == Role::Primary {
            return Ok(shard.primary.clone());
        }
        let replica = shard.replicas.first().cloned().ok_or_else(|| {
            let primary = self.name(&shard.primary);
            failure!(Unreachable, "the server at {primary} has no replica that is up; leave out --replicas")
        })?;
        replicas.insert(replica.clone(), shard.primary.clone());
        Ok(replica)
    }

    /// Opens the connections for a queue. `primary` is given if the node is read from as a replica.
    fn prepare(&mut self, node: &Node, queue: &Queue, calls: &[Call], primary: Option<&Node>) -> Result<()> {
        self.pool.connect(node, queue.connections_wanted())?;
        require!(
            self.has_module(node)? || !queue.attempts.iter().any(|attempt| calls[attempt.index].is_for_module()),
            NoModule,
            "the server at {} lacks the signin module, unlike the one that was asked first; load it on all nodes with \
             --loadmodule /path/to/libsignin.so, or on none",
            self.name(node)
        );
        let backoff = self.backoff();
        primary.map_or(Ok(()), |primary| self.replica_checks.before_reads(&mut self.pool, primary, node, backoff))
    }

    /// Keeps all the nodes busy until their queues are empty.
    fn drain(&mut self, mut queues: BTreeMap<Node, Queue>, calls: &[Call], round: &mut Round) {
        loop {
            queues.retain(|_, queue| !queue.attempts.is_empty());
            if queues.is_empty() {
                return;
            }
            for (node, queue) in &mut queues {
                if let Err(failure) = self.pool.with(node, |connections| queue.send(connections, calls)) {
                    round.abandon(queue.attempts.drain(..), &failure);
                }
            }
            for (node, queue) in queues.iter_mut().filter(|(_, queue)| !queue.attempts.is_empty()) {
                match self.pool.with(node, |connections| queue.receive(connections, calls)) {
                    Ok((index, Value::ServerError(error))) => self.retry_or_refuse(node, index, error, round),
                    Ok((index, reply)) => round.answers.push((index, Ok(reply))),
                    Err(failure) => round.abandon(queue.attempts.drain(..), &failure),
                }
            }
        }
    }

    /// Leaves a call for the next round if its error will pass. Any other error is its answer.
    fn retry_or_refuse(&self, node: &Node, index: usize, error: ServerError, round: &mut Round) {
        let text = format!("{} {}", error.code(), error.details().unwrap_or_default());
        if !TRANSIENT.contains(&error.code()) {
            round.answers.push((index, Err(failure!(Refused, "{}", text.strip_prefix("ERR ").unwrap_or(&text)))));
            return;
        }
        // A read from replicas waits for the move to end, since ASK would lead it to a primary.
        let redirect = (error.code() == "ASK" && self.role == Role::Primary).then(|| RedisError::from(error));
        let address = redirect.as_ref().and_then(|redirect| redirect.redirect_node()?.0.rsplit_once(':'));
        let asked = address.and_then(|(host, port)| Some(Node::At(host.to_owned(), port.parse().ok()?)));
        let reason = failure!(Unreachable, "the server at {} keeps answering: {text}", self.name(node));
        round.retry(Attempt { index, asked }, &reason);
    }

    /// Throws away the answers that `replica` gave about slots that were moving, and leaves them for the next round.
    fn retry_moved_slots(&mut self, primary: &Node, replica: &Node, calls: &[Call], round: &mut Round) {
        let stayed_whole = self.replica_checks.after_reads(&mut self.pool, primary, replica);
        for (index, answer) in std::mem::take(&mut round.answers) {
            let is_its_slot = |slot| self.topology.shard(slot).is_ok_and(|shard| shard.primary == *primary);
            let doubt = match (&calls[index].route, &stayed_whole) {
                (Route::Slot(slot), Err(failure)) if is_its_slot(*slot) => failure.clone(),
                (Route::Slot(slot), Ok(stayed_whole)) if is_its_slot(*slot) && !stayed_whole(*slot) => failure!(
                    Unreachable,
                    "slot {slot} is being moved, so the replica at {} may lack some of its keys; try again later",
                    self.name(replica)
                ),
                _ => {
                    round.answers.push((index, answer));
                    continue;
                }
            };
            round.abandon([Attempt { index, asked: None }], &doubt);
        }
    }
}
