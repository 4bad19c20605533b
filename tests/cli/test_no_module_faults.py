"""Without the module a read takes many commands, and whatever happens between two of them, its answer is right."""

import random
import re
from datetime import timedelta
from pathlib import Path

import pytest

from tests.cli.tool import FIRST_DAY, REFUSED, UNREACHABLE, ask, load, rows, start
from tests.cli.tripwire import Tripwire
from tests.harness import Cluster
from tests.harness.cluster import slot_of
from tests.harness.moves import Move

KEY = "s:{b}:%F"
FIRST, SECOND = "s:{b}:2025-01-06", "s:{b}:2025-01-07"
ACTIVE = "ACTIVE 2025-01-06 2025-01-07"
# Each roster takes three windows, so the third GETRANGE comes when a part of each has been counted.
SIZE = 600_000
MIDWAY = 3


def fill(server):
    """Writes two rosters, and returns them as numbers."""
    bitmaps = [random.Random(seed).randbytes(SIZE) for seed in (1, 2)]
    for key, bitmap in zip((FIRST, SECOND), bitmaps, strict=True):
        server.call("SET", key, bitmap)
    return [int.from_bytes(bitmap) for bitmap in bitmaps]


@pytest.fixture
def plain(spawn):
    return spawn(module=None)


@pytest.mark.parametrize("returns", [False, True], ids=["deleted", "deleted, and as long again"])
def test_a_roster_that_vanishes_is_not_half_counted(plain, closing, returns):
    _, second = fill(plain)

    def vanish():
        plain.call("DEL", FIRST)
        if returns:
            plain.call("SETBIT", FIRST, 8 * SIZE - 1, 1)

    wire = closing(Tripwire(plain, "GETRANGE", MIDWAY, vanish))
    assert rows(wire.url, ACTIVE, key=KEY) == [{"users": (second | returns).bit_count()}]
    assert wire.tripped


def test_a_filter_that_is_replaced_is_not_half_used(plain, closing):
    """The new one is as long, and begins alike."""
    first, second = fill(plain)
    plain.call("SET", "paid:{b}", b"\xff" * SIZE)
    replacement = b"\xff" * 200_000 + b"\x0f" * (SIZE - 200_000)
    wire = closing(Tripwire(plain, "GETRANGE", 7, lambda: plain.call("SET", "paid:{b}", replacement)))
    expected = (first | second) & int.from_bytes(replacement)
    assert rows(wire.url, f"{ACTIVE} FILTER paid:{{b}}", key=KEY) == [{"users": expected.bit_count()}]
    assert wire.tripped


def test_check_ins_during_a_read_do_not_make_it_begin_again(plain, closing):
    first, second = fill(plain)
    wire = closing(Tripwire(plain, "GETRANGE", MIDWAY, lambda: plain.call("SETRANGE", FIRST, 0, b"\xff" * 100)))
    assert rows(wire.url, ACTIVE, key=KEY) == [{"users": (first | second).bit_count()}]
    assert wire.tripped


def test_a_server_that_dies_midway_is_an_error(plain, closing):
    fill(plain)
    wire = closing(Tripwire(plain, "GETRANGE", MIDWAY, plain.kill))
    assert ask(wire.url, ACTIVE, "--retry-for", 0, key=KEY, code=UNREACHABLE).stdout == ""
    assert wire.tripped


@pytest.mark.parametrize("finishes", [False, True], ids=["half moved", "moved"])
def test_a_slot_that_moves_midway_is_followed(closing, finishes):
    cluster = closing(Cluster(2, module=None))
    slot = slot_of("b")
    source = cluster.owner(slot)
    move = Move(cluster, range(slot, slot + 1), source, next(node for node in cluster.nodes if node is not source))
    first, second = fill(source)

    def move_slot():
        source.call("CONFIG", "SET", "cluster-announce-port", 0)
        move.begin()
        move.finish() if finishes else move.carry(FIRST)

    wire = closing(Tripwire(source, "GETRANGE", MIDWAY, move_slot))
    source.call("CONFIG", "SET", "cluster-announce-port", wire.port)
    assert rows(wire.url, ACTIVE, key=KEY) == [{"users": (first | second).bit_count()}]
    assert wire.tripped
    assert "cmdstat_getrange" in move.target.info("commandstats")


def test_a_map_that_grows_on_a_replica_is_not_taken_for_damaged(server, closing):
    replica = closing(server.replica(module=None))
    load(server.url, [("ann", FIRST_DAY)], "--ids", "s:{b}:ids", key=KEY)
    server.sync(replica)

    def grow():
        server.call("SIGNIN.CHECKIN", KEY, "USER", "bob", "DAY", str(FIRST_DAY + timedelta(1)), "IDS", "s:{b}:ids")
        server.sync(replica)

    # The first GETRANGE is for the map's head.
    wire = closing(Tripwire(replica, "GETRANGE", 2, grow))
    assert rows(wire.url, f"TOP 5 DAY {FIRST_DAY}", key=KEY) == [{"user": "ann", "streak": 1}]
    assert wire.tripped


def test_of_two_imports_with_different_layouts_only_one_writes(plain, closing):
    def other_import():
        load(plain.url, [(1, FIRST_DAY)], "--origin", "2025-01-01", key="u:%u")

    wire = closing(Tripwire(plain, "HSETNX", 1, other_import))
    error = load(wire.url, [(2, FIRST_DAY)], "--origin", "2024-01-01", key="u:%u", code=REFUSED).stderr
    assert "was written with ORIGIN 2025-01-01" in error
    assert sorted(plain.call("KEYS", "*")) == ["u:%u", "u:1"]


def test_a_store_whose_draft_is_evicted_begins_again(plain, closing):
    first, second = fill(plain)
    wire = closing(Tripwire(plain, "SETRANGE", 2, lambda: plain.call("DEL", *plain.call("KEYS", "*@draft*"))))
    rows(wire.url, "STORE both:{b} DAYS 2025-01-06 2025-01-07 2 2", key=KEY)
    assert wire.tripped
    assert plain.call("BITCOUNT", "both:{b}") == (first & second).bit_count()
    assert plain.call("DBSIZE") == 3


def test_memory_does_not_grow_with_the_rosters(plain, closing):
    """These rosters have 120 MB."""
    for day in range(3):
        plain.call("SETBIT", f"{FIRST_DAY + timedelta(day):{KEY}}", 320_000_000 + day, 1)
    peak_kilobytes = 0

    def note_peak():
        nonlocal peak_kilobytes
        peak_kilobytes = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])

    # By then, nearly all of them have been read.
    wire = closing(Tripwire(plain, "GETRANGE", 450, note_peak))
    with start(wire.url, "query", "ACTIVE", KEY, "2025-01-01", "2025-01-31") as process:
        answer = process.stdout.read()
    assert answer.split()[-1] == "3"
    assert 0 < peak_kilobytes < 60_000
