"""What was synced comes back with the same bits and expiry times, whenever and wherever the server starts again."""

import itertools
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest
import redis

from tests.faults.builds import days_later
from tests.faults.checks import assert_healthy
from tests.faults.workload import every_write
from tests.harness import wait_for
from tests.support.clock import noon_zone
from tests.support.session import Session

ALWAYS = {"appendonly": "yes", "appendfsync": "always"}
# The options, and what is done half-way through the writes and after them.
STORAGES = {
    "rdb": ({}, "PING", "SAVE"),
    "aof": (ALWAYS, "PING", "PING"),
    "rewritten aof": (ALWAYS, "BGREWRITEAOF", "PING"),
    "rewritten aof of commands": ({**ALWAYS, "aof-use-rdb-preamble": "no"}, "BGREWRITEAOF", "PING"),
}


def contents(db):
    """Unlike DUMP, this doesn't depend on the order of a hash's fields."""
    return {key: db.pipeline(["DEBUG", "DIGEST-VALUE", key], ["PEXPIRETIME", key]) for key in db("KEYS *")}


def written_and_killed(spawn, storage):
    options, half_way, last = STORAGES[storage]
    server = spawn(options)
    db, writes = Session(server), every_write()
    # Only the server's periodic tasks can finish a rewrite, so it lasts for as long as they are paused.
    for command in ["DEBUG PAUSE-CRON 1", *writes[:6], half_way, *writes[6:], last]:
        db(command)
    assert server.info("persistence")["aof_rewrite_in_progress"] == (half_way == "BGREWRITEAOF")
    db("DEBUG PAUSE-CRON 0")
    wait_for(lambda: not server.info("persistence")["aof_rewrite_in_progress"], "the rewrite")
    before = contents(db)
    server.kill()
    return server, before


@pytest.mark.parametrize("with_module", [True, False], ids=["with the module", "without it"])
@pytest.mark.parametrize("storage", STORAGES)
def test_a_later_date_and_another_zone_change_nothing(spawn, storage, with_module):
    server, before = written_and_killed(spawn, storage)
    server.env = {**days_later(10), "TZ": "America/Adak"}
    if with_module:
        server.options["signin.timezone"] = "America/Adak"
    else:
        server.module = None
    server.start()
    db = Session(server)
    assert contents(db) == before
    assert sum(expiry > 0 for _, expiry in before.values()) == 6
    if with_module:
        streak = f"SIGNIN.STREAK s::%F USER 5 TZ {noon_zone()} DAY"
        assert (db(streak, "today"), db(streak, "today-10")) == (0, 2)
    assert_healthy(server)


@pytest.mark.parametrize("storage", STORAGES)
def test_days_that_expired_while_it_was_down_are_gone(spawn, storage):
    server, before = written_and_killed(spawn, storage)
    server.env = days_later(100)
    server.start()
    db = Session(server)
    now = int(db("TIME")[0]) * 1000
    assert contents(db) == {key: state for key, state in before.items() if not 0 < state[1] < now} != before
    assert db("SIGNIN.RANGECOUNT s::%F today-110 today USER 5") == 0
    assert db("SIGNIN.RANGECOUNT h::%u:%Y today-110 today USER 5") == 1


@pytest.mark.parametrize("full_sync", [False, True], ids=["by the stream", "by a full sync"])
def test_a_replica_needs_no_module_clock_or_zone(server, db, closing, full_sync):
    def replica():
        return closing(server.replica(module=None, env={**days_later(10), "TZ": "America/Adak"}))

    early = None if full_sync else replica()
    for command in every_write():
        db(command)
    copy = early or replica()
    server.sync(copy)
    assert contents(Session(copy)) == contents(db) != {}


def test_a_promoted_replica_has_what_was_waited_for(server, db, closing):
    replica = closing(server.replica({"signin.timezone": "Asia/Tokyo"}))
    for command in every_write():
        db(command)
    assert db("WAIT 1 0") == 1
    before, heir = contents(db), Session(replica)
    server.kill()
    heir("REPLICAOF NO ONE")
    assert contents(heir) == before
    assert heir("SIGNIN.CHECKIN s::%F DAY 2025-01-06 USERS 2 5 6") == [0, 1]


def test_kill_9_under_writes_keeps_every_acknowledged_check_in_whole(spawn):
    server, numbers, acknowledged = spawn(ALWAYS), itertools.count(), []

    def call(number):
        return f"DAY {date(2025, 1, 1) + timedelta(number % 5)} USER u{number // 5}"

    def write(db):
        try:
            while True:
                number = next(numbers)
                assert db(f"SIGNIN.CHECKIN s:%F IDS ids ALSO h:%u:%Y {call(number)}") == 1
                acknowledged.append(number)
        except redis.ConnectionError:
            return

    for _ in range(3):
        goal = len(acknowledged) + 200
        with ThreadPoolExecutor(4) as pool:
            writers = [pool.submit(write, Session(server)) for _ in range(4)]
            try:
                wait_for(lambda goal=goal: len(acknowledged) >= goal, "check-ins")
                assert not any(writer.done() for writer in writers), "a writer stopped before the kill"
            finally:
                server.process.send_signal(signal.SIGKILL)
        assert [writer.exception() for writer in writers] == [None] * 4
        server.kill()
        server.start()

    db, sent = Session(server), range(next(numbers))
    rosters = db.pipeline(*(f"SIGNIN.CHECKED s:%F IDS ids {call(number)}" for number in sent))
    assert rosters == db.pipeline(*(f"SIGNIN.CHECKED h:%u:%Y {call(number)}" for number in sent))
    assert {rosters[number] for number in acknowledged} == {1}
