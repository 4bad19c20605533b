"""What happens to the data during a long read gives the right answer or an error, never a wrong number."""

import pytest

from tests.behaviour.reports import Rosters, interrupt, start, wait_until_idle
from tests.harness import wait_for
from tests.support.session import Session

KEY = "s:2020-01-01"
EVICT_NEARLY_ALL = "CONFIG SET maxmemory-policy allkeys-random maxmemory-eviction-tenacity 100 maxmemory 8mb"
LOSSES = [
    ["FLUSHALL"],
    ["FLUSHALL ASYNC"],
    ["FLUSHDB"],
    ["SWAPDB 0 1"],
    ["SWAPDB 1 0"],
    [f"DEL {KEY}"],
    [f"UNLINK {KEY}"],
    [f"GETDEL {KEY}"],
    [f"MOVE {KEY} 1"],
    [f"RENAME {KEY} elsewhere"],
    [f"PEXPIRE {KEY} 1", "DEBUG SLEEP 0.005"],
    [f"SET {KEY} short"],
    [f"BITOP NOT {KEY} {KEY}"],
    [f"BITOP NOT other {KEY}", f"RENAME other {KEY}"],
    [f"BITOP NOT other {KEY}", f"COPY other {KEY} REPLACE"],
    [f"DEL {KEY}", f"SETRANGE {KEY} 524287 x"],
    [
        "CONFIG SET maxmemory-policy allkeys-random maxmemory-eviction-tenacity 100 maxmemory 8mb",
        "CONFIG SET maxmemory 0",
    ],
]
HARMLESS = [
    ["SET unrelated 1", "DEL unrelated", "SET s:1999-01-01 x", "DEL s:1999-01-01"],
    ["SELECT 1", f"SET {KEY} x", f"DEL {KEY}", "FLUSHDB", "SWAPDB 1 2"],
    [f"EXPIRE {KEY} 100000", f"PERSIST {KEY}"],
    ["CONFIG SET signin.threads 3 signin.vector portable signin.timezone Asia/Tokyo"],
]


def assert_aborted(server, reply):
    assert str(reply).startswith("TRYAGAIN"), f"{reply!s:.200}"
    wait_until_idle(server)
    assert server.info("signin")["signin_jobs_aborted"] == 1


@pytest.mark.parametrize("commands", LOSSES, ids=", ".join)
def test_a_read_that_loses_data_begins_again(server, db, rosters, stat, commands):
    reply = interrupt(server, rosters.report, *commands)
    assert reply == db(rosters.report) != rosters.answer
    assert stat("jobs_restarted") >= 1
    wait_until_idle(server)


def test_loading_other_data_is_an_error(server, rosters):
    assert_aborted(server, interrupt(server, rosters.report, "DEBUG RELOAD"))


def test_a_read_whose_data_keeps_changing_gives_up(server, db, endless, stat):
    reader, _ = start(server, endless.report)
    while stat("jobs_running"):
        db("SET", KEY, "again")
    assert_aborted(server, reader.read())
    assert stat("jobs_restarted") == 3


@pytest.mark.parametrize(
    ("read", "unrelated"),
    [
        ("STREAKS s:%F DAY 2020-04-29 EXCUSE %Y:holidays", "user:7:session"),
        ("STATS user:%u:sign:%Y 1970-01-01 2020-12-31 EXCUSE s:%F USERS 1000" + " 7" * 1000, "user:7:session"),
        ("STATS user:%u:sign:%Y 1970-01-01 2020-12-31 EXCUSE s:%F USERS 1000" + " 7" * 1000, "user:8:sign:2020"),
    ],
    ids=["no prefix", "the same prefix", "another user"],
)
def test_keys_that_a_read_does_not_use_do_not_disturb(server, db, rosters, stat, read, unrelated):
    db.pipeline("SETBIT 2020:holidays 3 1", "SETBIT user:7:sign:2020 3 1")
    assert interrupt(server, f"SIGNIN.{read}", f"SET {unrelated} x", f"DEL {unrelated}") == db(f"SIGNIN.{read}")
    assert stat("jobs_restarted") == 0


@pytest.mark.parametrize("commands", HARMLESS, ids=", ".join)
def test_other_changes_do_not_disturb(server, rosters, commands):
    assert interrupt(server, rosters.report, *commands) == rosters.answer
    assert server.info("signin")["signin_jobs_restarted"] == 0


