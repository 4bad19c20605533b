"""Timing contestants in turn, and the tables that come of it."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tests.bench.wire import Wire

# A contestant's rounds end when they have taken this many seconds.
BUDGET = 1.0
LEAST_ROUNDS, MOST_ROUNDS = 3, 15


def race(wire: Wire, payloads: Sequence[bytes], reset: bytes = b"") -> tuple[list[float], list[bytes]]:
    """Each payload's median seconds, and its replies. `reset` runs, untimed, before every one."""
    times: list[list[float]] = [[] for _ in payloads]
    replies = [b""] * len(payloads)
    for turn in range(MOST_ROUNDS):
        for index, payload in enumerate(payloads):
            if turn < LEAST_ROUNDS or sum(times[index]) < BUDGET:
                if reset:
                    wire.run(reset)
                times[index].append(wire.run(payload))
                replies[index] = bytes(wire.replies)
    return [statistics.median(seconds) for seconds in times], replies


def median_of(rounds: int, measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(rounds))


def require_equal(work: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        raise AssertionError(f"{work}: the answers differ: {str(ours)[:200]} and {str(theirs)[:200]}")


def digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def duration(seconds: float) -> str:
    unit, scale = next(unit for unit in [("s", 1), ("ms", 1e3), ("µs", 1e6), ("ns", 1e9)] if seconds * unit[1] >= 1)
    return f"{digits(seconds * scale)} {unit}"


def ratio(theirs: float, ours: float, target: float | None = None) -> str:
    missed = target is not None and theirs / ours < target
    return f"{digits(theirs / ours)}x" + (" (missed)" if missed else "")


@dataclass
class Table:
    """A Markdown table that prints each row as it comes."""

    title: str
    columns: Sequence[str]
    # For the chart: how many times as fast as the alternative, and the target.
    speedups: dict[str, tuple[float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        print(f"\n### {self.title}\n")
        self.row(*self.columns)
        self.row(*["---"] * len(self.columns))

    def row(self, *cells: object) -> None:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
