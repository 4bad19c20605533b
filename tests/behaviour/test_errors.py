"""Bad input gets an error that names the cause, and changes nothing."""

import pytest

from tests.behaviour.examples import ARGUMENTS, CONDITION, EVERYONE, ONE_USER, RANGE, example

IN = "CHECKIN s:%F USER 1 DAY 2025-01-08"
STREAK = "STREAK s:%F USER 1"

PATTERNS = [
    ("CHECKIN s:%Y%M%d USER 1", "%M"),
    ("CHECKIN s:%y%m%d USER 1 DAY 1999-12-31", "%y"),
    ("CHECKIN s:%j USER 1", "%Y"),
    ("CHECKIN s:%Y:%b", "%b"),
    ("CHECKIN s:%Y%", "%"),
    ("CHECKIN s:%m", "%Y"),
    ("CHECKIN s:%Y%d USER 1", "%m"),
    ("CHECKIN s:%u:%F USER 1", "%u"),
    ("CHECKIN s:%Y%-m%-d USER 1", "%-m"),
    (f"{IN} ALSO h:%Q", "%Q"),
    (f"{STREAK} EXCUSE h:%Q", "%Q"),
    (f"{IN} ALSO plain", "ORIGIN"),
    ("CHECKIN plain DAY 3 ALSO h:%Y", "ORIGIN"),
    ("STREAK h:%Y EXCUSE plain", "ORIGIN"),
    ("ACTIVE h:%Y%m 2025-01-01 2025-01-02", "%d"),
    ("ACTIVE plain 0 5", "roster"),
    (f"ACTIVE {RANGE} FILTER f:%Y", "FILTER"),
    (f"ACTIVE {RANGE} FILTER f:%y%j", "FILTER"),
    (f"ACTIVE {RANGE} EXCLUDE f:%F", "EXCLUDE"),
    (f"ACTIVE {RANGE} IDS ids:%Y", "IDS"),
    (f"RETENTION {RANGE} COHORT c:%Y", "COHORT"),
    (f"STORE s:%F dest:%F {CONDITION}", "dest"),
    (f"STORE s:%F s:2025-01-06 {CONDITION}", "s:2025-01-06"),
    (f"STORE s:%F s:1999-12-31 {CONDITION}", "s:1999-12-31"),
    (f"STORE other:%F ids IDS ids {CONDITION}", "ids"),
    ("STREAKS s:%F EXCUSE f:%u:%Y", "%u"),
    ("TOP s:%F 5 EXCUSE f:%u:%Y", "%u"),
    ("BUCKET s:b%b:%F 1 10", "hash tag"),
    ("BUCKET s:{b}:%F 1 10", "%b"),
]
USERS = [
    ("CHECKIN s:%F", "USER"),
    ("CHECKIN h:%u:%Y", "USER"),
    ("CHECKIN h:%Y ALSO s:%F", "USER"),
    ("CHECKIN h:%Y USER 1", "USER"),
    ("CHECKIN h:%Y USERS 1 1", "USER"),
    (f"ACTIVE {RANGE} USER 1", "USER"),
    ("KEYS h:%u:%Y 2025-01-01 2025-01-02", "USER"),
    *((f"CHECKIN s:%F USER '{user}'", "IDS") for user in ("alice", "-1", "+1", "1.0", "1e3", " 1", "9" * 30)),
    ("CHECKIN s:%F USER 268435456", "BUCKET"),
    ("CHECKIN s:%F USER 18446744073709551615", "IDS"),
    ("CHECKIN h:%u:%Y USER ''", "USER"),
    (f"{IN} USERS 1 2", "USERS"),
    ("CHECKIN s:%F USERS 0", "USERS"),
    ("CHECKIN s:%F USERS -1", "USERS"),
    ("CHECKIN s:%F USERS 3 1 2", "USERS"),
    ("CHECKIN s:%F USERS many 1", "USERS"),
    ("CHECKIN s:%F USER 29 BUCKET 3 10", "bucket"),
    ("CHECKIN s:%F USER 40 BUCKET 3 10", "bucket"),
    ("CHECKED s:%F USER 40 BUCKET 3 10", "bucket"),
    (f"{IN} BUCKET 0 0", "BUCKET"),
    (f"{IN} BUCKET -1 10", "BUCKET"),
    (f"{IN} BUCKET 18446744073709551615 10", "BUCKET"),
    (f"{IN} BUCKET 0 10 IDS ids", "IDS"),
    (f"ACTIVE {RANGE} BUCKET 0 1", "bucket"),
    ("BUCKET s:{%b}:%F alice 10", "alice"),
    ("BUCKET s:{%b}:%F 1 0", "size"),
]
DAYS = [
    ("RANGECOUNT h:%Y 2025-02-01 2025-01-31", "after"),
    ("RANGECOUNT plain 6 5", "after"),
    ("SEGMENT s:%F DAYS 2025-02-01 2025-01-31 1 1", "after"),
    ("CHECKIN plain", "DAY"),
    ("CHECKIN plain DAY today", "ORIGIN"),
    ("CHECKIN plain DAY 2025-01-01", "ORIGIN"),
    ("CHECKIN plain DAY -1", "-1"),
    ("CHECKIN plain DAY 36600", "36599"),
    ("CHECKIN plain DAY 2024-12-31 ORIGIN 2025-01-01", "ORIGIN"),
    ("CHECKIN h:%Y DAY 2024-12-31 ALSO plain ORIGIN 2025-01-01", "ORIGIN"),
    (f"{IN} WITHSTREAK SINCE 2025-01-09", "SINCE"),
    *((f"{IN} TZ '{zone}'", zone) for zone in ("Mars/Olympus", "+25:00", "UTC+99", "+08:60", "8")),
    *((f"{IN} DAYSTART {start}", start) for start in ("24:00", "04:60", "-01:00", "dawn")),
]
OPTIONS = [
    (f"{IN} DAY 2025-01-09", "DAY"),
    (f"{STREAK} GRACE GRACE", "GRACE"),
    (f"{IN} TZ", "TZ"),
    (f"{IN} GRACE", "GRACE"),
    (f"{IN} TOTAL", "USERS"),
    ("CHECKIN s:%F USERS 1 1 TOTAL WITHSTREAK", "WITHSTREAK"),
    (f"{IN} FIRSTBIT 1", "FIRSTBIT"),
    (f"{IN} ORIGIN 2025-01-01", "ORIGIN"),
    ("CHECKIN h:%Y FIRSTBIT 2", "FIRSTBIT"),
    ("CHECKIN h:%Y BUCKET 0 10", "BUCKET"),
    ("CHECKIN h:%u:%Y USER 1 IDS ids", "IDS"),
    *((f"{IN} {rule}", "WITHSTREAK") for rule in ("REST sun", "GAP 1", "EXCUSE f:%Y", "SINCE 2025-01-01")),
    *((f"CHECKIN h:%Y KEEP {days}", "KEEP") for days in ("-1", "36601", "long")),
    ("CHECKIN plain DAY 3 KEEP 5", "KEEP"),
    ("CHECKIN plain ORIGIN 2025-01-01 KEEP 5", "KEEP"),
    *((f"STREAK plain DAY 3 {text}", text.split()[0]) for text in ("TZ UTC", "DAYSTART 04:00", "REST sun", "BY week")),
    (f"{STREAK} REST mon,tue,wed,thu,fri,sat,sun", "REST"),
    (f"{STREAK} REST sat,funday", "funday"),
    (f"{STREAK} REST ''", "REST"),
    (f"{STREAK} BY year", "year"),
    (f"{STREAK} MIN 2", "MIN"),
    *((f"{STREAK} BY {text}", "MIN") for text in ("week MIN 0", "week MIN 8", "month MIN 32")),
    (f"{STREAK} BY week REST sun", "REST"),
    (f"{STREAK} MIN all", "MIN"),
    *((f"{call} GAP {gap}", "GAP") for call in (STREAK, "DEFINE d:%F") for gap in ("366", "-1", "x")),
    (f"{STREAK} BY month WEEKSTART sun", "WEEKSTART"),
    (f"TREND {RANGE} WEEKSTART sun", "WEEKSTART"),
    (f"TREND {RANGE} BY week WEEKSTART someday", "someday"),
    (f"TREND {RANGE} WINDOW 0", "WINDOW"),
    (f"STATS {RANGE} USER 1 SINCE 2025-01-07", "SINCE"),
    ("STREAKS s:%F BY week REST sun", "REST"),
    *((f"TOP s:%F 3 RANGE today today {rule}", rule.split()[0]) for rule in ("GRACE", "BY week", "GAP 1", "DAY today")),
    ("TOP s:%F 3 RANGE today yesterday", "RANGE"),
    ("RANK s:%F", "USER"),
    ("RANK h:%u:%Y USER 1", "roster"),
    ("RANK s:%F USER 1 EXCUSE f:%u:%Y", "%u"),
    (f"SEGMENT s:%F {CONDITION} GRACE", "STREAK"),
    ("SEGMENT s:%F STREAK 3 2", "STREAK"),
    ("SEGMENT s:%F STREAK 0 0", "FILTER"),
    (f"SEGMENT s:%F IN b:%F {CONDITION}", "IN"),
    (f"SEGMENT s:%F {CONDITION} IN b:%F IN c:%F", "IN"),
    ("SEGMENT s:%F STREAK 1 2 IN b:%F", "IN"),
    (f"SEGMENT s:%F {CONDITION} IN b:%u:%Y", "roster"),
    (f"STORE s:%F b:2025-01-06 {CONDITION} IN b:%F", "dest"),
    ("STORE s:%F b:2025-01-06 STREAK 1 2 EXCUSE b:%F", "dest"),
    *(
        (f"TIER {RANGE} USER 1 LEVELS '{levels}'", "LEVELS")
        for levels in ("", "low", "low:0", "low:x", ":1", "a:2,b:1", "a:1,b:1", "a:1,a:2", "inactive:1", "a:1,")
    ),
    *((f"RETENTION {RANGE} AFTER '{cells}'", "AFTER") for cells in ("", "1,", "-1", "7-2", "1-2-3", "+", "1++", "x")),
    (f"RETENTION {RANGE} PERIODS 0", "PERIODS"),
    (f"RETENTION {RANGE} PERIODS 3 AFTER 1", "PERIODS"),
    (f"RETENTION {RANGE} SINCE 2025-01-01", "NEW"),
    ("TOP s:%F -1", "-1"),
    ("TOP s:%F few", "few"),
    ("SEGMENT s:%F FILTER paid TZ UTC TZ UTC", "TZ"),
    ("SEGMENT s:%F FILTER paid FILTER paid FILTER paid", "DAYS"),
    ("SEGMENT s:%F DAYS 2025-01-06 2025-01-12 0 3", "FILTER"),
    ("SEGMENT s:%F DAYS 2025-01-06 2025-01-12 0 3 EXCLUDE paid", "FILTER"),
    *((f"SEGMENT s:%F DAYS 2025-01-06 2025-01-12 {bounds}", "DAYS") for bounds in ("3 2", "-1 2", "inf inf", "1 x")),
    (f"SCAN s:%F start {CONDITION}", "cursor"),
    (f"SCAN s:%F 0 {CONDITION} COUNT 0", "COUNT"),
    *((f"STORE s:%F paid {CONDITION} EX {seconds}", "EX") for seconds in ("0", "-5", "soon", 2**63 - 1)),
]
WRONG_TYPES = [
    f"{IN} ALSO list ORIGIN 2025-01-01",
    "CHECKIN list DAY 3",
    f"{IN} WITHSTREAK EXCUSE list ORIGIN 2025-01-01",
    f"CLEAR {RANGE} USER 1 ALSO list ORIGIN 2025-01-01",
    f"{STREAK} DAY 2025-01-08 EXCUSE list ORIGIN 2025-01-01",
    f"ACTIVE {RANGE} FILTER list",
    f"ACTIVE {RANGE} EXCLUDE list",
    f"RETENTION {RANGE} COHORT list:%F",
    f"STORE s:%F list {CONDITION}",
    "STORE s:%F list DAYS 2020-01-01 2020-01-01 1 1",
    f"{IN} IDS list",
    "ID list alice",
]


