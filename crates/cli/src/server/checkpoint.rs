//! A point in a primary's history of writes, by which to tell later whether those writes survived.

use redis::InfoDict;

use super::endpoint::Node;

/// A place in a replication stream.
#[derive(Clone, Debug)]
struct Position {
    /// A server draws a new ID when it starts, when it is promoted, and when it gets its first replica.
    id: String,
    offset: i64,
}

/// What a primary said of itself at one moment.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    pub node: Node,
    /// How many connections the tool had lost by then.
    connections_lost: u64,
    /// `None` if the login may not run INFO.
    current: Option<Position>,
    /// The first byte that a promoted replica did not get from its old primary.
    inherited: Option<Position>,
}

impl Checkpoint {
    /// `info` is the node's reply to `INFO replication`.
    pub fn new(node: Node, connections_lost: u64, info: Option<&InfoDict>) -> Self {
        let position = |id, offset| {
            let position = Position { id: info?.get(id)?, offset: info?.get(offset)? };
            (position.offset >= 0).then_some(position)
        };
        Self {
            node,
            connections_lost,
            current: position("master_replid", "master_repl_offset"),
            inherited: position("master_replid2", "second_repl_offset"),
        }
    }

    /// Whether this is the process of `earlier`, and it has been a primary all along.
    pub fn is_same_primary(&self, earlier: &Self) -> bool {
        let same_stream =
            self.current.as_ref().zip(earlier.current.as_ref()).is_some_and(|(now, then)| now.id == then.id);
        let same_connection = self.node == earlier.node && self.connections_lost == earlier.connections_lost;
        same_stream || same_connection && self.inherited.is_none()
    }

    /// Whether this node took over from the primary of `earlier`, with all that it had written by then.
    pub fn took_over_from(&self, earlier: &Self) -> bool {
        let positions = self.inherited.as_ref().zip(earlier.current.as_ref());
        positions.is_some_and(|(inherited, then)| inherited.id == then.id && inherited.offset > then.offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checkpoint(connections_lost: u64, id: &str, offset: i64, old_id: &str, old_offset: i64) -> Checkpoint {
        let info = InfoDict::new(&format!(
            "master_replid:{id}\nmaster_replid2:{old_id}\nmaster_repl_offset:{offset}\nsecond_repl_offset:{old_offset}"
        ));
        Checkpoint::new(Node::Seed, connections_lost, Some(&info))
    }

    #[test]
    fn a_new_connection_or_a_first_replica_is_no_restart() {
        let earlier = checkpoint(0, "a", 0, "0", -1);
        assert!(checkpoint(1, "a", 0, "0", -1).is_same_primary(&earlier));
        assert!(checkpoint(0, "b", 0, "0", -1).is_same_primary(&earlier));
        assert!(!checkpoint(1, "b", 0, "0", -1).is_same_primary(&earlier));
        assert!(!checkpoint(0, "c", 9, "b", 9).is_same_primary(&earlier));
    }

    #[test]
    fn a_successor_must_have_every_byte() {
        let earlier = checkpoint(0, "a", 100, "0", -1);
        assert!(checkpoint(1, "b", 500, "a", 101).took_over_from(&earlier));
        assert!(!checkpoint(1, "b", 500, "a", 100).took_over_from(&earlier));
        assert!(!checkpoint(1, "b", 500, "c", 101).took_over_from(&earlier));
    }
}
