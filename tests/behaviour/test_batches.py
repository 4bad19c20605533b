"""USERS: a write is all or nothing, and a batch costs no allocation for each user."""

import pytest

from tests.behaviour.reports import interrupt

CHECKIN = "SIGNIN.CHECKIN s:%F DAY 2025-01-06"
RANGE = "2025-01-01 2025-01-30"
ALLOCATION_FREE = [
    "CHECKED {} DAY 2025-01-30",
    "STREAK {} DAY 2025-01-30 GRACE REST sun EXCUSE f:%Y",
    "STREAK {} DAY 2025-01-30 BY week",
    f"RANGECOUNT {{}} {RANGE}",
    f"TIER {{}} {RANGE}",
    f"CALENDAR {{}} {RANGE}",
    f"CALENDAR {{}} {RANGE} BITS",
    f"STATS {{}} {RANGE}",
    "CHECKIN {} DAY 2025-01-31",
    "CLEAR {} 2025-01-30 2025-01-30",
]


def users(ids):
    return ["USERS", len(ids), *ids]


@pytest.mark.parametrize(
    "command",
    [
        f"{CHECKIN} USERS 3 2 3 alice",
        f"{CHECKIN} USERS 3 2 3 999999999999",
        f"{CHECKIN} USERS 3 2 3 10 BUCKET 0 10",
        f"{CHECKIN} USERS 3 2 3 4 ALSO h:%u:%Y",
        f"{CHECKIN} USERS 3 2 3 4 WITHSTREAK EXCUSE h:%u:%Y",
        "SIGNIN.CHECKIN h:%u:%Y DAY 2025-01-06 USERS 3 2 3 4 KEEP 30000",
        "SIGNIN.CHECKIN h:%u:%Y DAY 2025-01-06 USERS 3 2 3 ''",
        f"SIGNIN.CLEAR s:%F {RANGE} USERS 2 1 alice",
        f"SIGNIN.CLEAR s:%F {RANGE} USERS 2 1 4 ALSO h:%u:%Y",
    ],
)
def test_a_bad_last_user_stops_the_whole_write(db, stream, command):
    db.pipeline("SETBIT s:2025-01-06 1 1", "RPUSH h:4:2025 x")
    before = db.snapshot()
    stream.read()
    db.error(command)
    assert db.snapshot() == before
    assert stream.read() == []


def test_a_user_named_twice_changes_once(db):
    assert db(f"{CHECKIN} USERS 4 9 2 9 2 ALSO h:%u:%Y") == [1, 1, 0, 0]
    assert db(f"SIGNIN.CLEAR h:%u:%Y {RANGE} USERS 3 9 9 2") == [1, 0, 1]


def test_a_user_may_be_named_like_an_option(db):
    assert db("SIGNIN.CHECKIN h:%u:%Y USERS 2 DAY WITHSTREAK DAY 2025-01-06") == [1, 1]
    assert sorted(db("KEYS *")) == ["h:DAY:2025", "h:WITHSTREAK:2025"]


@pytest.mark.parametrize("pattern", ["s:%F", "h:%u:%Y%m"])
@pytest.mark.parametrize("command", ALLOCATION_FREE)
def test_allocations_do_not_grow_with_the_users(db, stat, command, pattern):
    db("MSET", *(word for day in range(1, 31) for word in (f"s:2025-01-{day:02}", b"\xff" * 1000)))
    db("MSET", *(word for user in range(1000, 5000) for word in (f"h:{user}:202501", b"\xff\xff\xff\xfc")))

    def allocations(ids):
        before = stat("allocations")
        (replies,) = db.transaction([*f"SIGNIN.{command.format(pattern)}".split(), *users(ids)])
        assert len(replies) == len(ids)
        return stat("allocations") - before

    # A long reply takes more pages, a calendar's about 100; one allocation a user would add 3,000.
    few, many = allocations(range(1000, 1100)), allocations(range(1900, 5000))
    assert many - few < 300


@pytest.fixture
def long_batch(db):
    db("MSET", *(word for key in db("SIGNIN.KEYS s:%F 2021-01-01 2024-12-31") for word in (key, b"\xf0" * 1250)))
    return ["SIGNIN.STREAK", "s:%F", "DAY", "2024-12-31", *users([bit % 8 for bit in range(2000)])]


def test_a_long_batch_is_sliced(server, long_batch):
    assert interrupt(server, long_batch, "PING") == ([1461] * 4 + [0] * 4) * 250


@pytest.mark.parametrize(("loss", "streak"), [("FLUSHALL", 0), ("DEL s:2024-12-31", 0), ("DEL s:2021-01-01", 1460)])
def test_a_long_batch_answers_for_the_data_that_is_left(server, long_batch, loss, streak):
    assert interrupt(server, long_batch, loss) == ([streak] * 4 + [0] * 4) * 250
