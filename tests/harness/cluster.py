"""A cluster of server processes on loopback."""

import itertools
import subprocess
from collections.abc import Mapping
from typing import Any, Self

from redis.cluster import RedisCluster
from redis.crc import key_slot

from tests.harness.ports import free_port
from tests.harness.server import Server
from tests.harness.waiting import wait_for

SLOTS = 16384


def slot_of(key: str) -> int:
    return int(key_slot(key.encode()))


def tag_for(slot: int) -> str:
    """A hash tag, with its braces, that puts a key in `slot`."""
    return next(f"{{t{number}}}" for number in itertools.count() if slot_of(f"t{number}") == slot)


class Cluster:
    """A running cluster with the slots split evenly; `close` it, or use it in a `with` block.

    `replicas` is the number for each primary. `options` and `settings` go to every `Server`. The lists `primaries`
    and `replicas` hold the roles at the start.
    """

    def __init__(
        self, primaries: int = 3, replicas: int = 0, options: Mapping[str, object] | None = None, **settings: Any
    ) -> None:
        self._options = {"cluster-enabled": "yes", "cluster-node-timeout": 5000, **(options or {})}
        self._settings = settings
        self._clients: list[RedisCluster] = []
        self.nodes: list[Server] = []
        try:
            self.primaries = [self._spawn() for _ in range(primaries)]
            self.replicas = [self._spawn() for _ in range(primaries * replicas)]
            self._form()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def url(self) -> str:
        return self.nodes[0].url

    def client(self, **settings: Any) -> RedisCluster:
        """A new cluster client: RESP2 and text replies, unless `settings` say otherwise."""
        node = next(node for node in self.nodes if node.running)
        self._clients.append(
            RedisCluster(node.host, node.port, **{"protocol": 2, "decode_responses": True, **settings})
        )
        return self._clients[-1]

    def cli(self, *words: object) -> str:
        """Run the redis-cli that lies beside the server binary, and return its output."""
        command = [str(word) for word in (self.nodes[0].binary.with_name("redis-cli"), *words)]
        return subprocess.run(command, check=True, text=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE).stdout

    def owner(self, slot: int) -> Server:
        """The primary that serves `slot` now, once all running nodes agree on it."""

        def agreed() -> Server | None:
            ports = {self._owner_port(node, slot) for node in self.nodes if node.running}
            return next((node for node in self.nodes if node.running and ports == {node.port}), None)

        owner = wait_for(agreed, f"the nodes to agree on slot {slot}")
        assert owner
        return owner

    def replica_of(self, primary: Server) -> Server:
        """The first replica that `primary` had at the start."""
        return self.replicas[self.primaries.index(primary)]

    def close(self) -> None:
        for client in self._clients:
            client.close()
        for node in self.nodes:
            node.close()

    def _spawn(self) -> Server:
        self.nodes.append(Server({**self._options, "cluster-port": free_port()}, **self._settings))
        return self.nodes[-1]

    def _form(self) -> None:
        count = len(self.primaries)
        for index, primary in enumerate(self.primaries):
            primary.call("CLUSTER", "SET-CONFIG-EPOCH", index + 1)
            primary.call("CLUSTER", "ADDSLOTSRANGE", SLOTS * index // count, SLOTS * (index + 1) // count - 1)
        for index, node in enumerate(self.nodes):
            for other in self.nodes[:index]:
                node.call("CLUSTER", "MEET", other.host, other.port, other.options["cluster-port"])
        ids = [node.call("CLUSTER", "MYID") for node in self.nodes]
        wait_for(lambda: all(known in view for view in self._views() for known in ids), "the nodes to meet")
        for index, replica in enumerate(self.replicas):
            replica.call("CLUSTER", "REPLICATE", ids[index % count])
        for index, replica in enumerate(self.replicas):
            self.primaries[index % count].sync(replica)
        wait_for(lambda: all(view.count("slave") == len(self.replicas) for view in self._views()), "agreed roles")
        wait_for(lambda: all("cluster_state:ok" in node.call("CLUSTER", "INFO") for node in self.nodes), "the cluster")

    def _views(self) -> list[str]:
        return [node.call("CLUSTER", "NODES") for node in self.nodes]

    @staticmethod
    def _owner_port(node: Server, slot: int) -> int | None:
        ranges = node.call("CLUSTER", "SLOTS")
        return next((int(primary[1]) for first, last, primary, *_ in ranges if first <= slot <= last), None)
