"""How days are spelled, and which day a moment belongs to."""

from datetime import timedelta

import pytest

from tests.support.session import fields


def day_of(db, day, options=""):
    (key,) = db(f"SIGNIN.KEYS %F '{day}' '{day}' {options}")
    return key


def test_every_spelling_is_the_same_day(db):
    spellings = ["2025-01-31", "2025-1-31", "2025/01/31", "20250131", "2025-01-31T16:30:00Z", "2025-01-31 23:10:00"]
    spellings += [
        "2025-02-01T07:59:59+08:00",
        "2025-01-31T23:59:59.999Z",
        "2025-01-31T23:59:60Z",
        "1738341000",
        "1738341000000",
    ]
    replies = [db("SIGNIN.CHECKIN h:%Y DAY", spelling) for spelling in spellings]
    assert replies == [1] + [0] * (len(spellings) - 1)
    assert db("SIGNIN.CALENDAR h:%Y 2025-01-01 2025-12-31") == ["2025-01-31"]


def test_what_is_not_a_day(db):
    dates = [
        "2025-02-29",
        "2100-02-29",
        "2025-13-01",
        "2025-04-31",
        "2025-00-10",
        "1969-12-31",
        "01/31/2025",
        "25-1-31",
    ]
    moments = ["2025-01-31 24:00:01", "2025-01-31T25:00:00Z", "173834100", "17383410000", "-1738341000"]
    for text in [
        *dates,
        *moments,
        "7",
        "2025-001-31",
        "2025-01-31x",
        "tomorrowish",
        "today-",
        "today-x",
        "today-99999",
        "today+" + "9" * 30,
    ]:
        assert text in db.error("SIGNIN.CHECKED h:%Y DAY", text)


def test_days_counted_from_today(db, today):
    for text, days in {"today": 0, "TODAY": 0, "yesterday": -1, "today-6": -6, "today+1": 1, "today-400": -400}.items():
        assert day_of(db, text) == str(today + timedelta(days))


def test_a_period_as_the_end_of_a_range(db, today):
    def ends(arguments):
        keys = db(f"SIGNIN.KEYS %F {arguments}")
        return keys[0], keys[-1]

    monday = today - timedelta(today.weekday())
    end_of_last_month = today.replace(day=1) - timedelta(1)
    assert ends("2024-02 2024-02") == ("2024-02-01", "2024-02-29")
    assert ends("last-week this-week") == (str(monday - timedelta(7)), str(monday + timedelta(6)))
    assert ends("last-month last-month") == (f"{end_of_last_month:%Y-%m}-01", str(end_of_last_month))
    assert ends("this-month this-year") == (f"{today:%Y-%m}-01", f"{today.year}-12-31")
    db("SIGNIN.CHECKIN s:%F USER 1 DAY 2024-02-29")
    assert db("SIGNIN.SEGMENT s:%F DAYS 2024-02 2024-02 1 1") == 1
    assert "is not a day" in db.error("SIGNIN.CHECKIN s:%F USER 1 DAY 2024-02")


@pytest.mark.parametrize("days_ago", [0, 3, 6])
def test_this_week_follows_the_calls_week_start(db, today, days_ago):
    start = today - timedelta(days_ago)
    assert db(f"SIGNIN.TREND s:%F this-week this-week BY week WEEKSTART {start:%a}") == [[str(start), 0]]


def test_an_origin_is_never_relative(db, today):
    error = db.error("SIGNIN.CHECKIN p:%u USER 1 ORIGIN today-3")
    assert "ORIGIN" in error
    assert str(today - timedelta(3)) in error
    assert db("DBSIZE") == 0


def test_keys_as_other_programs_name_them(db):
    db.pipeline("SETBIT u:42:2501 5 1", "SETBIT dau:2025006 42 1", "SETBIT u:{42}:202501 5 1")
    for pattern in ["u:%u:%y%m", "dau:%Y%j", "u:{%u}:%Y%m"]:
        assert db(f"SIGNIN.CALENDAR {pattern} 2024-01 2025-12 USER 42") == ["2025-01-06"]
    assert db("SIGNIN.KEYS dau:%Y%j 2024-12-31 2025-01-01") == ["dau:2024366", "dau:2025001"]


