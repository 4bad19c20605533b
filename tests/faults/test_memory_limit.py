"""At maxmemory a write is refused whole, and reads go on."""

import pytest

from tests.behaviour.examples import READS, WRITES, example
from tests.behaviour.reports import interrupt
from tests.faults.checks import code
from tests.faults.workload import every_write

FULL = "CONFIG SET maxmemory 1"


def test_every_write_is_refused_and_every_read_served(db):
    db("SIGNIN.CHECKIN s:%F DAY 2025-01-06 USERS 2 1 2")
    before, answers = db.snapshot(), [db(example(name)) for name in READS]
    db(FULL)
    for command in [*every_write(), *map(example, WRITES)]:
        assert code(db.ask(command)) == "OOM"
        assert code(db.transaction(command)) == "EXECABORT"
        assert "OOM" in db.error("EVAL", "return redis.call(unpack(ARGV))", 0, *command.split())
    assert [db(example(name)) for name in READS] == answers
    assert db.snapshot() == before


def test_a_long_read_is_served(db, rosters):
    db(FULL)
    assert db(rosters.report) == rosters.answer


def test_the_write_that_crosses_the_limit_is_whole(server, db):
    db("CONFIG SET maxmemory", server.info("memory")["used_memory"] + 1_000_000)
    for user in range(10):
        reply = db.ask(f"SIGNIN.CHECKIN a:%F DAY 2025-01-0{user + 1} USER 2000000 ALSO b:%F ALSO c:%F")
        if code(reply):
            break
    assert (code(reply), db("DBSIZE")) == ("OOM", 3 * user)
    assert user > 0

    db("CONFIG SET maxmemory 0")
    assert db(f"SIGNIN.CHECKIN a:%F DAY 2025-01-0{user + 1} USER 2000000") == 1


def test_a_long_store_that_meets_the_limit_stores_nothing(server, db, rosters):
    db("SET dest old")
    reply = interrupt(server, rosters.store, FULL, "PING")
    assert (code(reply), db("GET dest")) == ("OOM", "old")


@pytest.mark.parametrize("policy", ["volatile-lru", "volatile-ttl"])
def test_a_volatile_policy_evicts_days_that_were_written_with_keep(db, policy):
    db("SIGNIN.CHECKIN s:%F DAY 2025-01-06 USER 1 KEEP 30000 ALSO h:%u:%Y")
    db.pipeline(f"CONFIG SET maxmemory-policy {policy} maxmemory-eviction-tenacity 100", FULL)
    assert [db(f"SIGNIN.CHECKED {key} DAY 2025-01-06 USER 1") for key in ("s:%F", "h:%u:%Y")] == [0, 1]


def test_too_few_replicas_refuse_writes_too(server, db, rosters):
    assert code(interrupt(server, rosters.store, "CONFIG SET min-replicas-to-write 1")) == "TRYAGAIN"
    assert [code(db.ask(example(name))) for name in WRITES] == ["NOREPLICAS"] * len(WRITES)
    assert db("DBSIZE") == len(rosters.keys)
