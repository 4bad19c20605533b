"""What the server tells clients about the commands."""

import shlex

import pytest

from tests.behaviour.examples import ARGUMENTS, EVERYONE, ONE_USER, READS, WRITES, example
from tests.support.session import Session, fields

RULES = "DAY GRACE EXCUSE REST GAP SINCE BY MIN WEEKSTART"
KEYWORDS = {
    "CHECKIN": "DAY ALSO KEEP TOTAL WITHSTREAK EXCUSE REST GAP SINCE",
    "CLEAR": "ALSO",
    "FORGET": "ALSO",
    "CHECKED": "DAY",
    "STREAK": RULES,
    "TIER": "LEVELS",
    "CALENDAR": "BITS",
    "STATS": "GRACE EXCUSE REST GAP BY MIN WEEKSTART",
    "TREND": "BY WEEKSTART WINDOW SINCE UNTIL",
    "RETENTION": "BY WEEKSTART AFTER PERIODS COHORT NEW SINCE UNTIL",
    "TIERS": "LEVELS",
    "STREAKS": RULES,
    "TOP": f"RANGE {RULES}",
    "RANK": f"USER USERS RANGE {RULES}",
    "LIFECYCLE": "BY WEEKSTART SINCE UNTIL",
    "FUNNEL": "STEP WITHIN UNTIL",
    "SEGMENT": f"DAYS IN STREAK {RULES}",
    "SCAN": f"DAYS IN STREAK COUNT {RULES}",
    "STORE": f"DAYS IN STREAK EX {RULES}",
}


def tokens(arguments):
    for argument in map(fields, arguments):
        yield argument.get("token")
        yield from tokens(argument.get("arguments", []))


def commands_in(db, category):
    return {name.upper().removeprefix("SIGNIN.") for name in db("ACL CAT", category) if "signin." in name.lower()}


def test_the_module_and_its_commands_are_listed(db):
    assert "signin" in [fields(module)["name"] for module in db("MODULE LIST")]
    listed = db("COMMAND LIST FILTERBY MODULE signin")
    assert sorted(name.upper() for name in listed) == sorted(f"SIGNIN.{name}" for name in ARGUMENTS)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_docs_have_a_summary_and_every_option(db, name):
    docs = fields(db("COMMAND DOCS", f"SIGNIN.{name}")[1])
    assert all(docs[field] for field in ("summary", "since", "complexity"))
    assert fields(docs["arguments"][0])["type"] == "key"
    expected = KEYWORDS.get(name, "")
    expected += " USER USERS FIRSTBIT ORIGIN BUCKET IDS" * (name in ONE_USER)
    expected += " TZ DAYSTART" * (name in ONE_USER and name != "FORGET")
    expected += " FILTER ANYOF EXCLUDE TZ DAYSTART BUCKET IDS" * (name in EVERYONE)
    assert set(expected.split()) <= set(tokens(docs["arguments"]))


@pytest.mark.parametrize("name", ARGUMENTS)
def test_flags_and_the_one_declared_key(db, name):
    ((_, arity, flags, first, last, step, _, tips, key_specs, _),) = db("COMMAND INFO", f"SIGNIN.{name}")
    words = shlex.split(example(name))
    assert 2 <= abs(arity) <= len(words)
    assert ("write" in flags, "readonly" in flags) == (name in WRITES, name in READS)
    assert tips == ["nondeterministic_output"]
    assert "movablekeys" not in flags
    assert (first, last, step) == (1, 1, 1)
    assert db("COMMAND GETKEYS", *words) == [words[1]]
    (spec_flags,) = (fields(spec)["flags"] for spec in key_specs)
    assert "not_key" not in spec_flags
    assert ("RW" if name in ("CHECKIN", "CLEAR", "FORGET", "DEFINE", "CONVERT") else "RO") in spec_flags


def test_acl_categories_as_far_as_the_server_has_them(server, db):
    has_categories, has_own = server.version >= (7, 2), server.version >= (7, 4)
    assert commands_in(db, "write") == (set(WRITES) if has_categories else set())
    assert commands_in(db, "read") == (set(READS) if has_categories else set())
    assert commands_in(db, "bitmap") == (set(ARGUMENTS) if has_categories else set())
    assert commands_in(db, "fast") | commands_in(db, "slow") == commands_in(db, "bitmap")
    assert not commands_in(db, "fast") & EVERYONE.keys()
    assert ("signin" in db("ACL CAT")) == has_own
    if has_own:
        assert commands_in(db, "signin") == set(ARGUMENTS)


def test_a_user_without_the_write_category_can_only_read(server, db):
    db("ACL SETUSER analyst on >secret ~* +@all -@write")
    analyst = Session(server, username="analyst", password="secret")
    db("SETBIT s:2025-01-06 1 1")
    before = db.snapshot()
    for name in WRITES:
        assert analyst.error(example(name)).startswith("NOPERM")
    for name in READS:
        assert analyst(example(name)) == db(example(name))
    assert db.snapshot() == before
