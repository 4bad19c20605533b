"""CHECKIN's WITHORDER and LOG, against their targets."""

from tests.bench import histories, scripts
from tests.bench.data import PATTERN, Rosters, day
from tests.bench.histories import LAST, YEAR, key, random_users
from tests.bench.race import Table, duration, race, ratio, require_equal
from tests.bench.user import ROSTER_USERS, Contest, Contestants
from tests.bench.wire import Command, Wire, encode, integers
from tests.harness import Server

# The last of KEYS is the stream, and the last two of ARGV are the user and the day.
LOG = """
if new == 1 then
  redis.call('XADD', KEYS[#KEYS], '*', 'user', ARGV[#ARGV - 1], 'day', ARGV[#ARGV], 'streak', days, 'before', days - 1)
end
"""


def order(server: Server, wire: Wire) -> Table:
    table = Table("CHECKIN WITHORDER, 100 million users", ["plain CHECKIN", "WITHORDER", "its time", "target"])
    rosters, users = Rosters(ROSTER_USERS, 1), random_users(30_000, ROSTER_USERS)
    rosters.load(server)
    plain, ordered = (
        encode(("SIGNIN.CHECKIN", PATTERN, "USER", user, "DAY", day(0), *more) for user in users)
        for more in ([], ["WITHORDER"])
    )
    reset = encode(("SIGNIN.CLEAR", PATTERN, day(0), day(0), "USER", user) for user in users)
    # Once a count is remembered every write is watched, so the plain calls are timed first.
    (before,), _ = race(wire, [plain], reset)
    (after,), (replies,) = race(wire, [ordered], reset)
    require_equal("the last order", integers(replies)[-1], server.call("BITCOUNT", rosters.key(0)))
    table.row(duration(before / len(users)), duration(after / len(users)), ratio(after, before), "at most 1.5x")
    return table


def log(server: Server, wire: Wire) -> Table:
    contest = Contest(server, wire, "CHECKIN WITHSTREAK LOG: time a user")
    users = random_users(30_000)
    histories.load(wire, 30, YEAR)
    loop, best = (
        contest.script(scripts.CHECK_IN, streak, LOG, scripts.NEW_AND_DAYS)
        for streak in (scripts.STREAK_LOOP, scripts.STREAK_BEST)
    )
    contestants: Contestants = [
        [("SIGNIN.CHECKIN", YEAR, "USER", user, "DAY", day(0), "WITHSTREAK", "LOG", "log") for user in users],
        *([(*script, 2, key(YEAR, user), "log", LAST, user, day(0)) for user in users] for script in (loop, best)),
    ]
    reset: list[Command] = [("DEL", "log"), *(("SETBIT", key(YEAR, user), LAST, 0) for user in users)]
    contest.run("CHECKIN WITHSTREAK LOG, 30-day streak", "Lua, all three steps", 2, len(users), contestants, reset)
    return contest.table