@pytest.mark.parametrize(
    ("option", "loss"),
    [
        ("FILTER", "DEL group"),
        ("EXCLUDE", "DEL group"),
        ("FILTER", "SIGNIN.STORE t:%F group DAYS 2020-01-01 2020-01-01 1 1"),
    ],
)
def test_a_read_whose_filter_is_refreshed_begins_again(server, db, rosters, stat, option, loss):
    db.pipeline(["SET", "group", b"\xf0" * rosters.size], "SETBIT t:2020-01-01 0 1")
    read = f"SIGNIN.TREND s:%F {rosters.range} WINDOW 30 {option} group"
    before = db(read)
    assert interrupt(server, read, "MULTI", loss, "EXEC") == db(read) != before
    assert stat("jobs_restarted") == 1


def test_a_change_of_type_is_an_error(server, rosters):
    reply = interrupt(server, rosters.report, "SADD set x", f"SUNIONSTORE {KEY} set")
    assert str(reply).startswith(("TRYAGAIN", "WRONGTYPE"))


@pytest.mark.parametrize("user", [6, 4_000_006, 40_000_000], ids=["first byte", "inside", "growing"])
@pytest.mark.parametrize("missing", [False, True], ids=["existing", "new"])
def test_a_check_in_is_counted_or_not(server, db, rosters, user, missing):
    if missing:
        db("DEL", KEY)
    command = f"SIGNIN.TREND s:%F {rosters.range} WINDOW 30"
    before = db(command)
    reply = interrupt(server, command, f"SIGNIN.CHECKIN s:%F DAY 2020-01-01 USER {user}")
    after = db(command)
    assert reply in (before, after)
    assert before != after


def test_a_stream_of_growing_check_ins_does_not_disturb(server, db, rosters, stat):
    reader, _ = start(server, rosters.report)
    written = 0
    while stat("jobs_running") and written < 200:
        written += 1
        db(f"SIGNIN.CHECKIN s:%F DAY {rosters.days[written % 120]} USER {rosters.size * 16 + written * 8}")
    for (day, size, returned), expected in zip(reader.read(), rosters.answer, strict=True):
        assert (day, returned) == (expected[0], expected[2])
        assert 0 <= size - expected[1] <= 2


def test_a_read_stops_when_its_client_leaves(server, endless, stat):
    start(server, endless.report)[0].close()
    wait_until_idle(server)
    assert (stat("jobs_aborted"), server.info("clients")["blocked_clients"]) == (1, 0)


def test_a_read_stops_when_its_client_is_killed(server, rosters, stat):
    start(server, rosters.report, "CLIENT KILL TYPE normal SKIPME yes")
    server.admin.connection_pool.disconnect()
    wait_until_idle(server)
    assert stat("jobs_aborted") == 1


def test_becoming_a_replica_is_an_error(server, rosters, spawn):
    primary = spawn()
    reply = interrupt(server, rosters.report, f"REPLICAOF {primary.host} {primary.port}")
    assert str(reply).startswith(("TRYAGAIN", "UNBLOCKED"))
    wait_until_idle(server)


def test_becoming_a_primary_is_an_error(server, rosters, closing):
    replica = closing(server.replica())
    assert_aborted(replica, interrupt(replica, rosters.report, "REPLICAOF NO ONE"))


@pytest.mark.parametrize("loading", ["disabled", "swapdb"])
def test_a_full_resync_is_an_error(server, db, closing, loading):
    settings = {"signin.threads": 1, "signin.vector": "portable", "hz": 100}
    replica = closing(server.replica({"replica-read-only": "no", "repl-diskless-load": loading, **settings}))
    endless = Rosters(Session(replica), days=900, size=256 * 1024)
    readers = [start(replica, endless.report)[0] for _ in range(4)]
    db.pipeline("DEBUG CHANGE-REPL-ID", "CLIENT KILL TYPE replica")
    assert [str(reader.read())[:8] for reader in readers] == ["TRYAGAIN"] * 4
    wait_for(lambda: replica.info("replication")["master_link_status"] == "up", "the resync")
    assert Session(replica)(f"SIGNIN.ACTIVE s:%F {endless.range}") == 0


def test_a_deletion_from_the_primary_makes_a_read_on_the_replica_begin_again(server, db, closing):
    replica = closing(server.replica({"signin.threads": 1, "signin.vector": "portable"}))
    endless = Rosters(db, days=900, size=256 * 1024)
    server.sync(replica)
    reader, _ = start(replica, endless.report)
    db("DEL", *endless.keys)
    assert {size for _, size, _ in reader.read()} == {0}
    assert replica.info("signin")["signin_jobs_restarted"] == 1
