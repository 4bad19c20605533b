"""With no zone chosen, data on a day that has begun only east of UTC is an error and not a zero."""

from datetime import UTC, datetime, timedelta

import pytest

READS = [
    "CHECKED s:%F USER 1 DAY today+1",
    "CHECKED s:%F USERS 2 2 1 DAY today+1",
    "CHECKED h:%Y%m DAY today+1",
    "STREAK s:%F USER 1 DAY today+1",
    "STREAK h:%Y%m DAY today+1 BY week",
    "RANGECOUNT h:%Y%m today-6 today+1",
    "TIER s:%F today-6 today+9 USER 1",
    "CALENDAR h:%Y%m today today+1",
    "STATS h:%Y%m today today+1",
    "ACTIVE s:%F today+1 today+1",
    "TREND s:%F today today+1",
    "RETENTION s:%F today today+1",
    "TIERS s:%F today today+1",
    "FREQUENCY s:%F today today+1",
    "STREAKS s:%F DAY today+1",
    "TOP s:%F 5 DAY today+1",
    "LIFECYCLE s:%F today today+1",
    "SEGMENT s:%F DAYS today today+1 1 inf",
    "SCAN s:%F 0 DAYS today today+1 1 inf",
    "STORE s:%F dest DAYS today today+1 1 inf",
]


def check_in_ahead(db, hour, days=1):
    """Start the day so that UTC is `hour` hours into it, and give user 1 the day that lies `days` ahead."""
    now = datetime.now(UTC)
    db("CONFIG SET signin.day-start", f"{(now.hour - hour) % 24:02}:00")
    day = (now - timedelta(hours=(now.hour - hour) % 24)).date() + timedelta(days)
    db.pipeline(f"SETBIT s:{day} 1 1", f"SETBIT h:{day:%Y%m} {day.day - 1} 1")


@pytest.mark.parametrize("command", READS)
def test_hidden_data_is_an_error_until_a_zone_is_chosen(db, command):
    check_in_ahead(db, hour=18)
    assert "signin.timezone" in db.error(f"SIGNIN.{command}")
    db(f"SIGNIN.{command} TZ UTC")
    db("CONFIG SET signin.timezone UTC")
    db(f"SIGNIN.{command}")


def test_a_read_that_finds_no_data_there_is_answered(db):
    check_in_ahead(db, hour=18)
    assert db("SIGNIN.CHECKED s:%F USER 2 DAY today+1") == 0
    assert db("SIGNIN.ACTIVE other:%F today today+1") == 0


def test_a_read_that_does_not_ask_for_that_day_is_answered(db):
    check_in_ahead(db, hour=18)
    assert db("SIGNIN.STREAK s:%F USER 1") == 0
    assert db("SIGNIN.ACTIVE s:%F today-6 today") == 0
    assert db("SIGNIN.RANGECOUNT h:%Y%m today+2 today+9") == 0


@pytest.mark.parametrize(("hour", "days"), [(4, 1), (18, 2)])
def test_a_day_that_has_begun_nowhere_is_zero(db, hour, days):
    check_in_ahead(db, hour, days)
    assert db("SIGNIN.RANGECOUNT h:%Y%m today today+2") == 0
    assert db("SIGNIN.ACTIVE s:%F today today+2") == 0


def test_the_zone_that_wrote_the_data_finds_it(db):
    check_in_ahead(db, hour=18)
    assert db("SIGNIN.CHECKED s:%F USER 1 TZ +14:00") == 1
