"""The same work as users reach it: through redis-py, redis-benchmark and signin-cli."""

import csv
import subprocess
import time
from collections.abc import Sequence
from functools import partial

from tests.bench import reports, scripts
from tests.bench.data import PATTERN, Rosters, day
from tests.bench.histories import random_users
from tests.bench.race import Table, duration, median_of, ratio
from tests.bench.wire import Command, Wire
from tests.harness import CLI, Server

ROSTERS = Rosters(10_000_000, 60)


def redis_py(server: Server, commands: Sequence[Command], pipelined: bool) -> float:
    start = time.perf_counter()
    if pipelined:
        pipeline = server.admin.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*map(str, command))  # type: ignore[no-untyped-call]
        pipeline.execute()
    else:
        for command in commands:
            server.call(*map(str, command))
    return time.perf_counter() - start


def redis_benchmark(server: Server, command: Command, pipeline: int, calls: int) -> float:
    """The seconds a call, with 50 connections."""
    options = ["-p", server.port, "-n", calls, "-P", pipeline, "-r", ROSTERS.users, "--csv", *command]
    program = server.binary.with_name("redis-benchmark")
    output = subprocess.run([program, *map(str, options)], check=True, text=True, capture_output=True).stdout
    return 1 / float(next(csv.DictReader(output.splitlines()))["rps"])


def signin_cli(server: Server, command: Command) -> float:
    start = time.perf_counter()
    words = [str(command[0]).removeprefix("SIGNIN."), *map(str, command[1:])]
    subprocess.run([CLI, "--url", server.url, "query", *words], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def compare(server: Server, _: Wire) -> Table:
    ROSTERS.load(server)
    table = Table(f"Through clients: {ROSTERS}", ["work", "client", "signin", "plain Redis", "ratio"])

    def row(work: str, client: str, ours: float, theirs: float) -> None:
        table.row(work, client, duration(ours), duration(theirs), ratio(theirs, ours))

    # redis-benchmark pads its random numbers with zeros, which GETBIT refuses.
    source = "local user = tonumber(ARGV[1])" + scripts.ROSTER_COUNT.replace("ARGV[1]", "user") + scripts.DAYS
    lua = "EVALSHA", server.call("SCRIPT", "LOAD", source), 30, *reports.keys(range(30))
    count, work = ("SIGNIN.RANGECOUNT", PATTERN, day(29), day(0)), "RANGECOUNT, 30 rosters, a user"
    users = random_users(2000, ROSTERS.users)

    def through_python(commands: Sequence[Command], pipelined: bool) -> float:
        return median_of(3, partial(redis_py, server, commands, pipelined))

    single, loops = [(*count, "USER", user) for user in users], [(*lua, user) for user in users]
    ways: list[tuple[str, Sequence[Command], bool]] = [
        ("redis-py", single, False),
        ("redis-py, pipelined", single, True),
        ("redis-py, USERS", [(*count, "USERS", len(users), *users)], True),
    ]
    for client, ours, pipelined in ways:
        row(work, client, *(through_python(commands, pipelined) / len(users) for commands in (ours, loops)))
    for pipeline in (1, 64):
        calls = [(*count, "USER", "__rand_int__"), (*lua, "__rand_int__")]
        row(
            work,
            f"redis-benchmark -P {pipeline}",
            *(redis_benchmark(server, call, pipeline, 100_000) for call in calls),
        )

    for report in [reports.active(30), reports.retention(30, reports.exactly(*range(1, 31)), "30 by 30")]:
        plain = through_python(report.plain, True)
        row(report.name, "redis-py", through_python([report.command], False), plain)
        row(report.name, "signin-cli, with its start", median_of(5, partial(signin_cli, server, report.command)), plain)
    return table
