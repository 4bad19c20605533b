"""Sixteen buckets on three primaries with replicas, through redis-py's cluster client."""

import random
import shlex
from collections import Counter
from functools import reduce

import pytest
from redis.cluster import LoadBalancingStrategy

from tests.behaviour.examples import ARGUMENTS
from tests.cluster.calls import fill_week, tagged
from tests.cluster.conftest import PATIENT
from tests.faults.checks import assert_healthy
from tests.harness import Cluster, Server
from tests.harness.cluster import slot_of
from tests.support.session import Session, fields

BUCKETS, SIZE = 16, 1003
DAYS = [f"2025-01-{day:02}" for day in range(1, 29)]
RANGE = f"{DAYS[0]} {DAYS[-1]}"
REGULARS = f"DAYS {RANGE} 14 inf DAYS {DAYS[-1]} {DAYS[-1]} 0 0"


@pytest.fixture(scope="module")
def cluster():
    with Cluster(3, 1, PATIENT) as cluster:
        yield cluster
        for node in cluster.nodes:
            assert_healthy(node)


@pytest.fixture(scope="module")
def whole(cluster):
    """One server that has had the same check-ins as the cluster's buckets."""
    rng, client = random.Random(5), cluster.client()
    keenness = {user: rng.random() for user in rng.sample(range(BUCKETS * SIZE), 3000)}
    keenness |= {edge: 0.9 for bucket in range(BUCKETS) for edge in (bucket * SIZE, (bucket + 1) * SIZE - 1)}
    homes = {user: fields(client.execute_command("SIGNIN.BUCKET", "s:{b%b}:%F", user, SIZE)) for user in keenness}
    with Server() as server:
        db = Session(server)
        for day in DAYS:
            present = [user for user, chance in keenness.items() if rng.random() < chance]
            db(f"SIGNIN.CHECKIN s:%F DAY {day} USERS", len(present), *present)
            for key, bucket in {(homes[user]["key"], homes[user]["bucket"]) for user in present}:
                users = [user for user in present if homes[user]["key"] == key]
                options = ["DAY", day, "BUCKET", bucket, SIZE, "USERS", len(users), *users]
                assert client.execute_command("SIGNIN.CHECKIN", key, *options) == [1] * len(users)
        for user, home in homes.items():
            if user % 3:
                db("SETBIT paid", user, 1)
                client.setbit(f"paid:{{b{home['bucket']}}}", home["offset"], 1)
        for primary in cluster.primaries:
            assert primary.call("DBSIZE") > 0
            primary.sync(cluster.replica_of(primary))
        yield db


@pytest.fixture(scope="module", params=["primaries", "replicas"])
def client(request, cluster):
    replicas = LoadBalancingStrategy.ROUND_ROBIN_REPLICAS if request.param == "replicas" else None
    return cluster.client(load_balancing_strategy=replicas)


def ask_bucket(client, command, bucket):
    command = command.replace("s:%F", f"s:{{b{bucket}}}:%F").replace("paid", f"paid:{{b{bucket}}}")
    return client.execute_command(*command.replace("dest", f"dest:{{b{bucket}}}").split(), "BUCKET", bucket, SIZE)


def ask_all(client, command):
    return [ask_bucket(client, command, bucket) for bucket in range(BUCKETS)]


def add(one, other):
    """Counts add up; names and nils must be the same."""
    if isinstance(one, list):
        return [add(*pair) for pair in zip(one, other, strict=True)]
    if isinstance(one, int):
        return one + other
    assert one == other
    return one


@pytest.mark.parametrize("audience", ["", "FILTER paid", "EXCLUDE paid"])
@pytest.mark.parametrize(
    "command",
    [
        f"ACTIVE s:%F {RANGE}",
        f"TREND s:%F {RANGE} WINDOW 7",
        f"TREND s:%F {RANGE} BY week",
        f"RETENTION s:%F {RANGE} AFTER 1,2-7,14+ UNTIL {DAYS[-1]}",
        f"RETENTION s:%F {RANGE} BY week PERIODS 3 NEW",
        f"TIERS s:%F {RANGE}",
        f"FREQUENCY s:%F {RANGE}",
        f"LIFECYCLE s:%F {RANGE}",
        f"SEGMENT s:%F {REGULARS}",
        f"STORE s:%F dest {REGULARS}",
    ],
)
def test_counts_add_up(whole, client, command, audience):
    command = f"SIGNIN.{command} {audience}"
    replies = ask_all(client, command)
    assert reduce(add, replies) == whole(command) != replies[0]


def test_streaks_add_up_by_length(whole, client):
    command = f"SIGNIN.STREAKS s:%F DAY {DAYS[-1]}"
    assert sum((Counter(dict(rows)) for rows in ask_all(client, command)), Counter()) == dict(whole(command)) != {}


def test_the_top_users_are_the_best_of_each_bucket(whole, client):
    command = f"SIGNIN.TOP s:%F 200 DAY {DAYS[-1]}"
    rows = [row for rows in ask_all(client, command) for row in rows]
    assert sorted(rows, key=lambda row: (-row[1], row[0]))[:200] == whole(command)


def test_scans_follow_one_another(whole, client):
    command = f"SIGNIN.SCAN s:%F 0 {REGULARS} COUNT 10000"
    assert [user for _, users in ask_all(client, command) for user in users] == whole(command)[1] != []


@pytest.mark.parametrize("bucket", range(BUCKETS))
def test_one_user_gets_the_same_answers(whole, client, bucket):
    for name in ("RANGECOUNT", "TIER", "CALENDAR", "STATS"):
        command = f"SIGNIN.{name} s:%F {RANGE} USERS 2 {bucket * SIZE} {(bucket + 1) * SIZE - 1}"
        assert ask_bucket(client, command, bucket) == whole(command)


def test_the_helpers_name_real_keys_and_their_slot(whole, cluster, client):
    home = fields(client.execute_command("SIGNIN.BUCKET", "s:{b%b}:%F", 3 * SIZE, SIZE))
    keys = client.execute_command("SIGNIN.KEYS", home["key"], *RANGE.split())
    assert client.exists(*keys) == len(DAYS)
    assert {cluster.nodes[0].call("CLUSTER", "KEYSLOT", key) for key in keys} == {home["slot"]}


@pytest.mark.parametrize("tag", ["{b}", "{c}", "{a}"])
@pytest.mark.parametrize("protocol", [2, 3])
def test_every_command_takes_one_round_trip(cluster, server, tag, protocol):
    client, alone, owner = (
        cluster.client(protocol=protocol),
        server.client(protocol=protocol),
        cluster.owner(slot_of(tag)),
    )
    fill_week(Session(server), tag)
    fill_week(Session(owner), tag)
    for node in cluster.nodes:
        node.call("CONFIG", "RESETSTAT")
    for name in ARGUMENTS:
        words = shlex.split(tagged(name, tag))
        assert client.execute_command(*words) == alone.execute_command(*words), name

    calls = Counter()
    for node in cluster.nodes:
        assert "errorstat_MOVED" not in node.info("errorstats")
        calls.update({name: counts["calls"] for name, counts in node.info("commandstats").items()})
    assert {name: count for name, count in calls.items() if "signin" in name or "getkeys" in name} == {
        f"cmdstat_signin.{name.lower()}": 1 for name in ARGUMENTS
    }
    client.delete(*owner.call("KEYS", f"*{tag}*"))
