"""Funnels and breakdowns, against the calls that they replace and against ClickHouse."""

import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from tests.bench import reports
from tests.bench.data import PATTERN, Bytes, Rosters, day, random_bits
from tests.bench.population import USERS, longest_wait
from tests.bench.race import Table, duration, median_of, race, ratio, require_equal
from tests.bench.wire import Command, Wire, encode, integers
from tests.harness import Server

RANGE_DAYS = 30
WITHIN = 7
DAYS = RANGE_DAYS + WITHIN
# Each step's pattern, and the share of all users who take it on a day.
STEPS = {"visit:{b}:%F": 0.25, "lesson:{b}:%F": 0.08, "buy:{b}:%F": 0.02}
FIRST_STEP, *LATER_STEPS = STEPS
FUNNEL = (
    *("SIGNIN.FUNNEL", FIRST_STEP, day(DAYS - 1), day(WITHIN), "WITHIN", WITHIN),
    *(word for pattern in LATER_STEPS for word in ("STEP", pattern)),
)
LONGEST_WAIT = 0.002
MOST_MEMORY = 16_000_000

# Rows of one day are taken in the order of their steps, which is the module's rule too.
WINDOW_FUNNEL = f"""
    SELECT countIf(level >= 1), countIf(level >= 2), countIf(level >= 3)
    FROM (SELECT windowFunnel({WITHIN})(day, step = 0, step = 1, step = 2) AS level FROM events GROUP BY user)
    SETTINGS optimize_aggregation_in_order = {{}}"""


def load_steps(server: Server, users: int) -> dict[tuple[int, int], Bytes]:
    """Stores the rosters that `FUNNEL` reads, and returns each by the index of its day and of its step."""
    random = np.random.default_rng(3)
    size = users // 8
    rosters = {}
    for step, (pattern, share) in enumerate(STEPS.items()):
        # Each day is another window on one run of random bits.
        pool = random_bits(random, size + DAYS * 1001, share)
        for index in range(DAYS if step else RANGE_DAYS):
            rosters[index, step] = pool[index * 1001 :][:size]
            server.call("SET", day(DAYS - 1 - index).strftime(pattern), rosters[index, step].data)
    return rosters


