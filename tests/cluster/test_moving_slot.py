"""A slot that is held half-way between two primaries gives the right answer or TRYAGAIN."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.behaviour.examples import EVERYONE, ONE_USER
from tests.behaviour.reports import interrupt
from tests.cluster.calls import WEEK, LongReads, fill_week, tagged
from tests.faults.checks import code
from tests.harness import wait_for
from tests.harness.cluster import slot_of, tag_for
from tests.harness.moves import Move, node_id
from tests.support.session import Session

REPLICAS = 0
LONG_READS = ["report", "store", "batch of rosters", "batch of histories"]


@pytest.fixture
def tag(move):
    tag = tag_for(move.slots[0])
    fill_week(Session(move.source), tag)
    return tag


def asking(node, command):
    return Session(node).pipeline("ASKING", command)[1]


def key_count(move):
    return sum(node.call("CLUSTER", "COUNTKEYSINSLOT", move.slots[0]) for node in (move.source, move.target))


@pytest.mark.parametrize("name", ONE_USER | EVERYONE)
def test_a_call_waits_for_its_keys(server, move, tag, name):
    command, alone = tagged(name, tag), Session(server)
    fill_week(alone, tag)
    keys = key_count(move)
    move.begin()
    assert code(Session(move.source).ask(command)) == "ASK"
    assert code(asking(move.target, command)) == "TRYAGAIN"
    move.carry(*(f"s:{tag}:{day}" for day in WEEK[2:]))
    assert code(asking(move.target, command)) == "TRYAGAIN"
    assert key_count(move) == keys

    move.finish()
    assert code(Session(move.source).ask(command)) == "MOVED"
    assert Session(move.target)(command) == alone(command)


def test_keys_that_have_arrived_with_their_definition_are_served(move, tag):
    move.source.call("SIGNIN.DEFINE", f"s:{tag}:%F")
    move.begin()
    move.carry(f"s:{tag}:%F", f"s:{tag}:{WEEK[0]}")
    assert asking(move.target, f"SIGNIN.CHECKIN s:{tag}:%F DAY {WEEK[0]} USERS 2 1 50") == [0, 1]
    assert asking(move.target, f"SIGNIN.ACTIVE s:{tag}:%F {WEEK[0]} {WEEK[0]}") == 8
    move.finish()
    assert move.target.call("BITCOUNT", f"s:{tag}:{WEEK[0]}") == 8


@pytest.mark.parametrize("left_behind", ["d:@:%F", "d:@:%u:%Y"])
def test_a_definition_on_the_other_node_never_reads_as_none(move, tag, left_behind):
    source, pattern = Session(move.source), f"d:{tag}:%F"
    source(f"SIGNIN.DEFINE {pattern} BUCKET 1 10 FIRSTBIT 1 ALSO d:{tag}:%u:%Y")
    checkin = f"SIGNIN.CHECKIN {pattern} DAY {WEEK[0]} USER 11"
    source(checkin)
    move.begin()
    move.carry(*set(source("KEYS *")) - {left_behind.replace("@", tag)})
    script = ["EVAL", "return redis.call(unpack(ARGV))", 1, f"d:{tag}:{WEEK[0]}", *checkin.split()]
    assert code(source.ask(checkin)) in ("ASK", "TRYAGAIN")
    assert [code(asking(move.target, call)) for call in (checkin, script)] == ["TRYAGAIN"] * 2
    move.finish()
    assert Session(move.target)(checkin) == 0


@pytest.mark.parametrize(
    "command",
    [
        "SIGNIN.CHECKIN s:@:%F DAY 2025-01-06 USER 50 ALSO other:@:%F",
        "SIGNIN.CHECKIN s:@:%F DAY 2025-01-06 USER 50 ALSO new:@:%u:%Y",
        "SIGNIN.CHECKIN s:@:%F DAY 2025-01-06 USER 50 WITHSTREAK",
        "SIGNIN.CHECKIN named:@:%F DAY 2025-01-06 USER carol IDS ids:@",
        "SIGNIN.CLEAR s:@:%F 2025-01-06 2025-01-07 USER 1",
        "SIGNIN.STREAK s:@:%F DAY 2025-01-06 SINCE 2025-01-05 USER 1 EXCUSE other:@:%F",
        "SIGNIN.ACTIVE s:@:%F 2025-01-06 2025-01-06 FILTER s:@:2025-01-07",
        "SIGNIN.ACTIVE s:@:%F 2025-01-06 2025-01-06 EXCLUDE s:@:2025-01-07",
        "SIGNIN.RETENTION s:@:%F 2025-01-06 2025-01-06 AFTER 0 COHORT other:@:%F",
        "SIGNIN.STORE s:@:%F s:@:x DAYS 2025-01-06 2025-01-06 1 1",
    ],
)
def test_one_absent_key_stops_the_whole_call(move, tag, command):
    move.source.call("SIGNIN.DEFINE", f"s:{tag}:%F")
    arrived, keys = f"s:{tag}:{WEEK[0]}", key_count(move)
    move.begin()
    move.carry(arrived, f"s:{tag}:%F")
    assert code(asking(move.target, command.replace("@", tag))) == "TRYAGAIN"
    assert (asking(move.target, f"BITCOUNT {arrived}"), key_count(move)) == (7, keys)


def test_a_plain_key_is_served_where_it_is(move, tag):
    source, here, gone = Session(move.source), f"here:{tag}", f"gone:{tag}"
    source(f"SIGNIN.CHECKIN {here} DAY 0 ALSO {gone}")
    move.begin()
    move.carry(gone)
    assert source(f"SIGNIN.CHECKIN {here} DAY 1") == asking(move.target, f"SIGNIN.CHECKIN {gone} DAY 1") == 1
    assert code(source.ask(f"SIGNIN.CHECKIN {here} DAY 2 ALSO {gone}")) == "TRYAGAIN"
    assert code(source.ask(f"SIGNIN.STREAK {here} DAY 2 EXCUSE {gone}")) == "TRYAGAIN"
    move.finish()
    assert [Session(move.target)(f"SIGNIN.CALENDAR {key} 0 2") for key in (here, gone)] == [[0, 1], [0, 1]]


def test_transactions_and_scripts_are_guarded_too(move, tag):
    target, command, keys = Session(move.target), tagged("CHECKIN", tag), key_count(move)
    move.begin()
    assert code(target.pipeline("ASKING", "MULTI", command, "EXEC")[-1][0]) == "TRYAGAIN"
    name, pattern, *options = command.split()
    script = ["EVAL", f"return redis.call('{name}', KEYS[1], unpack(ARGV))", 1, pattern, *options]
    assert code(asking(move.target, script)) == "TRYAGAIN"
    assert key_count(move) == keys


def test_other_slots_are_not_disturbed(move, tag):
    move.begin()
    assert Session(move.source)("SIGNIN.CHECKIN s:{nothing}:%F DAY 2025-01-06 USER 1") == 1


def test_a_move_that_is_called_off_leaves_the_slot_working(move, tag):
    move.begin()
    assert code(asking(move.target, tagged("CHECKIN", tag))) == "TRYAGAIN"
    for node in (move.source, move.target):
        node.call("CLUSTER", "SETSLOT", move.slots[0], "STABLE")
    assert Session(move.source)(f"SIGNIN.CHECKIN s:{tag}:%F DAY 2025-02-01 USER 1") == 1


def test_a_cluster_client_retries_until_the_move_ends(move, tag):
    client, refused = move.cluster.client(), move.target.info("signin")["signin_tryagains"]
    client.RedisClusterRequestTTL = 10**9
    move.begin()
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(client.execute_command, "SIGNIN.CHECKIN", f"s:{tag}:%F", "DAY", WEEK[0], "USERS", 2, 1, 50)
        wait_for(lambda: move.target.info("signin")["signin_tryagains"] > refused, "a TRYAGAIN")
        move.finish()
        assert reply.result() == [0, 1]


@pytest.mark.parametrize("name", LONG_READS)
@pytest.mark.parametrize("whole", [False, True], ids=["some keys", "the whole slot"])
def test_keys_that_leave_during_a_long_read_end_it(move, name, whole):
    slot = move.slots[0]
    reads = LongReads(move.source, slot)
    move.target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", node_id(move.source))
    keys = move.source.call("CLUSTER", "GETKEYSINSLOT", slot, 1000) if whole else reads.keys
    steps = [f"CLUSTER SETSLOT {slot} MIGRATING {node_id(move.target)}", move.migrate_command(*keys)]
    steps += [f"CLUSTER SETSLOT {slot} NODE {node_id(move.target)}"] * whole
    assert code(interrupt(move.source, reads.commands[name], *steps)) == "TRYAGAIN"

    move.finish()
    assert move.target.call("EXISTS", reads.dest) == 0
    assert Session(move.target)(reads.commands[name]) == reads.answers[name]


@pytest.mark.parametrize("name", LONG_READS)
def test_a_long_read_on_the_importing_node(move, name):
    reads = LongReads(move.source, move.slots[0])
    move.source.call("SET", reads.dest, "old")
    move.begin()
    move.carry()
    reply = asking(move.target, reads.commands[name])
    assert reply == reads.answers[name] or code(reply) == "TRYAGAIN"
    move.finish()
    assert (move.target.call("STRLEN", reads.dest) == len("old")) == (name != "store" or code(reply) == "TRYAGAIN")


def test_without_the_guard_a_check_in_is_misread_and_lost(form, sabotaged):
    cluster, slot = form(2, 0, module=sabotaged), slot_of("b")
    move = Move(cluster, range(slot, slot + 1), *cluster.primaries)
    fill_week(Session(move.source), "{b}")
    move.begin()
    assert asking(move.target, f"SIGNIN.CHECKED s:{{b}}:%F DAY {WEEK[0]} USER 1") == 0
    assert asking(move.target, f"SIGNIN.CHECKIN s:{{b}}:%F DAY {WEEK[0]} USER 50") == 1
    move.finish()
    assert move.target.call("GETBIT", f"s:{{b}}:{WEEK[0]}", 50) == 0
