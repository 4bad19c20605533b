"""Measures an ID map as it grows, is converted, moves and is deleted, for docs/id-map.md: python -m tests.bench.id_map

Each part starts servers of its own. Times of single commands are the server's own, from SLOWLOG.
"""

import argparse
import multiprocessing
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

import redis

from tests.bench.memory import settled_memory
from tests.bench.wire import Command, Wire, encode
from tests.harness import Cluster, Server
from tests.harness.cluster import tag_for
from tests.harness.moves import Move
from tests.support.id_maps import identifier, number, parts_pattern

TAG = tag_for(0)
ROSTERS, MAP = f"sign:{TAG}:%F", f"sign:{TAG}:ids"
KINDS = {"64-bit IDs": number, "UUIDs": identifier}
# SLOWLOG keeps the commands that took longer than this many microseconds.
SLOW = 250
OPTIONS = {"slowlog-log-slower-than": SLOW, "slowlog-max-len": 100_000, "latency-tracking": "no"}

Spelling = Callable[[int], str]


def sign_ups(spell: Spelling, users: range, batch: int) -> bytes:
    def call(first: int) -> Command:
        texts = list(map(spell, range(first, min(first + batch, users.stop))))
        return "SIGNIN.CHECKIN", ROSTERS, "IDS", MAP, "DAY", "2025-01-06", "TOTAL", "USERS", len(texts), *texts

    return encode(map(call, users[::batch]))


def grow(server: Server, spell: Spelling, users: range, batch: int = 4000) -> float:
    """The seconds that the server took to add `users`."""
    with Wire(server) as wire:
        steps = (range(first, min(first + 200_000, users.stop)) for first in users[::200_000])
        return sum(wire.run(sign_ups(spell, step, batch)) for step in steps)


def slow_commands(server: Server) -> str:
    # Emptying a long log takes milliseconds, and is itself logged.
    entries = server.admin.slowlog_get(-1)
    times = sorted(entry["duration"] / 1000 for entry in entries if "SIGNIN." in str(entry["command"]))
    server.call("SLOWLOG", "RESET")
    longest = f"{times[-1]:.2f} ms" if times else f"under {SLOW / 1000} ms"
    return f"longest command {longest}, {sum(time > 2 for time in times)} over 2 ms"


