"""A cluster that changes or breaks under the tool gives the whole answer or an error."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tests.cli.tool import BUCKETED, FIRST_DAY, UNREACHABLE, ask, bits, bucket_bits, checkins, load, rows, run
from tests.harness import Cluster, moves, wait_for
from tests.harness.cluster import slot_of
from tests.support.clock import noon_zone

PAIRS = checkins(4, days=10)
USERS = len({user for user, _ in PAIRS})
ACTIVE = "ACTIVE 2025-01-01 2025-01-31"


@pytest.fixture
def cluster(closing):
    # The surviving nodes go on serving, so only the tool can notice that a part is missing.
    return closing(Cluster(3, options={"cluster-require-full-coverage": "no"}))


class Move:
    """Bucket 0's slot, on its way to another node."""

    def __init__(self, cluster):
        self.slot = cluster.nodes[0].call("CLUSTER", "KEYSLOT", "b0")
        self.source, self.target, _ = sorted(cluster.nodes, key=lambda node: not self.keys(node))
        self.target.call("CLUSTER", "SETSLOT", self.slot, "IMPORTING", self.source.call("CLUSTER", "MYID"))
        self.source.call("CLUSTER", "SETSLOT", self.slot, "MIGRATING", self.target.call("CLUSTER", "MYID"))
        self.nodes = cluster.nodes

    def keys(self, node):
        return node.call("CLUSTER", "GETKEYSINSLOT", self.slot, 1000)

    def finish(self):
        self.source.call("MIGRATE", self.target.host, self.target.port, "", 0, 60_000, "KEYS", *self.keys(self.source))
        owner = self.target.call("CLUSTER", "MYID")
        for node in sorted(self.nodes, key=lambda node: node is not self.target):
            node.call("CLUSTER", "SETSLOT", self.slot, "NODE", owner)

    def has_delayed_a_call(self):
        return any("errorstat_TRYAGAIN" in node.info("errorstats") for node in (self.source, self.target))

    def finish_under(self, work):
        """Lets `work` run into the move, and returns its result."""
        with ThreadPoolExecutor() as pool:
            result = pool.submit(work)
            wait_for(lambda: result.done() or self.has_delayed_a_call(), "a TRYAGAIN")
            self.finish()
            assert self.has_delayed_a_call()
            return result.result()


def test_an_import_waits_out_a_moving_slot(cluster):
    load(cluster.url, PAIRS[:200], key=BUCKETED)
    summary = Move(cluster).finish_under(lambda: load(cluster.url, PAIRS, "--retry-for", 120, key=BUCKETED)).stdout
    assert f"{len(PAIRS) - 200:,} new, 200 already there" in summary
    assert bits(*cluster.nodes) == bucket_bits(PAIRS)


def test_a_query_waits_out_a_moving_slot(cluster):
    load(cluster.url, PAIRS, key=BUCKETED)
    move = Move(cluster)
    assert "--buckets" in ask(cluster.url, ACTIVE, "--retry-for", 0, key=BUCKETED, code=UNREACHABLE).stderr
    # Without --allow-missing, the check that the roster exists would do the waiting, and not the module's command.
    options = ["--buckets", 7, "--allow-missing", "--retry-for", 120]
    answer = move.finish_under(lambda: rows(cluster.url, ACTIVE, *options, key=BUCKETED))
    assert answer == [{"users": USERS}]


def test_an_unreachable_bucket_is_an_error_and_never_a_smaller_total(cluster, tmp_path):
    load(cluster.url, PAIRS, key=BUCKETED)
    lost = cluster.nodes[2]
    assert lost.call("DBSIZE")
    lost.kill()
    for query in (ACTIVE, "SCAN DAYS 2025-01-01 2025-01-31 1 inf"):
        for options in ([], ["--buckets", 7]):
            result = ask(cluster.url, query, "--retry-for", 0, *options, key=BUCKETED, code=UNREACHABLE)
            assert f":{lost.port}" in result.stderr
            assert result.stdout == ""
    report = ["report", "--key", BUCKETED, "--bucket-size", 100, "--output", tmp_path / "report.html"]
    run(cluster.url, *report, "--retry-for", 0, code=UNREACHABLE)
    assert not (tmp_path / "report.html").exists()
    assert f":{lost.port}" in load(cluster.url, PAIRS, "--retry-for", 0, key=BUCKETED, code=UNREACHABLE).stderr


