"""Reports about everyone: their targets, the waits of other clients, growth with size, and untuned shapes."""

import statistics
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from tests.bench import reports
from tests.bench.data import Rosters
from tests.bench.race import Table, digits, duration, median_of, race, ratio, require_equal
from tests.bench.reports import Report, exactly
from tests.bench.wire import Wire, encode, integers
from tests.harness import Server

USERS = 100_000_000
# Small reports are repeated within one timing, so that it is not the round trip that gets timed.
BYTES_A_TIMING = 10_000_000
LONGEST_STORE_WAIT = 0.002

TARGETS = [
    (reports.active(1), 1),
    (reports.active(7), 3),
    (reports.active(30), 2.5),
    (reports.retention(1, exactly(1), "next day, one cohort"), 5),
    (reports.retention(30, exactly(*range(1, 31)), "30 cohorts by 30 days"), 60),
    (reports.trend(30, window=30), 15),
]
LIKE_ACTIVE = [reports.tiers(30), reports.frequency(30), reports.streaks(30), reports.top(100, 30), reports.segment(30)]


def read_bandwidth(threads: int) -> float:
    """GB/s of NumPy's vectorised maximum over 800 MB, at its best of nine."""
    parts = np.split(np.ones(100_000_000, np.uint64), threads)
    with ThreadPoolExecutor(threads) as pool:
        return 0.8 / min(timeit.repeat(lambda: list(pool.map(np.max, parts)), number=1, repeat=9))


