"""Whatever happens to the keys, a server with summaries replies like one without."""

import time

import pytest

from tests.harness import Cluster, wait_for
from tests.harness.cluster import slot_of
from tests.harness.moves import Move, has_atomic_migration
from tests.summaries.twins import DAYS, Data, Twins, stat, zone
from tests.support.session import Session


def some_questions(data, seed):
    """Few enough for their summaries to fit."""
    return data.questions()[2 * seed : 2 * seed + 2]


def database_write(data):
    """Commands that change a whole database, or take a key out of it."""
    key = data.key(data.random.randrange(DAYS))
    return data.random.choice(
        [
            [["SWAPDB", 0, 1]],
            [["FLUSHALL"], ["SELECT", 1], *data.load(), ["SELECT", 0], *data.load()],
            [["FLUSHDB", "ASYNC"], *data.load()],
            [["DEL", key], ["SELECT", 1], ["MOVE", key, 0], ["SET", key, data.bitmap()], ["SELECT", 0]],
            [["SELECT", 1], ["COPY", key, key, "DB", 0, "REPLACE"], ["SELECT", 0]],
            [["SUNIONSTORE", key, "a set"], ["SET", key, data.bitmap()]],
        ]
    )


@pytest.mark.parametrize("seed", range(6))
def test_on_a_primary(warm, cold, seed):
    data = Data(seed)
    twins = Twins(warm, cold)
    twins.run("SELECT 1", *data.load(), "SELECT 0", *data.load(), ["SADD", "a set", 1])
    for _ in range(100):
        twins.run(*(database_write(data) if data.random.random() < 0.05 else data.any_write()))
        database = int(data.random.random() < 0.2)
        twins.run(["SELECT", database])
        twins.ask(*some_questions(data, seed))
        twins.run("SELECT 0")
    assert stat(warm, "hits") > 30
    assert stat(cold, "hits") == stat(cold, "misses") == stat(cold, "memory") == 0


@pytest.mark.parametrize("seed", range(6))
def test_on_a_replica(cold, closing, seed):
    data = Data(seed)
    replica = closing(cold.replica({"repl-diskless-load": "swapdb" if seed % 2 else "disabled"}, module_args=zone()))
    twins = Twins(replica, cold)
    twins.cold.pipeline("SELECT 1", *data.load(), "SELECT 0", *data.load(), ["SADD", "a set", 1])
    for step in range(100):
        if step == 50:
            # The replica misses some writes, and gets them with a whole new copy of the data.
            twins.warm("REPLICAOF NO ONE")
            twins.warm("SETBIT diverged 0 1")
            twins.cold(["SET", data.key(5), data.bitmap()])
            twins.warm("REPLICAOF", cold.host, cold.port)
        twins.cold.pipeline(*(database_write(data) if data.random.random() < 0.05 else data.any_write()))
        cold.sync(replica)
        twins.ask(*some_questions(data, seed))
    assert stat(replica, "hits") > 30
    assert replica.info("signin")["signin_panics"] == 0


@pytest.mark.parametrize("way", ["key by key", "atomically"])
def test_on_a_cluster_whose_slot_leaves_and_returns(closing, cold, way):
    cluster = closing(Cluster(2, 1, {"cluster-node-timeout": 60_000}, module_args=zone()))
    if way == "atomically" and not has_atomic_migration(cluster.nodes[0]):
        pytest.skip("this server has no atomic slot migration")
    data = Data()
    slot = slot_of(data.pattern)
    source = cluster.owner(slot)
    move = Move(cluster, range(slot, slot + 1), source, *set(cluster.primaries) - {source})
    Twins(source, cold).run(*data.load())
    for trip in range(4):
        twins = Twins(move.source, cold)
        replica = cluster.replica_of(move.source)
        readers = Twins(replica, cold)
        readers.warm("READONLY")
        # The other node's summaries know nothing of this day, which is earlier than any so far.
        twins.run(["SET", data.key(1000 + trip), data.bitmap(data.size + trip)])
        twins.run(["SETRANGE", data.key(0), data.size, b"\xff" * 4])
        for step in range(12):
            # At first the same keys have other bytes, so that the old summaries are found again.
            twins.run(*data.any_write() if step > 5 and trip > 1 else [["SET", data.key(step + 1), data.bitmap()]])
            move.source.sync(replica)
            wait_for(lambda r=readers: isinstance(r.warm.ask(data.questions()[0]), int), "the replica to have the slot")
            twins.ask(*data.questions()[:3])
            readers.ask(*data.questions()[:3])
        if way == "atomically":
            move.atomically()
        else:
            move.begin()
            move.carry(data.key(1000))
            assert twins.warm.error(data.questions()[1]).startswith(("TRYAGAIN", "ASK"))
            move.finish()
        move = move.back()
    assert all(stat(node, "hits") > 20 for node in cluster.nodes)


