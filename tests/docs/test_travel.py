"""The travel recipe of docs/recipes.md costs no streak, and excuses no day without cause."""

import itertools
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.docs.pages import DOCS, load_python

travel = load_python(DOCS / "recipes.md").travel

SIGN = "sign:%Y%m%d"
FREEZE = "freeze:%Y%m%d"
LOS_ANGELES = "America/Los_Angeles"
SYDNEY = "Australia/Sydney"
ZONES = ["Pacific/Honolulu", LOS_ANGELES, "Europe/London", "Asia/Kolkata", SYDNEY, "Pacific/Kiritimati"]


@pytest.fixture(autouse=True)
def definition(db):
    db("SIGNIN.DEFINE", SIGN, "EXCUSE", FREEZE)


def moment(text, zone):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)


def check_in(db, user, now, zone):
    """The streak after a check-in at this moment."""
    return db("SIGNIN.CHECKIN", SIGN, "USER", user, "DAY", int(now.timestamp()), "TZ", zone, "WITHSTREAK")[-1]


def excused(db, user):
    return db("SIGNIN.CALENDAR", FREEZE, "2025-01", "2025-12", "USER", user)


@pytest.mark.parametrize("first_visit", ["07:00", "22:00"])
def test_the_day_that_the_date_line_skips_is_excused(client, db, first_visit):
    check_in(db, 1, moment("2025-01-06 21:00", LOS_ANGELES), LOS_ANGELES)
    now = moment(f"2025-01-08 {first_visit}", SYDNEY)
    assert [travel(client, 1, LOS_ANGELES, SYDNEY, now) for _ in range(2)] == [now, now]
    assert excused(db, 1) == ["2025-01-07"]
    assert check_in(db, 1, now, SYDNEY) == 2


def test_a_short_trip_excuses_nothing(client, db):
    now = moment("2025-01-08 12:00", "Europe/Paris")
    assert travel(client, 1, "Europe/London", "Europe/Paris", now) == now
    assert excused(db, 1) == []


def test_a_zone_whose_date_is_behind_waits_for_its_midnight(client, db):
    now = moment("2025-01-07 10:00", "Asia/Tokyo")
    assert travel(client, 1, "Asia/Tokyo", LOS_ANGELES, now) == moment("2025-01-07 00:00", LOS_ANGELES)
    assert excused(db, 1) == []


def test_no_move_at_any_hour_breaks_a_streak_or_turns_the_date_back(client, db):
    # Los Angeles changes to summer time during these hours.
    moments = [datetime(2025, 3, 9, hour, tzinfo=UTC) for hour in range(0, 24, 2)]
    for user, ((old, new), now) in enumerate(itertools.product(itertools.permutations(ZONES, 2), moments)):
        yesterday = now.astimezone(ZoneInfo(old)).date() - timedelta(1)
        db("SIGNIN.CHECKIN", SIGN, "USER", user, "DAY", str(yesterday))
        switch = travel(client, user, old, new, now)
        assert now <= switch <= now + timedelta(1)
        last_in_old = (switch - timedelta(seconds=1)).astimezone(ZoneInfo(old))
        assert switch.astimezone(ZoneInfo(new)).date() >= last_in_old.date(), (old, new, now)
        assert check_in(db, user, switch, new) == 2, (old, new, now)
