"""The other one-user commands, options and layouts, each beside the cheapest plain Redis command for the job."""

import datetime
import uuid

from tests.bench import histories, scripts
from tests.bench.data import PATTERN, Rosters, day
from tests.bench.histories import LAST, MONTH, ORIGIN, PLAIN, YEAR, key, random_users
from tests.bench.race import Table
from tests.bench.user import Contest, Contestants, batches
from tests.bench.wire import Command, Wire, encode
from tests.harness import Server

KEEP_DAYS = 10_000


def in_histories(contest: Contest) -> None:
    histories.load(contest.wire, 20, YEAR, MONTH, PLAIN)
    users = random_users(30_000)

    def row(work: str, ours: Command, pattern: str, plain: Command, answers: bool = False) -> None:
        contest.each(
            work, str(plain[0]) if answers else f"{plain[0]}, and code in the client", None, users,
            lambda user: (f"SIGNIN.{ours[0]}", pattern, *ours[1:], "USER", user),
            lambda user: (plain[0], key(pattern, user), *plain[1:]),
            decode=int if answers else None,
        )  # fmt: skip

    row("CHECKED, FIRSTBIT 1", ("CHECKED", "DAY", day(1), "FIRSTBIT", 1), MONTH, ("GETBIT", 30), True)
    noon = int(datetime.datetime.combine(day(0), datetime.time(12), datetime.UTC).timestamp())
    row("CHECKED, month history", ("CHECKED", "DAY", day(0)), MONTH, ("GETBIT", 30), True)
    row("CHECKED, ORIGIN", ("CHECKED", "DAY", day(0), *ORIGIN), PLAIN, ("GETBIT", LAST), True)
    zoned = ("CHECKED", "DAY", noon, "TZ", "America/New_York", "DAYSTART", "04:00")
    row("CHECKED, timestamp in a named zone", zoned, YEAR, ("GETBIT", LAST), True)
    row("RANGECOUNT, a year", ("RANGECOUNT", day(LAST), day(0)), YEAR, ("BITCOUNT", 0, LAST, "BIT"), True)
    row("CALENDAR BITS, a month", ("CALENDAR", day(30), day(0), "BITS"), MONTH, ("BITFIELD_RO", "GET", "u31", 0))
    row("CALENDAR, a month", ("CALENDAR", day(30), day(0)), MONTH, ("BITFIELD_RO", "GET", "u31", 0))
    row("STATS, a year", ("STATS", day(LAST), day(0)), YEAR, ("GET",))
    row("STREAK BY week MIN 2", ("STREAK", "DAY", day(0), "BY", "week", "MIN", 2), YEAR, ("GET",))
    excused = ("STREAK", "DAY", day(0), "GRACE", "REST", "sat,sun", "EXCUSE", MONTH)
    row("STREAK GRACE REST EXCUSE", excused, YEAR, ("GET",))
    for name, days, bit, decode in [
        ("CHECKIN", ("DAY", day(0)), 1, lambda old: 1 - old),
        ("CLEAR", (day(0), day(0)), 0, int),
    ]:
        contestants: Contestants = [
            [(f"SIGNIN.{name}", YEAR, *days, "USER", user) for user in users],
            [("SETBIT", key(YEAR, user), LAST, bit) for user in users],
        ]
        reset = [("SETBIT", key(YEAR, user), LAST, 1 - bit) for user in users]
        contest.run(f"{name}, year history", "SETBIT", None, len(users), contestants, reset, decode)


def in_rosters(contest: Contest) -> None:
    for rosters, count in [(Rosters(1_000_000, 3650, 0.6), 100), (Rosters(1_000_000, 365), 1000)]:
        rosters.load(contest.server)
        users, loop = random_users(count, rosters.users), contest.script(scripts.ROSTER_COUNT, scripts.DAYS)
        days, keys = (day(rosters.days - 1), day(0)), (rosters.days, *map(rosters.key, range(rosters.days)))
        lua = [(*loop, *keys, user) for user in users]
        single = [("SIGNIN.RANGECOUNT", PATTERN, *days, "USER", user) for user in users]
        batch = [("SIGNIN.RANGECOUNT", PATTERN, *days, "USERS", count, *users)]
        target = 5 if rosters.days == 365 else None
        contest.run(f"RANGECOUNT, {rosters.days:,} rosters", "Lua GETBIT loop", target, count, [single, lua])
        contest.run(
            f"RANGECOUNT, USERS {count}, {rosters.days:,} rosters", "Lua GETBIT loop a user", None, count, [batch, lua]
        )

    users, loop = random_users(30_000, 1_000_000), contest.script(scripts.ROSTER_STREAK, scripts.DAYS)
    keys = (30, *map(Rosters.key, range(30)))
    contest.each(
        "STREAK in rosters, mostly 0 or 1 day", "Lua GETBIT loop", None, users,
        lambda user: ("SIGNIN.STREAK", PATTERN, "USER", user, "DAY", day(0), "SINCE", day(29)),
        lambda user: (*loop, *keys, user),
    )  # fmt: skip
    contest.each(
        "CHECKIN, roster", "SETBIT", None, users,
        lambda user: ("SIGNIN.CHECKIN", PATTERN, "USER", user, "DAY", day(0)),
        lambda user: ("SETBIT", Rosters.key(0), user, 1),
        reset=lambda user: ("SETBIT", Rosters.key(0), user, 0), decode=lambda old: 1 - old,
    )  # fmt: skip


