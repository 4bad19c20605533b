"""The make-up quota of docs/recipes.md, loaded from the page itself, can't be overspent."""

import random
from collections import Counter

import pytest
import redis

from tests.docs.pages import DOCS, load_functions
from tests.harness import wait_for
from tests.support.session import Session

KEYS = ["sign:%Y%m%d", "makeups:%u:%Y%m"]
QUOTA = 3
CLIENTS = 16
USERS = range(40)


@pytest.fixture(autouse=True)
def recipe(server):
    load_functions(server, DOCS / "recipes.md")


def make_up(client, user, day):
    return client.fcall("makeup", 2, *KEYS, user, day, QUOTA)


def test_racing_clients_get_exactly_the_quota(server, db):
    clients = [Session(server) for _ in range(CLIENTS)]
    chance = random.Random(0)
    granted = Counter()
    for user in USERS:
        # The pause holds every request until all have arrived. They collide both on the quota and on single days.
        db("CLIENT PAUSE 120000 WRITE")
        for client in clients:
            client.send(["FCALL", "makeup", 2, *KEYS, user, f"today-{chance.randrange(1, 31, 3)}", QUOTA])
        wait_for(lambda: server.info("clients")["blocked_clients"] == CLIENTS, "all requests to arrive")
        db("CLIENT UNPAUSE")
        granted[user] = [client.read() for client in clients].count("made up")
    assert granted == dict.fromkeys(USERS, QUOTA)
    assert db("SIGNIN.RANGECOUNT sign:%Y%m%d today-100 today USERS", len(USERS), *USERS) == [QUOTA] * len(USERS)


def test_a_refused_or_repeated_day_costs_nothing(client):
    with pytest.raises(redis.ResponseError, match="DAY"):
        make_up(client, 1, "someday")
    now = client.time()[0]
    for day in ("today", now, "today+1", "9999-12-31", "today-31", "1999-01-01", 19990101):
        assert make_up(client, 1, day) == "not a recent past day", day
    assert client.dbsize() == 0
    replies = [make_up(client, 1, f"today-{ago}") for ago in (1, 1, 2, 3, 4)]
    assert replies == ["made up", "already checked in", "made up", "made up", "no make-ups left"]


def test_another_months_spending_does_not_count(client, db):
    (earlier,) = db("SIGNIN.KEYS makeups:%u:%Y%m today-31 today-31 USER 1")
    db("RPUSH", earlier, *range(QUOTA))
    assert make_up(client, 1, "today-30") == "made up"


@pytest.mark.parametrize("user", [0, 2, 20])
def test_every_spelling_of_a_user_spends_one_quota(client, user):
    replies = [make_up(client, "0" * zeros + str(user), f"today-{zeros + 1}") for zeros in range(QUOTA + 1)]
    assert replies == ["made up"] * QUOTA + ["no make-ups left"]


@pytest.mark.parametrize("quota", ["nan", "inf", "", "-1"])
def test_a_quota_that_is_no_number_grants_nothing(client, quota):
    with pytest.raises(redis.ResponseError, match="whole number"):
        client.fcall("makeup", 2, *KEYS, 1, "yesterday", quota)
    assert client.dbsize() == 0
