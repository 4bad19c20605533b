"""signin-cli on a server without the module, against the same numbers from BITOP on that server."""

import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from tests.bench import reports
from tests.bench.data import Rosters
from tests.bench.race import Table, duration, ratio, require_equal
from tests.bench.reports import Report, exactly
from tests.bench.wire import Wire, encode, integers
from tests.harness import CLI, Server

ROSTERS = Rosters(100_000_000, 60)
ROUNDS = 3
WORK = [(reports.retention(30, exactly(*range(1, 31)), "30 cohorts by 30 days"), 5), (reports.active(30), None)]


def query(server: Server, report: Report) -> "subprocess.Popen[bytes]":
    words = [CLI, "--url", server.url, "query", "--format", "json", *report.command]
    return subprocess.Popen([str(word) for word in words], stdout=subprocess.PIPE)


def timed(server: Server, report: Report) -> tuple[float, list[int]]:
    """The seconds of the whole process, and the numbers of its answer."""
    start = time.perf_counter()
    output, _ = query(server, report).communicate()
    seconds = time.perf_counter() - start
    return seconds, [cell for row in json.loads(output) for cell in row.values() if isinstance(cell, int)]


def watched(server: Server, report: Report) -> Iterator[tuple[float, int]]:
    """While the query runs, how long another client's GET takes each millisecond, and the tool's peak memory so far."""
    with query(server, report) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
            start = time.perf_counter()
            server.call("GET", "other")
            yield time.perf_counter() - start, 1000 * int(status[0] if status else 0)
            time.sleep(0.001)


def targets(_: Server, __: Wire) -> Table:
    columns = ["work", "signin-cli", "BITOP, BITCOUNT", "ratio", "target", "peak memory", "another client's wait"]
    table = Table(f"Without the module: {ROSTERS}. Waits are the 99th percentile, and the longest", columns)
    with Server(module=None) as plain, Wire(plain) as wire:
        ROSTERS.load(plain)
        for report, target in WORK:
            runs = [timed(plain, report) for _ in range(ROUNDS)]
            ours = statistics.median(seconds for seconds, _ in runs)
            theirs = wire.run(encode(report.plain))
            replies = zip(report.plain, integers(bytes(wire.replies)), strict=True)
            require_equal(report.name, runs[0][1], [count for command, count in replies if command[0] == "BITCOUNT"])
            waits, memory = zip(*watched(plain, report), strict=True)
            wait = f"{duration(statistics.quantiles(waits, n=100, method='inclusive')[-1])}, {duration(max(waits))}"
            cells = duration(ours), duration(theirs), ratio(theirs, ours, target), f"{target}x" if target else ""
            table.row(report.name, *cells, f"{max(memory) / 1e6:.0f} MB", wait)
    return table
