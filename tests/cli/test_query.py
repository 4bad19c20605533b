"""Buckets on a cluster answer exactly as one roster of the same users does."""

import pytest

from tests.behaviour.examples import COUNTING
from tests.cli.tool import (
    BUCKET_SIZE,
    BUCKETED,
    FIRST_DAY,
    REFUSED,
    ROSTER,
    UNREACHABLE,
    USAGE,
    ask,
    checkins,
    define,
    load,
    rows,
    run,
)
from tests.harness import Cluster, Server

# Bucket 7 is empty, bucket 9 has users only in the FILTER, and one bucket lies far out.
PAIRS = checkins(2, [*range(700), *range(800, 900), *range(50_000, 50_050)])
FREEZES = checkins(3, range(0, 900, 7))
BITMAPS = {"paid": range(0, 1000, 3), "bots": range(0, 700, 11)}
RANGE = "2025-01-06 2025-02-14"
LAST = "DAY 2025-02-14"

QUERIES = [
    f"ACTIVE {RANGE}",
    f"ACTIVE {RANGE} FILTER paid# EXCLUDE bots#",
    f"TREND {RANGE} WINDOW 7",
    f"TREND {RANGE} BY week WEEKSTART sun",
    f"RETENTION {RANGE} AFTER 1,2-7,30+ UNTIL 2025-02-14",
    f"RETENTION {RANGE} BY week NEW PERIODS 6 UNTIL 2025-02-10",
    f"RETENTION {RANGE} COHORT ice#:%F",
    f"TIERS {RANGE}",
    f"TIERS {RANGE} FILTER paid# LEVELS some:2,many:20",
    f"FREQUENCY {RANGE}",
    f"STREAKS {LAST} REST sun EXCUSE ice#:%F",
    f"TOP 25 {LAST}",
    f"TOP 10000 {LAST} SINCE 2025-02-12 GRACE",
    f"TOP 25 RANGE {RANGE}",
    f"STREAKS {LAST} BY week MIN 3 GAP 1 EXCUSE ice#:%F",
    f"RANK USER 850 RANGE {RANGE}",
    f"RANK USERS 7 3 850 699 3 50010 750 33 RANGE {RANGE} FILTER paid# EXCLUDE bots#",
    f"RANK USERS 4 1 250 50049 999999 {LAST} GAP 2 EXCUSE ice#:%F",
    f"SCAN STREAK 3 inf {LAST} GRACE DAYS {RANGE} 1 inf IN ice#:%F",
    f"LIFECYCLE {RANGE} BY week",
    f"SEGMENT DAYS {RANGE} 0 3 FILTER paid#",
    f"FUNNEL {RANGE} STEP ice#:%F STEP ice#:%F WITHIN 2 ANYOF 2 paid# bots#",
    f"SCAN DAYS {RANGE} 5 inf COUNT 7",
    f"SCAN 0 DAYS {RANGE} 0 0 FILTER paid#",
]


@pytest.fixture(scope="module")
def single():
    with Server() as server:
        load(server.url, PAIRS)
        load(server.url, FREEZES, key="ice:%F")
        for name, users in BITMAPS.items():
            for user in users:
                server.call("SETBIT", name, user, 1)
        yield server


@pytest.fixture(scope="module")
def cluster():
    with Cluster(3, replicas=1) as cluster:
        load(cluster.url, PAIRS, key=BUCKETED)
        load(cluster.url, FREEZES, key="ice:{b%b}:%F")
        client = cluster.client()
        for name, users in BITMAPS.items():
            for user in users:
                client.setbit(f"{name}:{{b{user // BUCKET_SIZE}}}", user % BUCKET_SIZE, 1)
        for primary, replica in zip(cluster.primaries, cluster.replicas, strict=True):
            primary.sync(replica)
        yield cluster


def merged(cluster, query, *options):
    return rows(cluster.url, query.replace("#", ":{b%b}"), *options, key=BUCKETED)


def merged_at(url, *options):
    return rows(url, f"ACTIVE {RANGE}", *options, key=BUCKETED)


def calls(servers, command):
    return [server.info("commandstats").get(f"cmdstat_signin.{command}", {}).get("calls", 0) for server in servers]


@pytest.mark.parametrize("query", QUERIES)
def test_merged_replies_are_exact(single, cluster, query):
    expected = rows(single.url, query.replace("#", ""))
    assert expected
    assert merged(cluster, query) == expected


