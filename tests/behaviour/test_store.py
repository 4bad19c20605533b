"""STORE's result appears at once or not at all."""

import pytest

from tests.behaviour.reports import interrupt, start, wait_until_idle
from tests.harness import wait_for
from tests.support.session import Session

SMALL = "SIGNIN.STORE s:%F dest DAYS 2025-01-06 2025-01-06 1 1"
LARGE = 24 << 20


def test_the_old_value_and_ttl_are_replaced(db):
    db.pipeline("SET dest 'a longer value' EX 5000", "SETBIT s:2025-01-06 9 1", "SETBIT s:2025-01-06 900 0")
    assert db(SMALL) == 1
    assert (db.bytes("dest"), db("TTL dest")) == (b"\x00\x40", -1)


def test_ex_counts_seconds(db):
    db("SETBIT s:2025-01-06 9 1")
    before, _, after = db.pipeline("TIME", f"{SMALL} EX 5000", "TIME")
    assert int(before[0]) <= db("PEXPIRETIME dest") // 1000 - 5000 <= int(after[0])


def test_nobody_deletes_the_destination(db, stream):
    db("SET dest old")
    assert db(f"{SMALL} EX 5000") == db("EXISTS dest") == 0
    assert stream.names() == ["SET", "UNLINK"]


def test_the_destination_can_be_its_own_filter(db):
    db.pipeline(["SET", "dest", b"\xf0"], ["SET", "s:2025-01-06", b"\x3c"])
    assert db(f"{SMALL} FILTER dest") == 2
    assert db.bytes("dest") == b"\x30"


@pytest.mark.parametrize(
    ("pattern", "roster", "lookalike"),
    [
        ("s:%Y%m%d", "s:20240229", "s:20250229"),
        ("s:%Y-%-m-%-d", "s:2025-1-31", "s:2025-01-31"),
        ("%-d.%-m.%Y:100%%", "1.11.2025:100%", "1.13.2025:100%"),
        ("s:%F:%Y", "s:2099-01-01:2099", "s:2099-01-01:2098"),
    ],
)
def test_only_a_name_that_the_pattern_could_give_is_refused(db, pattern, roster, lookalike):
    db("SET", roster, "data")
    assert roster in db.error(f"SIGNIN.STORE {pattern} {roster} DAYS 2020-01-01 2020-01-01 1 1")
    assert db("GET", roster) == "data"
    assert db(f"SIGNIN.STORE {pattern} {lookalike} DAYS 2020-01-01 2020-01-01 1 1") == 0


def test_users_far_apart(db):
    db("SIGNIN.CHECKIN s:%F DAY 2025-01-06 USERS 3 9000001 9000002 40000000")
    assert db(SMALL) == 3
    assert db.bytes("dest") == db.bytes("s:2025-01-06")


@pytest.mark.parametrize("value", [b"123", b"\x01" * 44, b"\x01" * 45, b"\x01" * 40_000 + b"\x80"], ids=len)
def test_the_result_is_an_ordinary_string(db, value):
    db("SET", "s:2025-01-06", value + bytes(200_000))
    assert db(SMALL) == db("BITCOUNT dest")
    assert db("APPEND dest x") == len(value) + 1
    assert db.bytes("dest") == value + b"x"


@pytest.fixture
def large(db):
    """A day whose users need a string that is made on another thread."""
    db.pipeline("SETBIT s:2025-01-06 9 1", f"SETBIT s:2025-01-06 {8 * LARGE - 1} 1")


@pytest.mark.parametrize("expiry", ["", "EX 5000"])
def test_a_large_result_is_never_copied(spawn, expiry):
    server = spawn()
    db = Session(server)
    db(f"SETBIT s:2025-01-06 {8 * LARGE - 1} 1")
    assert db(f"{SMALL} {expiry}") == 1
    memory = server.info("memory")
    assert memory["used_memory_peak"] < memory["used_memory"] + LARGE // 2
    assert db("OBJECT REFCOUNT dest") == 1


def test_a_large_result_is_stored_inside_a_transaction(db, large):
    assert db.transaction(SMALL, "STRLEN dest") == [2, LARGE]
    assert db.bytes("dest") == db.bytes("s:2025-01-06")


@pytest.mark.parametrize("meanwhile", ["CLIENT KILL TYPE normal SKIPME yes", "RPUSH dest x"])
def test_a_large_store_that_fails_frees_its_result(server, db, large, meanwhile):
    before = server.info("memory")["used_memory"]
    start(server, SMALL, meanwhile)
    server.admin.connection_pool.disconnect()
    wait_until_idle(server)
    assert server.call("TYPE", "dest") != "string"
    wait_for(lambda: server.info("memory")["used_memory"] < before + LARGE // 2, "the result to be freed")


def test_a_long_store_shows_nothing_until_it_is_whole(server, db, rosters):
    db("SET dest old")
    watcher = Session(server)
    watcher("WATCH dest")
    reader, meanwhile = start(server, rosters.store, "GET dest", "DBSIZE")
    assert meanwhile == ["old", len(rosters.keys) + 1]
    assert wait_for(lambda: db("STRLEN dest") - len("old")) + len("old") == rosters.size
    assert db.bytes("dest") == rosters.stored
    assert reader.read() == 2 * rosters.size
    assert watcher.transaction("PING") is None


def test_a_long_store_replicates_as_one_set(server, db, rosters, stream):
    assert interrupt(server, rosters.store) == 2 * rosters.size
    assert stream.read() == [["SET", "dest", db("GET dest")]]


@pytest.mark.parametrize(
    ("meanwhile", "code"),
    [
        (["CONFIG SET min-replicas-to-write 1"], "TRYAGAIN"),
        (["DEL dest", "RPUSH dest x"], "WRONGTYPE"),
        (["CONFIG SET maxmemory-policy noeviction maxmemory 1"], "OOM"),
    ],
)
def test_a_failed_store_leaves_the_destination(server, db, rosters, meanwhile, code):
    db("SET dest old")
    reader, replies = start(server, rosters.store, *meanwhile, "DUMP dest")
    assert str(reader.read()).startswith(code)
    assert db("DUMP dest") == replies[-1]


def test_a_store_that_loses_a_day_begins_again(server, db, rosters):
    db("SET dest old")
    assert interrupt(server, rosters.store, "DEL s:2020-01-01") == db("EXISTS dest") == 0


def test_a_store_whose_client_is_gone_writes_nothing(server, db, rosters):
    start(server, rosters.store, "CLIENT KILL TYPE normal SKIPME yes")
    server.admin.connection_pool.disconnect()
    wait_until_idle(server)
    assert server.call("EXISTS", "dest") == 0


def test_nothing_is_written_while_writes_are_paused(server, db, rosters):
    db("SET dest old")
    reader, _ = start(server, rosters.store, "CLIENT PAUSE 600000 WRITE")
    assert db(rosters.report) == rosters.answer
    assert str(reader.read()).startswith("TRYAGAIN")
    db("CLIENT UNPAUSE")
    assert db("GET dest") == "old"


def test_a_server_that_became_a_replica_does_not_store(server, db, rosters, spawn):
    primary = spawn({"repl-diskless-sync-delay": 600})
    reply = interrupt(server, rosters.store, f"REPLICAOF {primary.host} {primary.port}")
    assert str(reply).startswith(("TRYAGAIN", "UNBLOCKED"))
    wait_until_idle(server)
    assert db("EXISTS dest") == 0
