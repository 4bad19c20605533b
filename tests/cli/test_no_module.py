"""On a server without the module, the tool gives the answers and leaves the bytes that the module would."""

import os
import random
import re
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.cli.tool import (
    BUCKETED,
    FIRST_DAY,
    NO_MODULE,
    REFUSED,
    ROSTER,
    USAGE,
    ask,
    checkins,
    define,
    load,
    rows,
    run,
    table,
)
from tests.harness import Cluster, Server
from tests.support import id_maps
from tests.support.clock import noon_zone

PAIRS = checkins(11, users=range(300), days=24)
RANGE = "2025-01-08 2025-01-29"
QUERIES = [
    f"ACTIVE {RANGE}",
    f"TREND {RANGE} WINDOW 7",
    f"RETENTION {RANGE} NEW AFTER 1,2-5,7",
    f"LIFECYCLE {RANGE} BY week",
    f"TIERS {RANGE}",
    f"FREQUENCY {RANGE}",
    "STREAKS DAY 2025-01-27 REST sun",
    "TOP 25 DAY 2025-01-27 GRACE",
    f"SEGMENT DAYS {RANGE} 3 9",
    f"SCAN DAYS {RANGE} 15 inf COUNT 40",
    "STREAKS DAY 2025-01-27 BY week MIN 3 GAP 1",
    f"TOP 9 RANGE {RANGE}",
]
# Each layout's key, the options that define it, and the text of a user.
LAYOUTS = {
    "roster": (ROSTER, "--tz Asia/Shanghai --week-start sun", str),
    "buckets": (BUCKETED, "--bucket-size 100", str),
    "map": ("app:%F", "--ids app:ids", id_maps.user),
    "shards": ("app:{s%b}:%F", "--ids app:{s%b}:ids --shards 3", id_maps.user),
}


def contents(*servers):
    """Each key's value and the time at which it expires."""
    found = {}
    for server in servers:
        client = server.client(decode_responses=False)
        for kind, read in [("string", "GET"), ("hash", "HGETALL")]:
            keys = list(client.scan_iter(count=1000, _type=kind))
            pipeline = client.pipeline(transaction=False)
            for key in keys:
                pipeline.execute_command(read, key).execute_command("PEXPIRETIME", key)
            replies = pipeline.execute()
            found |= dict(zip(keys, zip(replies[::2], replies[1::2], strict=True), strict=True))
    return found


@pytest.fixture
def plain(spawn):
    return spawn(module=None)


@pytest.fixture(scope="module")
def twins():
    """A server with the module and data in each of LAYOUTS, and its replica without the module."""
    with ExitStack() as stack:
        primary = stack.enter_context(Server())
        replica = stack.enter_context(primary.replica(module=None))
        for key, options, text in LAYOUTS.values():
            define(primary.url, key, options)
            run(primary.url, "import", "--key", key, stdin="".join(f"{text(user)},{day}\n" for user, day in PAIRS))
        for user in (3, 4, 77):
            primary.call("SIGNIN.FORGET", "app:%F", "USER", id_maps.user(user))
        primary.sync(replica)
        yield primary, replica


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_query_has_the_modules_answer(twins, layout):
    key = LAYOUTS[layout][0]
    for query in QUERIES:
        expected, found = (table(server.url, key, query) for server in twins)
        assert expected
        assert found == expected, query


