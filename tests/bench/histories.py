"""A key a user: 100,000 users, each with the same days in every history layout."""

from collections.abc import Iterator

import numpy as np

from tests.bench.data import day
from tests.bench.wire import Command, Wire, encode

USERS = 100_000
YEAR, MONTH, PLAIN = "y:{b}:%u:%Y", "m:{b}:%u:%Y%m", "p:{b}:%u"
# The bit of the last day in a year or plain history.
LAST = 364
ORIGIN = ("ORIGIN", day(LAST))


def key(pattern: str, user: object) -> str:
    return day(0).strftime(pattern.replace("%u", str(user)))


def random_users(count: int, among: int = USERS) -> list[int]:
    """Distinct, so that every check-in of a run is a new one."""
    return [int(user) for user in np.random.default_rng(3).choice(among, count, replace=False)]


def load(wire: Wire, streak: int, *patterns: str) -> None:
    """Everyone has a streak of `streak` days up to the last day, and half of the days before the miss that ends it."""
    days = np.random.default_rng(4).integers(0, 2, (USERS, LAST + 1), np.uint8)
    days[:, max(LAST - streak, 0)] = 0
    days[:, LAST + 1 - streak :] = 1
    years, months = np.packbits(days, axis=1), np.packbits(days[:, -31:], axis=1)

    def commands() -> Iterator[Command]:
        for pattern in patterns:
            name, bitmaps = key(pattern, "#"), months if pattern == MONTH else years
            yield from (("SET", name.replace("#", str(user)), bits.tobytes()) for user, bits in enumerate(bitmaps))

    wire.run(encode([("FLUSHALL", "SYNC"), *commands()]))
