//! The bits that check-ins set. They are sent after the calls have run, many calls in one pipeline.

use redis::{Cmd, Value};
use signin_engine::Result;

use crate::link::{Remote, keyed};

/// A key that is created with an expiry begins with at most so many zeros. `BITFIELD` adds the rest.
const MAX_FIRST_BYTES: usize = 4096;

/// Bits to set in one string.
pub struct BitWrite {
    pub name: Vec<u8>,
    pub bits: Vec<u64>,
    /// How many bytes the bits need.
    pub length: usize,
    /// When the key expires if this creates it, in Unix seconds.
    pub expiry: Option<i64>,
}

impl BitWrite {
    /// The key and its expiry are made in one command, so that no interruption can leave a key that lives for good.
    fn creation(&self) -> Option<Cmd> {
        let expiry = self.expiry?;
        let zeros = vec![0_u8; self.length.min(MAX_FIRST_BYTES)];
        Some(keyed("SET", &self.name).arg(&zeros[..]).arg("NX").arg("EXAT").arg(expiry).take())
    }

    /// Each bit is set alone, since others may be writing the bits beside it. The reply has their old values.
    fn command(&self) -> Cmd {
        let mut command = keyed("BITFIELD", &self.name);
        for bit in &self.bits {
            command.arg("SET").arg("u1").arg(bit).arg("1");
        }
        command
    }
}

/// Sends the writes of several calls. Returns for each call whether each of its bits was new, in the order of its writes.
pub fn send(remote: &Remote, calls: &[&[BitWrite]]) -> Vec<Result<Vec<bool>>> {
    let mut outcomes = vec![Ok(Vec::new()); calls.len()];
    let writes = calls.iter().enumerate().flat_map(|(call, writes)| writes.iter().map(move |write| (call, write)));

    let creations = writes.clone().filter_map(|(call, write)| Some((call, write.creation()?)));
    let (owners, commands): (Vec<_>, Vec<_>) = creations.unzip();
    for (call, answer) in owners.into_iter().zip(remote.ask_all::<Value>(&commands)) {
        if let Err(error) = answer {
            outcomes[call] = Err(error);
        }
    }

    let settings = writes.filter(|(call, _)| outcomes[*call].is_ok()).map(|(call, write)| (call, write.command()));
    let (owners, commands): (Vec<_>, Vec<_>) = settings.unzip();
    for (call, answer) in owners.into_iter().zip(remote.ask_all::<Vec<i64>>(&commands)) {
        match (&mut outcomes[call], answer) {
            (Ok(are_new), Ok(old_bits)) => are_new.extend(old_bits.into_iter().map(|old| old == 0)),
            (outcome @ Ok(_), Err(error)) => *outcome = Err(error),
            (Err(_), _) => {}
        }
    }
    outcomes
}