def test_a_two_digit_year_never_takes_a_key_of_2099_for_1999(db):
    db.pipeline("SETBIT s:991231 1 1", "SETBIT s:000101 1 1", "SETBIT h:9912 30 1", "SETBIT h:0001 0 1")
    before = db.snapshot()
    for keys in ["s:%y%m%d {} USER 1", "h:%y%m {}"]:
        assert db("SIGNIN.CALENDAR " + keys.format("1999-12 2000-01")) == ["2000-01-01"]
        assert db("SIGNIN.STREAK " + keys.format("DAY 2000-01-01")) == 1
        assert db("SIGNIN.CLEAR " + keys.format("1999-12 1999-12")) == 0
        assert "%y" in db.error("SIGNIN.CHECKIN " + keys.format("DAY 1999-12-31"))
    assert "%y" in db.error("SIGNIN.CHECKIN other:%F USER 1 DAY 1999-12-31 ALSO h:%y%m")
    assert db("SIGNIN.KEYS s:%y%m%d 1999-12-30 2000-01-01") == ["s:000101"]
    assert db("SIGNIN.TREND s:%y%m%d 1999-12-31 2000-01-01") == [["1999-12-31", 0], ["2000-01-01", 1]]
    assert db("SIGNIN.LIFECYCLE s:%y%m%d 2000-01-01 2000-01-01") == [["2000-01-01", 1, 0, 0, 0]]
    assert db("SIGNIN.TOP s:%y%m%d 1 DAY 2000-01-01") == [[1, 1]]
    assert db.snapshot() == before


def test_the_day_defaults_to_today(db, today):
    assert fields(db("SIGNIN.CHECKIN s:%F USER 1 WITHSTREAK"))["day"] == str(today)
    assert db(f"GETBIT s:{today} 1") == db("SIGNIN.CHECKED s:%F USER 1") == db("SIGNIN.STREAK s:%F USER 1") == 1


@pytest.mark.parametrize(
    ("options", "last_moment", "day", "next_moment"),
    [
        ("TZ UTC+8", "2025-01-31T15:59:59Z", "2025-01-31", "2025-01-31T16:00:00Z"),
        ("TZ +0545", "2025-01-31T18:14:59Z", "2025-01-31", "2025-01-31T18:15:00Z"),
        ("TZ -03:30", "2025-02-01T03:29:59Z", "2025-01-31", "2025-02-01T03:30:00Z"),
        ("TZ Asia/Kathmandu", "2025-01-31T18:14:59Z", "2025-01-31", "2025-01-31T18:15:00Z"),
        ("TZ America/New_York", "2025-03-09T04:59:59Z", "2025-03-08", "2025-03-09T05:00:00Z"),
        ("TZ America/New_York", "2025-03-10T03:59:59Z", "2025-03-09", "2025-03-10T04:00:00Z"),  # 23 hours
        ("TZ America/New_York", "2025-11-03T04:59:59Z", "2025-11-02", "2025-11-03T05:00:00Z"),  # 25 hours
        ("TZ America/Sao_Paulo", "2018-11-04T02:59:59Z", "2018-11-03", "2018-11-04T03:00:00Z"),  # No midnight
        ("TZ America/New_York DAYSTART 04:00", "2025-03-09T07:59:59Z", "2025-03-08", "2025-03-09T08:00:00Z"),
        ("TZ America/New_York DAYSTART 02:30", "2025-03-09T06:59:59Z", "2025-03-08", "2025-03-09T07:00:00Z"),
        ("TZ Asia/Shanghai DAYSTART 04:00", "2025-01-01 03:59:59", "2024-12-31", "2025-01-01 04:00:00"),
        ("TZ Asia/Shanghai", "1738339199999", "2025-01-31", "1738339200000"),
    ],
)
def test_where_a_day_ends(db, options, last_moment, day, next_moment):
    assert day_of(db, last_moment, options) == day
    assert db(f"SIGNIN.KEYS %F '{last_moment}' '{next_moment}' {options}")[:-1] == [day]


def test_a_date_is_not_moved_by_zone_or_day_start(db):
    assert day_of(db, "2025-01-31", "TZ Pacific/Kiritimati DAYSTART 23:00") == "2025-01-31"


def test_a_future_day_is_refused_with_todays_date_and_zone(db, today):
    assert str(today) in db.error("SIGNIN.CHECKIN h:%Y DAY today+1")
    assert "Asia/Shanghai" in db.error("SIGNIN.CHECKIN h:%Y DAY today+2 TZ Asia/Shanghai")
    assert db("DBSIZE") == 0


def test_future_bits_read_as_zero_and_can_be_cleared(db, today):
    db.pipeline(*(f"SETBIT s:{today + timedelta(days)} 1 1" for days in range(3)))
    assert db("SIGNIN.CALENDAR s:%F today today+2 USER 1 BITS") == "100"
    assert db("SIGNIN.TREND s:%F today today+2") == [[str(today), 1]]
    assert db("SIGNIN.CLEAR s:%F today today+2 USER 1") == 3


def test_the_first_day_and_the_last_offset(db):
    assert db("SIGNIN.CHECKIN h:%Y DAY 1970-01-01 WITHSTREAK REST wed,tue")[-1] == 1
    assert db("SIGNIN.CHECKIN plain DAY 36599 WITHSTREAK") == ["new", 1, "day", 36599, "streak", 1]
    assert db("SIGNIN.CALENDAR plain 0 36599") == [36599]
