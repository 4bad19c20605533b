"""The shape of replies in RESP2 and RESP3, in transactions and in scripts."""

import shlex

import pytest

from tests.behaviour.examples import ARGUMENTS, READS, example
from tests.support.session import Session, fields

MAPS = {
    "RANK s:%F USER 1 DAY 2025-01-06": {"rank": 1, "score": 1, "ranked": 1},
    "CHECKIN s:%F USER 1 DAY 2025-01-06 WITHSTREAK": {"new": 0, "day": "2025-01-06", "streak": 1},
    "STATS s:%F 2025-01-01 2025-01-05 USER 1": {
        "days": 0,
        "first": None,
        "last": None,
        "streak": 0,
        "longest": 0,
        "longest-from": None,
        "longest-to": None,
    },
    "TIERS s:%F 2025-01-06 2025-01-12": {"inactive": None, "low": 1, "regular": 0, "high": 0},
    "SHARD {%b} ann 2": {"key": "{1}", "shard": 1, "slot": 9842},
    "BUCKET {%b} 5 3": {"key": "{1}", "bucket": 1, "offset": 2, "slot": 9842},
}


@pytest.fixture
def resp3(server, db):
    db("SETBIT s:2025-01-06 1 1")
    return Session(server, protocol=3)


@pytest.mark.parametrize("command", MAPS)
def test_a_map_keeps_its_order_in_both_protocols(db, resp3, command):
    expected = list(MAPS[command].items())
    assert list(resp3(f"SIGNIN.{command}").items()) == expected
    assert list(fields(db(f"SIGNIN.{command}")).items()) == expected


def test_a_batch_of_maps(resp3):
    replies = resp3("SIGNIN.CHECKIN s:%F DAY 2025-01-07 WITHSTREAK USERS 2 1 2")
    assert replies == [{"new": 1, "day": "2025-01-07", "streak": streak} for streak in (2, 1)]


def test_other_replies_are_alike_in_both_protocols(db, resp3):
    for name in set(READS) - {"STATS", "TIERS", "RANK", "BUCKET", "SHARD", "ID"}:
        assert repr(resp3(example(name))) == repr(db(example(name)))
    assert resp3("SIGNIN.RETENTION s:%F 2025-01-06 2025-01-06 AFTER 0,1 UNTIL 2025-01-06")[0][2] == [1, None]


@pytest.mark.parametrize("name", ARGUMENTS)
def test_a_transaction_and_a_script_get_the_same_reply(db, name):
    replies = []
    for run in (
        db,
        lambda command: db.transaction(command)[0],
        lambda command: db("EVAL", "return redis.call(unpack(ARGV))", 0, *shlex.split(command)),
    ):
        db.pipeline("FLUSHALL", "SETBIT s:2025-01-06 1 1")
        replies.append(run(example(name)))
    assert replies == replies[:1] * 3


def test_a_read_only_script_can_read_and_not_write(db):
    for name in ARGUMENTS:
        run = db if name in READS else db.error
        run("EVAL_RO", "return redis.call(unpack(ARGV))", 0, *shlex.split(example(name)))
    assert db("DBSIZE") == 0
