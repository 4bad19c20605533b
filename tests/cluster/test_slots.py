"""A call stays in its slot. One node owns every slot here, so the server itself would let a stray key through."""

import re

import pytest

from tests.behaviour.examples import COUNTING, EVERYONE, ONE_USER, example
from tests.behaviour.reports import start
from tests.cluster.calls import LongReads, fill_week, tagged
from tests.faults.checks import assert_healthy, code
from tests.harness import Cluster
from tests.harness.cluster import slot_of, tag_for
from tests.support.session import Session

DAY, RANGE = "DAY 2025-01-06", "2025-01-06 2025-01-12"
# Each command has a place, @, for the key that follows it.
SECONDARY = [
    (f"SIGNIN.CHECKIN s:{{a}}:%F {DAY} USER 9 ALSO @", "h:{b}:%u:%Y"),
    (f"SIGNIN.CHECKIN s:{{a}}:%F {DAY} USER 9 ALSO h:{{a}}:%u:%Y ALSO @", "t:{b}:%F"),
    (f"SIGNIN.CHECKIN s:{{a}}:%F {DAY} USER 9 ORIGIN 2025-01-01 ALSO @", "plain:{b}"),
    (f"SIGNIN.CHECKIN s:{{a}}:%F {DAY} USER 9 WITHSTREAK EXCUSE @", "x:{b}:%Y"),
    (f"SIGNIN.CHECKIN new:{{a}}:%F {DAY} USER alice IDS @", "map:{b}"),
    (f"SIGNIN.CLEAR s:{{a}}:%F {RANGE} USER 1 ALSO @", "s:{b}:%F"),
    (f"SIGNIN.STORE s:{{a}}:%F @ DAYS {RANGE} 1 inf", "dest:{b}"),
    (f"SIGNIN.RETENTION s:{{a}}:%F {RANGE} COHORT @", "s:{b}:%F"),
    *((f"{tagged(name, '{a}')} EXCUSE @", "x:{b}:%Y") for name in ("STREAK", "STATS", "STREAKS", "TOP", "RANK")),
    (f"{tagged('SEGMENT', '{a}')} IN @", "s:{b}:%F"),
    *((f"{tagged(name, '{a}')} {option} @", "group:{b}") for name in EVERYONE for option in ("FILTER", "EXCLUDE")),
    *((f"{tagged(name, '{a}')} ANYOF 2 group:{{a}} @", "group:{b}") for name in EVERYONE),
    *((f"{tagged(name, '{a}')} SPLIT 2 group:{{a}} @", "group:{b}") for name in COUNTING),
    (f"{tagged('FUNNEL', '{a}')} STEP @", "s:{b}:%F"),
    *((f"{tagged(name, '{a}').replace(' s:', ' new:')} IDS @", "map:{b}") for name in ONE_USER | EVERYONE),
]


@pytest.fixture(scope="module")
def node():
    with Cluster(1) as cluster:
        yield cluster.nodes[0]


@pytest.fixture
def db(node):
    db = Session(node)
    db("FLUSHALL")
    fill_week(db, "{a}")
    fill_week(db, "{b}")
    yield db
    assert_healthy(node)
    for key in db("KEYS *"):
        assert key in db("CLUSTER GETKEYSINSLOT", slot_of(key), 1000), "it is filed under another slot"


def refusal(db, command, *more):
    """The key that the CROSSSLOT error suggests, having checked that nothing was touched."""
    before = db.snapshot()
    error = db.error(command, *more)
    assert code(error) == "CROSSSLOT", error
    assert db.snapshot() == before
    return re.search(r"as in '(.*)'$", error)[1]


@pytest.mark.parametrize("name", ONE_USER | EVERYONE)
def test_a_pattern_needs_a_hash_tag(db, name):
    suggested = refusal(db, example(name))
    db(example(name).replace("s:%F", suggested).replace(" dest ", f" dest:{suggested.removesuffix('%F')} "))


