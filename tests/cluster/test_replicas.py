"""READONLY replicas, and long reads that a move overtakes."""

from contextlib import contextmanager

import pytest

from tests.behaviour.examples import READS, WRITES
from tests.behaviour.reports import wait_until_idle
from tests.cluster.calls import WEEK, LongReads, fill_week, readonly, tagged
from tests.cluster.conftest import SOURCE_SLOT
from tests.faults.checks import code
from tests.harness import wait_for
from tests.harness.cluster import tag_for
from tests.harness.moves import Move
from tests.support.session import Session

REPLICAS = 1
LONG_READS = ["report", "batch of rosters", "batch of histories"]
HEAVY = {"days": 400, "size": 64 * 1024, "batch": 10_000}


@pytest.fixture
def replica(move):
    return move.cluster.replica_of(move.source)


@pytest.fixture
def tag(move, replica):
    tag = tag_for(move.slots[0])
    fill_week(Session(move.source), tag)
    move.source.sync(replica)
    return tag


def test_a_replica_serves_reads_after_readonly_and_never_writes(move, replica, tag):
    primary, db = Session(move.source), readonly(replica)
    for name in set(READS) - {"BUCKET", "SHARD"}:
        assert db(tagged(name, tag)) == primary(tagged(name, tag))
        assert code(Session(replica).ask(tagged(name, tag))) == "MOVED"
    assert [code(db.ask(tagged(name, tag))) for name in WRITES] == ["MOVED"] * len(WRITES)


@pytest.mark.parametrize("name", LONG_READS)
def test_a_replica_serves_long_reads(move, replica, name):
    reads, started = LongReads(move.source, move.slots[0]), replica.info("signin")["signin_jobs_started"]
    move.source.sync(replica)
    assert readonly(replica)(reads.commands[name]) == reads.answers[name]
    assert replica.info("signin")["signin_jobs_started"] == started + 1


@pytest.mark.parametrize("gone", ["d:@:2025-01-06", "d:@:%F"], ids=["a roster", "a definition"])
@pytest.mark.parametrize("ending", ["finished", "called off"])
def test_a_key_that_has_left_is_not_taken_for_missing_on_a_replica(move, replica, tag, gone, ending):
    primary, db, key = Session(move.source), readonly(replica), gone.replace("@", tag)
    primary.pipeline(f"SIGNIN.DEFINE d:{tag}:%F BUCKET 1 10", f"SIGNIN.CHECKIN d:{tag}:%F DAY {WEEK[0]} USER 11")
    checked = f"SIGNIN.CHECKED d:{tag}:%F USER 11 DAY"
    move.source.sync(replica)
    assert db(checked, WEEK[0]) == 1
    value = primary("DUMP", key)
    move.begin()
    move.carry(key)
    move.source.sync(replica)
    assert code(db.ask(checked, WEEK[0])) in ("ASK", "TRYAGAIN")
    assert replica.call("DEBUG", "DIGEST") == primary("DEBUG DIGEST")
    if ending == "finished":
        move.finish()
        assert code(db.ask(checked, WEEK[0])) == "MOVED"
    else:
        primary(f"CLUSTER SETSLOT {move.slots[0]} STABLE")
        wait_for(lambda: db.ask(f"SIGNIN.CHECKED s:{tag}:%F USER 1 DAY 2020-01-01") == 0, "the replica to serve again")
        primary("RESTORE", key, 0, value)
        move.source.sync(replica)
        assert db(checked, WEEK[0]) == 1


