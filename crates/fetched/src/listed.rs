//! The bits of users whom a scan has just listed.
//!
//! `SIGNIN.ID` would find each user through the map's index, and so fetch a part at random for nearly every one. Their
//! texts lie in the order of their bits, in the few parts that the scan has read too.

use std::ops::Range;

use foldhash::HashMap;
use signin_commands::map_store::with_map;
use signin_engine::Result;

use crate::keyspace::{Fetched, Purpose};
use crate::known::Known;
use crate::link::{Broken, Link};

/// The map is opened for so many bits at a time, since the parts that it has lent stay in memory until it is closed.
const BITS_AT_ONCE: u64 = 4096;

/// The bit in the ID map `map` of each of `users`, who are distinct, or `None` if it is not among `bits`.
pub fn find_listed(
    link: &mut dyn Link,
    map: &[u8],
    bits: Range<u64>,
    users: &[Vec<u8>],
) -> Result<Result<Vec<Option<u64>>>, Broken> {
    let known = Known::new(link, false, false);
    let keyspace = Fetched::new(&known, Purpose::Earnest);
    let mut found = vec![None; users.len()];
    let searched = search(&keyspace, map, bits, users, &mut found);
    let (outcome, _) = keyspace.finish(searched);
    known.remote.check()?;
    Ok(outcome.map(|()| found))
}

fn search(
    keyspace: &Fetched,
    map: &[u8],
    bits: Range<u64>,
    users: &[Vec<u8>],
    found: &mut [Option<u64>],
) -> Result<()> {
    let mut sought: HashMap<_, _> = users.iter().map(Vec::as_slice).zip(found).collect();
    let end = bits.end.min(with_map(keyspace, map, 0, |map| Ok(map.users()))?);
    let mut next = bits.start;
    while next < end && !sought.is_empty() {
        let run = next..end.min(next + BITS_AT_ONCE);
        next = run.end;
        with_map(keyspace, map, BITS_AT_ONCE as usize, |map| {
            for bit in run {
                if let Some(place) = map.text(bit)?.and_then(|text| sought.remove(&text[..])) {
                    *place = Some(bit);
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}