def memory(users: int) -> None:
    """The most bytes a user at any of many sizes, as written, on a primary and its replica."""
    sizes = [100_000]
    while sizes[-1] < users:
        sizes.append(min(users, sizes[-1] + (4001 if sizes[-1] < 200_000 else sizes[-1] // 2)))
    options = {**OPTIONS, "slowlog-log-slower-than": -1, "hz": 100, "repl-backlog-size": "16kb"}
    for kind, spell in KINDS.items():
        with Server(options) as server, server.replica(options) as replica:
            grow(server, spell, range(4000))
            server.call("FLUSHALL")
            server.sync(replica)
            empty = {node: settled_memory(node, 0.05) for node in (server, replica)}
            figures: dict[Server, list[float]] = {server: [], replica: []}
            for start, size in zip([0, *sizes], sizes, strict=False):
                grow(server, spell, range(start, size))
                server.sync(replica)
                for node, before in empty.items():
                    figures[node].append((settled_memory(node, 0.05) - before) / size)
            for role, each in zip(("primary", "replica"), figures.values(), strict=True):
                print(f"{kind}, {role}: at most {max(each):.1f} bytes a user, and {each[-1]:.1f} at {users:,}")


def growth(users: int) -> None:
    """From nothing to `users` in batches, and then on with other sizes of call."""
    with Server(OPTIONS) as server:
        steps = [(1, 30_000), (250, users - 30_000), (1, 30_000), (1000, 200_000), (4000, 400_000)]
        done = 0
        for batch, count in steps:
            seconds = grow(server, number, range(done, done + count), batch)
            print(f"{done:,} to {done + count:,} users, {batch} a call: ", end="")
            print(f"{count / seconds / 1e6:.2f} million a second, {slow_commands(server)}")
            done += count


def history(_: int) -> None:
    """The server's side of an import: ten rows for each of a million users, in calls of one day and 2,000 users."""
    texts = list(map(number, range(1_000_000)))
    draw = random.Random(1)
    with Server(OPTIONS) as server, Wire(server) as wire:
        seconds = 0.0
        for day in range(1, 11):
            options = ROSTERS, "IDS", MAP, "DAY", f"2025-01-{day:02}", "TOTAL", "USERS", 2000
            seconds += wire.run(encode(("SIGNIN.CHECKIN", *options, *draw.choices(texts, k=2000)) for _ in range(500)))
        print(f"importing 10,000,000 rows: {10 / seconds:.2f} million a second, {slow_commands(server)}")


def conversion(users: int) -> None:
    """A hash of format 1, written here as its description says, is converted by SIGNIN.CONVERT."""
    with Server(OPTIONS) as server, Wire(server) as wire:
        server.call("HSET", MAP, "format", 1, "count", users)
        for first in range(0, users, 128_000):
            wire.run(encode(old_chunk(bit, users) for bit in range(first, min(users, first + 128_000), 32)))
        server.call("SLOWLOG", "RESET")
        began = time.perf_counter()
        while server.call("SIGNIN.CONVERT", MAP):
            pass
        print(f"converting {users:,} users: {time.perf_counter() - began:.1f} s, {slow_commands(server)}")


def old_chunk(first_bit: int, users: int) -> Command:
    texts = {bit: number(bit) for bit in range(first_bit, min(users, first_bit + 32))}
    packed = b"".join(b"\xff" + int(text).to_bytes(8) for text in texts.values())
    return "HSET", MAP, f"b:{first_bit // 32}", packed, *(word for bit in texts for word in (f"u:{texts[bit]}", bit))


def ping(server: Server, pipe: Connection) -> None:
    client = redis.Redis(server.host, server.port)
    longest = 0.0
    while not pipe.poll(0.001):
        began = time.perf_counter()
        client.ping()
        longest = max(longest, time.perf_counter() - began)
    pipe.send(longest)


@contextmanager
def watched(work: str, *servers: Server) -> Iterator[None]:
    """Prints how long the block took, and the longest wait of a client that sent PING to each server meanwhile."""
    pipes = [multiprocessing.Pipe() for _ in servers]
    for server, (_, theirs) in zip(servers, pipes, strict=True):
        multiprocessing.get_context("fork").Process(target=ping, args=(server, theirs), daemon=True).start()
    time.sleep(0.5)
    began = time.perf_counter()
    yield
    seconds = time.perf_counter() - began
    for ours, _ in pipes:
        ours.send("stop")
    print(f"{work}: {seconds:.1f} s, longest wait {max(ours.recv() for ours, _ in pipes) * 1000:.1f} ms")


def reshard(users: int) -> None:
    with Cluster(2) as cluster:
        move = Move(cluster, range(1), *cluster.primaries)
        grow(move.source, number, range(users))
        with watched(f"resharding {users:,} users", *cluster.primaries):
            move.reshard()
        sample = range(0, users, users // 5000 + 1)
        if move.target.call("SIGNIN.ID", MAP, *map(number, sample)) != list(sample):
            raise RuntimeError("users were lost on the way")
        with watched("deleting them", move.target):
            move.target.call("UNLINK", MAP, *move.target.admin.scan_iter(parts_pattern(MAP), 1000))


PARTS = {part.__name__: part for part in (memory, growth, history, conversion, reshard)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.bench.id_map", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--users", type=int, default=10_000_000, help="default: %(default)s")
    options = parser.parse_args()
    if options.users < 100_000 or not set(options.parts) <= set(PARTS):
        parser.error(f"--users must be at least 100,000, and the parts are {', '.join(PARTS)}")
    for name in options.parts or PARTS:
        PARTS[name](options.users)


if __name__ == "__main__":
    main()
