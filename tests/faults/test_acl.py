"""The server checks only a command's first argument. No other key gets past a user's rules either."""

import re

import pytest

from tests.behaviour.examples import COUNTING, EVERYONE, ONE_USER, READS, WRITES, example
from tests.behaviour.reports import interrupt, wait_until_idle
from tests.faults.builds import c_library
from tests.faults.checks import code
from tests.harness import ROOT, wait_for
from tests.support.session import Error, Session

DAY, RANGE = "DAY 2025-01-06", "2025-01-06 2025-01-12"
OWN = "tenant:s:%F"
# In each, @ stands for the first part of one secondary key.
SECONDARY_WRITES = [
    f"SIGNIN.CHECKIN {OWN} {DAY} USER 2 ALSO @:h:%u:%Y",
    f"SIGNIN.CHECKIN {OWN} {DAY} USERS 5 2 3 4 5 6 ALSO tenant:h:%u:%Y ALSO @:s:%F",
    f"SIGNIN.CHECKIN tenant:n:%F {DAY} USER bob IDS @:ids",
    f"SIGNIN.CLEAR {OWN} {RANGE} USER 1 ALSO @:h:%u:%Y",
    f"SIGNIN.STORE {OWN} @:group DAYS {RANGE} 1 inf",
    f"SIGNIN.STORE {OWN} @:new DAYS {RANGE} 1 inf",
    f"SIGNIN.STORE {OWN} @:group DAYS {RANGE} 7 inf",
]


def tenants(name):
    return re.sub(r" (s:|d:|dest |ids )", r" tenant:\1", example(name))


SECONDARY_READS = [
    f"SIGNIN.CHECKIN {OWN} DAY 2025-01-07 USER 1 WITHSTREAK EXCUSE @:h:%u:%Y",
    f"SIGNIN.CLEAR tenant:n:%F {RANGE} USER alice IDS @:ids",
    f"SIGNIN.CHECKED tenant:n:%F {DAY} USER alice IDS @:ids",
    f"SIGNIN.TOP tenant:n:%F 3 {DAY} IDS @:ids",
    f"SIGNIN.RETENTION {OWN} {RANGE} COHORT @:s:%F",
    *(f"{tenants(name)} EXCUSE @:h:1:%Y" for name in ("STREAK", "STATS", "STREAKS", "TOP", "RANK")),
    f"{tenants('SEGMENT')} IN @:s:%F",
    *(f"{tenants(name)} {option} @:group" for name in EVERYONE for option in ("FILTER", "EXCLUDE", "ANYOF 1")),
    *(f"{tenants(name)} SPLIT 2 tenant:group @:group" for name in COUNTING),
    f"{tenants('FUNNEL')} STEP @:s:%F",
]
SECONDARY = SECONDARY_WRITES + SECONDARY_READS
LIBRARY = "#!lua name=calls\nredis.register_function('call', function(_, words) return redis.pcall(unpack(words)) end)"
WAYS = {
    "directly": lambda db, command: db.ask(command),
    "in MULTI": lambda db, command: first_reply(db.transaction(command)),
    "in a script": lambda db, command: db.ask(["EVAL", "return redis.pcall(unpack(ARGV))", 0, *command.split()]),
    "in a function": lambda db, command: db.ask(["FCALL", "call", 0, *command.split()]),
}


def first_reply(outcome):
    return outcome if isinstance(outcome, Error) else outcome[0]


@pytest.fixture
def login(server, db):
    """Gives the tenant and a stranger the same data, and returns a connection of a user with the given rules."""
    for owner in ("tenant", "secret"):
        db(f"SIGNIN.CHECKIN {owner}:s:%F {DAY} USER 1 ALSO {owner}:h:%u:%Y")
        db(f"SIGNIN.CHECKIN {owner}:n:%F {DAY} USER alice IDS {owner}:ids")
        # Without its guard, the pattern can be tried with any map.
        db(f"DEL {owner}:n:%F")
        db(f"SETBIT {owner}:group 1 1")
    db("FUNCTION LOAD", LIBRARY)

    def login(*rules):
        db("ACL SETUSER app reset on >password", *rules)
        return Session(server, username="app", password="password")

    return login


