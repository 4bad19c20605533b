"""The freezes of docs/rewards.md agree with a model that spends one at the end of each missed day."""

import random
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta

import pytest

from tests.docs.pages import blocks, load_functions, read
from tests.docs.rewards import (
    FREEZE,
    MAKEUP_KEYS,
    PAGE,
    RECIPE,
    SIGN,
    STREAM,
    freeze_keys,
    ladder_coins,
    prepare,
    race,
    streaks_by_day,
)

MOST_BOOKED = 3
DAYS = 45


def check_in(user, *zone):
    return ["FCALL", "check_in", 4, *freeze_keys(user), STREAM, user, *zone]


def give(user, purchase, *zone):
    return ["FCALL", "give_freeze", 3, *freeze_keys(user), user, purchase, *zone]


def pass_a_day(db):
    """Moves every roster a day into the past, which to the module is the same as a night."""
    rosters = sorted(db("KEYS *}:????-??-??"))
    db.pipeline(*(["RENAME", key, f"{key[:-10]}{date.fromisoformat(key[-10:]) - timedelta(1)}"] for key in rosters))


@dataclass
class User:
    """One user of the model. Days are numbers from 0."""

    checked: set = field(default_factory=set)
    frozen: set = field(default_factory=set)
    purchases: set = field(default_factory=set)
    # How many missed days are covered before the user must be seen again.
    covered: int = 0

    @property
    def freezes(self):
        return len(self.purchases) - len(self.frozen)

    def streak(self, day):
        return [0, *streaks_by_day(day, self.checked, self.frozen)][-1]

    def living_streak(self, today):
        return self.streak(today if today in self.checked else today - 1)

    def visit(self, today):
        if self.living_streak(today):
            self.covered = min(self.freezes, MOST_BOOKED)

    def make_up(self, day):
        if day in self.checked:
            return "already checked in"
        if self.streak(day):
            return "broke no streak"
        self.checked.add(day)
        return "made up"

    def end_day(self, today):
        if today not in self.checked and self.covered:
            self.covered -= 1
            self.frozen.add(today)


@pytest.mark.parametrize(
    ("seed", "layout"), [(0, []), (1, ["IDS", "ids:{app}"]), (2, ["BUCKET", 2, 50])], ids=["plain", "ids", "bucket"]
)
def test_random_lives_agree_with_the_model(server, client, db, seed, layout):
    prepare(server, *layout)
    chance = random.Random(seed)
    users = {name: User() for name in range(100, 112)}
    seen = Counter()
    for today in range(DAYS):
        for name, user in users.items():
            # Users differ in how often they come and buy. An action that is drawn twice is a retry.
            weights = {"come": 1 + name % 4 * 2, "buy": name % 3, "make up": 1, "nothing": 6}
            for action in chance.choices(list(weights), list(weights.values()), k=3):
                if action == "come":
                    new = today not in user.checked
                    user.checked.add(today)
                    user.visit(today)
                    assert db(check_in(name)) == [new, user.streak(today), user.freezes]
                elif action == "buy":
                    purchase = today // 2
                    user.purchases.add(purchase)
                    user.visit(today)
                    assert db(give(name, purchase)) == user.freezes
                    seen["bought with no streak"] += not user.living_streak(today)
                    seen["more than can be booked"] += user.freezes > MOST_BOOKED
                elif action == "make up" and today:
                    ago = chance.randint(1, min(today, 10))
                    outcome = user.make_up(today - ago)
                    assert db("FCALL makeup 3", *MAKEUP_KEYS, name, f"today-{ago}", 1000) == outcome
                    seen[outcome] += 1
        living = [[name, user.living_streak(today)] for name, user in users.items() if user.living_streak(today)]
        assert sorted([int(name), streak] for name, streak in db("SIGNIN.TOP", SIGN, 100, "GRACE")) == living
        for user in users.values():
            user.end_day(today)
        pass_a_day(db)

    assert len(+seen) == 5, seen
    assert any(user.frozen for user in users.values())
    paid = Counter()
    for _, entry in client.xrange(STREAM):
        paid[int(entry["user"])] += dict(RECIPE.rewards(entry))[f"ladder {entry['day']}"]
    for name, user in users.items():
        frozen = "".join("01"[day in user.frozen] for day in range(DAYS))
        assert db("SIGNIN.CALENDAR", FREEZE, f"today-{DAYS}", "yesterday", "USER", name, "BITS") == frozen
        assert paid[name] == ladder_coins(user.checked, user.frozen)


def test_racing_purchases_and_check_ins_keep_the_count(server, db):
    prepare(server)
    db("SIGNIN.CHECKIN", SIGN, "USER", 1, "DAY", "yesterday")
    commands = [*(give(1, purchase) for purchase in range(5)), check_in(1)] * 3
    random.Random(0).shuffle(commands)
    race(server, commands)
    assert db(check_in(1)) == [0, 2, 5]
    assert db("XLEN", STREAM) == 1


def test_a_user_whose_date_steps_back_keeps_every_freeze(server, db):
    prepare(server)
    db(check_in(1, "TZ", "+14:00"))
    assert [db(give(1, purchase, "TZ", "+14:00")) for purchase in "ab"] == [1, 2]
    assert db(check_in(1, "TZ", "-10:00")) == [1, 1, 2]
    assert db(check_in(1, "TZ", "+14:00")) == [0, 2, 2]


def test_a_user_without_freezes_costs_no_key(server, db):
    prepare(server)
    assert db(check_in(1)) == [1, 1, 0]
    assert db("KEYS inventory:*") == []
    assert db("KEYS freeze:*") == [FREEZE]


def test_an_erased_user_has_no_booked_freezes(server, db):
    prepare(server)
    db.pipeline(check_in(1), give(1, "a"), ["SIGNIN.FORGET", SIGN, "USER", 1])
    (booked,) = db("KEYS freeze:*-*")
    assert db("BITCOUNT", booked) == 0


@pytest.mark.parametrize("zone", ["-12:00", "+14:00"])
def test_the_pages_definitions_hold_in_a_server_with_another_date(server, db, zone):
    # At any hour, one of the two zones has another date than the page's.
    db("CONFIG SET signin.timezone", zone)
    load_functions(server, PAGE)
    _, setup = blocks(read(PAGE), "redis")[0]
    db.pipeline(*(line.removeprefix("> ") for line in setup.splitlines() if line.startswith("> ")))
    db("SIGNIN.CHECKIN", SIGN, "USER", 1, "DAY", "yesterday")
    db(give(1, "a"))
    assert db("SIGNIN.STREAK", SIGN, "USER", 1) == 1
