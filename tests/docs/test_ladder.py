"""The ladder and the worker of docs/rewards.md pay each user what their days are worth, once."""

import random
from collections import Counter
from datetime import date, timedelta
from unittest.mock import patch

import pytest

from tests.docs.rewards import (
    MAKEUP_KEYS,
    RECIPE,
    SIGN,
    STREAM,
    ladder_coins,
    new_ledger,
    prepare,
    race,
    streaks_by_day,
)

FIRST_DAY = date(2024, 12, 1)


class Crash(Exception):
    """The worker's process ends here."""


@pytest.fixture(autouse=True)
def recipe(server):
    prepare(server)


@pytest.fixture
def ledger():
    return new_ledger()


def check_in(user, day):
    return ["SIGNIN.CHECKIN", SIGN, "USER", user, "DAY", str(FIRST_DAY + timedelta(day)), "WITHSTREAK", "LOG", STREAM]


def pay_all(client, ledger):
    while RECIPE.pay_some(client, ledger, "survivor", abandoned_after_ms=0):
        pass
    assert client.xlen(STREAM) == 0
    assert client.xpending(STREAM, "payers")["pending"] == 0


def crash_in(client, ledger, step):
    """Runs a worker that dies just before a step: `executemany`, `xdel` or `xack`. Returns whether it got there."""
    database = UnwritableLedger() if step == "executemany" else ledger
    with patch.object(client, "xack" if step == "xack" else "xdel", side_effect=Crash):
        try:
            RECIPE.pay_some(client, database, "victim")
        except Crash:
            return True
    return False


class UnwritableLedger:
    def __enter__(self):
        raise Crash

    def __exit__(self, *_):
        pass


def balances(ledger):
    return dict(ledger.execute("SELECT account, SUM(coins) FROM ledger GROUP BY account"))


def deserved(days):
    longest = max(streaks_by_day(max(days), days))
    return ladder_coins(days) + sum(coins for length, coins in RECIPE.MILESTONES.items() if length <= longest)


@pytest.mark.parametrize("protocol", [2, None], ids=["RESP2", "default"])
def test_a_make_up_pays_the_rung_that_it_jumps_over(server, db, ledger, protocol):
    db.pipeline(*(check_in(1, day) for day in [*range(6), *range(7, 12), 6]))
    pay_all(server.client(protocol=protocol), ledger)
    paid = dict(ledger.execute("SELECT reason, coins FROM ledger"))
    assert paid["ladder 2024-12-07"] == 100
    assert paid["milestone 7"] == 200
    assert balances(ledger) == {"1": 460 + 200}


@pytest.mark.parametrize(("step", "paid_first"), [("executemany", {}), ("xdel", {"1": 30}), ("xack", {"1": 30})])
def test_a_crash_loses_nothing_and_pays_nothing_twice(client, db, ledger, step, paid_first):
    db.pipeline(check_in(1, 0), check_in(1, 1))
    assert crash_in(client, ledger, step)
    assert client.xpending(STREAM, "payers")["pending"] == 2
    assert balances(ledger) == paid_first
    pay_all(client, ledger)
    assert balances(ledger) == {"1": 30}


def test_a_day_that_is_cleared_and_checked_in_again_is_paid_once(client, db, ledger):
    db.pipeline(check_in(1, 0), ["SIGNIN.CLEAR", SIGN, str(FIRST_DAY), str(FIRST_DAY), "USER", 1], check_in(1, 0))
    assert client.xlen(STREAM) == 2
    pay_all(client, ledger)
    assert balances(ledger) == {"1": 10}


def test_racing_check_ins_and_their_retries_pay_for_one_run(server, client, ledger):
    days = list(range(15)) * 2
    random.Random(0).shuffle(days)
    race(server, [check_in(1, day) for day in days])
    pay_all(client, ledger)
    assert balances(ledger) == {"1": 310 + 310 + 10 + 200}


def test_a_monthly_ladder_starts_again(client, db, ledger):
    for day in (29, 30, 31, 33, 32):
        db([*check_in(1, day), "SINCE", str((FIRST_DAY + timedelta(day)).replace(day=1))])
    pay_all(client, ledger)
    assert balances(ledger) == {"1": (10 + 20) + (10 + 20 + 30)}


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_days_retries_and_crashes_pays_what_the_model_does(client, db, ledger, seed):
    chance = random.Random(seed)
    days = {user: set(chance.sample(range(120), chance.choice([30, 90, 110, 119, 120]))) for user in range(12)}
    calls = [check_in(user, day) for user in days for day in days[user] for _ in range(chance.choice([1, 1, 2]))]
    chance.shuffle(calls)
    crashes = Counter()
    for start in range(0, len(calls), 50):
        db.pipeline(*calls[start : start + 50])
        step = chance.choice(["executemany", "xdel", "xack"])
        crashes[step] += crash_in(client, ledger, step)
        if chance.random() < 0.5:
            RECIPE.pay_some(client, ledger, "other", abandoned_after_ms=0)
    pay_all(client, ledger)
    assert len(+crashes) == 3
    assert balances(ledger) == {str(user): deserved(days[user]) for user in days}
    assert ledger.execute("SELECT MIN(coins) FROM ledger").fetchone()[0] > 0


def test_make_ups_pay_what_the_model_does_when_a_missed_day_is_forgiven(client, db, ledger):
    db("SIGNIN.DEFINE", SIGN, "GAP", 1)
    chance = random.Random(0)
    outcomes = Counter()
    expected = {}
    for user in range(30):
        # Day 30 is today.
        days = set(chance.sample(range(31), 15))
        for day in sorted(days):
            db("SIGNIN.CHECKIN", SIGN, "USER", user, "DAY", f"today-{30 - day}", "WITHSTREAK", "LOG", STREAM)
        for day in chance.sample(range(30), 12):
            outcome = db("FCALL makeup 3", *MAKEUP_KEYS, user, f"today-{30 - day}", 100)
            outcomes[outcome] += 1
            if outcome == "made up":
                days.add(day)
        expected[str(user)] = ladder_coins(days, frozen={day + 1 for day in days})
    pay_all(client, ledger)
    assert outcomes.keys() == {"made up", "already checked in", "broke no streak"}
    paid = ledger.execute("SELECT account, SUM(coins) FROM ledger WHERE reason LIKE 'ladder%' GROUP BY account")
    assert dict(paid) == expected