@pytest.mark.parametrize("query", [query for query in QUERIES if query.split()[0] in COUNTING])
def test_split_is_a_column_before_the_rows_that_each_key_gives_as_a_filter(single, cluster, query):
    expected = [
        {"split": f"{name}:{{b%b}}", **row}
        for name in BITMAPS
        for row in rows(single.url, f"{query} FILTER {name}".replace("#", ""))
    ]
    answer = merged(cluster, f"{query} SPLIT 2 paid# bots#")
    assert answer == expected
    assert list(answer[0]) == list(expected[0])


def test_rows_hold_what_plain_sets_give(cluster):
    users = sorted({user for user, _ in PAIRS})
    first, second = ({user for user, day in PAIRS if (day - FIRST_DAY).days == n} for n in (0, 1))
    assert merged(cluster, f"signin.active {RANGE}") == [{"users": len(users)}]
    assert merged(cluster, f"SCAN DAYS {RANGE} 1 inf") == [{"user": str(user)} for user in users]
    assert merged(cluster, f"RETENTION {FIRST_DAY} {FIRST_DAY} AFTER 1,2+ UNTIL 2025-01-07") == [
        {"cohort": "2025-01-06", "users": len(first), "after_1": len(first & second), "after_2+": None}
    ]


def test_a_rank_is_a_place_on_the_board(cluster):
    board = merged(cluster, f"TOP 10000 RANGE {RANGE}")
    user, days = board[500]["user"], board[500]["days"]
    rank = 1 + sum(row["days"] > days for row in board)
    expected = {"user": user, "rank": rank, "score": days, "ranked": len(board)}
    assert merged(cluster, f"RANK USER {user} RANGE {RANGE}") == [expected]


def test_a_bucket_without_the_definition_gets_only_the_defaults_that_apply(server):
    define(server.url, BUCKETED, f"--bucket-size {BUCKET_SIZE} --rest tue --gap 1")
    for day in ("2025-01-06", "2025-01-09"):
        server.call("SETBIT", f"sign:{{b1}}:{day.replace('-', '')}", 5, 1)
    for query, answer in {
        "TOP 1 DAY 2025-01-09": {"user": "105", "streak": 2},
        "TOP 1 DAY 2025-01-13 BY week": {"user": "105", "streak": 1},
        f"TOP 1 RANGE {RANGE}": {"user": "105", "days": 2},
        "RANK USER 105 DAY 2025-01-09": {"user": "105", "rank": 1, "score": 2, "ranked": 1},
        "SEGMENT STREAK 2 2 DAY 2025-01-09": {"users": 1},
        f"SEGMENT DAYS {RANGE} 2 2": {"users": 1},
    }.items():
        assert merged(server, query) == [answer], query


def test_store_writes_each_bucket_and_clears_stale_ones(single, cluster):
    cluster.client().setbit("fans:{b77}", 1, 1)
    count = rows(single.url, f"SEGMENT DAYS {RANGE} 20 inf")
    assert merged(cluster, f"STORE fans# DAYS {RANGE} 20 inf") == count
    assert merged(cluster, f"SEGMENT DAYS {RANGE} 0 inf FILTER fans#") == count
    assert not cluster.client().exists("fans:{b77}")


def test_replicas_answer_instead_of_primaries(single, cluster):
    before = calls(cluster.primaries, "frequency")
    assert merged(cluster, f"FREQUENCY {RANGE}", "--replicas") == rows(single.url, f"FREQUENCY {RANGE}")
    assert calls(cluster.primaries, "frequency") == before
    assert all(calls(cluster.replicas, "frequency"))


def test_a_single_servers_replica(server, closing):
    load(server.url, [(1, FIRST_DAY), (500, FIRST_DAY)], key=BUCKETED)
    assert "no replica" in ask(server.url, f"ACTIVE {RANGE}", "--replicas", "--retry-for", 0, code=UNREACHABLE).stderr
    replica = closing(server.replica())
    for url in (server.url, replica.url):
        assert merged_at(url, "--replicas") == [{"users": 2}]
    assert calls([server, replica], "active") == [0, 4]


def test_a_count_of_buckets_replaces_the_search_and_is_checked(server):
    load(server.url, [(1, FIRST_DAY), (150, FIRST_DAY)], key=BUCKETED)
    server.call("CONFIG", "RESETSTAT")
    assert merged_at(server.url, "--buckets", 2) == [{"users": 2}]
    assert "cmdstat_scan" not in server.info("commandstats")
    assert "too few" in ask(server.url, f"ACTIVE {RANGE}", "--buckets", 1, key=BUCKETED, code=USAGE).stderr


