"""A dashboard of twelve questions: with summaries and without, on a primary and a replica, and what they cost."""

import datetime
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from tests.bench.data import PATTERN, Rosters
from tests.bench.population import longest_wait
from tests.bench.race import Table, digits, duration, ratio, require_equal
from tests.bench.wire import Wire, encode
from tests.harness import CLI, Server
from tests.support.clock import noon_zone

USERS = 100_000_000
CHECKINS = 4000
MAKE_UPS = 10
WARM_ROUNDS = 9
WRITES = 10_000
MAU = "ACTIVE today-29 today"
QUESTIONS = [
    "ACTIVE today today",
    "ACTIVE today-6 today",
    MAU,
    "ACTIVE today-364 today",
    "TREND today-89 today",
    "TREND today-89 today WINDOW 30",
    "RETENTION today-29 today NEW AFTER 1,7,30",
    "RETENTION today-83 today BY week NEW PERIODS 12",
    "LIFECYCLE today-29 today",
    "TIERS today-29 today",
    "FREQUENCY today-29 today",
    "STREAKS GRACE",
]

Times = dict[str, float]


def payload(question: str) -> bytes:
    name, *arguments = question.split()
    return encode([(f"SIGNIN.{name}", PATTERN, *arguments)])


def key(back: int) -> str:
    return (datetime.datetime.now(datetime.UTC) - datetime.timedelta(back)).strftime(PATTERN)


def load(server: Server, users: int, days: int) -> None:
    """Rosters that end today."""
    server.call("FLUSHALL", "SYNC")
    for back, bitmap in Rosters(users, days).bitmaps():
        server.call("SET", key(back), bitmap.data)


@contextmanager
def summaries_on(server: Server) -> Iterator[None]:
    server.call("CONFIG", "SET", "signin.summary-memory-mb", 1024)
    yield
    server.call("CONFIG", "SET", "signin.summary-memory-mb", 0)


class Dashboard:
    """Asks `reader`, while users check in on `primary`."""

    def __init__(self, primary: Server, reader: Server, wire: Wire, users: int) -> None:
        self.primary = primary
        self.reader = reader
        self.wire = wire
        self.users = users
        self.random = np.random.default_rng()
        self.replies: list[bytes] = []
        self.memory = 0
        reader.call("CONFIG", "SET", "signin.timezone", noon_zone())

    def check_in(self, back: int, count: int) -> None:
        """Checks in so many users who were not there on that day."""
        while count:
            users = self.random.integers(self.users, size=count).tolist()
            day = f"today-{back}"
            count -= sum(self.primary.call("SIGNIN.CHECKIN", PATTERN, "DAY", day, "USERS", count, *users))

    def let_time_pass(self) -> None:
        self.check_in(0, CHECKINS)
        for back in self.random.integers(1, 8, MAKE_UPS):
            self.check_in(back, 1)
        if self.reader is not self.primary:
            self.primary.sync(self.reader)

    def refresh(self, questions: list[str] = QUESTIONS) -> Times:
        times = {}
        self.replies = []
        for question in questions:
            times[question] = self.wire.run(payload(question))
            self.replies.append(bytes(self.wire.replies))
        return times

    def medians(self, rounds: int, questions: list[str] = QUESTIONS) -> Times:
        """Each question's median time, and under "all" that of a whole refresh."""
        runs = []
        for _ in range(rounds):
            self.let_time_pass()
            times = self.refresh(questions)
            runs.append(times | {"all": sum(times.values())})
        return {name: statistics.median(run[name] for run in runs) for name in runs[0]}

    def measure(self) -> dict[str, Times]:
        """The times without summaries, and with them on the first, the second and later refreshes."""
        times = {"off": self.medians(3)}
        with summaries_on(self.reader):
            times["first"] = self.medians(1)
            times["second"] = self.medians(1)
            self.medians(1)
            times["warm"] = self.medians(WARM_ROUNDS)
            warm_replies = self.replies
            self.memory = self.reader.info("signin")["signin_summary_memory"]
        self.refresh()
        require_equal("the dashboard", warm_replies, self.replies)
        return times


def compare(table: Table, work: str, cold: float, warm: float, target: float) -> None:
    table.row(work, duration(cold), duration(warm), ratio(cold, warm, target), f"{target}x")


def report_times(server: Server) -> list[float]:
    """The seconds of five runs of `signin-cli report`."""
    command = [str(CLI), "report", "--url", server.url, "--key", PATTERN, "--output", str(server.dir / "report.html")]
    times = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return times