@pytest.fixture
def refusal(db):
    """The error of a command, after checking that it left no trace."""
    db.pipeline("SETBIT s:2025-01-06 1 1", "SETBIT paid 1 1", "RPUSH list x", "RPUSH list:2025-01-06 x")
    db("SIGNIN.CHECKIN other:%F USER alice IDS ids DAY 2025-01-06")

    def refusal(command):
        before = db.snapshot()
        error = db.error(command)
        assert db.snapshot() == before
        return error

    return refusal


@pytest.mark.parametrize(("command", "cause"), PATTERNS + USERS + DAYS + OPTIONS)
def test_the_error_names_the_cause(refusal, command, cause):
    code, message = refusal(f"SIGNIN.{command}").split(" ", 1)
    assert code == "ERR"
    assert cause.lower() in message.lower()


@pytest.mark.parametrize("command", WRONG_TYPES)
def test_a_further_key_of_another_type(refusal, command):
    assert refusal(f"SIGNIN.{command}").startswith("WRONGTYPE")


@pytest.mark.parametrize("name", ONE_USER | EVERYONE)
def test_a_roster_of_another_type(db, refusal, name):
    db.pipeline("DEL s:2025-01-06", "SADD s:2025-01-06 x", "SADD s:2025-01-07 x")
    assert refusal(example(name)).startswith("WRONGTYPE")


def test_an_unknown_option(refusal):
    for name in ONE_USER | EVERYONE:
        assert "SIDEWAYS" in refusal(f"{example(name)} SIDEWAYS")


def test_too_few_arguments(refusal):
    for name in ARGUMENTS:
        assert "wrong number of arguments" in refusal(f"SIGNIN.{name}")


def test_line_breaks_in_an_argument_do_not_break_the_reply(db):
    assert db.error("SIGNIN.CHECKIN h:%Y TZ", "a\r\n+OK\r\n\0b").startswith("ERR")
    assert db("ECHO next") == "next"


def test_a_huge_argument_is_not_echoed_whole(db):
    assert len(db.error("SIGNIN.CHECKIN h:%Y DAY", "x" * 100_000)) < 2000