def against_plain(wire: Wire, rosters: Rosters, report: Report) -> tuple[float, float | None]:
    """The seconds of the report and of its plain alternative, whose answer must be the same."""
    repeats = max(1, min(200, BYTES_A_TIMING // max(1, rosters.bytes_in(report.days), 2000 * report.days)))
    contestants = [[report.command], report.plain] if report.plain else [[report.command]]
    times, replies = race(wire, [encode(commands) * repeats for commands in contestants])
    if not report.plain:
        return times[0] / repeats, None
    counts = [n for command, n in zip(report.plain, integers(replies[1]), strict=False) if command[0] == "BITCOUNT"]
    require_equal(report.name, integers(replies[0]), report.finish(counts) * repeats)
    return times[0] / repeats, times[1] / repeats


def speed(rosters: Rosters, report: Report, seconds: float) -> str:
    return digits(rosters.bytes_in(report.days) / seconds / 1e9)


def targets(server: Server, wire: Wire, share: float) -> Table:
    rosters = Rosters(USERS, 60, share)
    rosters.load(server)
    table = Table(f"Everyone: {rosters}", ["work", "signin", "GB/s", "alternative", "its time", "ratio", "target"])
    for report, target in TARGETS:
        ours, theirs = against_plain(wire, rosters, report)
        assert theirs is not None
        plain = "BITOP, BITCOUNT" if len(report.plain) > 1 else "BITCOUNT"
        cells = duration(theirs), ratio(theirs, ours, target), f"{target}x"
        table.row(report.name, duration(ours), speed(rosters, report, ours), plain, *cells)
        table.speedups[report.name] = theirs / ours, target
    for report in LIKE_ACTIVE:
        (ours, active), _ = race(wire, [encode([report.command]), encode([reports.active(30).command])])
        cells = duration(active), f"{ours / active:.2f} of its time" + " (missed)" * (ours > 1.5 * active), "1.5"
        table.row(report.name, duration(ours), speed(rosters, report, ours), "our ACTIVE", *cells)
    return table


def longest_wait(server: Server, wire: Wire, payload: bytes) -> float:
    """The longest that another client's GET takes while `payload` runs."""
    get, longest = encode([("GET", "other:{b}")]), 0.0
    with Wire(server) as other:
        other.socket.setblocking(True)
        wire.begin(payload)
        while not wire.advance(0):
            start = time.perf_counter()
            other.socket.sendall(get)
            other.socket.recv(64)
            longest = max(longest, time.perf_counter() - start)
    wire.check()
    return longest


def waits(server: Server, wire: Wire) -> Table:
    Rosters(USERS, 60).load(server)
    table = Table("The longest wait of another client's GET", ["during", "median of 15 runs", "worst", "shorter by"])
    behind_bitop = median_of(15, lambda: longest_wait(server, wire, encode(reports.active(30).plain[:1])))
    table.row("one BITOP OR of 30 days", duration(behind_bitop), "", "")
    worst_median = 0.0
    for report in [*(report for report, _ in TARGETS[1:]), *LIKE_ACTIVE]:
        runs = [longest_wait(server, wire, encode([report.command])) for _ in range(15)]
        median = statistics.median(runs)
        worst_median = max(worst_median, median)
        table.row(report.name, duration(median), duration(max(runs)), ratio(behind_bitop, median, 20))
    store = reports.at_risk("STORE", "dest:{b}")
    runs = [longest_wait(server, wire, encode([store.command])) for _ in range(15)]
    median = statistics.median(runs)
    missed = " (missed)" * (median > LONGEST_STORE_WAIT)
    table.row(f"{store.name} (at most 2 ms)", duration(median) + missed, duration(max(runs)), "")
    table.speedups["another client's longest wait"] = behind_bitop / worst_median, 20
    return table


def growth(server: Server, wire: Wire) -> Table:
    sizes = [USERS // 10, USERS, USERS * 10]
    work = [
        reports.active(30),
        *LIKE_ACTIVE[1:4],
        reports.trend(15, 15),
        reports.retention(15, exactly(*range(1, 16)), "15 by 15"),
    ]
    rows: dict[str, list[str]] = {report.name: [] for report in work} | {"peak working memory": []}
    for users in sizes:
        Rosters(users, 30).load(server)
        for report in work:
            rows[report.name].append(duration(race(wire, [encode([report.command])])[0][0]))
        rows["peak working memory"].append(f"{server.info('signin')['signin_job_memory_peak'] / 1e6:.1f} MB")
    table = Table("Growth with the number of users", ["work", *(f"{users:,}" for users in sizes)])
    for name, cells in rows.items():
        table.row(name, *cells)
    return table


def small_work(server: Server, wire: Wire) -> Table:
    """The reports that plain Redis does with the fewest commands, so that the cost of setting up shows."""
    sizes = [100_000, 370_000, 2_300_000, 23_000_000]
    work = [
        *map(reports.active, (1, 3, 7)), reports.trend(7), reports.trend(28),
        reports.retention(1, exactly(1), "next day, one cohort"),
        reports.at_risk("SEGMENT"), reports.at_risk("STORE", "dest:{b}"),
    ]  # fmt: skip
    rows: dict[str, list[str]] = {report.name: [] for report in work}
    for users in sizes:
        rosters = Rosters(users, 28)
        rosters.load(server)
        for report in work:
            ours, theirs = against_plain(wire, rosters, report)
            assert theirs is not None
            target = 2 if report.days == 3 and users == sizes[-1] else 1
            rows[report.name].append(f"{duration(ours)}, {ratio(theirs, ours, target)}")
    title = "Little work: our time, and the ratio to plain Redis (target: 1x; 2x for 3 days of the largest size)"
    table = Table(title, ["work", *(f"{users:,} users" for users in sizes)])
    for name, cells in rows.items():
        table.row(name, *cells)
    return table


SIGNUP_DAYS = 14
SHAPES = [
    Rosters(1000, 60),
    Rosters(300_000, 60, 0.03),
    Rosters(20_000_000, 90, 0.1, ragged=True),
    Rosters(1_000_000, 3650),
]


def shape_reports(rosters: Rosters) -> list[Report]:
    days = rosters.days if rosters.days > 365 else 28
    rows = min(days, rosters.days - 30)
    return [
        reports.active(1), reports.active(days), reports.filtered(days), reports.excluding(days),
        reports.trend(days), reports.trend(rows, 7),
        reports.retention(rows, exactly(1, 7, 30), "AFTER 1,7,30"),
        reports.retention(rows, [range(1, 8), range(8, 31)], "AFTER 1-7,8-30"),
        reports.retention(20, exactly(1, 7), "NEW", new_in=rosters.days),
        reports.weekly(rows // 7), reports.monthly(max(1, days // 31)), reports.signed_up(SIGNUP_DAYS),
        reports.forgiving(days),
        reports.lifecycle(rows, rosters.days), reports.streaks(days), reports.top(10_000, days),
        reports.frequency(days), reports.at_risk("SEGMENT"), reports.at_risk("STORE", "dest:{b}"),
        reports.at_risk("SCAN", 0),
    ]  # fmt: skip


def shapes(server: Server, wire: Wire, rosters: Rosters) -> Table:
    rosters.load(server)
    rosters.load_signups(server, SIGNUP_DAYS)
    table = Table(f"Everyone: {rosters}", ["work", "signin", "GB/s", "plain Redis", "ratio", "longest wait"])
    for report in shape_reports(rosters):
        ours, theirs = against_plain(wire, rosters, report)
        wait = median_of(5, partial(longest_wait, server, wire, encode([report.command])))
        plain = (duration(theirs), ratio(theirs, ours)) if theirs else ("", "")
        rate = "" if report.name.startswith("SCAN") else speed(rosters, report, ours)
        table.row(report.name, duration(ours), rate, *plain, duration(wait))
    return table
