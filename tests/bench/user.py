"""Commands about one user and about batches, pipelined, against their targets."""

from collections.abc import Callable, Sequence

from tests.bench import histories, scripts
from tests.bench.data import PATTERN, Rosters, day
from tests.bench.histories import LAST, MONTH, YEAR, key, random_users
from tests.bench.race import Table, duration, race, ratio, require_equal
from tests.bench.wire import Command, Wire, encode, integers
from tests.harness import Server

ROSTER_USERS = 100_000_000
BATCH = 1000

Call = Callable[[int], Command]
Contestants = Sequence[Sequence[Command]]


class Contest:
    """Rows of one table: each contestant's commands for the same users, and the time a user."""

    def __init__(self, server: Server, wire: Wire, title: str) -> None:
        self.server, self.wire = server, wire
        self.table = Table(title, ["work", "signin", "alternative", "its time", "ratio", "target", "best Lua"])

    def script(self, *parts: str) -> Command:
        return "EVALSHA", self.server.call("SCRIPT", "LOAD", "".join(parts))

    def run(
        self,
        work: str,
        alternative: str,
        target: float | None,
        users: int,
        contestants: Contestants,
        reset: Sequence[Command] = (),
        decode: Callable[[int], int] | None = int,
    ) -> None:
        """The module, the alternative, and perhaps the best Lua. `decode` turns each of the alternative's integers
        into ours; without it, the alternative leaves the work to the client, and only the others are compared."""
        times, replies = race(self.wire, [encode(commands) for commands in contestants], encode(reset))
        if decode:
            require_equal(work, integers(replies[0]), list(map(decode, integers(replies[1]))))
        for reply in replies[2:]:
            require_equal(work, integers(replies[0]), integers(reply))
        ours, theirs, *lua = (seconds / users for seconds in times)
        best = f"{duration(lua[0])} ({ratio(lua[0], ours)})" if lua else ""
        goal = f"{target}x" if target else ""
        self.table.row(work, duration(ours), alternative, duration(theirs), ratio(theirs, ours, target), goal, best)
        if target:
            self.table.speedups[work] = theirs / ours, target

    def each(
        self,
        work: str,
        alternative: str,
        target: float | None,
        users: Sequence[int],
        *calls: Call,
        reset: Call | None = None,
        decode: Callable[[int], int] | None = int,
    ) -> None:
        contestants = [list(map(call, users)) for call in calls]
        self.run(work, alternative, target, len(users), contestants, list(map(reset, users)) if reset else (), decode)


def batches(users: Sequence[int]) -> list[Sequence[int]]:
    return [users[start : start + BATCH] for start in range(0, len(users), BATCH)]


def trailing_ones(word: int) -> int:
    return (word ^ (word + 1)).bit_length() - 1