def waits(server: Server, wire: Wire) -> Table:
    """How long building and freeing make other clients wait. The rosters must be loaded."""
    table = Table("Other clients, and summaries", ["work", "without", "with"])
    everything = b"".join(map(payload, QUESTIONS))
    wait = longest_wait(server, wire, everything)
    with summaries_on(server):
        wire.run(everything)
        table.row("longest wait while building", duration(wait), duration(longest_wait(server, wire, everything)))
        start = time.perf_counter()
    longest = time.perf_counter() - start
    while time.perf_counter() < start + 0.5:
        longest = max(longest, wire.run(b""))
    table.row("longest wait while freeing", "", duration(longest))
    return table


def write_costs(server: Server, wire: Wire, users: int = USERS) -> Table:
    """What writes pay does not depend on how many summaries there are, so a few are turned on and off in turn."""
    load(server, users, 30)
    some = np.random.default_rng(1).integers(users, size=WRITES).tolist()
    sets = encode(("SET", f"other:{{b}}:{user % 1000}", user) for user in some)
    checkins = encode(("SIGNIN.CHECKIN", PATTERN, "USER", user) for user in some)
    batches = [some[start : start + 1000] for start in range(0, WRITES, 1000)]
    clear = encode(("SIGNIN.CLEAR", PATTERN, "today", "today", "USERS", len(batch), *batch) for batch in batches)
    times: dict[tuple[str, str], list[float]] = defaultdict(list)

    def write(setting: str) -> None:
        for _ in range(5):
            wire.run(clear)
            times["SET", setting].append(wire.run(sets))
            times["CHECKIN", setting].append(wire.run(checkins))

    for _ in range(9):
        write("without")
        with summaries_on(server):
            wire.run((payload(MAU) + payload("LIFECYCLE today-6 today")) * 2)
            write("with")
            server.call("CONFIG", "SET", "maxmemory", 1 << 40)
            write("with, and maxmemory")
            server.call("CONFIG", "SET", "maxmemory", 0)
    table = Table("Pipelined writes a second, and summaries", ["command", "without", "with", "with, and maxmemory"])
    for name in ("SET", "CHECKIN"):
        without, *others = (WRITES / statistics.median(times[name, setting]) for setting in table.columns[1:])
        table.row(name, digits(without), *(f"{digits(rate)} ({rate / without - 1:+.0%})" for rate in others))
    return table


def twelve(server: Server, wire: Wire, users: int = USERS) -> Table:
    load(server, users, 365)
    dashboard = Dashboard(server, server, wire, users)
    times = dashboard.measure()
    table = Table(f"The twelve questions: {users:,} users, 365 days", ["question", *times])
    for question in times["off"]:
        table.row(question, *(duration(column[question]) for column in times.values()))
    print(f"\nThe summaries take {dashboard.memory / 1e6:.0f} MB.")

    table = Table("Summaries against their targets", ["work", "cold", "warm", "ratio", "target"])
    compare(table, "the twelve", times["off"]["all"], times["warm"]["all"], 25)
    compare(table, "MAU", times["off"][MAU], times["warm"][MAU], 8)
    with summaries_on(server):
        first, second, *later = report_times(server)
    compare(table, f"signin-cli report (the second run takes {duration(second)})", first, statistics.median(later), 10)
    return table


def on_a_replica(server: Server, _: Wire, users: int = USERS) -> Table:
    server.call("FLUSHALL", "SYNC")
    server.call("CONFIG", "SET", "client-output-buffer-limit", "replica 0 0 0", "signin.timezone", noon_zone())
    with ExitStack() as stack:
        replica = stack.enter_context(server.replica(module_args=server.module_args))
        load(server, users, 365)
        times = Dashboard(server, replica, stack.enter_context(Wire(replica)), users).measure()
    table = Table("Summaries on a replica", ["work", "cold", "warm", "ratio", "target"])
    compare(table, "the twelve", times["off"]["all"], times["warm"]["all"], 10)
    return table


def warm_in_turn(dashboards: list[Dashboard]) -> list[float]:
    """Each one's median warm refresh. They take turns, so that a slow minute of the machine hits all alike."""
    with ExitStack() as stack:
        for dashboard in dashboards:
            stack.enter_context(summaries_on(dashboard.reader))
            dashboard.medians(3)
        rounds = [[dashboard.medians(1)["all"] for dashboard in dashboards] for _ in range(3 * WARM_ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def longer_history(server: Server, wire: Wire, users: int = USERS) -> Table:
    with Server(module_args=server.module_args) as other, Wire(other) as other_wire:
        load(server, users, 365)
        load(other, users, 730)
        one, two = warm_in_turn([Dashboard(server, server, wire, users), Dashboard(other, other, other_wire, users)])
    table = Table("The twelve questions, warm, by history", ["one year", "two years", "times as long", "at most"])
    table.row(duration(one), duration(two), f"{two / one:.2f}" + " (missed)" * (two > 1.2 * one), 1.2)
    return table
