"""Each limit: the last call within it works, and the first past it gets an error that names it."""

from datetime import date, timedelta

import pytest

from tests.behaviour.examples import CONDITION, RANGE


def users(count):
    return f"USERS {count} " + " ".join(map(str, range(count)))


def repeated(keyword, pattern):
    return lambda count: " ".join(f"{keyword} {pattern.format(index)}" for index in range(count))


def span(days):
    return f"1970-01-01 {date(1970, 1, 1) + timedelta(days - 1)}"


def levels(count):
    return ",".join(f"t{days}:{days}" for days in range(1, count + 1))


DAY = "s:%F 2025-01-06 2025-01-06"
LIMITS = {
    "range": (36_600, "RANGECOUNT h:%Y {}", span),
    "range of rosters": (36_600, "ACTIVE s:%F {}", span),
    "range of KEYS": (36_600, "KEYS s:%F {}", span),
    "range of CLEAR": (36_600, "CLEAR h:%Y {}", span),
    "range of DAYS": (36_600, "SEGMENT s:%F DAYS {} 1 inf", span),
    "WINDOW": (36_600, f"TREND {DAY} WINDOW {{}}", str),
    "WINDOW in weeks": (5228, f"TREND {DAY} BY week WINDOW {{}}", str),
    "WINDOW in months": (1202, f"TREND {DAY} BY month WINDOW {{}}", str),
    "AFTER": (36_600, f"RETENTION {DAY} AFTER 1,2-{{}}", str),
    "PERIODS": (36_600, f"RETENTION {DAY} PERIODS {{}}", str),
    "pattern": (1024, "CHECKIN {}", lambda size: "%Y".rjust(size, "k")),
    "user text": (1024, "CHECKIN h:%u:%Y USER {}", lambda size: "u" * size),
    "user text with IDS": (1024, "CHECKIN s:%F IDS ids USER {}", lambda size: "u" * size),
    "USERS": (10_000, "CHECKED s:%F {}", users),
    "users of a write": (4000, "CHECKIN s:%F {}", users),
    "users WITHSTREAK": (100, "CHECKIN s:%F WITHSTREAK {}", users),
    "ALSO": (8, "CHECKIN h:%Y {}", repeated("ALSO", "a{}:%Y")),
    "EXCUSE": (8, "STREAK h:%Y {}", repeated("EXCUSE", "e{}:%Y")),
    "FILTER": (32, f"ACTIVE {RANGE} {{}}", repeated("FILTER", "f{}")),
    "EXCLUDE": (32, f"ACTIVE {RANGE} {{}}", repeated("EXCLUDE", "f{}")),
    "DAYS": (32, "SEGMENT s:%F {}", repeated("DAYS", "2025-01-06 2025-01-12 1 inf")),
    "ANYOF": (32, f"ACTIVE {RANGE} {{}}", repeated("ANYOF", "1 f{}")),
    "keys of ANYOF": (256, f"ACTIVE {RANGE} ANYOF {{}}", lambda count: f"{count}" + " f" * count),
    "keys of SPLIT": (256, f"ACTIVE {RANGE} SPLIT {{}}", lambda count: f"{count}" + " f" * count),
    "STEP": (7, f"FUNNEL {RANGE} {{}}", repeated("STEP", "e{}:%F")),
    "WITHIN": (365, f"FUNNEL {RANGE} STEP e:%F WITHIN {{}}", str),
    "GAP": (365, "STREAKS s:%F GAP {}", str),
    "range of a board": (36_600, "TOP s:%F 1 RANGE {}", span),
    "users of RANK": (10_000, "RANK s:%F {}", users),
    "LEVELS": (100, f"TIERS {RANGE} LEVELS {{}}", levels),
    "TOP": (10_000, "TOP s:%F {}", str),
    "COUNT": (10_000, f"SCAN s:%F 0 {CONDITION} COUNT {{}}", str),
}


def assert_names(error, limit):
    assert error.startswith("ERR")
    assert str(limit) in error.replace(",", "")


@pytest.mark.parametrize("name", LIMITS)
def test_at_and_past_the_limit(db, name):
    limit, command, spell = LIMITS[name]
    assert_names(db.error("SIGNIN." + command.format(spell(limit + 1))), limit)
    assert db("DBSIZE") == 0
    db("SIGNIN." + command.format(spell(limit)))


def test_a_write_counts_pairs_of_user_and_key(db):
    assert_names(db.error(f"SIGNIN.CHECKIN s:%F ALSO h:%u:%Y {users(2001)}"), 4000)
    assert db("DBSIZE") == 0
    assert db(f"SIGNIN.CHECKIN s:%F ALSO h:%u:%Y DAY 2025-01-01 {users(2000)}") == [1] * 2000
    assert_names(db.error(f"SIGNIN.CLEAR s:%F 2025-01-01 2025-01-10 {users(401)}"), 4000)
    assert db(f"SIGNIN.CLEAR s:%F 2025-01-01 2025-01-10 {users(400)}") == [1] * 400


def test_values_in_a_reply(server, db):
    assert_names(db.error("SIGNIN.RETENTION s:%F 2020-01-01 2022-12-31 PERIODS 1000"), 1_000_000)
    limit = 250_000 if server.can_hang_a_pipeline else 1_000_000
    db("MSET", *(word for user in range(3000) for word in (f"h:{user}:2024", b"\xff" * 46)))
    assert_names(db.error(f"SIGNIN.CALENDAR h:%u:%Y 2024-01-01 2024-12-31 {users(3000)}"), limit)


def test_bytes_in_a_reply(db):
    assert "16 MB" in db.error(f"SIGNIN.CALENDAR h:%u:%Y 2015-01-01 2024-12-31 BITS {users(5000)}")
    assert "16 MB" in db.error(f"SIGNIN.KEYS {'k' * 1000}:%F {span(20_000)}")


def test_a_roster_grows_only_to_the_largest_offset(db):
    db("CONFIG SET signin.max-user-offset 799")
    error = db.error("SIGNIN.CHECKIN s:%F DAY 2025-01-01 USER 800")
    assert "BUCKET" in error
    assert "IDS" in error
    assert db("DBSIZE") == 0
    assert db("SIGNIN.CHECKIN s:%F DAY 2025-01-01 USER 799") == 1
    assert db("SIGNIN.CHECKIN s:%F DAY 2025-01-01 USER 5000798 BUCKET 5 1000000") == 1
    assert db("STRLEN s:2025-01-01") == 100


def test_a_longer_roster_that_exists_is_read_and_written(db):
    db("CONFIG SET signin.max-user-offset 799")
    db("SETBIT s:2025-01-01 5000 1")
    assert db("SIGNIN.CHECKIN s:%F DAY 2025-01-01 USER 4000") == 1
    assert db("SIGNIN.TOP s:%F 5 DAY 2025-01-01") == [[4000, 1], [5000, 1]]


def test_a_huge_id_allocates_nothing_and_reads_as_absent(server, db):
    db.error("SIGNIN.CHECKIN s:%F USER 4000000000")
    assert server.info("memory")["used_memory_peak"] < 20_000_000
    assert db("SIGNIN.CHECKED s:%F USER 10204510554222024") == 0
