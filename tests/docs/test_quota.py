"""The make-up quota of docs/rewards.md, loaded from the page itself, can't be overspent."""

import random

import pytest
import redis

from tests.docs.pages import load_functions
from tests.docs.rewards import FREEZE, MAKEUP_KEYS, PAGE, SIGN, STREAM, race

QUOTA = 3
CLIENTS = 16
USERS = range(10)


@pytest.fixture(autouse=True)
def recipe(server):
    load_functions(server, PAGE)


def make_up(client, user, day):
    return client.fcall("makeup", 3, *MAKEUP_KEYS, user, day, QUOTA)


def test_racing_clients_get_exactly_the_quota(server, db):
    chance = random.Random(0)
    for user in USERS:
        # The requests collide both on the quota and on single days.
        days = [f"today-{chance.randrange(1, 31, 3)}" for _ in range(CLIENTS)]
        replies = race(server, [["FCALL", "makeup", 3, *MAKEUP_KEYS, user, day, QUOTA] for day in days])
        assert replies.count("made up") == QUOTA
    assert db("SIGNIN.RANGECOUNT", SIGN, "today-100", "today", "USERS", len(USERS), *USERS) == [QUOTA] * len(USERS)
    assert db("XLEN", STREAM) == QUOTA * len(USERS)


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
    (earlier,) = db("SIGNIN.KEYS makeups:{app}:%u:%Y%m today-31 today-31 USER 1")
    db("RPUSH", earlier, *range(QUOTA))
    assert make_up(client, 1, "today-30") == "made up"


@pytest.mark.parametrize("user", [0, 2, 20])
def test_every_spelling_of_a_user_spends_one_quota(client, user):
    replies = [make_up(client, "0" * zeros + str(user), f"today-{zeros + 1}") for zeros in range(QUOTA + 1)]
    assert replies == ["made up"] * QUOTA + ["no make-ups left"]


@pytest.mark.parametrize("quota", ["nan", "inf", "", "-1"])
def test_a_quota_that_is_no_number_grants_nothing(client, quota):
    with pytest.raises(redis.ResponseError, match="whole number"):
        client.fcall("makeup", 3, *MAKEUP_KEYS, 1, "yesterday", quota)
    assert client.dbsize() == 0


@pytest.mark.parametrize("rule", [["EXCUSE", FREEZE], ["GAP", 1]], ids=["freeze", "gap"])
def test_a_day_that_broke_no_streak_is_refused(client, db, rule):
    db("SIGNIN.DEFINE", SIGN, *rule)
    db("SIGNIN.CHECKIN", SIGN, "USER", 1, "DATES", 2, "today-3", "today")
    db("SIGNIN.CHECKIN", FREEZE, "USER", 1, "DAY", "today-2")
    assert make_up(client, 1, "today-2") == "broke no streak"
    assert make_up(client, 1, "yesterday") == "made up"
    assert db("SIGNIN.STREAK", SIGN, "USER", 1) == 3


def test_days_are_those_of_the_users_zone(client, db):
    # These two zones are always a day apart.
    (today_in_the_west,) = db("SIGNIN.KEYS %F today today TZ -10:00")
    call = ["FCALL", "makeup", 3, *MAKEUP_KEYS, 1, today_in_the_west, QUOTA, "TZ"]
    assert db(call, "-10:00") == "not a recent past day"
    assert db(call, "+14:00") == "made up"