def let_through(db, user, commands, way="directly"):
    """Those of `commands` that were not refused whole."""

    def refused(command):
        before = db.snapshot()
        return code(WAYS[way](user, command)) == "NOPERM" and db.snapshot() == before

    return [command for command in commands if not refused(command)]


def on(owner, commands):
    return [command.replace("@", owner) for command in commands]


def errors(user, commands, way="directly"):
    return {command: reply for command in commands if code(reply := WAYS[way](user, command))}


@pytest.mark.parametrize("way", WAYS)
def test_a_tenant_is_kept_to_its_keys(db, login, way):
    user = login("~tenant:*", "+@all")
    assert let_through(db, user, on("secret", SECONDARY), way) == []
    assert errors(user, on("tenant", SECONDARY), way) == {}


def test_a_user_of_one_database_is_served(server, db, login):
    if server.flavour != "valkey" or server.version < (9, 1):
        pytest.skip("only Valkey 9.1 and later limit users to databases")
    user = login("~tenant:*", "db=0", "+@all")
    assert let_through(db, user, on("secret", SECONDARY)) == []
    assert errors(user, on("tenant", SECONDARY)) == {}


def test_a_missing_key_is_refused_like_one_that_exists(db, login):
    assert let_through(db, login("~tenant:*", "+@all"), on("absent", SECONDARY)) == []


@pytest.mark.parametrize("way", WAYS)
def test_a_right_to_the_pattern_is_none_to_its_keys(db, login, way):
    user = login("~s:%F", "~dest", "+@all")
    assert let_through(db, user, [example(name) for name in ONE_USER | EVERYONE], way) == []


def test_every_day_of_a_range_is_checked(db, login):
    user = login("~tenant:s:%F", "~tenant:s:2025-01-0?", "~tenant:s:2025-01-1[01]", "~tenant:dest", "+@all")
    ranged = [tenants(name) for name in ONE_USER | EVERYONE if RANGE in example(name)]
    assert let_through(db, user, ranged) == []
    assert user(f"SIGNIN.ACTIVE {OWN} 2025-01-06 2025-01-11") == 1


def test_patterns_that_match_odd_names_do_not_open_all_keys(db, login):
    user = login("~", "~[^s]*", "~s:%*", "~s:2025020[6-9]", "+@all")
    assert user("SIGNIN.ACTIVE s:%Y%m%d 2025-02-06 2025-02-09") == 0
    reads = ["SIGNIN.ACTIVE s:%Y%m%d 2025-02-06 2025-02-10", "SIGNIN.RANGECOUNT s:%Y%m%d 2025-02-05 2025-02-09 USER 1"]
    assert let_through(db, user, reads) == []


@pytest.fixture
def module_login(server, db, login):
    """Like `login`, for a user whom another module creates and authenticates."""
    db("MODULE LOAD", str(c_library("authenticator")))

    def module_login(*rules):
        user = Session(server)
        user("LOGIN", "on", *rules)
        return user

    return module_login


@pytest.mark.parametrize("way", WAYS)
def test_a_user_of_another_module_has_exactly_their_rights(db, module_login, way):
    assert let_through(db, module_login("~tenant:*", "%R~secret:*", "+@all"), on("secret", SECONDARY_WRITES), way) == []
    user = module_login("~tenant:*", "+@all")
    assert let_through(db, user, on("secret", SECONDARY), way) == []
    assert errors(user, on("tenant", SECONDARY), way) == {}
    everywhere = [command.replace("tenant", "secret") for command in on("secret", SECONDARY)]
    assert errors(module_login("allkeys", "+@all"), everywhere, way) == {}


