"""A bug in the module costs one call its answer, and nothing else."""

import pytest

from tests.behaviour.reports import Rosters, wait_until_idle
from tests.support.session import Session


@pytest.fixture
def server(spawn, sabotaged):
    return spawn(module=sabotaged)


def assert_contained(server, reply):
    assert str(reply).startswith("ERR internal error"), reply
    assert server.info("signin")["signin_panics"] == 1
    (line,) = (line for line in server.log.splitlines() if "panicked" in line)
    assert "keyspace/gate.rs" in line
    assert "sabotage" in line
    wait_until_idle(server)
    assert Session(server)("SIGNIN.CHECKIN fine DAY 0") == 1


@pytest.mark.parametrize("command", ["CHECKED panic DAY 0", "ACTIVE panic:%F 2025-01-06 2025-01-12", "ID panic alice"])
def test_in_a_read(server, db, command):
    assert_contained(server, db.ask(f"SIGNIN.{command}"))


def test_in_a_write_nothing_is_written(server, db):
    reply = db.ask("SIGNIN.CHECKIN s:%F DAY 2025-01-06 USER alice IDS ids ALSO panic:%u:%Y")
    assert db("DBSIZE") == 0
    assert_contained(server, reply)


def test_in_a_transaction_the_other_replies_are_whole(server, db):
    first, reply, last = db.transaction("INCR n", "SIGNIN.CHECKED panic DAY 0", "INCR n")
    assert (first, last) == (1, 2)
    assert_contained(server, reply)


def test_in_a_script(server, db):
    assert_contained(server, db.ask("EVAL", "return redis.pcall('SIGNIN.CHECKED', 'panic', 'DAY', 0)", 0))


def test_in_a_later_slice_other_reads_go_on(server, db, stat):
    rosters, other = Rosters(db, days=30, size=32 * 1024), Session(server)
    other.send(rosters.report)
    users = [*range(999), "panic"]
    assert_contained(server, db.ask("SIGNIN.RANGECOUNT %u:%Y 2000-01-01 2020-12-31 USERS", len(users), *users))
    assert other.read() == rosters.answer
    assert stat("jobs_aborted") == 1
