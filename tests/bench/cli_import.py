"""Times `signin-cli import` against `redis-cli --pipe` with ready-made SETBITs: python -m tests.bench.cli_import"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from statistics import median
from typing import Literal

import numpy as np

from tests.harness import CLI, SERVER, Cluster, Server

USERS = 1_000_000
DAYS = [date(2025, 1, 1) + timedelta(days) for days in range(365)]
ROSTER = ("--key", "sign:%Y%m%d")
SHARDS = ("--key", "sign:{s%b}:%Y%m%d", "--ids", "sign:{s%b}:ids", "--shards", "16")
LINES_A_WRITE = 100_000


def export_line(user: int, day: int) -> str:
    return f"{user},{DAYS[day]}\n"


def timestamp_line(user: int, day: int) -> str:
    return f"{user},{DAYS[day]}T{user % 16:02}:{user % 60:02}:{user % 59:02}Z\n"


def long_id_line(user: int, day: int) -> str:
    return f"{10**18 + user * 7919},{DAYS[day]}\n"


def json_line(user: int, day: int) -> str:
    return f'{{"user":{user},"day":"{DAYS[day]}"}}\n'


def event_line(user: int, day: int) -> str:
    """About 180 bytes, as an analytics tool exports them."""
    properties = (
        f'"time":{1735732800 + day * 86400 + user % 3600},"distinct_id":"{user}","$os":"Android",'
        f'"$insert_id":"{user * 2654435761:016x}","$city":"Shanghai","screen":{{"w":1080,"h":2400}},"first":false'
    )
    return f'{{"event":"login","properties":{{{properties}}}}}\n'


def setbit(key: str, bit: int) -> str:
    return f"*4\r\n$6\r\nSETBIT\r\n${len(key)}\r\n{key}\r\n${len(str(bit))}\r\n{bit}\r\n$1\r\n1\r\n"


ROSTERS = [f"sign:{day:%Y%m%d}" for day in DAYS]


def roster_setbit(user: int, day: int) -> str:
    return setbit(ROSTERS[day], user)


def history_setbit(user: int, day: int) -> str:
    return setbit(f"sign:u:{user}:2025", day)


Line = Callable[[int, int], str]
# What the rows of a file are sorted by.
Order = Literal["day", "user", "nothing"]


@dataclass(frozen=True)
class Case:
    options: Sequence[str]
    line: Line = export_line
    order: Order = "day"
    # What `redis-cli --pipe` sends for a row, where it can do the same work.
    alternative: Line | None = None
    servers: Callable[[], AbstractContextManager[Server | Cluster]] = Server
    # How many times over the rows are piped in.
    times: int = 1
    # The program that compresses the file beforehand.
    packer: str | None = None


CASES = {
    "sorted": Case(ROSTER, alternative=roster_setbit),
    "shuffled": Case(ROSTER, order="nothing", alternative=roster_setbit),
    "timestamps": Case((*ROSTER, "--tz", "Asia/Shanghai"), timestamp_line, alternative=roster_setbit),
    "history": Case(("--key", "sign:u:%u:%Y"), alternative=history_setbit),
    "by-user": Case(("--key", "sign:u:%u:%Y"), order="user", alternative=history_setbit),
    "tags": Case(("--key", "sign:u:{%u}:%Y"), order="user", servers=Cluster),
    "ids": Case((*ROSTER, "--ids", "sign:ids"), long_id_line),
    "shards": Case(SHARDS, long_id_line, servers=Cluster),
    "cluster": Case(("--key", "sign:{b%b}:%Y%m%d", "--bucket-size", str(USERS // 16)), servers=Cluster),
    "tenfold": Case(ROSTER, order="nothing", times=10),
    "gzip": Case(ROSTER, packer="gzip"),
    "zstd": Case(ROSTER, packer="zstd"),
    "json": Case(ROSTER, json_line),
    "events": Case((*ROSTER, "--where", "event=login"), event_line),
}


class Files:
    """The same random rows in every spelling, written once."""

    def __init__(self, directory: Path, rows: int) -> None:
        self.directory = directory
        self.rows = rows

    def get(self, line: Line, order: Order) -> Path:
        path = self.directory / f"{line.__name__}-by-{order}-{self.rows}"
        if not path.exists():
            draft = path.with_suffix(".draft")
            with draft.open("w", newline="") as file:
                file.writelines(self._text(line, order))
            draft.rename(path)
        return path

    def packed(self, plain: Path, packer: str) -> Path:
        path = plain.with_suffix(f".{packer}")
        if not path.exists():
            path.write_bytes(subprocess.run([packer, "-c", plain], capture_output=True, check=True).stdout)
        return path

    def _text(self, line: Line, order: Order) -> Iterator[str]:
        random = np.random.default_rng(1)
        users = random.integers(USERS, size=self.rows)
        days = random.integers(len(DAYS), size=self.rows)
        if order == "day":
            days.sort()
        elif order == "user":
            users.sort()
        for start in range(0, self.rows, LINES_A_WRITE):
            part = slice(start, start + LINES_A_WRITE)
            yield "".join(map(line, users[part].tolist(), days[part].tolist()))


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_megabytes: float
    # Of all the data, so that both ways are seen to write the same.
    digest: str


def run(case: Case, command: Callable[[str], Sequence[object]], rows: Path) -> Run:
    """Feeds `rows` to a command on new servers."""
    with case.servers() as servers, rows.open("rb") as file:
        feeder = subprocess.Popen(["cat", *[rows] * case.times], stdout=subprocess.PIPE) if case.times > 1 else None
        started = time.perf_counter()
        words = [str(word) for word in command(servers.url)]
        process = subprocess.Popen(words, stdin=feeder.stdout if feeder else file, stdout=subprocess.DEVNULL)
        peak = peak_megabytes(process)
        seconds = time.perf_counter() - started
        if process.returncode or (feeder and feeder.wait()):
            raise RuntimeError(f"{' '.join(words)} failed")
        return Run(seconds, peak, servers.call("DEBUG", "DIGEST") if isinstance(servers, Server) else "")


def peak_megabytes(process: subprocess.Popen[bytes]) -> float:
    """Waits for the process. Its rusage would include the memory of this one, from which it was forked."""
    peak = 0.0
    while process.poll() is None:
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                peak = int(line.split()[1]) / 1024
        time.sleep(0.01)
    return peak


def measure(name: str, files: Files, repeats: int) -> str:
    case = CASES[name]
    ours: list[Run] = []
    theirs: list[Run] = []
    for _ in range(repeats):
        rows = files.get(case.line, case.order)
        if case.packer:
            rows = files.packed(rows, case.packer)
        ours.append(run(case, lambda url: [CLI, "--url", url, "import", *case.options], rows))
        if case.alternative:
            commands = files.get(case.alternative, case.order)
            theirs.append(run(case, lambda url: [SERVER.with_name("redis-cli"), "-u", url, "--pipe"], commands))
            if ours[-1].digest != theirs[-1].digest:
                raise RuntimeError(f"{name}: the two ways wrote different data")

    def rate(runs: list[Run]) -> float:
        return files.rows * case.times / median(run.seconds for run in runs) / 1e6

    against = f"{rate(theirs):.2f} | {rate(ours) / rate(theirs):.1f}x" if theirs else "|"
    return f"| {name} | {rate(ours):.2f} | {against} | {max(run.peak_megabytes for run in ours):.0f} MB |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.bench.cli_import", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; default: all")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the median is shown")
    parser.add_argument("--files", type=Path, help="keep the generated files in this directory, and reuse them")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")

    print(f"{args.rows:,} rows, {SERVER}, {os.cpu_count()} cores; million rows a second\n")
    print("| case | signin-cli | redis-cli --pipe | ratio | peak memory |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        files = Files(args.files or Path(scratch), args.rows)
        for name in args.cases or CASES:
            print(measure(name, files, args.repeats), flush=True)


if __name__ == "__main__":
    main()
