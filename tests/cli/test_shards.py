"""Shards of text IDs on a cluster answer as one roster of the same users does."""

import zlib

import pytest

from tests.cli.tool import FIRST_DAY, as_file, checkins, define, run, table
from tests.harness import Cluster, Server

SHARDS = 7
SHARDED = "app:{s%b}:%F"
USERS = [*(f"user-{number}" for number in range(400)), "007", "7", "张三", "18446744073709551615"]
PAIRS = checkins(4, USERS)
FREEZES = checkins(5, USERS[::7])
RANGE = "2025-01-06 2025-02-14"
LAST = "DAY 2025-02-14"


def shard_of(user):
    return zlib.crc32(user.encode()) % SHARDS


def fill(url, tag, split):
    """Defines and imports the check-ins, with `tag` in every key."""
    options = f"{split} --ids app{tag}:ids --week-start sun --rest sat --also u{tag}:%u:%Y --excuse ice{tag}:%F"
    define(url, f"app{tag}:%F", options)
    run(url, "import", "--key", f"app{tag}:%F", stdin=as_file(PAIRS))
    run(url, "import", "--key", f"ice{tag}:%F", stdin=as_file(FREEZES))
    table(url, f"app{tag}:%F", f"STORE keen{tag} DAYS {RANGE} 15 inf")


@pytest.fixture(scope="module")
def single():
    with Server() as server:
        fill(server.url, "", "")
        yield server


@pytest.fixture(scope="module")
def cluster():
    with Cluster(3) as cluster:
        fill(cluster.url, ":{s%b}", f"--shards {SHARDS}")
        yield cluster


@pytest.mark.parametrize(
    "query",
    [
        f"ACTIVE {RANGE} FILTER keen#",
        f"TREND {RANGE} BY week",
        f"RETENTION {RANGE} BY week NEW PERIODS 4",
        f"RETENTION {RANGE} COHORT ice#:%F",
        f"FUNNEL {RANGE} STEP ice#:%F ANYOF 1 keen#",
        f"TIERS {RANGE}",
        f"FREQUENCY {RANGE} EXCLUDE keen#",
        f"STREAKS {LAST}",
        f"LIFECYCLE {RANGE} BY week",
        f"SEGMENT DAYS {RANGE} 1 3",
        f"SEGMENT STREAK 2 inf {LAST} GAP 1 DAYS {RANGE} 1 inf IN ice#:%F",
        f"RANK USERS 5 007 7 张三 user-9 nobody {LAST} BY week MIN 2",
        f"RANK USERS 3 user-1 user-2 user-3 RANGE {RANGE} FILTER keen#",
    ],
)
def test_counts_are_those_of_one_roster(single, cluster, query):
    expected = table(single.url, "app:%F", query.replace("#", ""))
    assert expected
    assert table(cluster.url, SHARDED, query.replace("#", ":{s%b}")) == expected


def place_of(cluster, user):
    """The shard of a user, and their bit in it."""
    shard = shard_of(user)
    key = f"app:{{s{shard}}}:ids"
    client = cluster.client()
    return shard, client.execute_command("SIGNIN.ID", key, user, target_nodes=client.get_node_from_key(key))[0]


def test_a_scan_lists_everyone_by_shard_and_bit(cluster):
    listed = [row["user"] for row in table(cluster.url, SHARDED, f"SCAN DAYS {FIRST_DAY} 2025-01-08 1 inf COUNT 3")]
    expected = {user for user, day in PAIRS if (day - FIRST_DAY).days < 3}
    assert listed == sorted(expected, key=lambda user: place_of(cluster, user))


def test_top_has_the_same_streaks_and_breaks_ties_by_shard_and_bit(single, cluster):
    everyone = table(single.url, "app:%F", f"TOP 1000 {LAST}")
    everyone.sort(key=lambda row: (-row["streak"], place_of(cluster, row["user"])))
    tied_across_the_cut = next(n for n in range(20, 200) if everyone[n - 1]["streak"] == everyone[n]["streak"])
    for count in (tied_across_the_cut, 1000):
        assert table(cluster.url, SHARDED, f"TOP {count} {LAST}") == everyone[:count]


def test_a_report_has_the_same_figures(single, cluster):
    def figures(url, key):
        page = run(url, "report", "--key", key, "--output", "-").stdout.replace(key, "")
        # Users with the same streak may come in another order.
        return page[: page.index("user-")]

    assert figures(cluster.url, SHARDED) == figures(single.url, "app:%F")


def test_shards_need_no_definition(server):
    options = ["--key", SHARDED, "--shards", SHARDS, "--ids", "app:{s%b}:ids"]
    run(server.url, "import", *options, stdin=as_file([("ann", FIRST_DAY)]))
    # Only ann's shard has a record, from which the others' layout follows.
    assert shard_of("ann") != 0
    run(server.url, "import", "--key", SHARDED, stdin=as_file([("bob", FIRST_DAY)]))
    expected = [{"user": user, "streak": 1} for user in sorted(["ann", "bob"], key=shard_of)]
    assert table(server.url, SHARDED, f"TOP 5 DAY {FIRST_DAY}") == expected
    assert table(server.url, SHARDED, f"TOP 5 DAY {FIRST_DAY} IDS app:{{s%b}}:ids", "--shards", SHARDS) == expected
    assert ">ann<" in run(server.url, "report", *options, "--output", "-").stdout
