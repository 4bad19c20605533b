//! The calls that are bound for one node, and how many of them may be on their way at once.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use redis::{Connection, RedisResult, Value};

use super::call::Call;
use super::endpoint::Node;

/// Bytes sent and not yet answered in a pipeline: enough to keep a server busy, and little for it to buffer.
const PIPELINE_BYTES: usize = 1 << 20;
const MAX_CONNECTIONS: usize = 8;
/// Opening a connection takes a few round trips, which this many calls repay.
const CALLS_PER_CONNECTION: usize = 4;
/// No pause of a server's writes is shorter than this.
const SHORTEST_PAUSE: Duration = Duration::from_micros(200);
const ASKING: &[u8] = b"*1\r\n$6\r\nASKING\r\n";

/// How calls share connections.
#[derive(Clone, Copy, PartialEq)]
pub enum Sending {
    /// One call at a time on each of several connections. Any of the module's reads may block, and Valkey 9.0 and 9.1
    /// stop serving a connection if it blocks with part of another command received (valkey-io/valkey#4531).
    OneAtATime,
    /// Many calls at once on one connection, for commands that block only while the server pauses its writes.
    Pipelined,
}

/// One try at a call.
pub struct Attempt {
    /// The call's position among all the calls.
    pub index: usize,
    /// The node that an ASK redirect named.
    pub asked: Option<Node>,
}

/// Attempts take the connections in turn, and their replies are read in the same order.
pub struct Queue {
    /// The unanswered attempts, of which the first `in_flight` have been sent.
    pub attempts: VecDeque<Attempt>,
    sending: Sending,
    in_flight: usize,
    bytes_in_flight: usize,
    answered: usize,
    last_nudge: Instant,
}

impl Queue {
    pub fn new(sending: Sending) -> Self {
        Self {
            attempts: VecDeque::new(),
            sending,
            in_flight: 0,
            bytes_in_flight: 0,
            answered: 0,
            last_nudge: Instant::now(),
        }
    }

    /// How many connections the attempts are worth.
    pub fn connections_wanted(&self) -> usize {
        match self.sending {
            Sending::OneAtATime => self.attempts.len().div_ceil(CALLS_PER_CONNECTION).min(MAX_CONNECTIONS),
            Sending::Pipelined => 1,
        }
    }

    /// Sends as many attempts as may be on their way.
    pub fn send(&mut self, connections: &mut [Connection], calls: &[Call]) -> RedisResult<()> {
        let mut bytes = Vec::new();
        match self.sending {
            Sending::OneAtATime => {
                while self.in_flight < connections.len().min(self.attempts.len()) {
                    let connection = self.connection_for(self.in_flight, connections);
                    bytes.clear();
                    self.append_next(calls, &mut bytes);
                    connection.send_packed_command(&bytes)?;
                }
            }
            // The pipeline is topped up only once it is half empty, so that small calls share a write.
            Sending::Pipelined if self.bytes_in_flight <= PIPELINE_BYTES / 2 => {
                while self.bytes_in_flight < PIPELINE_BYTES && self.in_flight < self.attempts.len() {
                    self.append_next(calls, &mut bytes);
                }
                if !bytes.is_empty() {
                    connections[0].send_packed_command(&bytes)?;
                }
            }
            Sending::Pipelined => {}
        }
        Ok(())
    }

    /// Waits for the next reply, and returns it with the position of the call that it answers.
    pub fn receive(&mut self, connections: &mut [Connection], calls: &[Call]) -> RedisResult<(usize, Value)> {
        let connection = self.connection_for(0, connections);
        let Attempt { index, ref asked } = self.attempts[0];
        if asked.is_some() {
            connection.recv_response()?;
        }
        let reply = connection.recv_response()?;
        self.attempts.pop_front();
        self.answered += 1;
        self.in_flight -= 1;
        self.bytes_in_flight -= calls[index].packed.len();
        if self.sending == Sending::Pipelined && self.in_flight > 0 {
            self.nudge(connection)?;
        }
        Ok((index, reply))
    }

    /// A failover or a slot move pauses writes, which blocks a pipeline too. Valkey 9.0 and 9.1 then answer the
    /// blocked command, and take up the rest only when more input arrives. An empty line is input that has no reply.
    fn nudge(&mut self, connection: &mut Connection) -> RedisResult<()> {
        if self.last_nudge.elapsed() >= SHORTEST_PAUSE {
            connection.send_packed_command(b"\r\n")?;
            self.last_nudge = Instant::now();
        }
        Ok(())
    }

    /// The connection of the attempt at `position` in the queue.
    fn connection_for<'a>(&self, position: usize, connections: &'a mut [Connection]) -> &'a mut Connection {
        match self.sending {
            Sending::OneAtATime => &mut connections[(self.answered + position) % connections.len()],
            Sending::Pipelined => &mut connections[0],
        }
    }

    /// Appends the first unsent attempt to `bytes`, and counts it as sent.
    fn append_next(&mut self, calls: &[Call], bytes: &mut Vec<u8>) {
        let attempt = &self.attempts[self.in_flight];
        if attempt.asked.is_some() {
            bytes.extend_from_slice(ASKING);
        }
        bytes.extend_from_slice(&calls[attempt.index].packed);
        self.bytes_in_flight += calls[attempt.index].packed.len();
        self.in_flight += 1;
    }
}
