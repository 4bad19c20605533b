//! A single server or a whole cluster, with the module or without it.

use std::ops::Range;

use redis::{Value, from_redis_value};
use signin_commands::table::Command;
use signin_engine::text::Quoted;

use super::backoff::Backoff;
use super::call::Call;
use super::endpoint::{Node, Options};
use super::module_info::ModuleInfo;
use super::queue::Sending;
use super::router::{FailedCall, Role, Router};
use super::settings::Settings;
use super::stand_in::{StandIn, find_listed};
use super::topology::Topology;
use crate::failure::{Result, require};

/// Runs any call, be it one of the module's commands or a plain one.
pub struct Server {
    pub(super) router: Router,
    /// Set if the nodes that get the calls lack the module.
    stand_in: Option<StandIn>,
}

impl Server {
    pub fn connect(options: &Options, role: Role) -> Result<Self> {
        let mut router = Router::connect(options, role)?;
        // A replica needs no module, even if its primary has it.
        let replicas = (role == Role::Replica).then(|| router.nodes()).into_iter().flatten();
        let has_module = replicas.chain([Node::Seed]).find_map(|node| router.has_module(&node).ok());
        let stand_in = (has_module == Some(false)).then(|| StandIn::new(&mut router)).transpose()?;
        Ok(Self { router, stand_in })
    }

    pub fn is_cluster(&self) -> bool {
        self.router.is_cluster()
    }

    /// Whether the server runs the module's commands itself. Otherwise this tool does, on strings that it fetches.
    pub fn has_module(&self) -> bool {
        self.stand_in.is_none()
    }

    /// Fails if check-ins through the ID map `map` would be refused for want of the module.
    pub fn check_can_write_map(&self, map: &str) -> Result<()> {
        require!(
            self.has_module(),
            NoModule,
            "writing through the ID map {} needs the signin module, which this server lacks; start it with \
             --loadmodule /path/to/libsignin.so, or use keys that need no map: rosters of numbers, or histories with %u",
            Quoted(map.as_bytes())
        );
        Ok(())
    }

    /// A new series of retries, as long as `--retry-for` allows.
    pub fn backoff(&self) -> Backoff {
        self.router.backoff()
    }

    /// Asks anew which node serves which slots.
    pub fn refresh(&mut self) -> Result<&Topology> {
        self.router.refresh()
    }

    /// How often a connection has broken so far.
    pub fn connections_lost(&self) -> u64 {
        self.router.connections_lost()
    }

    /// The bit in the ID map `map` of each of `users`, whom SIGNIN.SCAN has listed from among `bits`.
    pub fn bits_of_listed(&mut self, map: &[u8], bits: Range<u64>, users: &[Vec<u8>]) -> Result<Vec<Option<u64>>> {
        if !self.has_module() {
            return find_listed(&mut self.router, map, bits, users);
        }
        let opening = [Command::Id.declaration().name.as_bytes(), map];
        let words: Vec<_> = opening.into_iter().chain(users.iter().map(Vec::as_slice)).collect();
        Ok(from_redis_value(self.one(Call::keyed(&words))?)?)
    }

    /// Each node's `host:port`, with what it says of the module, or `None` if it doesn't answer.
    pub fn module_info(&mut self) -> Vec<(String, Option<ModuleInfo>)> {
        let nodes = self.router.topology().all_nodes();
        nodes.iter().map(|node| (self.router.name(node), ModuleInfo::read(&mut self.router, node).ok())).collect()
    }

    /// Runs one call.
    pub fn one(&mut self, call: Call) -> Result<Value> {
        Ok(self.run(&[call]).map_err(|failed| failed.1)?.remove(0))
    }

    /// Runs calls that may block, on all their nodes at once, and returns the replies in the same order.
    pub fn run(&mut self, calls: &[Call]) -> Result<Vec<Value>, FailedCall> {
        let answers = self.answer_all(calls, Sending::OneAtATime)?.into_iter().enumerate();
        answers.map(|(index, answer)| answer.map_err(|failure| FailedCall(index, failure))).collect()
    }

    /// Runs calls that never block, in pipelines. Each gets a reply or a refusal of its own.
    pub fn pipeline(&mut self, calls: &[Call]) -> Result<Vec<Result<Value>>, FailedCall> {
        self.answer_all(calls, Sending::Pipelined)
    }

    fn answer_all(&mut self, calls: &[Call], sending: Sending) -> Result<Vec<Result<Value>>, FailedCall> {
        let Some(stand_in) = &self.stand_in else { return self.router.answer_all(calls, sending) };
        let mut answers = Vec::with_capacity(calls.len());
        for alike in calls.chunk_by(|one, next| one.is_for_module() == next.is_for_module()) {
            let answered = match alike[0].is_for_module() {
                true => stand_in.answer_all(&mut self.router, alike),
                false => self.router.answer_all(alike, sending),
            };
            let earlier = answers.len();
            answers.extend(answered.map_err(|FailedCall(index, failure)| FailedCall(earlier + index, failure))?);
        }
        Ok(answers)
    }
}

impl Settings {
    /// The settings by which `server` runs the module's commands.
    pub fn read(server: &mut Server) -> Result<Self> {
        Ok(match &server.stand_in {
            Some(stand_in) => stand_in.settings.clone(),
            None => Self::of_nodes(&mut server.router),
        })
    }
}
