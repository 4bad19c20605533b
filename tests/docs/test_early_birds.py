"""The early birds of docs/rewards.md get each winning place once, and keep it."""

import random

from tests.docs.rewards import SIGN, STREAM, prepare, race

WINNERS = "winners:{app}:%F"


def arrive(user):
    return ["FCALL", "early_bird", 3, SIGN, WINNERS, STREAM, user]


def test_a_race_for_the_last_places_with_every_request_sent_twice(server, db):
    prepare(server)
    assert db.pipeline(*map(arrive, range(90))) == list(range(1, 91))
    users = list(range(1000, 1020)) * 2
    random.Random(0).shuffle(users)
    answers = set(zip(users, race(server, [arrive(user) for user in users]), strict=True))
    assert len(answers) == 20, "a retry got another answer"
    winners = sorted((place, user) for user, place in answers if place)
    assert [place for place, _ in winners] == list(range(91, 101))
    (today,) = db("SIGNIN.KEYS", WINNERS, "today", "today")
    assert db("ZRANGE", today, 90, -1) == [str(user) for _, user in winners]
    assert db("XLEN", STREAM) == 110