def load_groups(server: Server, users: int, count: int) -> list[str]:
    """Stores `count` bitmaps, each with about that share of the users, and returns their keys."""
    pool = random_bits(np.random.default_rng(count), users // 8 + count, max(1 / count, 1 / 1024))
    keys = [f"group:{{b}}:{count}:{index}" for index in range(count)]
    for index, key in enumerate(keys):
        server.call("SET", key, pool[index:][: users // 8].data)
    return keys


def split(command: Command, keys: list[str]) -> Command:
    return *command, "SPLIT", len(keys), *keys


def targets(server: Server, wire: Wire) -> Table:
    days = RANGE_DAYS + len(LATER_STEPS) * DAYS
    Rosters(USERS, days).load(server)
    load_steps(server, USERS)
    table = Table(f"Several events: {USERS:,} users", ["work", "signin", "alternative", "its time", "ratio", "target"])

    (ours, active), _ = race(wire, [encode([FUNNEL]), encode([reports.active(days).command])])
    share = f"{ours / active:.2f} of its time" + " (missed)" * (ours > 2 * active)
    table.row("FUNNEL, 3 steps, 30 days", duration(ours), f"our ACTIVE, {days} days", duration(active), share, 2)

    square = reports.retention(30, reports.exactly(*range(1, 31)), "30 by 30")
    for report, count, target in [(reports.active(30), 20, 8), (square, 2, 1.2)]:
        keys = load_groups(server, USERS, count)
        filtered = [(*report.command, "FILTER", key) for key in keys]
        (ours, theirs), replies = race(wire, [encode([split(report.command, keys)]), encode(filtered)])
        work = f"{report.name}, SPLIT {count}"
        require_equal(work, *map(integers, replies))
        cells = duration(theirs), ratio(theirs, ours, target), f"{target}x"
        table.row(work, duration(ours), f"{count} calls with FILTER", *cells)
    return table


def extremes(server: Server, wire: Wire) -> Table:
    """The largest calls that are allowed. Neither waits nor memory grow with the number of users, so there are few."""
    users = 1_100_000
    Rosters(users, 730).load(server)
    keys = load_groups(server, users, 256)
    longest_funnel = reports.signin("FUNNEL", 365, "WITHIN", 365, *["STEP", PATTERN] * 7, end=365)
    calls = {
        "FUNNEL, 8 steps, 365 days, WITHIN 365": longest_funnel,
        "ACTIVE, 365 days": reports.active(365).command,
        "TREND, 488 days": reports.trend(488).command,
        "RETENTION, 30 by 30": reports.retention(30, reports.exactly(*range(1, 31)), "").command,
        "LIFECYCLE, 195 days": reports.signin("LIFECYCLE", 195, "SINCE", day(729)),
    }
    columns = ["with SPLIT 256", "time", "another client's longest wait, median of 5", "peak working memory so far"]
    table = Table(f"The largest calls: {users:,} users", columns)
    for name, command in calls.items():
        payload = encode([split(command, keys)])
        seconds = wire.run(payload)
        wait = statistics.median(longest_wait(server, wire, payload) for _ in range(5))
        memory = server.info("signin")["signin_job_memory_peak"]
        waited = duration(wait) + " (missed)" * (wait > LONGEST_WAIT)
        table.row(name, duration(seconds), waited, f"{memory / 1e6:.1f} MB" + " (missed)" * (memory > MOST_MEMORY))
    return table


def write_rows(rosters: dict[tuple[int, int], Bytes], file: Path) -> None:
    """Writes a number for each event, in ascending order. Its digits, from the highest, are user, day and step."""
    piece = 1024
    size = len(rosters[0, 0])
    with file.open("wb") as out:
        for start in range(0, size, piece):
            bitmaps = np.zeros((DAYS, len(STEPS), min(piece, size - start)), np.uint8)
            for place, roster in rosters.items():
                bitmaps[place] = roster[start : start + piece]
            by_user = np.unpackbits(bitmaps.reshape(DAYS * len(STEPS), -1).T, axis=0).view(bool)
            (np.flatnonzero(by_user) + 8 * start * DAYS * len(STEPS)).astype("<u4").tofile(out)


def against_clickhouse(server: Server, wire: Wire) -> Table:
    from chdb.session import Session

    users = 10_000_000
    server.call("FLUSHALL", "SYNC")
    rosters = load_steps(server, users)
    table = Table(f"A funnel against ClickHouse: {users:,} users", ["work", "signin", "ClickHouse", "ratio", "target"])
    with tempfile.TemporaryDirectory() as folder, Session(f"{folder}/database") as session:
        file = Path(folder, "rows.bin")
        write_rows(rosters, file)
        session.query("CREATE TABLE events (user UInt32, day UInt16, step UInt8) ENGINE = MergeTree ORDER BY user")
        steps = len(STEPS)
        columns = f"intDiv(n, {DAYS * steps}), intDiv(n, {steps}) % {DAYS}, n % {steps}"
        session.query(f"INSERT INTO events SELECT {columns} FROM file('{file}', RowBinary, 'n UInt32')")
        session.query("OPTIMIZE TABLE events FINAL")
        (ours,), (reply,) = race(wire, [encode([FUNNEL])])

        def seconds(in_order: int) -> float:
            start = time.perf_counter()
            counts = str(session.query(WINDOW_FUNNEL.format(in_order)))
            end = time.perf_counter()
            require_equal("FUNNEL", integers(reply), [int(count) for count in counts.split(",")])
            return end - start

        theirs = median_of(3, partial(seconds, min((0, 1), key=seconds)))
        table.row("FUNNEL, 3 steps, 30 days", duration(ours), duration(theirs), ratio(theirs, ours, 100), "100x")
    return table