def test_a_user_of_another_module_runs_long_reads(db, module_login, rosters, stat):
    user = module_login("allkeys", "+@all")
    started = stat("jobs_started")
    assert user(rosters.report) == rosters.answer
    assert user(rosters.store) == db("BITCOUNT dest") == 2 * rosters.size
    assert stat("jobs_started") == started + 2
    assert user(f"SIGNIN.RANGECOUNT s:%F {rosters.range} USERS 1000" + " 0" * 1000) == [len(rosters.days)] * 1000
    assert code(module_login("~s:%F", "~s:2020-0[1-3]*", "+@all").ask(rosters.report)) == "NOPERM"


def test_a_user_text_cannot_reach_another_tenant(db, login):
    user = login("~tenant:*", "~%u:*", "+@all")
    users = "USERS 6 tenant:a tenant:b tenant:c tenant:d tenant:e secret"
    assert let_through(db, user, [f"SIGNIN.{name} %u:h:1:%Y {DAY} {users}" for name in ("CHECKIN", "CHECKED")]) == []


def test_keys_that_may_only_be_read(db, login):
    user = login("~tenant:*", "%R~secret:*", "+@all")
    assert let_through(db, user, on("secret", SECONDARY_WRITES)) == []
    assert errors(user, on("secret", SECONDARY_READS)) == {}


def test_keys_that_may_only_be_written(db, login):
    """A check-in's reply tells what the bit was, so like SETBIT it needs the right to read too."""
    user = login("~tenant:*", "%W~secret:*", "+@all")
    assert let_through(db, user, on("secret", SECONDARY_READS + SECONDARY_WRITES[:4])) == []


def test_store_needs_to_write_only_its_destination(login):
    assert login("%R~secret:*", "~tenant:*", "+@all")(f"SIGNIN.STORE secret:s:%F tenant:x DAYS {RANGE} 1 inf") == 1


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("rules", [["~*", "+@all", "-@write"], ["%R~*", "+@all"]], ids=" ".join)
def test_a_read_only_user(db, login, rules, way):
    user, before = login(*rules), db.snapshot()
    assert len(errors(user, map(tenants, WRITES), way)) == len(WRITES)
    assert db.snapshot() == before
    assert [WAYS[way](user, tenants(name)) for name in READS] == [WAYS[way](db, tenants(name)) for name in READS]


def test_a_read_only_user_cannot_write_a_plain_key(db, login):
    commands = ["SIGNIN.CHECKIN tenant:group DAY 0", "SIGNIN.CLEAR tenant:group 0 7"]
    assert let_through(db, login("~*", "+@all", "-@write"), commands) == []


@pytest.mark.parametrize("script", ["EVAL_RO", "#!lua flags=no-writes"])
def test_a_read_only_script_cannot_write(db, login, script):
    name, header = ("EVAL", script) if script.startswith("#") else (script, "")
    before = db.snapshot()
    for command in WRITES:
        assert "not allowed" in db.error(
            [name, f"{header}\nreturn redis.call(unpack(ARGV))", 0], *tenants(command).split()
        )
    assert db.snapshot() == before


@pytest.mark.parametrize("keys", ["~secret:*", "~*"])
def test_a_selector_for_other_commands_opens_nothing(db, login, keys):
    user = login("~tenant:*", "+@all", f"({keys} +ttl)")
    assert let_through(db, user, on("secret", SECONDARY)) == []


def test_a_selector_for_other_commands_does_not_make_readable_keys_writable(db, login):
    user = login("~tenant:*", "%R~secret:*", "+@all", "(~secret:* +expire)")
    assert let_through(db, user, on("secret", SECONDARY_WRITES)) == []


def test_a_selector_for_these_commands_is_enough(login):
    commands = " ".join(f"+signin.{name.lower()}" for name in ONE_USER | EVERYONE)
    assert errors(login(f"(~tenant:* +setbit {commands})"), on("tenant", SECONDARY)) == {}


