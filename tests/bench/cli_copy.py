"""Times `signin-cli export` and `copy`, with their memory and the longest wait of another client."""

import os
import subprocess
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from tests.bench.cli_import import peak_megabytes
from tests.bench.data import PATTERN, Rosters, random_bits
from tests.bench.race import Table, digits, duration, require_equal
from tests.bench.wire import Wire, encode
from tests.harness import CLI, Server

# The targets are for a million.
USERS = int(os.environ.get("SIGNIN_BENCH_USERS", 1_000_000))
SHARE = 0.25
YEAR = 2025
KEYS_A_CALL = 1000
# The other client rests this long between its calls, so that it leaves the cores to what is measured.
PAUSE = 0.001
COLUMNS = ["work", "rows", "time", "million rows a second", "peak memory", "99.9% of waits", "longest wait"]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_megabytes: float
    # How long each GET of another client took.
    waits: Sequence[float]

    def cells(self, rows: int) -> list[str]:
        speed = [f"{rows:,}", f"{digits(self.seconds)} s", digits(rows / self.seconds / 1e6)]
        waits = [duration(float(np.quantile(self.waits, 0.999))), duration(max(self.waits))]
        return [*speed, f"{self.peak_megabytes:.0f} MB", *waits]


def run(server: Server, *words: object) -> Run:
    """Runs the tool, whose output goes nowhere."""
    waits: list[float] = []
    done = threading.Event()

    def keep_asking() -> None:
        with Wire(server) as wire:
            while not done.wait(PAUSE):
                waits.append(wire.run(encode([("GET", "other")])))

    other_client = threading.Thread(target=keep_asking)
    started = time.perf_counter()
    # With few cores, the other client would otherwise wait for the tool's threads, and not for the server.
    command = ["nice", "-n", 19, CLI, "--url", server.url, *words]
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    other_client.start()
    peak = peak_megabytes(process)
    seconds = time.perf_counter() - started
    done.set()
    other_client.join()
    require_equal(f"the exit code of {words[0]}", process.returncode, 0)
    return Run(seconds, peak, waits)


def count_bits(server: Server, glob: str) -> int:
    return sum(server.call("BITCOUNT", key) for key in server.call("KEYS", glob))


def export(server: Server, _: Wire) -> Table:
    table = Table("signin-cli export", COLUMNS)
    for rosters in [Rosters(USERS, 365), Rosters(100 * USERS, 30, 0.01)]:
        rosters.load(server)
        rows = sum(server.call("BITCOUNT", rosters.key(back)) for back in range(rosters.days))
        for name in ["csv", "jsonl"]:
            table.row(f"{rosters}, as {name}", *run(server, "export", "--key", PATTERN, "--format", name).cells(rows))
    return table


def load_months(server: Server, wire: Wire) -> int:
    """Gives each user a key for each month of a year. Returns the number of check-ins."""
    server.call("FLUSHALL", "SYNC")
    random = np.random.default_rng(1)
    rows = 0
    for month in range(1, 13):
        days = (date(YEAR + month // 12, month % 12 + 1, 1) - date(YEAR, month, 1)).days
        words = random_bits(random, 4 * USERS, SHARE).view(">u4") >> (32 - days) << (32 - days)
        values = words.astype(">u4").tobytes()
        rows += int.from_bytes(values).bit_count()
        for first in range(0, USERS, KEYS_A_CALL):
            users = range(first, min(first + KEYS_A_CALL, USERS))
            pairs = [(b"sign:%d:%d%02d" % (user, YEAR, month), values[4 * user : 4 * user + 4]) for user in users]
            wire.run(encode([("MSET", *(word for pair in pairs for word in pair))]))
    return rows


def copy(server: Server, wire: Wire) -> Table:
    table = Table("signin-cli copy, with its comparison", COLUMNS)
    rows = load_months(server, wire)
    result = run(server, "copy", "--from-key", "sign:%u:%Y%m", "--key", "dau:%F")
    require_equal("the check-ins that were copied", count_bits(server, "dau:2*"), rows)
    table.row(f"{USERS:,} users' year of month keys, into rosters", *result.cells(rows))
    return table


def copy_without_module(_server: Server, _wire: Wire) -> Table:
    with Server(module=None) as server, Wire(server) as wire:
        return copy(server, wire)
