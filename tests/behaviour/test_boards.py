"""Forgiving streaks, boards and conditions, where they meet definitions, numberings and extreme arguments."""

from datetime import date, timedelta

import pytest

JANUARY = "2025-01 2025-01"
DID_BOTH = f"DAYS {JANUARY} 1 inf DAYS {JANUARY} 1 inf IN buy:%F"


def check_in(db, pattern, user, *days, options=""):
    db(f"SIGNIN.CHECKIN {pattern} USER {user} {options} DATES {len(days)}", *(f"2025-01-{day:02}" for day in days))


def test_a_defined_gap_applies_to_every_streak_and_a_call_can_turn_it_off(db):
    db("SIGNIN.DEFINE s:%F GAP 1 REST sun")
    assert db("SIGNIN.DESCRIBE s:%F") == ["REST", "sun", "GAP", "1"]
    check_in(db, "s:%F", 1, 6, 8, 10)
    for rules, length in {"": 3, "GAP 0": 1}.items():
        ending = f"DAY 2025-01-10 {rules}"
        assert db(f"SIGNIN.STREAK s:%F USER 1 {ending}") == length
        assert db(f"SIGNIN.CHECKIN s:%F USER 1 WITHSTREAK {ending}")[-1] == length
        assert db(f"SIGNIN.STATS s:%F {JANUARY} USER 1 {rules}")[9] == length
        assert db(f"SIGNIN.STREAKS s:%F {ending}") == [[length, 1]]
        assert db(f"SIGNIN.RANK s:%F USER 1 {ending}") == ["rank", 1, "score", length, "ranked", 1]
        assert db(f"SIGNIN.SCAN s:%F 0 STREAK {length} {length} {ending}") == ["0", [1]]
    assert db("SIGNIN.TOP s:%F 1 DAY 2025-01-19 BY week") == [[1, 1]]
    assert db("SIGNIN.TOP s:%F 1 DAY 2025-01-26 BY week") == []


def test_a_call_without_streaks_ignores_the_defined_excuses(db):
    db("SIGNIN.DEFINE s:%F EXCUSE ice:%u:%Y")
    check_in(db, "s:%F", 1, 6)
    assert db(f"SIGNIN.TOP s:%F 1 RANGE {JANUARY}") == [[1, 1]]
    assert db(f"SIGNIN.SEGMENT s:%F DAYS {JANUARY} 1 1") == 1
    assert "%u" in db.error("SIGNIN.SEGMENT s:%F STREAK 1 1")


def test_since_cuts_the_streak_and_no_other_condition(db):
    check_in(db, "s:%F", 1, 6, 7, 8)
    assert db(f"SIGNIN.SEGMENT s:%F STREAK 2 2 DAY 2025-01-08 SINCE 2025-01-07 DAYS {JANUARY} 3 3") == 1


def test_other_rosters_with_the_same_map_meet_without_options(db):
    for pattern in ("s:%F", "buy:%F"):
        db(f"SIGNIN.DEFINE {pattern} IDS ids")
    for pattern, user in [("s:%F", "ann"), ("s:%F", "bob"), ("buy:%F", "bob")]:
        check_in(db, pattern, user, 6)
    assert db(f"SIGNIN.SCAN s:%F 0 {DID_BOTH}") == ["0", ["bob"]]


@pytest.mark.parametrize("defined", [False, True])
@pytest.mark.parametrize(
    ("own", "other"), [("IDS ids", "IDS others"), ("IDS ids", ""), ("", "IDS ids"), ("BUCKET 0 10", "BUCKET 0 20")]
)
def test_rosters_that_number_their_users_differently_do_not_meet(db, own, other, defined):
    for pattern, numbering in {"s:%F": own, "buy:%F": other}.items():
        if defined:
            db(f"SIGNIN.DEFINE {pattern} {numbering}")
        check_in(db, pattern, 0, 6, options=numbering)
    for call in ("SEGMENT s:%F", "SCAN s:%F 0", "STORE s:%F dest"):
        assert db.error(f"SIGNIN.{call} {DID_BOTH}").startswith("ERR"), call
    assert not db("EXISTS dest")


def test_a_rank_counts_the_days_that_the_board_does(db):
    db("SIGNIN.DEFINE s:%F KEEP 5 ALSO h:%u:%Y")
    db("SIGNIN.CHECKIN h:%u:%Y USER 1 DAY today-20")
    db("SIGNIN.CHECKIN s:%F USERS 2 1 2 DAY yesterday")
    assert db("SIGNIN.RANGECOUNT s:%F today-30 today USER 1") == 2
    assert db("SIGNIN.RANK s:%F USERS 2 1 2 RANGE today-30 today") == [["rank", 1, "score", 1, "ranked", 2]] * 2


def test_an_unknown_user_has_no_rank_and_is_not_enrolled(db):
    check_in(db, "s:%F", "ann", 6, options="IDS ids")
    assert db(f"SIGNIN.RANK s:%F USER bob IDS ids RANGE {JANUARY}") == ["rank", None, "score", 0, "ranked", 1]
    assert db("SIGNIN.ID ids bob") == [None]


def test_the_days_of_long_gaps_are_no_work_for_each_block(db):
    """A call in a transaction is refused past about 1 GB of work, which would be a few hundred of these days."""
    days = [date(2025, 1, 6) - timedelta(366 * back) for back in range(20)]
    db.pipeline(*(["SETBIT", f"s:{day}", 8 << 20, 1] for day in days))
    streaks = f"SIGNIN.STREAKS s:%F DAY {days[0]}"
    assert db.transaction(f"{streaks} GAP 365", f"{streaks} GAP 364") == [[[20, 1]], [[1, 1]]]


def test_a_condition_reads_no_more_of_a_streak_than_decides_it(db):
    check_in(db, "s:%F", 1, *range(2, 20))
    db("RPUSH s:2025-01-01 x")
    assert db.error("SIGNIN.STREAKS s:%F DAY 2025-01-19").startswith("WRONGTYPE")
    assert db("SIGNIN.SEGMENT s:%F STREAK 7 inf DAY 2025-01-19") == 1


@pytest.mark.parametrize("day", ["1970-01-01", "9999-12-31"])
@pytest.mark.parametrize("by", ["day", "week", "month"])
def test_the_longest_gap_at_the_ends_of_the_calendar(db, day, by):
    db("SIGNIN.CHECKIN s:%F USER 1 DAY 1970-01-01")
    rules = f"DAY {day} BY {by} GAP 365 GRACE"
    length = int(day == "1970-01-01")
    assert db(f"SIGNIN.STREAK s:%F USER 1 {rules}") == length
    assert db(f"SIGNIN.RANK s:%F USER 1 {rules}") == ["rank", length or None, "score", length, "ranked", length]