@pytest.mark.parametrize("layout", LAYOUTS)
def test_ranks_funnels_and_splits_have_the_modules_answer(twins, layout):
    """The rosters of single days serve as bitmaps of users. The batch is more than one loan of rosters takes."""
    key, _, text = LAYOUTS[layout]
    one, other = (
        key.replace("%F", day).replace("%Y%m%d", day.replace("-", "")) for day in ("2025-01-20", "2025-01-21")
    )
    users = f"USERS 200 {' '.join(text(user) for user in range(200, 400))}"
    for query in [
        f"RANK {users} DAY 2025-01-27 GAP 1 FILTER {one}",
        f"RANK USER {text(5)} RANGE {RANGE}",
        f"FUNNEL {RANGE} STEP {key} STEP {key} WITHIN 3 SPLIT 2 {one} {other}",
        f"STREAKS DAY 2025-01-27 SPLIT 2 {one} {other}",
        f"TREND {RANGE} ANYOF 2 {one} {other}",
    ]:
        expected, found = (table(server.url, key, query) for server in twins)
        assert found == expected, query


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_export_has_the_same_rows(twins, layout):
    expected, found = (run(server.url, "export", "--key", LAYOUTS[layout][0]).stdout for server in twins)
    assert found == expected
    assert len(found.splitlines()) > len(PAIRS) - 100


def test_users_are_listed_without_fetching_the_maps_index(server, closing):
    """A user's part of the index is any of them, so each page of a large map would fetch them all."""
    replica = closing(server.replica(module=None))
    users = [id_maps.identifier(index) for index in range(9000)]
    load(server.url, [(user, FIRST_DAY) for user in users], "--ids", "sign:ids")
    server.call("DEL", *server.call("KEYS", "sign:ids@*index*"))
    server.sync(replica)
    assert run(replica.url, "export", "--key", ROSTER).stdout.splitlines()[1:] == [
        f"{user},{FIRST_DAY}" for user in users
    ]


def test_the_report_is_the_same_page(twins):
    expected, found = (run(server.url, "report", "--key", "app:{s%b}:%F", "-o", "-").stdout for server in twins)
    assert found == expected


@pytest.mark.parametrize("seed", [1, 2])
def test_long_and_ragged_rosters_are_read_in_windows(server, plain, seed):
    """Rosters end anywhere, some are missing, and the longest take several windows."""
    chance = random.Random(seed)
    sizes = [0, 1, 63, 4096, 131_072, 262_145, 300_000, 600_001]
    bitmaps = {f"{FIRST_DAY + timedelta(day):{ROSTER}}": chance.choice(sizes) for day in range(6)}
    for key, size in {**bitmaps, "sign:20250112": 540_000, "paid": 530_000, "bots": 270_000}.items():
        bitmap = chance.randbytes(size)
        for each in (server, plain) if size else ():
            each.call("SET", key, bitmap)
    days = "2025-01-06 2025-01-12"
    for query in [
        f"ACTIVE {days} FILTER paid EXCLUDE bots",
        f"RETENTION {days} NEW AFTER 1,2",
        "TOP 5 DAY 2025-01-12 REST tue,thu",
        f"RANK USERS 150 {' '.join(map(str, chance.sample(range(5_000_000), 150)))} RANGE {days} FILTER paid",
        f"STORE kept DAYS {days} 1 2 EXCLUDE bots",
        f"STORE paid DAYS {days} 1 inf FILTER paid",
    ]:
        assert rows(plain.url, query) == rows(server.url, query), query
    assert len(plain.client(decode_responses=False).get("kept")) > 262_144
    assert contents(plain) == contents(server)


def test_a_scan_goes_on_in_later_windows(server, plain):
    users = sorted(random.Random(3).sample(range(6_000_000), 30))
    for each in (server, plain):
        load(each.url, [(user, FIRST_DAY) for user in users])
    assert rows(plain.url, f"SCAN DAYS {FIRST_DAY} {FIRST_DAY} 1 1 COUNT 7") == [{"user": f"{n}"} for n in users]
    assert contents(plain) == contents(server)


def test_store_expires_and_clears(plain):
    load(plain.url, [(7, FIRST_DAY), (3_000_000, FIRST_DAY + timedelta(1))])
    for day in (FIRST_DAY, FIRST_DAY + timedelta(1)):
        assert rows(plain.url, f"STORE fans DAYS {day} {day} 1 1 EX 500") == [{"users": 1}]
        assert 0 < plain.call("TTL", "fans") <= 500
    assert rows(plain.url, "STORE fans DAYS 2025-01-06 2025-01-07 2 2") == [{"users": 0}]
    assert sorted(plain.call("KEYS", "*")) == ["sign:20250106", "sign:20250107"]