@pytest.mark.parametrize("restarted", ["replica", "replica with its snapshot", "primary"])
def test_a_replica_that_syncs_during_a_move_knows_of_it(form, restarted):
    cluster = form(2, 1)
    source = cluster.owner(SOURCE_SLOT)
    (target,) = set(cluster.primaries) - {source}
    move, replica = Move(cluster, range(SOURCE_SLOT, SOURCE_SLOT + 1), source, target), cluster.replica_of(source)
    tag, other_tag = tag_for(SOURCE_SLOT), tag_for(SOURCE_SLOT + 1)
    fill_week(Session(source), tag)
    move.begin()
    move.carry(f"s:{tag}:{WEEK[0]}")
    source.sync(replica)
    node = source if restarted == "primary" else replica
    if restarted != "replica":
        node.call("SAVE")
    else:
        (node.dir / "dump.rdb").unlink(missing_ok=True)
    node.restart()
    wait_for(lambda: source.info("replication")["connected_slaves"] == 1, "the replica to attach")
    source.sync(replica)
    wait_for(lambda: "cluster_state:ok" in replica.call("CLUSTER", "INFO"), "the cluster")

    db, answers = readonly(replica), set()

    def serves_other_slots():
        answers.add(code(db.ask(tagged("CHECKED", tag))))
        return db.ask(tagged("CHECKED", other_tag)) == 0

    wait_for(serves_other_slots, "the replica to serve")
    assert serves_other_slots()
    assert answers <= {"ASK", "TRYAGAIN"}
    source.call("CLUSTER", "SETSLOT", SOURCE_SLOT, "STABLE")
    wait_for(lambda: db.ask(tagged("CHECKED", tag)) == 0, "the replica to serve the slot again")


def test_an_ordinary_deletion_does_not_stop_a_replica(move, replica, tag):
    move.source.call("DEL", f"s:{tag}:{WEEK[0]}")
    move.source.sync(replica)
    assert readonly(replica)(tagged("CHECKED", tag)) == 0


def test_the_importing_replica_does_not_answer_from_half_a_slot(move, tag):
    replica = move.cluster.replica_of(move.target)
    move.begin()
    move.carry(f"s:{tag}:{WEEK[0]}")
    move.target.sync(replica)
    assert code(readonly(replica).pipeline("ASKING", tagged("RANGECOUNT", tag))[1]) in ("MOVED", "TRYAGAIN")


def begin(node, reads):
    """Send each connection's long read, and return when all have started."""
    started = node.info("signin")["signin_jobs_started"]
    for reader, command in reads.items():
        reader.send(command)
    wait_for(lambda: node.info("signin")["signin_jobs_started"] == started + len(reads), "the reads to start")


def pausing(node, names):
    """Those of the heavy reads that can pause on this server."""
    return [name for name in names if "batch" not in name or not node.can_hang_a_pipeline]


@contextmanager
def crowded(move, node):
    """Fills `node` with reports and batches of another slot. They share its time, so a new read lasts for seconds."""
    ballast = LongReads(move.source, SOURCE_SLOT, **HEAVY).commands
    move.source.sync(move.cluster.replica_of(move.source))
    readers = {readonly(node): ballast[name] for name in pausing(node, ["report", "batch of histories"]) * 100}
    begin(node, readers)
    yield
    for reader in readers:
        reader.close()


@pytest.mark.parametrize("role", ["primary", "replica"])
@pytest.mark.parametrize("how", ["key by key", "atomically"])
def test_a_long_read_that_a_move_overtakes_is_refused(request, move, replica, how, role):
    if how == "atomically":
        request.getfixturevalue("atomic")
    node = replica if role == "replica" else move.source
    reads = LongReads(move.source, move.slots[0], **HEAVY)
    readers = {name: readonly(node) for name in pausing(node, LONG_READS) + ["store"] * (role == "primary")}
    with crowded(move, node):
        begin(node, {readers[name]: reads.commands[name] for name in readers})
        if how == "atomically":
            move.atomically()
        else:
            move.begin()
            move.finish()
        move.source.sync(replica)
    replies = {name: reader.read() for name, reader in readers.items()}
    wait_until_idle(node)

    outcomes = {
        name: "finished before the move" if reply == reads.answers[name] else code(reply) or "wrong"
        for name, reply in replies.items()
    }
    assert outcomes == dict.fromkeys(readers, "TRYAGAIN")
    assert move.target.call("EXISTS", reads.dest) == 0
    assert move.source.call("CLUSTER", "COUNTKEYSINSLOT", move.slots[0]) == 0
