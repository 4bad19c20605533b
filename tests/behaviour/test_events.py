"""FUNNEL, ANYOF and SPLIT where random data doesn't reach: numbering, limits, memory and changes during a call."""

import pytest

from tests.behaviour.examples import COUNTING, EVERYONE, RANGE, example
from tests.behaviour.reports import interrupt

FUNNEL = "SIGNIN.FUNNEL visit:%F 2025-01-06 2025-01-12 STEP buy:%F"


def keys(count):
    return f"{count} " + " ".join(f"group:{index}" for index in range(count))


def check_in(db, pattern, options=""):
    db(f"SIGNIN.CHECKIN {pattern} DAY 2025-01-06 USER 1 {options}")


@pytest.mark.parametrize("define", [False, True])
@pytest.mark.parametrize(
    ("visits", "purchases"),
    [
        ("IDS one", "IDS other"),
        ("IDS one", "BUCKET 0 100"),
        ("BUCKET 0 100", "BUCKET 0 200"),
        ("IDS one", ""),
        ("", "IDS one"),
        ("", "BUCKET 0 100"),
    ],
)
def test_rosters_that_number_users_differently_cannot_meet(db, visits, purchases, define):
    for pattern, numbering in [("visit:%F", visits), ("buy:%F", purchases)]:
        if define:
            db(f"SIGNIN.DEFINE {pattern} {numbering}")
        check_in(db, pattern, numbering)
    error = db.error(FUNNEL)
    assert error.startswith("ERR")
    assert "SIGNIN.DEFINE" in error


def test_in_is_held_to_the_same_numbering(db):
    check_in(db, "visit:%F", "IDS ids")
    check_in(db, "buy:%F")
    assert "'buy:%F' has no record" in db.error("SIGNIN.SEGMENT visit:%F DAYS 2025-01 2025-01 1 inf IN buy:%F")


def test_a_step_that_nobody_has_taken_needs_no_record(db):
    check_in(db, "visit:%F", "IDS ids")
    assert db(FUNNEL) == [1, 0]
    check_in(db, "buy:%F", "IDS ids")
    assert db(FUNNEL) == db(f"{FUNNEL} IDS ids") == [1, 1]


def test_rosters_from_setbit_are_accepted_once_their_numbering_is_defined(db):
    check_in(db, "visit:%F", "IDS ids")
    db("SETBIT buy:2025-01-07 0 1")
    assert "'buy:%F' has no record" in db.error(FUNNEL)
    assert "'buy:%F' has no record" in db.error(f"{FUNNEL} IDS ids")
    db("SIGNIN.DEFINE buy:%F IDS ids")
    assert db(FUNNEL) == [1, 1]
    db("SETBIT buy:2025-01-07 5 1")
    assert "users that the ID map 'ids' lacks" in db.error(f"{FUNNEL} IDS ids")


@pytest.mark.parametrize(
    ("visits", "purchases", "agree"),
    [
        ("", "TZ Asia/Shanghai", False),
        ("TZ Europe/London", "TZ UTC", False),
        ("TZ UTC", "DAYSTART 04:00", False),
        ("TZ Asia/Shanghai", "TZ +08:00", True),
        ("TZ Asia/Shanghai", "", True),
    ],
)
def test_events_with_other_days_meet_only_if_the_call_gives_a_zone(db, visits, purchases, agree):
    for pattern, clock in [("visit:%F", visits), ("buy:%F", purchases)]:
        db(f"SIGNIN.DEFINE {pattern} {clock}")
        check_in(db, pattern)
    assert db(f"{FUNNEL} TZ UTC") == [1, 1]
    if agree:
        assert db(FUNNEL) == [1, 1]
    else:
        assert "same TZ and DAYSTART" in db.error(FUNNEL)
        assert "same TZ and DAYSTART" in db.error("SIGNIN.SEGMENT visit:%F DAYS 2025-01 2025-01 1 inf IN buy:%F")


@pytest.mark.parametrize(
    ("holidays", "key"), [("off:%Y", "off:2025"), ("off:%Y%m", "off:202501"), ("off ORIGIN 2025-01-01", "off")]
)
def test_store_does_not_replace_the_holidays_that_it_reads(db, holidays, key):
    assert "that the call reads" in db.error(f"SIGNIN.STORE visit:%F {key} STREAK 1 inf EXCUSE {holidays}")


def test_another_spelling_of_the_same_rosters_needs_a_later_day(db):
    check_in(db, "visit:%F")
    funnel = "SIGNIN.FUNNEL visit:%F 2025-01-06 2025-01-06 STEP visit:%Y-%m-%d"
    assert db(funnel) == [1, 0]
    db("SETBIT visit:2025-01-07 1 1")
    assert db(funnel) == [1, 1]


