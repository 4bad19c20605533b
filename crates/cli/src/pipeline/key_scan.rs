//! The names of all keys that match a glob, a page at a time, from every primary.
//!
//! A missed key would lose check-ins. So a scan fails if a slot moved or a server may have restarted while it ran.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::mem::take;

use foldhash::HashSet;
use foldhash::quality::RandomState;
use redis::{Value, from_redis_value};

use super::ranges::bytes_of;
use crate::dataset::is_moving;
use crate::failure::{Result, failure, require};
use crate::server::{Call, Node, Server};

/// A SCAN that looks at this many keys holds the server for about half a millisecond.
const KEYS_A_PAGE: u64 = 500;
/// SCAN repeats keys when the server's table has shrunk, and those are the ones that it gave last.
const REMEMBERED_NAMES: usize = 2048;

/// Where the scan of one node stands.
struct Cursor {
    node: Node,
    position: Vec<u8>,
    /// The hashes of the latest names, and of as many before them.
    recent: HashSet<u64>,
    earlier: HashSet<u64>,
}

impl Cursor {
    fn is_new(&mut self, hash: u64) -> bool {
        if self.recent.len() == REMEMBERED_NAMES {
            std::mem::swap(&mut self.recent, &mut self.earlier);
            self.recent.clear();
        }
        !self.earlier.contains(&hash) && self.recent.insert(hash)
    }
}

/// A scan that is under way.
pub struct KeyScan {
    glob: Vec<u8>,
    /// One for each node that has more keys.
    cursors: Vec<Cursor>,
    hasher: RandomState,
    /// The primary of each slot, and how many connections had been lost, when the scan began.
    owners: Vec<Node>,
    connections_lost: u64,
    /// About how many keys the servers have looked at, whether they matched or not.
    pub keys_passed: u64,
}

impl KeyScan {
    pub fn start(server: &mut Server, glob: Vec<u8>) -> Result<Self> {
        let mut backoff = server.backoff();
        let owners = loop {
            let owners = server.refresh()?.owners()?;
            if !is_moving(server, &owners.iter().collect())? {
                break owners;
            }
            require!(backoff.wait(), Unreachable, "slots keep moving, so a search for the keys could miss some");
        };
        let cursor = |node: &Node| Cursor {
            node: node.clone(),
            position: b"0".into(),
            recent: HashSet::default(),
            earlier: HashSet::default(),
        };
        Ok(Self {
            glob,
            cursors: BTreeSet::from_iter(&owners).into_iter().map(cursor).collect(),
            hasher: RandomState::default(),
            owners,
            connections_lost: server.connections_lost(),
            keys_passed: 0,
        })
    }

    /// How many keys the scan has yet to pass, if the login may ask. It must not have begun.
    pub fn length(&self, server: &mut Server) -> Option<u64> {
        let calls: Vec<_> = self.cursors.iter().map(|cursor| Call::on(&cursor.node, &["DBSIZE"])).collect();
        server.run(&calls).ok()?.into_iter().map(|size| from_redis_value::<u64>(size).ok()).sum()
    }

    /// Some more names, perhaps none. `None` means that all have come.
    pub fn next_page(&mut self, server: &mut Server) -> Result<Option<Vec<Vec<u8>>>> {
        if self.cursors.is_empty() {
            return self.check_nothing_missed(server).map(|()| None);
        }
        let count = KEYS_A_PAGE.to_string();
        let call = |Cursor { node, position, .. }: &Cursor| {
            Call::on(node, &[&b"SCAN"[..], position, b"MATCH", &self.glob, b"COUNT", count.as_bytes()])
        };
        let pages = server.run(&self.cursors.iter().map(call).collect::<Vec<_>>());
        let pages = pages.map_err(|failed| failed.1.about("searching for the keys"))?;
        let mut names = Vec::new();
        for (cursor, mut page) in self.cursors.iter_mut().zip(pages) {
            let Value::Array(halves) = &mut page else { return Err(failure!(Refused, "unexpected reply to SCAN")) };
            let [Value::BulkString(position), Value::Array(keys)] = &mut halves[..] else {
                return Err(failure!(Refused, "unexpected reply to SCAN"));
            };
            cursor.position = take(position);
            for key in take(keys) {
                let name = bytes_of(key)?;
                if cursor.is_new(self.hasher.hash_one(&name)) {
                    names.push(name);
                }
            }
            self.keys_passed += KEYS_A_PAGE;
        }
        self.cursors.retain(|cursor| cursor.position != b"0");
        Ok(Some(names))
    }

    fn check_nothing_missed(&self, server: &mut Server) -> Result<()> {
        require!(
            server.connections_lost() == self.connections_lost,
            Unreachable,
            "a connection broke during the search for the keys, and if the server restarted some were missed"
        );
        require!(
            !is_moving(server, &self.owners.iter().collect())? && server.refresh()?.owners()? == self.owners,
            Unreachable,
            "slots moved during the search for the keys, so some may have been missed"
        );
        Ok(())
    }
}
