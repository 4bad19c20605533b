//! `WITHORDER`: the number of users in a roster, from a count that the keyspace remembers.

use signin_engine::Result;
use signin_engine::source::{Unpaused, pace};
use signin_engine::summaries::RosterCount;
use signin_engine::vector::Backend;

use crate::keyspace::Keyspace;
use crate::request::Prepared;

/// A shorter roster is counted in a few hundred nanoseconds, which is not worth watching every write on the server.
const LEAST_REMEMBERED: usize = 16 << 10;
/// The bytes that the write itself may be left to count, which takes about half a millisecond.
const MOST_AT_ONCE: usize = 16 << 20;
/// The bytes that are counted between two chances to pause.
const PIECE: usize = 1 << 20;

/// Counts most of a very long roster, with pauses, so that [`users_in`] has little left to do.
#[inline]
pub async fn count_ahead(keyspace: &impl Keyspace, backend: Backend, name: &[u8]) -> Result<Prepared> {
    let mut counted = 0;
    while !keyspace.recall_count(name).reached_end {
        let goes_on = Unpaused::run(|unpaused| -> Result<bool> {
            let roster = keyspace.read(unpaused, name)?.unwrap_or_default();
            let known = known_count(keyspace, name, roster);
            // Somebody else's write makes the count begin again, so it is given up after one length of the roster.
            let goes_on = roster.len() - known.bytes > MOST_AT_ONCE && counted < roster.len();
            if goes_on {
                keyspace.remember_count(name, known.extended(backend, roster, PIECE));
            }
            Ok(goes_on)
        })?;
        if !goes_on {
            break;
        }
        counted += PIECE;
        pace(keyspace, PIECE).await?;
    }
    Ok(if counted == 0 { Prepared::Ready } else { Prepared::ParseAgain })
}

/// The number of users in `roster`, which is the string at `name`.
#[inline]
pub fn users_in(keyspace: &impl Keyspace, backend: Backend, name: &[u8], roster: &[u8]) -> u64 {
    let known = known_count(keyspace, name, roster);
    if known.bytes == roster.len() {
        return known.users;
    }
    let whole = known.extended(backend, roster, usize::MAX);
    if roster.len() >= LEAST_REMEMBERED {
        keyspace.remember_count(name, whole);
    }
    whole.users
}

/// A roster can only have shrunk unnoticed if another module changed it and sent no event.
#[inline]
fn known_count(keyspace: &impl Keyspace, name: &[u8], roster: &[u8]) -> RosterCount {
    Some(keyspace.recall_count(name)).filter(|known| known.bytes <= roster.len()).unwrap_or_default()
}