def test_a_map_of_format_1_lists_its_users(plain):
    id_maps.load_released(plain)
    found = table(plain.url, id_maps.ROSTERS, f"SCAN DAYS 2025-01-08 2025-01-08 1 1 IDS {id_maps.MAP}")
    assert [row["user"] for row in found] == [id_maps.user(index) for index in range(0, id_maps.RELEASED_USERS, 5)]


@pytest.mark.parametrize(
    ("key", "options"),
    [
        (ROSTER, ""),
        (BUCKETED, ""),
        ("u:%u:%Y%m", "--first-bit 1"),
        ("u:%u:%Y", ""),
        ("u:%u", "--origin 2024-12-30"),
        (BUCKETED, "--also u:{b%b}:%u:%Y --first-bit 1"),
    ],
)
def test_an_import_leaves_the_same_bytes_and_guards(server, plain, key, options):
    """The second file repeats rows of the first and of itself, and has runs of one user's rows."""
    for pairs in (PAIRS[:500], sorted(PAIRS[300:900]) + PAIRS[850:1000]):
        expected, found = (load(each.url, pairs, *options.split(), key=key).stdout for each in (server, plain))
        assert found.splitlines()[1:] == expected.splitlines()[1:]
    assert "250 already there" in found
    assert contents(plain) == contents(server)


@pytest.mark.parametrize("key", ["app:%F", "app:%u:%Y%m"])
def test_a_definition_with_keep_and_also_holds(server, plain, key):
    today = datetime.now(UTC).date()
    pairs = [(user * 900, today - timedelta(back)) for user in range(20) for back in range(0, 70, user % 4 + 1)]
    summaries = []
    for each in (server, plain):
        defined = define(each.url, key, f"--tz {noon_zone()} --keep 10 --also all:%u:%Y").stdout
        load(each.url, pairs[::2], key=key)
        summaries.append([defined, *load(each.url, pairs, key=key).stdout.splitlines()[1:]])
    assert summaries[0] == summaries[1]
    assert contents(plain) == contents(server)
    assert any(expiry > 0 for _, expiry in contents(plain).values())


def test_refusals_are_the_modules(server, plain):
    def refusals(each):
        each.call("HSET", "sign:20250107", "a", "b")
        each.call("SET", "bad:%F", "text")
        # A roster that was allocated ahead, with a user just outside a bucket of 100.
        each.call("SETRANGE", "wide:{b0}:20250106", 20_000, "\0")
        each.call("SETBIT", "wide:{b0}:20250106", 900, 1)
        load(each.url, [(1, FIRST_DAY)], "--first-bit", 1, key="u:%u:%Y")
        return [
            ask(each.url, "ACTIVE 2025-01-06 2025-01-07", code=REFUSED).stderr,
            ask(each.url, "ACTIVE 2025-01-06 2025-01-07", key="bad:%F", code=REFUSED).stderr,
            ask(each.url, "ACTIVE 2025-01-06 2025-01-06", key="wide:{b%b}:%Y%m%d", code=REFUSED).stderr,
            ask(each.url, "TOP 1 DAY 2025-01-06 IDS none", key="wide:{b0}:%Y%m%d", code=USAGE).stderr,
            load(each.url, [(1, FIRST_DAY + timedelta(1))], code=REFUSED).stderr,
            load(each.url, [(1 << 28, FIRST_DAY)], "--allow-sparse", code=REFUSED).stderr,
            load(each.url, [(1, FIRST_DAY)], "--first-bit", 0, key="u:%u:%Y", code=USAGE).stderr,
        ]

    assert refusals(plain) == refusals(server)
    assert contents(plain) == contents(server)


