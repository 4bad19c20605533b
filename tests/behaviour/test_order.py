"""WITHORDER is the roster's size just after the check-in, whatever else has written it."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.session import Session, fields

ROSTER = "s:2025-01-06"
CHECKIN = "SIGNIN.CHECKIN s:%F DAY 2025-01-06"
# Far enough for the roster's count to be remembered.
FAR_USER = 1_000_000


def order(db, user):
    return fields(db(CHECKIN, "WITHORDER", "USER", user))["order"]


@pytest.fixture
def counted(db):
    """A roster of three users whose count the module knows."""
    db("SETBIT", ROSTER, FAR_USER, 1)
    assert [order(db, 1), order(db, 2)] == [2, 3]


@pytest.mark.usefixtures("counted")
@pytest.mark.parametrize(
    "commands",
    [
        [f"{CHECKIN} USERS 3 7 8 2"],
        [f"{CHECKIN} USER {2 * FAR_USER}"],
        ["SIGNIN.CHECKIN h:%u:%Y DAY 2025-01-06 USER 9 ALSO s:%F"],
        ["SIGNIN.CLEAR s:%F 2025-01 2025-01 USERS 2 1 9"],
        [f"SIGNIN.CLEAR {ROSTER} 0 100"],
        ["SIGNIN.FORGET s:%F USER 2"],
        ["SETBIT t:2025-01-06 900000 1", f"SIGNIN.STORE t:%F {ROSTER} DAYS 2025-01 2025-01 1 inf"],
        [f"SETBIT {ROSTER} 9 1"],
        [f"BITFIELD {ROSTER} SET u8 16 255"],
        [f"SETRANGE {ROSTER} 100 abc"],
        [f"APPEND {ROSTER} abc"],
        [f"BITOP NOT {ROSTER} {ROSTER}", f"SETBIT {ROSTER} 5000 0"],
        [f"EVAL \"redis.call('SETBIT', KEYS[1], 9, 1)\" 1 {ROSTER}"],
        [f"DEL {ROSTER}", f"{CHECKIN} USER {FAR_USER}"],
        [f"PEXPIREAT {ROSTER} 1", f"{CHECKIN} USER {FAR_USER}"],
        [f"SETBIT other {FAR_USER} 1", f"RENAME other {ROSTER}"],
        [f"SETBIT other {FAR_USER} 1", f"RENAME {ROSTER} away", f"COPY other {ROSTER}"],
        [f"MOVE {ROSTER} 1", f"SETBIT other {FAR_USER} 1", f"RENAME other {ROSTER}"],
        ["SELECT 1", f"SETBIT {ROSTER} {FAR_USER} 1", f"{CHECKIN} USER 1 WITHORDER", "SELECT 0"],
        ["SELECT 1", f"SETBIT {ROSTER} {FAR_USER} 1", "SELECT 0", "SWAPDB 0 1"],
        ["FLUSHDB", f"SETBIT other {FAR_USER} 1", f"RENAME other {ROSTER}"],
        ["SAVE", f"{CHECKIN} USER 9", "DEBUG RELOAD NOSAVE"],
    ],
    ids=lambda commands: " / ".join(commands)[:50],
)
def test_the_order_follows_every_kind_of_write(db, commands):
    for command in commands:
        db(command)
    for user in (5000, 3 * FAR_USER):
        assert order(db, user) == db("BITCOUNT", ROSTER)


@pytest.mark.usefixtures("counted")
def test_a_count_that_was_dropped_is_not_missed(db):
    db("CONFIG SET signin.summary-idle-seconds 1")
    db("BLPOP nothing 1.5")
    db("SETBIT", ROSTER, 9, 1)
    assert order(db, 10) == 5


def test_racing_clients_get_each_number_once(server, db):
    db("SETBIT", ROSTER, FAR_USER, 1)

    def check_in_all(seed):
        users = random.Random(seed).sample(range(0, 2 * FAR_USER, 997), 1500)
        session = Session(server)
        return [order(session, user) for user in users]

    with ThreadPoolExecutor(4) as pool:
        orders = [order for orders in pool.map(check_in_all, range(4)) for order in orders]
    assert None in orders
    assert sorted(filter(None, orders)) == list(range(2, db("BITCOUNT", ROSTER) + 1))


def test_a_promoted_replica_goes_on_counting(server, db, closing, counted):
    replica = closing(server.replica())
    assert order(db, 3) == 4
    server.sync(replica)
    replica.call("REPLICAOF", "NO", "ONE")
    assert order(Session(replica), 4) == 5


def test_a_huge_roster_is_counted_with_pauses(server, db):
    db("SETRANGE", ROSTER, 100 << 20, "a")
    assert order(db, 1) == 4
    assert server.info("signin")["signin_jobs_started"] == 1
    assert order(db, 2) == 5
    assert server.info("signin")["signin_jobs_started"] == 1
    db("SETBIT", ROSTER, 3, 1)
    assert fields(db.transaction(f"{CHECKIN} USER 4 WITHORDER")[0])["order"] == 7


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("h:%u:%Y USER 1 ALSO s:%F", "roster"),
        ("s:%F USERS 1 1 TOTAL", "TOTAL"),
        ("s:%F USER 1 DATES 1 2025-01-06", "DATES"),
    ],
)
def test_what_has_no_order_is_refused(db, words, cause):
    assert cause in db.error(f"SIGNIN.CHECKIN {words} WITHORDER")
    assert db("DBSIZE") == 0
