"""LOG appends one entry for each new check-in, and only together with it."""

import pytest

from tests.harness import wait_for
from tests.support.session import Session, fields
from tests.support.stream import ReplicationStream

LOGGED = "DAY 2025-01-06 WITHSTREAK LOG rewards"
LAST_ID = 2**64 - 1


def entries(db):
    return [fields(values) for _, values in db("XRANGE rewards - +")]


def test_an_entry_has_the_streak_of_its_moment(db):
    db("SIGNIN.CHECKIN s:%F USER 7 DATES 3 2025-01-04 2025-01-05 2025-01-07")
    db(f"SIGNIN.CHECKIN s:%F USER 7 {LOGGED}")
    db("SIGNIN.CHECKIN s:%F USER 7 DAY 2025-01-03")
    assert fields(db(f"SIGNIN.CHECKIN s:%F USER 7 {LOGGED}"))["streak"] == 5
    assert entries(db) == [{"user": "7", "day": "2025-01-06", "streak": "4", "before": "2"}]


@pytest.mark.parametrize(
    ("words", "users"),
    [
        ("s:%F USERS 4 007 7 000 8", ["7", "0", "8"]),
        ("s:%F USER 012 BUCKET 1 10", ["12"]),
        ("s:%F USERS 3 007 7 007 IDS ids", ["007", "7"]),
        ("h:%u:%Y USERS 3 007 7 7", ["007", "7"]),
        ("h:{42}:%Y%m", ["h:{42}:%Y%m"]),
    ],
)
def test_each_user_is_logged_once_under_one_name(db, words, users):
    db(f"SIGNIN.CHECKIN {words} {LOGGED}")
    assert [entry["user"] for entry in entries(db)] == users


def test_a_day_that_only_the_history_remembers_is_not_logged_again(db):
    db("SIGNIN.CHECKIN h:%u:%Y USER 1 DAY yesterday")
    db("SIGNIN.CHECKIN s:%F USERS 2 1 2 DAY yesterday ALSO h:%u:%Y KEEP 5 WITHSTREAK LOG rewards")
    assert [entry["user"] for entry in entries(db)] == ["2"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("s:%F USER 1 LOG rewards", "needs WITHSTREAK"),
        ("s:%F USER 1 WITHSTREAK LOG text", "WRONGTYPE"),
        ("s:%F USER 1 WITHSTREAK LOG log:%F", "plain key"),
        ("s:%F USER 1 WITHSTREAK LOG s:2020-01-01", "roster"),
        ("h:%u USER 1 DAY 3 WITHSTREAK LOG h:1", "also a key"),
        ("s:%F USER a IDS ids WITHSTREAK LOG ids", "ID map"),
        ("s:%F USER 1 ALSO list:%u ORIGIN 2020-01-01 WITHSTREAK LOG rewards", "WRONGTYPE"),
        ("s:%F USER a IDS ids WITHSTREAK LOG full", "used up its IDs"),
    ],
)
def test_a_refused_call_stores_neither_bit_nor_entry(db, words, cause):
    db.pipeline("SET text x", "RPUSH list:1 x", f"XADD full {LAST_ID}-{LAST_ID} a b")
    before = db.snapshot()
    assert cause in db.error(f"SIGNIN.CHECKIN {words}")
    assert db.snapshot() == before


def test_a_batch_that_outlasts_the_streams_ids_leaves_no_entry(db):
    db(f"XADD rewards {LAST_ID}-{LAST_ID - 1} a b")
    assert "used up its IDs" in db.error(f"SIGNIN.CHECKIN s:%F USERS 2 1 2 {LOGGED}")
    assert db.pipeline("KEYS *", "XLEN rewards") == [["rewards"], 1]


def test_the_stream_needs_the_right_to_write_it(server, db):
    db("ACL SETUSER app on nopass +@all ~s:* %R~rewards")
    assert "NOPERM" in Session(server, username="app", password="x").error(f"SIGNIN.CHECKIN s:%F USER 1 {LOGGED}")
    assert db("DBSIZE") == 0


def test_the_entry_and_the_bit_are_replicated_as_one_transaction(server, db):
    with ReplicationStream(server) as stream:
        db(f"SIGNIN.CHECKIN s:%F USER 1 {LOGGED}")
        db(f"SIGNIN.CHECKIN s:%F USER 1 {LOGGED}")
        ((entry_id, values),) = db("XRANGE rewards - +")
        assert stream.read() == [
            ["MULTI"],
            ["XADD", "rewards", entry_id, *values],
            ["SETBIT", "s:2025-01-06", "1", "1"],
            ["EXEC"],
        ]


def test_readers_and_watchers_hear_of_an_entry(server, db):
    reader, watcher = Session(server), Session(server)
    for user in ("1", "2"):
        watcher("WATCH rewards")
        reader.send("XREAD BLOCK 0 STREAMS rewards $")
        wait_for(lambda: server.info("clients")["blocked_clients"] == 1, "the reader to wait")
        db(f"SIGNIN.CHECKIN s:%F USER {user} {LOGGED}")
        ((_, ((_, values),)),) = reader.read()
        assert fields(values)["user"] == user
        assert watcher.transaction("PING") is None
