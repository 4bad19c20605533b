"""The module keeps the names of the rosters that it read lately, and nothing else about them."""

from datetime import date, timedelta

from tests.support.session import Session


def test_many_patterns_never_read_each_others_rosters(db):
    patterns = [f"s{index}:%F" for index in range(200)]
    db.pipeline(*(f"SIGNIN.CHECKIN {pattern} USER 7 DAY 2025-01-06" for pattern in patterns[::2]))
    reads = [f"SIGNIN.RANGECOUNT {pattern} 2025-01-01 2025-01-31 USER 7" for pattern in patterns]
    assert db.pipeline(*reads, *reads) == [1, 0] * len(patterns)


def test_a_range_with_more_days_than_names_are_kept(db):
    days = [date(2015, 1, 1) + timedelta(index) for index in (0, 1, 1025, 2500)]
    db.pipeline(*(f"SETBIT s:{day} 7 1" for day in days))
    read = f"SIGNIN.CALENDAR s:%F {days[0]} {days[-1]} USER 7"
    assert db(read) == db(read) == list(map(str, days))


def test_a_kept_name_is_checked_and_opened_anew(server, db):
    read = "SIGNIN.RANGECOUNT s:%F 2025-01-06 2025-01-07 USER 7"
    db("SETBIT s:2025-01-06 7 1")
    assert db(read) == 1
    assert db.pipeline("DEL s:2025-01-06", read) == [1, 0]

    db("ACL SETUSER narrow reset on nopass +@all ~s:%F ~s:2025-01-07")
    narrow = Session(server)
    narrow("AUTH narrow any")
    assert narrow.error(read).startswith("NOPERM")
    db("ACL DELUSER narrow")