def write_options(contest: Contest) -> None:
    """Check-ins with each option that changes what is written, and the one that holds the server longest."""
    users, roster = random_users(30_000), Rosters.key(0)

    def check_in(pattern: str, user: int, *options: object) -> Command:
        return "SIGNIN.CHECKIN", pattern, "USER", user, "DAY", day(0), *options

    def forget_options() -> None:
        """A check-in records its options, and a later one with others would be refused."""
        contest.server.call("FLUSHALL", "SYNC")

    forget_options()
    contest.each(
        "CHECKIN, roster, BUCKET", "SETBIT", None, users,
        lambda user: check_in(PATTERN, 3 * histories.USERS + user, "BUCKET", 3, histories.USERS),
        lambda user: ("SETBIT", roster, user, 1),
        reset=lambda user: ("SETBIT", roster, user, 0), decode=lambda old: 1 - old,
    )  # fmt: skip

    def both_bits(bit: int) -> list[Command]:
        return [("SETBIT", *place, bit) for user in users for place in [(roster, user), (key(YEAR, user), LAST)]]

    forget_options()
    also = [check_in(PATTERN, user, "ALSO", YEAR) for user in users]
    contest.run(
        "CHECKIN, roster, ALSO a history", "two SETBITs", None, len(users), [also, both_bits(1)], both_bits(0), None
    )

    forget_options()
    # KEEP acts only when a key is made, and is refused once its time has passed.
    names = [key(MONTH, user) for user in users]
    keep = [check_in(MONTH, user, "KEEP", KEEP_DAYS) for user in users]
    plain = [step for name in names for step in [("SETBIT", name, 30, 1), ("EXPIRE", name, KEEP_DAYS * 86_400)]]
    removal = [("DEL", name) for name in names]
    contest.run("CHECKIN, new history, KEEP", "SETBIT, EXPIRE", None, len(users), [keep, plain], removal, None)

    contest.each(
        "CHECKIN that creates a 32 MiB roster", "SETBIT", 1, [2**28 - 1],
        lambda user: check_in(PATTERN, user),
        lambda user: ("SETBIT", roster, user, 1),
        reset=lambda _: ("DEL", roster), decode=lambda old: 1 - old,
    )  # fmt: skip


def naming(contest: Contest) -> None:
    """Plain Redis has nothing like the commands that only name keys, so they stand beside an ECHO of their reply."""
    users = random_users(30_000)
    contest.each(
        "KEYS, 12 month histories", "ECHO of as much text", None, users,
        lambda user: ("SIGNIN.KEYS", MONTH, day(LAST), day(0), "USER", user),
        lambda user: ("ECHO", 12 * key(MONTH, user)),
        decode=None,
    )  # fmt: skip
    contest.each(
        "BUCKET of a user", "ECHO of as much text", None, users,
        lambda user: ("SIGNIN.BUCKET", "r:{b%b}:%Y%m%d", user, 1000),
        lambda user: ("ECHO", f"r:{{b{user // 1000}}}:%Y%m%d"),
        decode=None,
    )  # fmt: skip


def with_ids(contest: Contest) -> None:
    names = [uuid.UUID(int=user * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128) for user in range(histories.USERS)]
    ids, hash_key, roster = ("IDS", "ids:{b}", "DAY", day(0)), "hash:{b}", Rosters.key(0)
    setup: list[Command] = [("FLUSHALL", "SYNC"), *(("HSET", hash_key, name, bit) for bit, name in enumerate(names))]
    for batch in batches(range(len(names))):
        setup.append(("SIGNIN.CHECKIN", PATTERN, *ids, "USERS", len(batch), *(names[user] for user in batch)))
    contest.wire.run(encode(setup))
    users = random_users(30_000)
    for name, source in [("CHECKED", scripts.MAPPED_CHECK), ("CHECKIN", scripts.MAPPED_CHECK_IN)]:
        script = contest.script(source)
        contestants: Contestants = [
            [(f"SIGNIN.{name}", PATTERN, *ids, "USER", names[user]) for user in users],
            [(*script, 2, hash_key, roster, names[user]) for user in users],
        ]
        reset = [("SETBIT", roster, user, 0) for user in users if name == "CHECKIN"]
        contest.run(f"{name}, IDS with UUIDs", "Lua, HGET first", None, len(users), contestants, reset)

    for work, command in [
        ("SCAN", ("SIGNIN.SCAN", PATTERN, 0, "DAYS", day(0), day(0), 1, 1, "COUNT", 10_000, *ids[:2])),
        ("TOP", ("SIGNIN.TOP", PATTERN, 10_000, *ids)),
        ("ID", ("SIGNIN.ID", ids[1], *names[:10_000])),
    ]:
        plain = "HMGET", hash_key, *names[:10_000]
        contest.run(f"{work} of 10,000 UUIDs", "HMGET alone", None, 10_000, [[command], [plain]], decode=None)


def shapes(server: Server, wire: Wire) -> Table:
    contest = Contest(server, wire, "One user, other shapes: time a user")
    in_histories(contest)
    in_rosters(contest)
    write_options(contest)
    naming(contest)
    with_ids(contest)
    return contest.table
