"""Measures for how long a bucket refuses calls while its slot moves: python -m tests.cluster.move_times"""

import argparse
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from threading import Event

from tests.cluster.conftest import PATIENT
from tests.cluster.traffic import Router
from tests.faults.checks import code
from tests.harness import Cluster
from tests.harness.cluster import tag_for
from tests.harness.moves import Move, has_atomic_migration
from tests.support.session import Session

TAG = tag_for(0)
# Users, days of rosters, and users who also have a year history.
BUCKETS = [(100_000, 365, 0), (1_000_000, 365, 0), (10_000_000, 365, 0), (100_000, 365, 100_000)]
REPEATS = 3


def fill(db, users, days, histories):
    """Random bits, which the server can't compress."""
    roster = random.Random(0).randbytes(users // 8)
    db("FLUSHALL")
    db("SET", f"s:{TAG}:2024-01-01", roster)
    for index in range(1, days):
        db("COPY", f"s:{TAG}:2024-01-01", f"s:{TAG}:{date(2024, 1, 1) + timedelta(index)}")
    for first in range(0, histories, 1000):
        db(["MSET", *(word for user in range(first, first + 1000) for word in (f"h:{TAG}:{user}:2024", roster[:46]))])


def longest_gap(move, way):
    """The longest time between two answers to a read that needs a missing key, and so can't be served in mid-move."""
    router, done = Router(move.cluster), Event()

    def probe():
        longest, last = 0, time.monotonic()
        while True:
            ending = done.is_set()
            if code(router.ask(0, f"SIGNIN.CHECKED s:{TAG}:%F DAY 2020-01-01 USER 1")) is None:
                now = time.monotonic()
                longest, last = max(longest, now - last), now
                if ending:
                    return longest
            time.sleep(0.001)

    with ThreadPoolExecutor() as pool:
        gap = pool.submit(probe)
        try:
            way(move)
        finally:
            done.set()
    return gap.result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=range(len(BUCKETS)), help="which buckets, from 0")
    rows = parser.parse_args().rows
    with Cluster(2, 0, PATIENT) as cluster:
        move, node = Move(cluster, range(1), *cluster.primaries), cluster.nodes[0]
        ways = [Move.reshard, *[Move.atomically] * has_atomic_migration(node)]
        print(node.flavour, node.version, f"median of {REPEATS} moves")
        for users, days, histories in (BUCKETS[row] for row in rows):
            fill(Session(move.source), users, days, histories)
            for way in ways:
                gaps = []
                for _ in range(REPEATS):
                    gaps.append(longest_gap(move, way))
                    move = move.back()
                bucket = f"{users} users, {days} days, {histories} histories"
                print(f"{bucket}, {way.__name__}: {statistics.median(gaps) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
