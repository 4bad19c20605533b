"""Measures the memory of each layout and of the ID map, for docs/layouts.md: python -m tests.bench.memory

Each row fills a new server through the commands that an application would send, and reads the growth of `used_memory`
twice: as written, and after a reload, which drops the spare room that the server leaves in a string that grew.
"""

import argparse
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from itertools import pairwise

import numpy as np

from tests.harness import Server

YEAR = [date(2025, 1, 1) + timedelta(days) for days in range(365)]
ROSTERS, YEARS, MONTHS = "sign:%Y%m%d", "sign:u:%u:%Y", "sign:u:%u:%Y%m"
SINGLES = 32
BATCH = 2000
SEED = 1

Command = Sequence[object]
Write = Callable[[date, Sequence[bytes]], Command]


@dataclass(frozen=True)
class Layout:
    name: str
    write: Write
    # A layout with a key a day can trade days for users, since every day costs the same.
    days: int = len(YEAR)
    crowd: int = 1


def check_in(*arguments: str) -> Write:
    return lambda day, users: ["SIGNIN.CHECKIN", *arguments, "DAY", str(day), "USERS", len(users), *users]


def add(command: str) -> Write:
    return lambda day, users: [command, f"sign:{day:%Y%m%d}", *users]


LAYOUTS = [
    Layout("rosters", check_in(ROSTERS)),
    Layout("rosters, many users", check_in(ROSTERS), days=10, crowd=100),
    Layout("year histories", check_in(YEARS)),
    Layout("month histories", check_in(MONTHS)),
    Layout("rosters and year histories", check_in(ROSTERS, "ALSO", YEARS)),
    Layout("rosters and month histories", check_in(ROSTERS, "ALSO", MONTHS)),
    Layout("a Set a day", add("SADD")),
    Layout("a HyperLogLog a day", add("PFADD")),
]

ID_KINDS: dict[str, Callable[[np.random.Generator], str]] = {
    "ID map, 64-bit IDs": lambda random: str(random.integers(1 << 63, 1 << 64, dtype=np.uint64)),
    "ID map, UUIDs": lambda random: str(uuid.UUID(bytes=random.bytes(16))),
}


def batches(write: Write, day: date, users: Sequence[bytes]) -> Iterator[Command]:
    """A day's first users come one by one, so that a roster grows in steps as it does in real use."""
    edges = [*range(min(SINGLES, len(users))), *range(SINGLES, len(users), BATCH), len(users)]
    return (write(day, users[start:end]) for start, end in pairwise(edges))


def check_ins(layout: Layout, users: int, share: float) -> Iterator[Command]:
    """Each day, a new random `share` of the users, in random order."""
    random = np.random.default_rng(SEED)
    for day in YEAR[: layout.days]:
        active = random.choice(users, round(users * share), replace=False)
        yield from batches(layout.write, day, [b"%d" % user for user in active.tolist()])


def sign_ups(new_id: Callable[[np.random.Generator], str], users: int) -> Iterator[Command]:
    random = np.random.default_rng(SEED)
    yield from batches(check_in(ROSTERS, "IDS", "ids"), YEAR[0], [new_id(random).encode() for _ in range(users)])
    yield ["DEL", YEAR[0].strftime(ROSTERS)]


def settled_memory(server: Server, pause: float = 0.5) -> int:
    """The bytes in use, without clients' buffers, once the server's timer has stopped resizing tables."""
    previous = None
    while True:
        info = server.info("memory")
        used = int(info["used_memory"] - info["mem_clients_normal"])
        if previous is not None and abs(used - previous) < 1024:
            return used
        previous = used
        time.sleep(pause)


def measure(commands: Iterator[Command]) -> tuple[int, int]:
    """The bytes that `commands` add to a server: as written, and after a reload."""
    with Server({"latency-tracking": "no", "slowlog-log-slower-than": -1, "rdbcompression": "no", "hz": 100}) as server:
        # The first write and the first reload allocate things that stay.
        for command in (check_in(ROSTERS)(YEAR[0], [b"0"]), ["DEBUG", "RELOAD"], ["FLUSHALL"]):
            server.call(*command)
        empty = settled_memory(server)
        with server.client() as writer:
            for command in commands:
                writer.execute_command(*command)
        written = settled_memory(server)
        server.call("DEBUG", "RELOAD")
        return written - empty, settled_memory(server) - empty


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.bench.memory", description=__doc__)
    parser.add_argument("--users", type=int, default=100_000, help="users of a layout (default: %(default)s)")
    parser.add_argument("--ids", type=int, default=1_000_000, help="users of an ID map (default: %(default)s)")
    parser.add_argument("--active", type=float, default=0.25, help="share active each day (default: %(default)s)")
    parser.add_argument("--only", action="append", metavar="ROW", help="measure only this row; may be repeated")
    options = parser.parse_args()
    if min(options.users, options.ids) < 1 or not 0 < options.active <= 1:
        parser.error("--users and --ids must be at least 1, and --active over 0 and at most 1")

    rows: list[tuple[str, int, float, Callable[[], Iterator[Command]]]] = []
    for layout in LAYOUTS:
        users = options.users * layout.crowd
        rows.append((layout.name, users, layout.days / len(YEAR), partial(check_ins, layout, users, options.active)))
    rows += [(name, options.ids, 1, partial(sign_ups, new_id, options.ids)) for name, new_id in ID_KINDS.items()]
    names = [row[0] for row in rows]
    if not set(options.only or names) <= set(names):
        parser.error(f"--only takes one of: {'; '.join(names)}")
    rows = [row for row in rows if row[0] in (options.only or names)]

    with Server() as server:
        print(server.flavour, ".".join(map(str, server.version)), server.info("memory")["mem_allocator"])
    print(f"Bytes a user-year (for an ID map, a user), with {options.active:.0%} of users active each day\n")
    print("| layout | users | as written | after a reload |\n| --- | ---: | ---: | ---: |")
    for name, users, years, commands in rows:
        written, reloaded = (size / users / years for size in measure(commands()))
        print(f"| {name} | {users:,} | {written:,.0f} | {reloaded:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
