"""The reminder of docs/recipes.md reaches exactly the users who would lose a streak, once, in their own evening."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.docs.pages import DOCS, load_python
from tests.docs.rewards import streaks_by_day

reminders = load_python(DOCS / "recipes.md").reminders

SIGN = "sign:%Y%m%d"
FREEZE = "freeze:%Y%m%d"
ZONES = ["Pacific/Honolulu", "Europe/Berlin", "Asia/Kathmandu", "Pacific/Kiritimati"]
# The number of the day on which the reminders are sent, counting from 0.
TODAY = 9


def define(db, *layout):
    db("SIGNIN.DEFINE", SIGN, "EXCUSE", FREEZE, *layout)
    db("SIGNIN.DEFINE", "reminded:%Y%m%d", "KEEP", 3, *layout)


def last_evening(zone):
    """Yesterday's 8 pm in the zone."""
    return datetime.now(ZoneInfo(zone)).replace(hour=20, minute=0, second=0, microsecond=0) - timedelta(1)


@pytest.mark.parametrize("layout", [[], ["IDS", "ids"]], ids=["plain", "ids"])
def test_random_users_in_several_zones(client, db, layout):
    define(db, *layout)
    chance = random.Random(0)
    evenings = {zone: last_evening(zone) for zone in ZONES}
    expected = []
    with_a_freeze = 0
    for user in range(300):
        zone = chance.choice(ZONES)
        checked = {0} | {day for day in range(TODAY + 1) if chance.random() < (0.3 if day == TODAY else 0.8)}
        frozen = {day for day in range(TODAY + 1) if day not in checked and chance.random() < 0.4}
        for pattern, days in ((SIGN, checked), (FREEZE, frozen)):
            dates = [str(evenings[zone].date() - timedelta(TODAY - day)) for day in days]
            if dates:
                db("SIGNIN.CHECKIN", pattern, "USER", user, "DATES", len(dates), *dates, "TZ", zone)
        # The map gives out bits from 0 in this order, so a user's bit is their number in both layouts.
        db("SETBIT", f"zone:{zone}", user, 1)
        is_muted = chance.random() < 0.1
        db("SETBIT", "muted", user, int(is_muted))
        *_, streak, streak_tonight = streaks_by_day(TODAY, checked, frozen)
        if streak >= 3 and not streak_tonight and not is_muted:
            expected.append((user, streak))
            with_a_freeze += bool(frozen & {TODAY - 1, TODAY - 2, TODAY - 3})

    sent = []
    for zone, evening in evenings.items():
        for minutes in range(-60, 120, 15):
            found = list(reminders(client, zone, evening.astimezone(UTC) + timedelta(minutes=minutes)))
            assert bool(found) == (minutes == 0)
            sent += [(int(user), streak) for user, streak in found]
    assert with_a_freeze > 5
    assert sorted(sent) == expected


def test_two_jobs_share_several_pages(client, db):
    define(db)
    zone = ZONES[0]
    evening = last_evening(zone)
    users = range(2500)
    for ago in (1, 2, 3):
        db("SIGNIN.CHECKIN", SIGN, "USERS", len(users), *users, "DAY", str(evening.date() - timedelta(ago)))
    db("SET", f"zone:{zone}", b"\xff" * 400)
    slow_job = reminders(client, zone, evening)
    sent = [next(slow_job), *reminders(client, zone, evening), *slow_job]
    assert sorted(sent) == [(user, 3) for user in users]