@pytest.mark.parametrize(
    ("pattern", "key", "bit", "options"),
    [
        ("h:%u:%Y%m", "h:42:202501", 5, ""),
        ("h:%u:%Y%m", "h:42:202501", 6, "FIRSTBIT 1"),
        ("h:{%Y}:%u", "h:{2025}:42", 5, ""),
        ("h:{%u}:%Y%m", "h:{42}:202501", 5, ""),
        ("h:%u", "h:42", 5, "ORIGIN 2025-01-01"),
        *((f"h:{braces}:%u:%Y", f"h:{braces}:42:2025", 5, "") for braces in ("{}", "{", "}{", "{}{a}")),
    ],
)
def test_the_hint_for_histories_in_many_slots_leads_to_the_users_data(db, pattern, key, bit, options):
    db("SETBIT", key, bit, 1)
    error = db.error(f"SIGNIN.CHECKED {pattern} {DAY} USER 42 {options}")
    assert code(error) == "CROSSSLOT"
    name, origin = re.search(r"'([^']*)'( ORIGIN \S+)?$", error).groups()
    assert db(f"SIGNIN.CHECKED {name} {DAY} {origin or options}") == 1


@pytest.mark.parametrize("stray", ["{b}", "b"], ids=["another tag", "no tag"])
@pytest.mark.parametrize(("command", "key"), SECONDARY)
def test_a_key_in_another_slot_is_refused(db, command, key, stray):
    suggested = refusal(db, command.replace("@", key.replace("{b}", stray)))
    db(command.replace("@", suggested))


@pytest.mark.parametrize("user", ["{b}", "x{b}y", "{", "{}"])
@pytest.mark.parametrize(
    "command", ["CHECKIN @", "CHECKIN h:{a}:%u:%Y ALSO @", "STREAK @", "STREAK h:{a}:%u:%Y EXCUSE @"]
)
def test_a_user_cannot_change_the_slot(db, command, user):
    db("SIGNIN.CHECKIN h:{a}:%u:%Y DAY 2025-01-05 USERS 2 1", user)
    call = f"SIGNIN.{command} {DAY} USERS 2 1"
    refusal(db, call.replace("@", "%u:{a}:%Y"), user)
    db(call.replace("@", "{a}:%u:%Y"), user)


def test_another_tag_of_the_same_slot_is_accepted(db):
    twin = tag_for(slot_of("a"))
    assert db(f"SIGNIN.CHECKIN s:{{a}}:%F {DAY} USER 9 ALSO h:{twin}:%u:%Y") == 1
    assert db(f"GETBIT h:{twin}:9:2025 5") == 1


def test_a_plain_key_needs_no_tag(db):
    assert db("SIGNIN.CHECKIN user:42 DAY 3") == 1
    assert db("SIGNIN.TIER user:42 0 6") == ["low", 1]
    assert db("SIGNIN.CHECKIN user:42 DAY 4 ALSO {user:42}:copy") == 1
    assert db("SIGNIN.ID no-such-map alice") == [None]
    assert refusal(db, "SIGNIN.CHECKIN user:42 DAY 5 ALSO user:43") == "{user:42}:user:43"


def test_keys_needs_no_tag(db):
    assert db("SIGNIN.KEYS s:%F 2025-01-06 2025-01-06") == ["s:2025-01-06"]


@pytest.mark.parametrize("declared", [[], ["s:{a}:%F"]], ids=["no keys", "one key"])
@pytest.mark.parametrize("header", ["", "#!lua flags=allow-cross-slot-keys\n"], ids=["legacy", "flagged"])
def test_a_script_may_go_from_slot_to_slot(db, header, declared):
    calls = [f"redis.call('SIGNIN.CHECKIN', 'new:{{{tag}}}:%F', 'DAY', '2025-01-06', 'USER', 1)" for tag in "abca"]
    assert db("EVAL", f"{header}return {{{', '.join(calls)}}}", len(declared), *declared) == [1, 1, 1, 0]


def test_long_reads_of_different_slots_do_not_mix(node, db):
    # The slots' rosters differ in number, so a read of the wrong slot gives another answer.
    first = LongReads(node, 1)
    second = LongReads(node, 2, days=100, size=128 * 1024)
    for name, command in first.commands.items():
        reader, (_, reply) = start(node, command, f"SIGNIN.CHECKIN other:{{a}}:%F {DAY} USER 1", second.commands[name])
        assert reply == second.answers[name]
        assert reader.read() == first.answers[name]
    assert [db("BITCOUNT", reads.dest) for reads in (first, second)] == [
        first.answers["store"],
        second.answers["store"],
    ]


def test_the_guard_needs_no_rights_of_the_caller(node, db):
    db("ACL SETUSER narrow reset on >secret ~s:{a}:* +signin.checkin +setbit")
    assert Session(node, username="narrow", password="secret")("SIGNIN.CHECKIN s:{a}:%F DAY 2025-02-01 USER 1") == 1
    db("ACL DELUSER narrow")