@pytest.fixture
def warmed(warm, cold):
    """Twins whose summaries are built for the first questions of the data."""
    data = Data()
    twins = Twins(warm, cold)
    twins.run(*data.load())
    twins.ask(*data.questions()[:3] * 3)
    assert stat(warm, "hits") >= 3
    return data, twins


def test_a_key_whose_time_is_up_but_that_is_not_removed_yet(warmed):
    data, twins = warmed
    before = twins.warm(data.questions()[2])
    twins.run("DEBUG SET-ACTIVE-EXPIRE 0", ["PEXPIRE", data.key(9), 1])
    time.sleep(0.01)
    twins.ask(*data.questions()[:3])
    assert twins.warm(data.questions()[2]) != before


def test_an_evicted_key(warmed, warm):
    data, twins = warmed
    twins.warm("EXPIRE", data.key(9), 1000)
    twins.warm("CONFIG SET maxmemory-policy volatile-ttl maxmemory 1")
    wait_for(lambda: warm.info("stats")["evicted_keys"] == 1, "the eviction")
    twins.warm("CONFIG SET maxmemory 0")
    twins.cold("DEL", data.key(9))
    twins.ask(*data.questions()[:3] * 2)


def test_data_that_is_loaded_from_a_file(warmed):
    data, twins = warmed
    twins.run("SAVE", ["SET", data.key(9), data.bitmap()])
    twins.ask(*data.questions()[:3])
    twins.run("DEBUG RELOAD NOSAVE")
    twins.ask(*data.questions()[:3] * 2)


def test_a_roster_that_is_renamed_to_a_day_before_the_first(warmed):
    data, twins = warmed
    before = twins.warm(data.questions()[1])
    twins.run(["SET", data.spare, b"\xff" * data.size], ["RENAME", data.spare, data.key(2000)])
    twins.ask(data.questions()[1])
    assert twins.warm(data.questions()[1]) != before


@pytest.mark.parametrize("command", ["MOVE key 1", "COPY key key DB 1"])
def test_a_client_stays_in_its_database_while_keys_are_watched(warmed, command):
    _, twins = warmed
    twins.warm.pipeline("SET key value", command)
    assert " db=0 " in twins.warm("CLIENT INFO")


def test_a_key_of_another_type_before_the_first_roster(warmed):
    data, twins = warmed
    twins.run(["HSET", data.key(2000), "field", "value"])
    assert twins.warm.error(data.questions()[1]).startswith("WRONGTYPE")


def test_a_write_during_the_call_that_builds_a_summary(warm, cold):
    data = Data(size=1024 * 1024)
    twins = Twins(warm, cold)
    twins.run(*data.load())
    question = data.questions()[2]
    twins.ask(question)
    reader = Session(warm)
    reader.send(question)
    writes = 0
    while stat(warm, "misses") < 2:
        twins.run(["SETRANGE", data.key(1 + writes % 9), writes * 9000 % data.size, data.bitmap(8)])
        writes += warm.info("signin")["signin_jobs_running"]
    reader.read()
    assert writes > 0
    twins.ask(question, question)


def test_the_rights_to_every_key_behind_a_summary(warmed, warm):
    data, twins = warmed
    active, lifecycle, filtered = data.questions()[:3]
    rosters = [f"~{data.key(back)}" for back in range(DAYS)]
    twins.warm("ACL SETUSER analyst on nopass +@all", f"~{data.pattern}", *rosters)
    analyst = Session(warm, username="analyst", password="any")
    hits = stat(warm, "hits")
    assert analyst(active) == twins.cold(active)
    assert stat(warm, "hits") == hits + 1
    for _ in range(3):
        assert data.filter in analyst.error(filtered)
        # The days before the first roster need the right too, although others have found them empty.
        assert analyst.error(lifecycle).startswith("NOPERM")

    twins.warm("ACL SETUSER analyst resetkeys ~s:*")
    assert [analyst(lifecycle) for _ in range(3)] == [twins.cold(lifecycle)] * 3
    twins.warm("ACL SETUSER analyst resetkeys ~s:{t}:2* ~s:{t}:1970-01-01", f"~{data.pattern}")
    assert "1970-01-02" in analyst.error(lifecycle)
    twins.warm("ACL SETUSER analyst resetkeys", f"~{data.pattern}", *rosters[:20], *rosters[21:])
    assert data.key(20) in analyst.error(active)


def test_rosters_are_still_checked_against_their_numbering(warmed):
    data, twins = warmed
    for numbering in ["BUCKET 0 1000", "IDS missing:{t}"]:
        question = f"{data.questions()[0]} {numbering}"
        assert twins.warm.error(question) == twins.cold.error(question)


def test_a_transaction_sees_its_own_writes(warmed):
    data, twins = warmed
    commands = [["SET", data.key(9), data.bitmap()], *data.questions()[:3]]
    assert twins.warm.transaction(*commands) == twins.cold.transaction(*commands)
    twins.ask(*data.questions()[:3])