def test_an_id_map_is_not_written(plain):
    for options in ([], ["--dry-run"]):
        error = load(plain.url, [("ann", FIRST_DAY)], "--ids", "sign:ids", *options, code=NO_MODULE).stderr
        assert "ID map 'sign:ids' needs the signin module" in error
    assert plain.call("DBSIZE") == 0


def test_the_zone_is_the_definitions_or_the_given_one(plain):
    late = "user,time\n1,2025-01-06T23:30:00Z\n"
    load(plain.url, late, key="utc:%F")
    load(plain.url, late, "--tz", "+08:00", key="given:%F")
    define(plain.url, "defined:%F", "--tz Asia/Shanghai")
    load(plain.url, late, key="defined:%F")
    assert sorted(plain.call("KEYS", "*2025*")) == ["defined:2025-01-07", "given:2025-01-07", "utc:2025-01-06"]


def test_a_plain_replica_is_read_with_its_primarys_settings(server, closing):
    replica = closing(server.replica(module=None))
    server.call("CONFIG", "SET", "signin.week-start", "wed")
    load(server.url, PAIRS[:300])
    server.sync(replica)
    weeks = rows(server.url, f"TREND {RANGE} BY week", "--replicas")
    assert "cmdstat_getrange" in replica.info("commandstats")
    assert weeks == rows(server.url, f"TREND {RANGE} BY week")


def test_a_cluster_and_its_replicas(server, closing):
    cluster = closing(Cluster(2, 1, module=None))
    for url in (server.url, cluster.url):
        define(url, BUCKETED, "--bucket-size 100 --buckets 3 --also u:{b%b}:%u:%Y")
        load(url, PAIRS, key=BUCKETED)
        load(url, sorted(PAIRS)[:200], key="own:{%u}:%Y%m")
    assert contents(*cluster.primaries) == contents(server)
    for query in QUERIES[2::3]:
        expected = rows(server.url, query, key=BUCKETED)
        assert rows(cluster.url, query, key=BUCKETED) == expected
        assert rows(cluster.url, query, "--replicas", key=BUCKETED) == expected


def test_a_cluster_whose_nodes_differ_is_an_error(closing):
    cluster = closing(Cluster(2))
    cluster.nodes[1].module = None
    cluster.nodes[1].restart()
    assert "load it on all nodes" in ask(cluster.url, QUERIES[0], "--buckets", 9, key=BUCKETED, code=NO_MODULE).stderr


def test_a_login_needs_only_the_commands_that_are_documented(plain):
    for user, commands in [("reader", "+hlen +hget +strlen +getrange"), ("writer", "+hlen +hget +strlen +bitfield")]:
        plain.call("ACL", "SETUSER", user, "on", ">secret", "~sign:*", *commands.split())
    reader, writer = (plain.url.replace("//", f"//{user}:secret@") for user in ("reader", "writer"))
    assert "NOPERM" in load(reader, PAIRS[:50], code=REFUSED).stderr
    load(writer, PAIRS[:50])
    assert rows(reader, "ACTIVE 2024-01-01 2025-12-31") == [{"users": len({user for user, _ in PAIRS[:50]})}]
    assert re.search("NOPERM.*'paid'", ask(reader, f"ACTIVE {RANGE} FILTER paid", code=REFUSED).stderr)


@pytest.mark.parametrize("binary", [path for path in os.environ.get("SIGNIN_OLD_SERVERS", "").split(":") if path])
def test_servers_too_old_for_the_module(spawn, binary):
    old = spawn({"enable-debug-command": None, "enable-module-command": None}, binary=Path(binary), module=None)
    define(old.url, ROSTER, "--keep 30000")
    load(old.url, PAIRS[:50])
    assert rows(old.url, "ACTIVE 2025-01-01 2025-12-31") == [{"users": len({user for user, _ in PAIRS[:50]})}]
