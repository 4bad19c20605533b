//! Finds the buckets that exist, by scanning the keys of every primary.
//!
//! A missed bucket would make a total too small. So every slot must have a node, every node must answer, and a scan
//! counts only if no slot moved while it ran.

use std::collections::BTreeSet;

use redis::from_redis_value;
use signin_engine::bucket::Bucket;

use crate::failure::{Result, require};
use crate::server::{Call, Node, Server};

/// A SCAN that looks at this many keys holds the server for a fraction of a millisecond.
const SCAN_COUNT: &[u8] = b"1000";

/// The buckets that have a key of any of the `templates`.
pub fn discover(server: &mut Server, templates: &BTreeSet<&str>) -> Result<BTreeSet<u64>> {
    let mut backoff = server.backoff();
    loop {
        let before = server.refresh()?.owners()?;
        let primaries: BTreeSet<_> = before.iter().collect();
        let mut found = BTreeSet::new();
        for template in templates {
            scan(server, &primaries, template.as_bytes(), &mut found)?;
        }
        if !is_moving(server, &primaries)? && server.refresh()?.owners()? == before {
            return Ok(found);
        }
        require!(
            backoff.wait(),
            Unreachable,
            "slots keep moving, so a search for the buckets could miss one; give their number with --buckets"
        );
    }
}

/// The buckets that have a key of `template`, without the promise that none is missed.
pub fn scan_once(server: &mut Server, template: &str) -> Result<BTreeSet<u64>> {
    let primaries = server.refresh()?.primaries();
    let mut found = BTreeSet::new();
    scan(server, &primaries.iter().collect(), template.as_bytes(), &mut found)?;
    Ok(found)
}

/// Adds to `found` the buckets in which `template` has a key. All primaries are scanned side by side.
fn scan(server: &mut Server, primaries: &BTreeSet<&Node>, template: &[u8], found: &mut BTreeSet<u64>) -> Result<()> {
    let glob = Bucket::glob(template);
    let mut cursors: Vec<_> = primaries.iter().map(|node| (*node, b"0".to_vec())).collect();
    while !cursors.is_empty() {
        let page = |(node, cursor): &(&Node, Vec<u8>)| {
            Call::on(node, &[&b"SCAN"[..], &cursor[..], b"MATCH", &glob, b"COUNT", SCAN_COUNT])
        };
        let pages = server.run(&cursors.iter().map(page).collect::<Vec<_>>());
        let pages = pages.map_err(|failed| failed.1.about("searching for the buckets, for want of --buckets"))?;
        for ((_, cursor), page) in cursors.iter_mut().zip(pages) {
            let keys: Vec<Vec<u8>>;
            (*cursor, keys) = from_redis_value(page)?;
            found.extend(keys.iter().filter_map(|key| Bucket::index_in(template, key)));
        }
        cursors.retain(|(_, cursor)| cursor != b"0");
    }
    Ok(())
}

/// Whether any slot is being migrated. Each primary is asked, because only the source of a migration lists it.
pub fn is_moving(server: &mut Server, primaries: &BTreeSet<&Node>) -> Result<bool> {
    if !server.is_cluster() {
        return Ok(false);
    }
    let calls: Vec<_> = primaries.iter().map(|node| Call::on(node, &["CLUSTER", "NODES"])).collect();
    let views: Vec<String> = from_redis_value(redis::Value::Array(server.run(&calls).map_err(|failed| failed.1)?))?;
    Ok(views.iter().any(|view| view.contains("->-")))
}
