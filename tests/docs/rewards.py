"""What the tests of docs/rewards.md share: the page's code, and plain models of what it promises."""

import itertools
import sqlite3

from tests.docs.pages import DOCS, blocks, load_functions, load_python, read
from tests.harness import wait_for
from tests.support.session import Session

PAGE = DOCS / "rewards.md"
RECIPE = load_python(PAGE)

SIGN = "sign:{app}:%F"
FREEZE = "freeze:{app}:%F"
STREAM = "rewards:{app}"
MAKEUP_KEYS = [SIGN, "makeups:{app}:%u:%Y%m", STREAM]


def prepare(server, *layout):
    """Sets a server up as the page does, but in the server's own zone."""
    load_functions(server, PAGE)
    server.call("SIGNIN.DEFINE", SIGN, "EXCUSE", FREEZE, *layout)
    server.call("XGROUP", "CREATE", STREAM, "payers", 0, "MKSTREAM")


def new_ledger():
    database = sqlite3.connect(":memory:")
    ((_, schema),) = blocks(read(PAGE), "sql")
    database.execute(schema)
    return database


def freeze_keys(user):
    return [SIGN, FREEZE, f"inventory:{{app}}:{user}"]


def race(server, commands):
    """The replies to commands that have all arrived, each on its own connection, before the first one runs."""
    clients = [Session(server) for _ in commands]
    server.call("CLIENT", "PAUSE", 120000, "WRITE")
    for client, command in zip(clients, commands, strict=True):
        client.send(command)
    wait_for(lambda: server.info("clients")["blocked_clients"] == len(clients), "all requests to arrive")
    server.call("CLIENT", "UNPAUSE")
    replies = [client.read() for client in clients]
    for client in clients:
        client.close()
    return replies


def streaks_by_day(last_day, checked, frozen=()):
    """The streak at the end of each day from 0 to `last_day`."""
    streak = 0
    for day in range(last_day + 1):
        if day in checked:
            streak += 1
        elif day not in frozen:
            streak = 0
        yield streak


def ladder_coins(checked, frozen=()):
    """What someone earns who comes on these days in their order, and climbs one rung each time."""
    streaks = list(streaks_by_day(max(checked, default=0), checked, frozen))
    rungs = list(itertools.islice(itertools.cycle(RECIPE.LADDER), len(checked)))
    return sum(rungs[streaks[day] - 1] for day in checked)