def test_a_refusal_is_logged_with_the_real_key(db, login):
    login("~tenant:*", "+@all").error(on("secret", SECONDARY_WRITES)[0])
    (entry,) = db("ACL LOG")
    assert {"key", "secret:h:2:2025", "app"} <= set(entry)


def test_rules_that_change_between_multi_and_exec_apply(db, login):
    user, before = login("~*", "+@all"), db.snapshot()
    user.pipeline("MULTI", on("secret", SECONDARY_WRITES)[0])
    db("ACL SETUSER app resetkeys ~tenant:*")
    assert code(first_reply(user.ask("EXEC"))) == "NOPERM"
    assert db.snapshot() == before


def test_the_aof_and_a_replica_are_not_subject_to_rules(spawn, closing):
    server = spawn({"appendonly": "yes", "appendfsync": "always"})
    replica = closing(server.replica({"user": "default on nopass %R~* +@all"}))
    Session(server)(example("CHECKIN"))
    server.sync(replica)
    server.options["user"] = "default on nopass %R~* +@all"
    server.restart()
    assert [node.call("GETBIT", "s:2025-01-07", 1) for node in (server, replica)] == [1, 1]


@pytest.mark.parametrize("change", ["resetkeys ~s:%F", "resetkeys ~s:%F ~s:2020-01-* ~dest", "-@all +info"])
@pytest.mark.parametrize("read", ["report", "store"])
def test_a_long_read_ends_when_its_user_loses_the_right(server, db, rosters, read, change):
    db("ACL SETUSER admin on nopass ~* +@all")
    reply = interrupt(server, getattr(rosters, read), "AUTH admin any", f"ACL SETUSER default {change}")
    assert code(reply) == "NOPERM"
    assert Session(server, username="admin", password="any")("EXISTS dest") == 0


def test_a_long_store_needs_its_right_to_write_at_the_end(server, db, rosters):
    assert code(interrupt(server, rosters.store, "ACL SETUSER default resetkeys %R~*")) == "NOPERM"
    assert db("EXISTS dest") == 0


def test_a_long_read_keeps_the_user_that_sent_it(server, db, rosters):
    user = Session(server)
    db("ACL SETUSER app on nopass ~s:* +@all")
    db("ACL SETUSER admin on nopass ~* +@all")
    assert user.pipeline("AUTH app any", rosters.report, "AUTH admin any")[1] == rosters.answer
    db("COPY s:2020-01-01 group")
    assert code(user.pipeline("AUTH app any", f"{rosters.report} FILTER group", "AUTH admin any")[1]) == "NOPERM"


def test_deleting_the_user_of_a_long_read(server, db, endless, stat):
    db("ACL SETUSER app on nopass ~* +@all")
    Session(server, username="app", password="any").send(endless.report)
    wait_for(lambda: stat("jobs_running"), "the read to start")
    db.pipeline("ACL DELUSER app", "ACL SETUSER app on nopass ~* +@all")
    wait_until_idle(server)
    assert stat("jobs_aborted") == 1


@pytest.mark.parametrize(
    ("role", "allowed", "refused"),
    [
        ("an application", "CHECKIN sign:%F USER 1 ALSO sign:%u:%Y", "CLEAR sign:%F today today USER 1"),
        ("one tenant", f"CHECKIN {OWN} USER 1", f"CHECKIN {OWN} USER 1 ALSO sign:%F"),
        ("a dashboard", f"RETENTION sign:%F {RANGE}", "CHECKIN sign:%F USER 1"),
        (
            "a job that stores segments",
            f"STORE sign:%F segment:a DAYS {RANGE} 1 7",
            f"STORE sign:%F sign:a DAYS {RANGE} 1 7",
        ),
    ],
)
def test_the_rules_in_the_manual(db, login, role, allowed, refused):
    user = login(*re.search(rf"\| {role} \| `(.*)` \|", (ROOT / "docs/operations.md").read_text())[1].split())
    user(f"SIGNIN.{allowed}")
    assert let_through(db, user, [f"SIGNIN.{refused}"]) == []
