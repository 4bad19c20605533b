"""The ways to move slots from one primary to another."""

from dataclasses import dataclass

from tests.harness.cluster import Cluster
from tests.harness.server import Server
from tests.harness.waiting import wait_for

TIMEOUT_MS = 60_000


def has_atomic_migration(server: Server) -> bool:
    return server.version >= {"redis": (8, 4), "valkey": (9,)}[server.flavour]


def node_id(node: Server) -> str:
    return str(node.call("CLUSTER", "MYID"))


@dataclass
class Move:
    """A move of `slots`, made in one of three ways: `reshard`, `atomically`, or `begin`, `carry` and `finish`."""

    cluster: Cluster
    slots: range
    source: Server
    target: Server

    def back(self) -> "Move":
        return Move(self.cluster, self.slots, self.target, self.source)

    def reshard(self, *flags: object) -> None:
        """With redis-cli, which takes the source's lowest slots: these must be they."""
        nodes = ["--cluster-from", node_id(self.source), "--cluster-to", node_id(self.target)]
        entry = f"{self.source.host}:{self.source.port}"
        self.cluster.cli(
            "--cluster", "reshard", entry, *nodes, "--cluster-slots", len(self.slots), "--cluster-yes", *flags
        )
        self.wait_until_done()

    def atomically(self) -> None:
        self.start_atomically()
        self.wait_until_done()

    def start_atomically(self) -> None:
        ends = self.slots[0], self.slots[-1]
        if self.source.flavour == "valkey":
            self.source.call("CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", *ends, "NODE", node_id(self.target))
        else:
            self.target.call("CLUSTER", "MIGRATION", "IMPORT", *ends)

    def begin(self) -> None:
        for slot in self.slots:
            self.target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", node_id(self.source))
            self.source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", node_id(self.target))

    def migrate_command(self, *keys: str) -> list[object]:
        return ["MIGRATE", self.target.host, self.target.port, "", 0, TIMEOUT_MS, "REPLACE", "KEYS", *keys]

    def carry(self, *keys: str) -> None:
        """Take `keys` across, or else all that are left."""
        if batch := keys or self._keys_left():
            self.source.call(*self.migrate_command(*batch))

    def finish(self) -> None:
        self.carry()
        for slot in self.slots:
            for node in (self.target, self.source):
                node.call("CLUSTER", "SETSLOT", slot, "NODE", node_id(self.target))
        self.wait_until_done()

    def wait_until_done(self) -> None:
        wait_for(lambda: all(self.cluster.owner(slot) is self.target for slot in self.slots), "the slots to move")
        wait_for(lambda: not self._keys_left(), "the source to drop its keys")

    def _keys_left(self) -> list[str]:
        return [key for slot in self.slots for key in self.source.call("CLUSTER", "GETKEYSINSLOT", slot, 10**6)]
