"""Calls of defined patterns, against the same calls with their options spelled out, and against Lua."""

from tests.bench import histories, scripts
from tests.bench.data import day
from tests.bench.histories import LAST, YEAR, key, random_users
from tests.bench.race import Table, duration, race, ratio, require_equal
from tests.bench.user import Contest
from tests.bench.wire import Command, Wire, encode, integers
from tests.harness import Server

ZONE = ("TZ", "Asia/Shanghai")


def against_lua(server: Server, wire: Wire) -> Table:
    contest = Contest(server, wire, "One user, by a pattern that is defined with a zone")
    users = random_users(10_000)
    histories.load(wire, 365, YEAR)
    server.call("SIGNIN.DEFINE", YEAR, *ZONE)
    count, streak = (contest.script(script, scripts.DAYS) for script in (scripts.COUNT_LOOP, scripts.STREAK_LOOP))
    contest.each(
        "RANGECOUNT, 30 days, defined", "Lua GETBIT loop", 7, users,
        lambda user: ("SIGNIN.RANGECOUNT", YEAR, day(29), day(0), "USER", user),
        lambda user: (*count, 1, key(YEAR, user), LAST - 29, LAST),
    )  # fmt: skip
    contest.each(
        "STREAK of 365 days, defined", "Lua GETBIT loop", 60, users,
        lambda user: ("SIGNIN.STREAK", YEAR, "USER", user, "DAY", day(0)),
        lambda user: (*streak, 1, key(YEAR, user), LAST),
    )  # fmt: skip
    return contest.table


def against_options(server: Server, wire: Wire) -> Table:
    table = Table("A defined call and one that spells its options out", ["call", "defined", "spelled out", "ratio"])
    users = random_users(30_000)
    # In each, @ stands for a prefix that keeps the two contestants' keys apart.
    cases: list[tuple[str, str, Command]] = [
        ("CHECKED", "@:%u:%Y", ZONE),
        ("CHECKED", "@:%u:%Y", ("FIRSTBIT", 1, *ZONE)),
        ("CHECKED", "@:%F", ("IDS", "@:ids", *ZONE)),
        ("CHECKIN", "@:%F", ("BUCKET", 0, 1_000_000, *ZONE, "ALSO", "@:%u:%Y")),
    ]
    for name, pattern, options in cases:
        server.call("FLUSHALL", "SYNC")
        defined, *recorded = (str(word).replace("@", "defined:{b}") for word in (pattern, *options))
        spelled, *given = (str(word).replace("@", "spelled:{b}") for word in (pattern, *options))
        server.call("SIGNIN.DEFINE", defined, *recorded)
        calls = [[defined], [spelled, *given]]
        wire.run(encode(("SIGNIN.CHECKIN", *call, "USER", user) for call in calls for user in users))
        payloads = [encode((f"SIGNIN.{name}", *call, "USER", user) for user in users) for call in calls]
        (short, long), replies = race(wire, payloads)
        require_equal(name, integers(replies[0]), integers(replies[1]))
        keywords = ", ".join(word for word in given if word.isalpha())
        table.row(
            f"{name}, {keywords}", duration(short / len(users)), duration(long / len(users)), ratio(long, short, 1)
        )
    return table
