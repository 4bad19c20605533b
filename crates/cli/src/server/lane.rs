//! One node's share of a round of calls, pipelined through a sliding window.

use std::collections::VecDeque;

use redis::{Connection, RedisResult, Value};

use super::{Call, Node};

/// Bytes sent and not yet answered: enough to keep a server busy, and little for it to buffer.
const WINDOW: usize = 1 << 20;
const ASKING: &[u8] = b"*1\r\n$6\r\nASKING\r\n";

pub struct Attempt {
    /// Which call.
    pub index: usize,
    /// The node that an ASK redirect named.
    pub asked: Option<Node>,
}

#[derive(Default)]
pub struct Lane {
    /// Unanswered attempts, of which the first `sent` are on their way.
    pub attempts: VecDeque<Attempt>,
    sent: usize,
    bytes_sent: usize,
}

impl Lane {
    /// Tops the window up once it is half empty, so that small calls share a write.
    pub fn send(&mut self, connection: &mut Connection, calls: &[Call]) -> RedisResult<()> {
        if self.bytes_sent > WINDOW / 2 || self.sent == self.attempts.len() {
            return Ok(());
        }
        let mut bytes = Vec::new();
        while let Some(attempt) = self.attempts.get(self.sent).filter(|_| self.bytes_sent < WINDOW) {
            if attempt.asked.is_some() {
                bytes.extend_from_slice(ASKING);
            }
            bytes.extend_from_slice(&calls[attempt.index].packed);
            self.bytes_sent += calls[attempt.index].packed.len();
            self.sent += 1;
        }
        connection.send_packed_command(&bytes)
    }

    /// Waits for the next reply, and says which call it answers.
    pub fn receive(&mut self, connection: &mut Connection, calls: &[Call]) -> RedisResult<(usize, Value)> {
        let Attempt { index, ref asked } = self.attempts[0];
        if asked.is_some() {
            connection.recv_response()?;
        }
        let reply = connection.recv_response()?;
        self.attempts.pop_front();
        self.sent -= 1;
        self.bytes_sent -= calls[index].packed.len();
        Ok((index, reply))
    }
}