def test_nodes_that_disagree_about_the_day_are_an_error(single, cluster):
    cluster.primaries[1].call("CONFIG", "SET", "signin.timezone", "Asia/Shanghai")
    try:
        assert "signin.timezone" in ask(cluster.url, f"ACTIVE {RANGE}", key=BUCKETED, code=REFUSED).stderr
        assert merged(cluster, f"ACTIVE {RANGE} TZ UTC") == rows(single.url, f"ACTIVE {RANGE}")
    finally:
        cluster.primaries[1].call("CONFIG", "SET", "signin.timezone", "")


@pytest.mark.parametrize(
    ("key", "query", "code", "cause"),
    [
        (BUCKETED, f"ACTIVE {RANGE} FILTER paid", USAGE, "needs %b"),
        (BUCKETED, f"ACTIVE {RANGE} SPLIT 2 paid:{{b%b}} bots", USAGE, "'bots' needs %b"),
        (BUCKETED, f"FUNNEL {RANGE} STEP ice:%F", USAGE, "'ice:%F' needs %b"),
        (BUCKETED, f"ACTIVE {RANGE} BUCKET 1 100", USAGE, "no BUCKET"),
        (BUCKETED, f"SEGMENT DAYS {RANGE} 1 2 IN ice:%F", USAGE, "needs %b"),
        (BUCKETED, f"RANK {LAST}", USAGE, "USER id"),
        (BUCKETED, "RANK USER ann", USAGE, "not a whole number"),
        (BUCKETED, f"RANK USER 1 RANGE {RANGE} GRACE", REFUSED, "GRACE"),
        (BUCKETED, "ACTIVE today", USAGE, "more arguments"),
        (BUCKETED, "ACTIVE today someday", REFUSED, "'someday' is not a day"),
        ("sing:{b%b}:%Y%m%d", f"ACTIVE {RANGE}", USAGE, "no key matches"),
        ("u:{b%b}:%Y", f"ACTIVE {RANGE}", USAGE, "not a roster"),
        ("sign:%Y%m%d", f"ACTIVE {RANGE}", REFUSED, "hash tag"),
    ],
)
def test_mistakes(cluster, key, query, code, cause):
    result = ask(cluster.url, query, key=key, code=code)
    assert cause in result.stderr
    assert result.stdout == ""


def test_a_negative_offset_is_not_a_flag(server):
    load(server.url, [(1, FIRST_DAY)])
    # At this moment it is still the first day in the west, and the next one in UTC.
    command = ["query", "ACTIVE", ROSTER, "2025-01-07T01:00:00Z", "2025-01-07T01:00:00Z"]
    for zone, users in {"-05:00": 1, "-5": 1, "-0500": 1, "+00:00": 0}.items():
        assert run(server.url, *command, "tz", zone, "--format", "csv").stdout == f"users\n{users}\n"


def test_no_cell_of_a_csv_file_begins_a_formula(server):
    users = {"x;=1+1": "x;'=1+1", "＝1+1": "'＝1+1", "\0=1+1": "'\0=1+1", "x\t@A1": "x\t'@A1"}
    server.call("SIGNIN.CHECKIN", "s:%F", "USERS", len(users), *users, "IDS", "ids", "DAY", str(FIRST_DAY))
    printed = ask(server.url, f"SCAN DAYS {RANGE} 1 inf IDS ids", "--format", "csv", key="s:%F").stdout
    assert printed.splitlines() == ["user", *users.values()]


def test_text_stays_text_in_every_format(server):
    users = ["=1+1", 'a,"b"', "007", "10200000000000001", "\x1b[2J"]
    for user in users:
        server.call("SIGNIN.CHECKIN", "s:%F", "USER", user, "IDS", "ids", "DAY", str(FIRST_DAY))
    query = f"TOP 9 DAY {FIRST_DAY} IDS ids"

    def lines(form):
        return ask(server.url, query, "--format", form, key="s:%F").stdout.splitlines()

    assert rows(server.url, query, key="s:%F") == [{"user": user, "streak": 1} for user in users]
    assert lines("csv")[:5] == ["user,streak", "'=1+1,1", '"a,""b""",1', "'007,1", "'10200000000000001,1"]
    assert lines("raw-csv")[1:5] == ["=1+1,1", '"a,""b""",1', "007,1", "10200000000000001,1"]
    assert lines("table")[::5] == ["user               streak", "\\u{1b}[2J               1"]
