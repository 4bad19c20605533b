"""Generated check-ins."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tests.harness import Server

Bytes = NDArray[np.uint8]

LAST_DAY = datetime.date(2025, 12, 31)
# Every key has one hash tag, so the same commands run on a cluster node.
PATTERN = "r:{b}:%Y%m%d"
SIGNUPS = "new:{b}:%Y%m%d"
FILTER = "paid:{b}"
# These check in every day, so no streak walk can stop early.
LOYAL_SHARE = 1 / 1024


def day(back: int) -> datetime.date:
    return LAST_DAY - datetime.timedelta(days=back)


def random_bits(random: np.random.Generator, size: int, share: float) -> Bytes:
    """`size` bytes in which each bit is set with the probability `share`, to a thousandth."""
    steps = round(share * 1024)
    bits = np.zeros(size // 8 + 1, np.uint64)
    for digit in range((steps & -steps).bit_length() - 1, 10):
        coin = random.bit_generator.random_raw(len(bits))
        bits = bits | coin if steps >> digit & 1 else bits & coin
    return bits.view(np.uint8)[:size]


@dataclass(frozen=True)
class Rosters:
    """`days` rosters that end on `LAST_DAY`. Ragged ones grow from nothing, and every seventh is missing."""

    users: int
    days: int
    share: float = 0.25
    ragged: bool = False

    def __str__(self) -> str:
        return f"{self.users:,} users, {self.days:,} days, {100 * self.share:g}% active" + ", ragged" * self.ragged

    def size(self, back: int) -> int:
        if back >= self.days or (self.ragged and back % 7 == 6):
            return 0
        return -(-self.users // 8) * (self.days - back * self.ragged) // self.days

    def bytes_in(self, days: int) -> int:
        return sum(map(self.size, range(days)))

    @staticmethod
    def key(back: int) -> str:
        return day(back).strftime(PATTERN)

    def bitmaps(self) -> Iterator[tuple[int, Bytes]]:
        random = np.random.default_rng(1)
        # Each day is another window on one run of random bits.
        pool = random_bits(random, self.size(0) + self.days, self.share)
        loyal = random_bits(random, self.size(0), LOYAL_SHARE)
        for back in range(self.days):
            if size := self.size(back):
                yield back, pool[back : back + size] | loyal[:size]

    def load(self, server: Server) -> None:
        server.call("FLUSHALL", "SYNC")
        for back, bitmap in self.bitmaps():
            server.call("SET", self.key(back), bitmap.data)
        server.call("SET", FILTER, random_bits(np.random.default_rng(2), self.size(0), 0.3).data)

    def load_signups(self, server: Server, days: int) -> None:
        """Adds rosters in which one user in a hundred signs up, on each of the `days` before the last."""
        random = np.random.default_rng(5)
        for back in range(1, days + 1):
            server.call("SET", day(back).strftime(SIGNUPS), random_bits(random, self.size(0), 0.01).data)