def test_a_query_during_which_the_day_ends_is_run_again(server):
    """The day is moved on while the query waits, by a STORE that CLIENT PAUSE holds up."""
    zone = noon_zone()
    server.call("CONFIG", "SET", "signin.timezone", zone, "signin.day-start", "23:00")
    for user in random.Random(1).sample(range(700), 50):
        server.call("SIGNIN.CHECKIN", f"sign:{{b{user // 100}}}:%Y%m%d", "USER", user, "BUCKET", user // 100, 100)
    server.call("CLIENT", "PAUSE", 120_000, "WRITE")
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(rows, server.url, "STORE x:{b%b} DAYS yesterday yesterday 1 1", key=BUCKETED)
        wait_for(lambda: answer.done() or server.info("clients")["blocked_clients"], "the STORE")
        server.call("CONFIG", "SET", "signin.day-start", "00:00")
        server.call("CLIENT", "UNPAUSE")
        assert answer.result() == [{"users": 50}]
    assert server.info("commandstats")["cmdstat_signin.store"]["calls"] == 2 * 7


@pytest.fixture
def replicated_move(closing):
    """A move of bucket 0's slot, not yet begun, on a cluster whose replicas hold all of PAIRS."""
    cluster = closing(Cluster(2, 1, {"cluster-node-timeout": 60_000}))
    load(cluster.url, PAIRS, key=BUCKETED)
    for primary in cluster.primaries:
        primary.sync(cluster.replica_of(primary))
    wait_for(lambda: all(len(shard) == 4 for shard in cluster.nodes[0].call("CLUSTER", "SLOTS")), "listed replicas")
    slot = slot_of("b0")
    source = cluster.owner(slot)
    (target,) = set(cluster.primaries) - {source}
    return moves.Move(cluster, range(slot, slot + 1), source, target)


def calls(node, command):
    return node.info("commandstats").get(f"cmdstat_{command}", {}).get("calls", 0)


def test_replicas_give_no_answer_from_half_a_slot(replicated_move):
    move, url = replicated_move, replicated_move.cluster.url
    options, replica = ["--replicas", "--buckets", 7], move.cluster.replica_of(move.source)
    move.begin()
    move.carry(*move.source.call("CLUSTER", "GETKEYSINSLOT", move.slots[0], 8))
    move.source.sync(replica)
    assert ask(url, ACTIVE, *options, "--retry-for", 0, key=BUCKETED, code=UNREACHABLE).stdout == ""
    with ThreadPoolExecutor() as pool:
        asked = calls(replica, "role")
        answer = pool.submit(rows, url, ACTIVE, *options, "--retry-for", 120, key=BUCKETED)
        wait_for(lambda: answer.done() or calls(replica, "role") > asked + 8, "the query to wait")
        assert not answer.done()
        move.finish()
        assert answer.result() == [{"users": USERS}]


def test_a_replica_that_has_not_received_a_moved_slot_is_not_asked(replicated_move):
    move, url = replicated_move, replicated_move.cluster.url
    replica = move.cluster.replica_of(move.target)
    # A paused replica answers reads and hears of the slot's new owner, but applies none of its primary's writes.
    replica.call("CLIENT", "PAUSE", 120_000, "WRITE")
    if replica.flavour == "valkey":
        pytest.skip("Valkey moves no slot until the replicas have heard of it")
    move.begin()
    move.finish()
    assert replica.call("CLUSTER", "COUNTKEYSINSLOT", move.slots[0]) == 0
    options = ["--replicas", "--buckets", 7]
    assert "lags" in ask(url, ACTIVE, *options, "--retry-for", 0, key=BUCKETED, code=UNREACHABLE).stderr
    replica.call("CLIENT", "UNPAUSE")
    assert rows(url, ACTIVE, *options, key=BUCKETED) == [{"users": USERS}]


def test_a_query_that_a_primary_drops_as_it_steps_down_is_sent_again(server, spawn):
    with server.client().pipeline(transaction=False) as pipeline:
        for day in range(400):
            pipeline.setrange(f"sign:{FIRST_DAY + timedelta(day):%Y%m%d}", 0, b"\x55" * 2**18)
        pipeline.execute()
    # The new primary never lets it in, so the server keeps its data.
    successor = spawn({"requirepass": "secret"})
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(rows, server.url, f"RETENTION {FIRST_DAY} {FIRST_DAY + timedelta(399)} PERIODS 100")
        wait_for(lambda: answer.done() or server.info("clients")["blocked_clients"], "the query to block")
        server.call("REPLICAOF", successor.host, successor.port)
        assert answer.result()[0]["users"] == 2**20
    assert "errorstat_UNBLOCKED" in server.info("errorstats")
