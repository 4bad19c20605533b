"""A replica that takes over has every check-in that was waited for."""

import re
import signal
from contextlib import contextmanager

from tests.cluster.traffic import Traffic
from tests.faults.checks import assert_healthy
from tests.faults.workload import every_write
from tests.harness import Cluster, wait_for
from tests.harness.cluster import slot_of
from tests.harness.moves import node_id
from tests.support.session import Session


def test_a_killed_primary_is_replaced(closing):
    cluster, slot = closing(Cluster(3, 1, {"cluster-node-timeout": 60_000})), slot_of("b")
    primary = cluster.owner(slot)
    heir, db = cluster.replica_of(primary), Session(primary)
    for command in every_write("{b}"):
        db(command)
    assert db("WAIT 1 0") == 1
    before = db.snapshot()

    primary.kill()
    for node in cluster.nodes:
        if node.running:
            node.call("CONFIG", "SET", "cluster-node-timeout", 1000)
    assert cluster.owner(slot) is heir
    for node in cluster.nodes:
        if node.running:
            node.call("CONFIG", "SET", "cluster-node-timeout", 60_000)
    wait_for(lambda: "cluster_state:ok" in heir.call("CLUSTER", "INFO"), "the cluster")
    assert Session(heir).snapshot() == before
    assert Session(heir)("SIGNIN.CHECKIN s:{b}:%F DAY 2025-01-06 USERS 2 5 12345") == [0, 1]

    primary.start()
    wait_for(lambda: primary.info("replication")["role"] == "slave", "the old primary to follow")
    heir.sync(primary)
    assert primary.call("DEBUG", "DIGEST") == heir.call("DEBUG", "DIGEST")


def test_planned_failovers_under_traffic_lose_nothing(form):
    cluster = form(3, 1)
    nodes = [cluster.primaries[0], cluster.replicas[0]]
    with Traffic(cluster, range(2)) as traffic:
        for leader, heir in (nodes, nodes[::-1]):
            leader.sync(heir)
            take_over(cluster, traffic, leader, heir)
    traffic.assert_faultless()
    for node in nodes:
        assert_healthy(node)


@contextmanager
def suspended(nodes):
    for node in nodes:
        node.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for node in nodes:
            node.process.send_signal(signal.SIGCONT)


def take_over(cluster, traffic, leader, heir):
    def let_traffic_flow():
        goal = traffic.acknowledged + 500
        wait_for(lambda: traffic.acknowledged >= goal, "check-ins")

    def known_as_replica(voter):
        return re.search(rf"^{node_id(heir)} .*slave", voter.call("CLUSTER", "NODES"), re.MULTILINE)

    def holds_a_checkin():
        return any(
            "b" in client["flags"] and client["cmd"] == "signin.checkin" for client in leader.admin.client_list()
        )

    # A primary votes only for a node that it has heard is a replica.
    wait_for(lambda: all(map(known_as_replica, cluster.nodes)), "the roles to be known")
    let_traffic_flow()
    # Without the other primaries' votes, the failover stays at the step where the leader has paused its writes.
    with suspended(cluster.primaries[1:]):
        heir.call("CLUSTER", "FAILOVER")
        wait_for(holds_a_checkin, "a check-in to run into the failover")
    wait_for(lambda: cluster.owner(0) is heir, "the failover")
    let_traffic_flow()