def in_histories(contest: Contest) -> None:
    users, month = random_users(30_000), (day(29), day(0))
    histories.load(contest.wire, 30, YEAR)
    for name, result in [("RANGECOUNT", scripts.DAYS), ("TIER", scripts.TIER)]:
        loop, best = contest.script(scripts.COUNT_LOOP, result), contest.script(scripts.COUNT_BEST, result)
        contestants: Contestants = [
            [(f"SIGNIN.{name}", YEAR, *month, "USER", user) for user in users],
            *([(*script, 1, key(YEAR, user), LAST - 29, LAST) for user in users] for script in (loop, best)),
        ]
        contest.run(f"{name}, 30 days", "Lua GETBIT loop", 7, len(users), contestants)
    loop = contest.script(scripts.COUNT_LOOP, scripts.DAYS)
    contest.each(
        "RANGECOUNT, 30 days, key written out", "Lua GETBIT loop", 10, users,
        lambda user: ("SIGNIN.RANGECOUNT", key(YEAR, user), LAST - 29, LAST),
        lambda user: (*loop, 1, key(YEAR, user), LAST - 29, LAST),
    )  # fmt: skip
    contest.each(
        "RANGECOUNT inside one key", "BITCOUNT … BIT", 0.7, users,
        lambda user: ("SIGNIN.RANGECOUNT", key(YEAR, user), 300, LAST),
        lambda user: ("BITCOUNT", key(YEAR, user), 300, LAST, "BIT"),
    )  # fmt: skip
    loop, best = (
        contest.script(scripts.CHECK_IN, s, scripts.NEW_AND_DAYS) for s in (scripts.STREAK_LOOP, scripts.STREAK_BEST)
    )
    contest.each(
        "CHECKIN WITHSTREAK, 30-day streak", "Lua, both steps", 8, users,
        lambda user: ("SIGNIN.CHECKIN", YEAR, "USER", user, "DAY", day(0), "WITHSTREAK"),
        lambda user: (*loop, 1, key(YEAR, user), LAST),
        lambda user: (*best, 1, key(YEAR, user), LAST),
        reset=lambda user: ("SETBIT", key(YEAR, user), LAST, 0),
    )  # fmt: skip

    histories.load(contest.wire, 30, MONTH)
    contestants = [
        [("SIGNIN.STREAK", MONTH, "DAY", day(0), "USERS", BATCH, *batch) for batch in batches(users)],
        [("BITFIELD_RO", key(MONTH, user), "GET", "u31", 0) for user in users],
    ]
    contest.run(
        "STREAK, USERS 1000, month histories", "BITFIELD_RO a user", 2, len(users), contestants, decode=trailing_ones
    )

    histories.load(contest.wire, 365, YEAR)
    loop, best = (contest.script(script, scripts.DAYS) for script in (scripts.STREAK_LOOP, scripts.STREAK_BEST))
    contest.each(
        "STREAK of 365 days", "Lua GETBIT loop", 60, users[:10_000],
        lambda user: ("SIGNIN.STREAK", YEAR, "USER", user, "DAY", day(0)),
        lambda user: (*loop, 1, key(YEAR, user), LAST),
        lambda user: (*best, 1, key(YEAR, user), LAST),
    )  # fmt: skip
    contest.each(
        "STREAK of 365 days, key written out", "Lua GETBIT loop", 100, users[:10_000],
        lambda user: ("SIGNIN.STREAK", key(YEAR, user), "DAY", LAST),
        lambda user: (*loop, 1, key(YEAR, user), LAST),
    )  # fmt: skip


def in_rosters(contest: Contest) -> None:
    rosters, users = Rosters(ROSTER_USERS, 30), random_users(30_000, ROSTER_USERS)
    rosters.load(contest.server)
    keys = (30, *map(rosters.key, range(30)))
    for back in range(30):
        contest.wire.run(
            encode([("BITFIELD", rosters.key(back), *(word for user in users for word in ("SET", "u1", user, 1)))])
        )

    loop = contest.script(scripts.ROSTER_STREAK, scripts.DAYS)
    contest.each(
        "STREAK, one user, 30 rosters", "Lua GETBIT loop", 5, users,
        lambda user: ("SIGNIN.STREAK", PATTERN, "USER", user, "DAY", day(0)),
        lambda user: (*loop, *keys, user),
    )  # fmt: skip
    for name, days, script, result in [
        ("STREAK", ("DAY", day(0)), scripts.ROSTER_STREAK, scripts.DAYS),
        ("TIER", (day(29), day(0)), scripts.ROSTER_COUNT, scripts.TIER),
    ]:
        loop, whole = contest.script(script, result), contest.script(scripts.for_each_user(script, result))
        contestants: Contestants = [
            [(f"SIGNIN.{name}", PATTERN, *days, "USERS", BATCH, *batch) for batch in batches(users)],
            [(*loop, *keys, user) for user in users],
            [(*whole, *keys, *batch) for batch in batches(users)],
        ]
        contest.run(f"{name}, USERS 1000, 30 rosters", "Lua GETBIT loop a user", 30, len(users), contestants)
    contestants = [
        [("SIGNIN.CHECKIN", PATTERN, "DAY", day(0), "USERS", BATCH, *batch) for batch in batches(users)],
        [("SETBIT", rosters.key(0), user, 1) for user in users],
    ]
    # The reset reads another roster last, or it would leave these bytes in the cache.
    reset = [*(("SETBIT", rosters.key(0), user, 0) for user in users), *(("BITCOUNT", name) for name in keys[2:6])]
    contest.run(
        "CHECKIN, USERS 1000, one roster", "SETBIT a user", 3, len(users), contestants, reset, lambda old: 1 - old
    )


def targets(server: Server, wire: Wire) -> Table:
    contest = Contest(server, wire, "One user and batches: time a user")
    in_histories(contest)
    in_rosters(contest)
    return contest.table
