"""KEEP makes a new key expire when the n-th day after its last day ends."""

from datetime import date, datetime, timedelta

import pytest


def expiry(db, key):
    return datetime.fromtimestamp(db("PEXPIRETIME", key) / 1000).astimezone()


@pytest.mark.parametrize(
    ("words", "key", "last_day"),
    [
        ("s:%F USER 1", "s:2024-02-10", "2024-02-10"),
        ("h:%Y%m", "h:202402", "2024-02-29"),
        ("h:%Y", "h:2024", "2024-12-31"),
    ],
)
@pytest.mark.parametrize(
    ("clock", "start"),
    [("", "00:00Z"), ("TZ Asia/Shanghai", "00:00+08:00"), ("TZ -05:00 DAYSTART 04:30", "04:30-05:00")],
)
def test_the_moment_of_expiry(db, words, key, last_day, clock, start):
    db(f"SIGNIN.CHECKIN {words} DAY 2024-02-10 KEEP 36600 {clock}")
    assert expiry(db, key) == datetime.fromisoformat(f"{date.fromisoformat(last_day) + timedelta(36601)}T{start}")


@pytest.mark.parametrize(("month", "offset"), [(1, "-05:00"), (7, "-04:00")])
def test_expiry_follows_daylight_saving(db, today, month, offset):
    end = date(today.year + 2, month, 15)
    db(f"SIGNIN.CHECKIN s:%F USER 1 DAY 2025-01-01 TZ America/New_York KEEP {(end - date(2025, 1, 2)).days}")
    assert expiry(db, "s:2025-01-01") == datetime.fromisoformat(f"{end}T00:00{offset}")


def test_the_last_kept_day_can_be_written_and_the_one_before_cannot(db, today):
    assert "KEEP" in db.error("SIGNIN.CHECKIN s:%F USER 1 DAY today-8 KEEP 7 ALSO h:%u:%Y")
    assert db("DBSIZE") == 0
    assert db("SIGNIN.CHECKIN s:%F USER 1 DAY today-7 KEEP 7") == db("SIGNIN.CHECKIN s:%F USER 1 KEEP 0") == 1
    assert db("PEXPIRETIME", f"s:{today - timedelta(7)}") == db("PEXPIRETIME", f"s:{today}") > 0


def test_only_the_call_that_creates_the_key_sets_its_expiry(db, today):
    db("SIGNIN.CHECKIN kept:%F USER 1 KEEP 5")
    db("SIGNIN.CHECKIN forever:%F USER 1")
    before = db("PEXPIRETIME", f"kept:{today}")
    db("SIGNIN.CHECKIN kept:%F USER 2 KEEP 50")
    db("SIGNIN.CHECKIN forever:%F USER 2 KEEP 50")
    assert db.pipeline(f"PEXPIRETIME kept:{today}", f"TTL forever:{today}") == [before, -1]


def test_a_batch_expires_each_new_key_but_no_also_key_or_id_map(db, today):
    db("SIGNIN.CHECKIN s:%F IDS ids USER a KEEP 5")
    db("SIGNIN.CHECKIN h:%u:%Y USERS 2 a b KEEP 5 ALSO t:%F IDS ids")
    expiring = {key for key in db("KEYS *") if db("TTL", key) > 0}
    assert expiring == {f"s:{today}", f"h:a:{today.year}", f"h:b:{today.year}"}


def test_an_expired_day_reads_as_missed(db, today):
    db.pipeline(*(f"SIGNIN.CHECKIN s:%F USER 1 DAY today-{back} KEEP 5" for back in range(3)))
    assert db("SIGNIN.STREAK s:%F USER 1") == 3
    db("PEXPIREAT", f"s:{today - timedelta(1)}", 1)
    assert db("SIGNIN.STREAK s:%F USER 1") == 1


@pytest.mark.parametrize("kept_before", [3, 1], ids=["the same KEEP", "a shorter KEEP"])
def test_a_streak_goes_on_in_the_history_where_rosters_have_expired(db, today, kept_before):
    for back in range(1, 10):
        db(f"SIGNIN.CHECKIN u:%u:%Y USER 1 DAY today-{back}" + " ALSO s:%F" * (back <= kept_before))
    assert db("SIGNIN.CHECKIN s:%F USER 1 ALSO u:%u:%Y KEEP 3 WITHSTREAK")[-1] == 10
    assert [reply[-1] for reply in db("SIGNIN.CHECKIN s:%F USERS 2 2 1 ALSO u:%u:%Y KEEP 3 WITHSTREAK")] == [1, 10]
