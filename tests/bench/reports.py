"""Each report as the module's command and, where there is one, the best way to the same numbers in plain Redis."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from tests.bench.data import FILTER, PATTERN, SIGNUPS, Rosters, day
from tests.bench.wire import Command

TEMP, SEEN, COHORT = "temp:{b}", "seen:{b}", "cohort:{b}"
key = Rosters.key


@dataclass(frozen=True)
class Report:
    name: str
    command: Command
    # How many days back it reads.
    days: int
    plain: Sequence[Command] = ()
    # Makes the integers of the module's reply from the replies of `plain`'s BITCOUNTs.
    finish: Callable[[list[int]], list[int]] = list


def signin(name: str, days: int, *options: object, end: int = 0) -> Command:
    return f"SIGNIN.{name}", PATTERN, day(end + days - 1), day(end), *options


def keys(backs: Iterable[int]) -> list[str]:
    return [key(back) for back in backs]


def count(operation: str, *sources: str) -> list[Command]:
    if len(sources) == 1:
        return [("BITCOUNT", sources[0])]
    return [("BITOP", operation, TEMP, *sources), ("BITCOUNT", TEMP)]


def active(days: int) -> Report:
    return Report(
        f"ACTIVE, {days:,} day{'s' * (days > 1)}", signin("ACTIVE", days), days, count("OR", *keys(range(days)))
    )


def filtered(days: int) -> Report:
    plain = count("ANDOR", FILTER, *keys(range(days)))
    return Report(f"ACTIVE FILTER, {days:,} days", signin("ACTIVE", days, "FILTER", FILTER), days, plain)


def excluding(days: int) -> Report:
    plain = [("BITOP", "OR", SEEN, *keys(range(days))), *count("DIFF", SEEN, FILTER)]
    return Report(f"ACTIVE EXCLUDE, {days:,} days", signin("ACTIVE", days, "EXCLUDE", FILTER), days, plain)


def weekly(weeks: int) -> Report:
    """Whole weeks, each cohort with the week after it."""
    names = [f"week{week}:{{b}}" for week in range(weeks + 1)]
    plain: list[Command] = [
        ("BITOP", "OR", name, *keys(range(7 * week, 7 * week + 7))) for week, name in enumerate(names)
    ]
    for week in range(weeks, 0, -1):
        plain += [*count("OR", names[week]), *count("AND", names[week], names[week - 1])]
    options = "BY", "week", "WEEKSTART", day(6).strftime("%a"), "AFTER", 1
    return Report("RETENTION BY week", signin("RETENTION", 7 * weeks, *options, end=7), 7 * weeks + 7, plain)


def monthly(months: int) -> Report:
    """Distinct users in each of the last whole months. The last day of the data ends a month."""
    backs_of_month = groupby(range(31 * months), lambda back: day(back).replace(day=1))
    spans = [list(backs) for _, backs in backs_of_month][:months]
    plain = [step for backs in reversed(spans) for step in count("OR", *keys(backs))]
    days = spans[-1][-1] + 1
    return Report("TREND BY month", signin("TREND", days, "BY", "month"), days, plain)


def signed_up(cohorts: int) -> Report:
    """Cohorts from rosters of sign-ups, each with the next day."""
    plain: list[Command] = []
    for back in range(cohorts, 0, -1):
        signups = day(back).strftime(SIGNUPS)
        plain += [*count("OR", signups), *count("AND", signups, key(back - 1))]
    command = signin("RETENTION", cohorts, "AFTER", 1, "COHORT", SIGNUPS, end=1)
    return Report("RETENTION COHORT", command, cohorts + 1, plain)


def trend(days: int, window: int = 1) -> Report:
    plain = [step for back in reversed(range(days)) for step in count("OR", *keys(range(back, back + window)))]
    name = f"TREND{f' WINDOW {window}' * (window > 1)}, {days:,} days"
    return Report(name, signin("TREND", days, "WINDOW", window), days + window - 1, plain)


def retention(cohorts: int, after: Sequence[range], label: str, new_in: int = 0) -> Report:
    """The latest cohorts whose cells are all complete; with `new_in`, only users who are new in so many days."""
    reach = max(column[-1] for column in after)
    plain: list[Command] = []
    if new_in:
        plain.append(("BITOP", "OR", SEEN, *keys(range(reach + cohorts, new_in))))
    for back in reversed(range(reach, reach + cohorts)):
        cohort = COHORT if new_in else key(back)
        if new_in:
            plain += [("BITOP", "DIFF", COHORT, key(back), SEEN), ("BITOP", "OR", SEEN, SEEN, key(back))]
        plain += count("OR", cohort)
        for column in after:
            plain += count("AND" if len(column) == 1 else "ANDOR", cohort, *keys(back - later for later in column))
    columns = ",".join(f"{column[0]}-{column[-1]}" for column in after)
    command = signin(
        "RETENTION", cohorts, "AFTER", columns, *["NEW", "SINCE", day(new_in - 1)] * bool(new_in), end=reach
    )
    return Report(f"RETENTION, {label}", command, new_in or cohorts + reach, plain)


def exactly(*distances: int) -> list[range]:
    return [range(distance, distance + 1) for distance in distances]


def lifecycle(days: int, history: int) -> Report:
    plain: list[Command] = [("BITOP", "OR", SEEN, *keys(range(days, history))), *count("OR", key(days))]
    for back in reversed(range(days)):
        plain += [*count("OR", key(back)), *count("AND", key(back), key(back + 1)), *count("DIFF", key(back), SEEN)]
        plain.append(("BITOP", "OR", SEEN, SEEN, key(back)))

    def finish(counts: list[int]) -> list[int]:
        sizes = [counts[0], *counts[1::3]]
        rows = zip(sizes, sizes[1:], counts[2::3], counts[3::3], strict=False)
        return [n for before, size, kept, new in rows for n in (new, kept, size - new - kept, before - kept)]

    return Report(
        f"LIFECYCLE, {days:,} days", signin("LIFECYCLE", days, "SINCE", day(history - 1)), history, plain, finish
    )


def streaks(days: int) -> Report:
    plain = count("OR", key(0))
    for back in range(1, days):
        plain += count("AND", TEMP if back > 1 else key(0), key(back))

    def finish(reached: list[int]) -> list[int]:
        exact = [
            (length, n - longer) for length, (n, longer) in enumerate(zip(reached, [*reached[1:], 0], strict=True), 1)
        ]
        return [number for row in exact if row[1] for number in row]

    command = "SIGNIN.STREAKS", PATTERN, "DAY", day(0), "SINCE", day(days - 1)
    return Report(f"STREAKS, {days:,} days", command, days, plain, finish)


def forgiving(days: int) -> Report:
    command = *streaks(days).command, "GRACE", "REST", "sat,sun", "EXCUSE", PATTERN, "FILTER", FILTER
    return Report(f"STREAKS with every rule, {days:,} days", command, days)


def top(n: int, days: int) -> Report:
    return Report(f"TOP {n:,}, {days:,} days", ("SIGNIN.TOP", PATTERN, n, "DAY", day(0), "SINCE", day(days - 1)), days)


def tiers(days: int) -> Report:
    return Report(f"TIERS, {days:,} days", signin("TIERS", days), days)


def frequency(days: int) -> Report:
    return Report(f"FREQUENCY, {days:,} days", signin("FREQUENCY", days), days)


def segment(days: int) -> Report:
    return Report(f"SEGMENT, {days:,} days", ("SIGNIN.SEGMENT", PATTERN, "DAYS", day(days - 1), day(0), 9, 20), days)


def at_risk(name: str, *values: object) -> Report:
    """A three-day streak up to yesterday, and nothing today."""
    command = f"SIGNIN.{name}", PATTERN, *values, "DAYS", day(3), day(1), 3, 3, "DAYS", day(0), day(0), 0, 0
    plain = [("BITOP", "AND", COHORT, *keys([1, 2, 3])), *count("DIFF", COHORT, key(0))]
    return Report(f"{name}, streak at risk", command, 4, () if name == "SCAN" else plain)