@pytest.mark.parametrize("name", EVERYONE)
def test_only_reports_that_count_take_split(db, name):
    call = f"{example(name)} SPLIT 2 group missing"
    db.pipeline("SETBIT s:2025-01-06 1 1", "SETBIT s:2025-01-06 2 1", "SETBIT group 1 1", "SETBIT group 90 1")
    if name in COUNTING:
        assert db(call) == [db(f"{example(name)} FILTER {key}") for key in ("group", "missing")]
    else:
        assert "unknown option 'SPLIT'" in db.error(call)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (f"FUNNEL {RANGE}", "STEP"),
        (f"FUNNEL {RANGE} STEP buy:%u:%Y", "not a roster"),
        (f"FUNNEL {RANGE} STEP buy", "not a roster"),
        (f"FUNNEL {RANGE} STEP buy:%F WITHIN -1", "WITHIN"),
        (f"ACTIVE {RANGE} SPLIT 0", "SPLIT n"),
        (f"ACTIVE {RANGE} SPLIT a b", "SPLIT n"),
        (f"ACTIVE {RANGE} SPLIT 3 a b", "SPLIT has too few values"),
        (f"ACTIVE {RANGE} SPLIT 1 a b", "after SPLIT n bitmap..."),
        (f"ACTIVE {RANGE} SPLIT 2 a b:%F", "SPLIT: 'b:%F' must be one plain key"),
        (f"ACTIVE {RANGE} ANYOF 2 a b:%F", "ANYOF: 'b:%F' must be one plain key"),
        (f"ACTIVE {RANGE} ANYOF {keys(256)} ANYOF {keys(256)} ANYOF 1 a", "limit of 512"),
        (f"TREND s:%F 2020-01-01 2021-12-31 SPLIT {keys(256)}", "limit of 250000"),
        (f"LIFECYCLE s:%F 2020-01-01 2020-12-31 SPLIT {keys(256)}", "limit of 250000"),
        (f"FREQUENCY s:%F 2020-01-01 2022-12-31 SPLIT {keys(256)}", "limit of 250000"),
        (f"RETENTION s:%F 2020-01-01 2020-12-31 PERIODS 365 SPLIT {keys(2)}", "limit of 250000"),
    ],
    ids=lambda text: text[:60],
)
def test_a_bad_call_names_its_fault(db, arguments, named):
    assert named in db.error(f"SIGNIN.{arguments}")


@pytest.mark.parametrize("option", ["ANYOF 2 missing", "SPLIT 2 missing", "STEP"])
def test_a_key_of_another_type_is_named(db, option):
    db.pipeline("SETBIT s:2025-01-06 1 1", "SADD set:2025-01-07 1")
    error = db.error(f"{example('FUNNEL')} {option} set:{'%F' if option == 'STEP' else '2025-01-07'}")
    assert error.startswith("WRONGTYPE")
    assert "set:2025-01-07" in error


@pytest.mark.parametrize("option", ["ANYOF 2 missing group:2020-04-01", "SPLIT 1 group:2020-04-01", "STEP group:%F"])
def test_a_funnel_that_loses_a_key_begins_again(server, db, rosters, stat, option):
    db("SET group:2020-04-01", b"\xff" * rosters.size)
    read = f"SIGNIN.FUNNEL s:%F {rosters.range} STEP s:%F STEP s:%F {option}"
    before = db(read)
    assert interrupt(server, read, "DEL group:2020-04-01") == db(read) != before
    assert stat("jobs_restarted") == 1


@pytest.mark.parametrize("report", ["TIERS s:%F 2020-01-01 2022-12-31", "STREAKS s:%F DAY 2022-12-31"])
def test_too_many_days_to_count_for_each_key_are_refused(db, report):
    db.pipeline(*(["SET", key, b"\xff"] for key in db("SIGNIN.KEYS s:%F 2020-01-01 2022-12-31")))
    assert "limit of 250000" in db.error(f"SIGNIN.{report} SPLIT {keys(256)}")
    assert len(db(f"SIGNIN.{report} SPLIT {keys(200)}")) == 200


def test_the_largest_calls_stay_under_16_mb(db, stat):
    """The longest roster decides the size of a block, so one long one among short ones shows the full memory."""
    days = db("SIGNIN.KEYS s:%F 2020-01-01 2021-12-31")
    db.pipeline(*(["SET", key, b"\xff"] for key in [*days, *keys(256).split()[1:]]))
    db.pipeline(["SETBIT", days[0], 8 << 17, 1], ["SETBIT", "group:0", 8 << 17, 1])
    year, split = "s:%F 2020-01-01 2020-12-31", f"SPLIT {keys(256)}"
    assert db(f"SIGNIN.FUNNEL {year} {'STEP s:%F ' * 7} WITHIN 365 {split}")[1:] == [[8] * 8] * 255
    assert len(db(f"SIGNIN.TREND s:%F 2020-01-01 2021-04-30 WINDOW 30 {split}")) == 256
    assert len(db(f"SIGNIN.RETENTION s:%F 2020-01-01 2020-11-15 AFTER 1 {split}")) == 256
    assert len(db(f"SIGNIN.LIFECYCLE s:%F 2020-01-01 2020-07-13 {split}")) == 256
    assert len(db(f"SIGNIN.FREQUENCY s:%F 2020-01-01 2021-12-31 {split}")) == 256
    assert db(f"SIGNIN.STREAKS s:%F DAY 2021-12-31 {split}") == [[[731, 8]]] * 256
    assert 4 << 20 < stat("job_memory_peak") < 16_000_000
