//! Finds the buckets that exist, by scanning the keys of every primary.
//!
//! A missed bucket would make a total too small. So every slot must have a node, every node must answer, and a scan
//! counts only if no slot moved while it ran.

use std::collections::BTreeSet;

use redis::from_redis_value;
use signin_engine::bucket::Bucket;
use signin_engine::pattern::Pattern;
use signin_engine::slot::{hash_tag, hashed};
use signin_engine::text::decimal;

use crate::failure::{Result, require};
use crate::server::{Call, Node, Server};

/// Keys that one SCAN looks at: a fraction of a millisecond.
const SCAN_COUNT: &[u8] = b"1000";

/// The buckets that have a key of any of the `templates`.
pub fn discover(server: &mut Server, templates: &[&str]) -> Result<BTreeSet<u64>> {
    let mut patience = server.patience();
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
            patience.wait(),
            Unreachable,
            "slots keep moving, so a search for the buckets could miss one; give their number with --buckets"
        );
    }
}

fn scan(server: &mut Server, primaries: &BTreeSet<&Node>, template: &[u8], found: &mut BTreeSet<u64>) -> Result<()> {
    let glob = glob(template);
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
            found.extend(keys.iter().filter_map(|key| bucket_of(template, key)));
        }
        cursors.retain(|(_, cursor)| cursor != b"0");
    }
    Ok(())
}

/// Only the node itself knows that one of its slots is on its way out.
fn is_moving(server: &mut Server, primaries: &BTreeSet<&Node>) -> Result<bool> {
    if !server.is_cluster() {
        return Ok(false);
    }
    let calls: Vec<_> = primaries.iter().map(|node| Call::on(node, &["CLUSTER", "NODES"])).collect();
    let views: Vec<String> = from_redis_value(redis::Value::Array(server.run(&calls).map_err(|failed| failed.1)?))?;
    Ok(views.iter().any(|view| view.contains("->-")))
}

/// A pattern for SCAN that matches at least the template's keys.
fn glob(template: &[u8]) -> Vec<u8> {
    let (mut glob, mut bytes) = (Vec::new(), template.iter());
    while let Some(&byte) = bytes.next() {
        match byte {
            b'%' => {
                bytes.find(|letter| **letter != b'-');
                glob.push(b'*');
            }
            b'*' | b'?' | b'[' | b']' | b'\\' => glob.extend([b'\\', byte]),
            _ => glob.push(byte),
        }
    }
    glob
}

/// The bucket for which `template` names this key.
fn bucket_of(template: &[u8], key: &[u8]) -> Option<u64> {
    let before_index = template[hash_tag(template)?].windows(2).position(|pair| pair == b"%b")?;
    let digits = hashed(key).get(before_index..)?;
    (1..=digits.len()).map_while(|length| decimal(&digits[..length])).find(|&index| {
        let Ok(filled) = Bucket { index, size: 1 }.fill(template) else { return false };
        filled == key || Pattern::parse(&filled).is_ok_and(|pattern| pattern.day_named(key).is_some())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_templates_own_keys_count() {
        let bucket = |template: &str, key: &str| bucket_of(template.as_bytes(), key.as_bytes());
        assert_eq!(bucket("s:{b%b}:%Y%m%d", "s:{b12}:20250131"), Some(12));
        assert_eq!(bucket("%F:{%b00}", "2025-01-31:{700}"), Some(7));
        assert_eq!(bucket("paid:{b%b}", "paid:{b3}"), Some(3));
        assert_eq!(bucket("s:{b%b}:%Y%m%d", "s:{b12}:u:7:2025"), None);
        assert_eq!(bucket("s:{b%b}:%Y%m%d", "s:{b012}:20250131"), None);
    }

    #[test]
    fn a_names_own_wildcards_are_escaped() {
        assert_eq!(glob(br"a[1]*\:{b%b}:%Y-%-m-%-d"), br"a\[1\]\*\\:{b*}:*-*-*");
    }
}
