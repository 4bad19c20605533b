"""Leaderboards, ranks and forgiving streaks, against SIGNIN.ACTIVE on the same days."""

import numpy as np

from tests.bench.data import PATTERN, Rosters, day, random_bits
from tests.bench.population import longest_wait
from tests.bench.race import Table, digits, duration, median_of, race, require_equal
from tests.bench.summaries import summaries_on
from tests.bench.wire import Command, Wire, encode, integers
from tests.harness import Server, wait_for

USERS = 100_000_000
# Thirteen weeks. Some users come on every day, so each streak reads them all.
DAYS = 91
MONTH = ("RANGE", day(29), day(0))
STREAK_RULES = [
    "GAP 1",
    "GAP 3",
    "GAP 6",
    "GAP 30",
    "BY week",
    "BY week MIN 3",
    "BY week MIN 3 GAP 1",
    "BY month MIN 10",
]
CALLS = 5000
CALLS_A_SECOND = 20_000


def active(days: int) -> Command:
    return ("SIGNIN.ACTIVE", PATTERN, day(days - 1), day(0))


def rank(users: list[int], *score: object) -> Command:
    who = ("USER", *users) if len(users) == 1 else ("USERS", len(users), *users)
    return ("SIGNIN.RANK", PATTERN, *who, *score)


class Ratios:
    """A table of how many times as long one call takes as another."""

    def __init__(self, server: Server, wire: Wire) -> None:
        self.server = server
        self.wire = wire
        columns = ["work", "time", "against", "its time", "times as long", "at most", "another client's longest wait"]
        self.table = Table(f"Boards and streaks of {USERS:,} users, cold", columns)

    def add(self, work: str, command: Command, against: str, other: Command, target: float | None) -> None:
        payload = encode([command])
        (ours, theirs), _ = race(self.wire, [payload, encode([other])])
        wait = median_of(3, lambda: longest_wait(self.server, self.wire, payload))
        times = digits(ours / theirs) + " (missed)" * (target is not None and ours / theirs > target)
        self.table.row(work, duration(ours), against, duration(theirs), times, target or "", duration(wait))


def targets(server: Server, wire: Wire) -> Table:
    rosters = Rosters(USERS, DAYS)
    rosters.load(server)
    users = np.random.default_rng(3).integers(USERS, size=CALLS).tolist()
    ratios = Ratios(server, wire)
    for rules in ["", *STREAK_RULES]:
        streaks = ("SIGNIN.STREAKS", PATTERN, "DAY", day(0), *rules.split())
        ratios.add(f"STREAKS {rules}", streaks, f"ACTIVE, {DAYS} days", active(DAYS), 2 if rules else None)

    # If a hundred users had every day, the board would be known long before all were read.
    server.call("SET", rosters.key(9), random_bits(np.random.default_rng(4), rosters.size(0), rosters.share).data)
    server.call("BITOP", "NOT", rosters.key(8), rosters.key(9))
    one = rank(users[:1], *MONTH)
    ratios.add("RANK, 30 days", one, "ACTIVE", active(30), 1.5)
    ratios.add("TOP 100 RANGE, 30 days", ("SIGNIN.TOP", PATTERN, 100, *MONTH), "ACTIVE", active(30), 1.5)
    ratios.add("RANK of 1,000 users", rank(users[:1000], *MONTH), "of one", one, 1.2)
    rank_again(server, wire, users)
    return ratios.table


def rank_again(server: Server, wire: Wire, users: list[int]) -> None:
    table = Table("RANK again on finished days, pipelined, each call for another user", ["by", "a second", "at least"])
    scores = {"30 days": MONTH, f"streaks of up to {DAYS} days, with GAP 1": ("DAY", day(0), "GAP", 1)}
    for name, score in scores.items():
        wire.run(encode([rank(users, *score)]))
        cold = integers(bytes(wire.replies))
        payload = encode(rank([user], *score) for user in users)
        with summaries_on(server):
            while server.info("signin")["signin_summary_memory"] == 0:
                wire.run(encode([rank(users[:1], *score)]))
            (seconds,), (replies,) = race(wire, [payload])
        wait_for(lambda: server.info("signin")["signin_summary_memory"] == 0, "the summaries to go")
        require_equal(name, integers(replies), cold)
        rate = CALLS / seconds
        table.row(name, digits(rate) + " (missed)" * (rate < CALLS_A_SECOND), f"{CALLS_A_SECOND:,}")
