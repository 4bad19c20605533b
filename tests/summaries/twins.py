"""The same data on servers with summaries and without, and random writes and questions for both."""

import random
from datetime import UTC, datetime, timedelta

from tests.support.clock import noon_zone
from tests.support.session import Error, Session

DAYS = 64
SIZE = 24 * 1024
OFF = ["summary-memory-mb", "0"]


def zone():
    """The module's arguments for a zone in which no day ends during a test."""
    return ["timezone", noon_zone()]


def stat(server, name):
    return server.info("signin")[f"signin_summary_{name}"]


class Data:
    """Rosters of the last `DAYS` days and a filter, all in the slot of `tag`."""

    def __init__(self, seed=0, tag="{t}", size=SIZE):
        self.random = random.Random(seed)
        self.size = size
        self.pattern = f"s:{tag}:%F"
        self.filter = f"paid:{tag}"
        self.spare = f"spare:{tag}"
        self.today = datetime.now(UTC).date()

    def day(self, back):
        return self.today - timedelta(back)

    def key(self, back):
        return self.day(back).strftime(self.pattern)

    def bitmap(self, size=None):
        size = size or self.size
        return (self.random.getrandbits(8 * size) | self.random.getrandbits(8 * size)).to_bytes(size)

    def load(self):
        """Each roster is a byte longer than the one before, so that every day has new users."""
        rosters = [["SET", self.key(back), self.bitmap(self.size - back)] for back in range(DAYS)]
        return [["SET", self.filter, self.bitmap()], *rosters]

    def questions(self):
        month = "today-29 today"
        two_keys = f"2 {self.filter} {self.filter}:missing"
        return [
            f"SIGNIN.{command} {self.pattern} {arguments}"
            for command, arguments in [
                ("ACTIVE", "today-44 today"),
                ("LIFECYCLE", month),
                ("FREQUENCY", f"today-40 today-1 FILTER {self.filter}"),
                ("RETENTION", "today-9 today NEW AFTER 0,1,2-5"),
                ("TREND", f"{month} WINDOW 14 EXCLUDE {self.filter}"),
                ("STREAKS", "GRACE"),
                ("TIERS", month),
                ("RETENTION", f"today-20 today BY week NEW PERIODS 3 FILTER {self.filter}"),
                ("TOP", "20 GRACE"),
                ("FUNNEL", f"{month} STEP {self.pattern} STEP {self.pattern} WITHIN 3 SPLIT {two_keys}"),
                ("ACTIVE", f"{month} ANYOF {two_keys}"),
                ("SEGMENT", "DAYS today-29 today 20 inf DAYS today-40 today-31 1 inf"),
            ]
        ]

    def any_write(self):
        """Some commands that change the rosters or the filter, in one of all the ways there are."""
        pick = self.random.choice
        back = pick([0, 1, self.random.randrange(8), self.random.randrange(DAYS)])
        key = self.filter if self.random.random() < 0.15 else self.key(back)
        other = self.key(self.random.randrange(1, DAYS))
        user = self.random.randrange(8 * self.size + 2000)
        day = str(self.day(back))
        users = [self.random.randrange(8 * self.size) for _ in range(8)]
        ways = [
            [["SIGNIN.CHECKIN", self.pattern, "DAY", day, "USERS", len(users), *users]],
            [["SIGNIN.CHECKIN", self.pattern, "DAY", day, "USER", user]],
            [["SIGNIN.CLEAR", self.pattern, day, "today", "USER", user]],
            [["SIGNIN.STORE", self.pattern, self.filter, "DAYS", day, day, 1, 1]],
            [["SETBIT", key, user, pick([0, 1])]],
            [["BITFIELD", key, "SET", "u32", user, 0]],
            [["SETRANGE", key, user // 8, self.bitmap(50)]],
            [["APPEND", key, b"\xff"]],
            [["EVAL", "return redis.call('SETRANGE', KEYS[1], ARGV[1], 'abcdef')", 1, key, user // 8]],
            [["MULTI"], ["SETBIT", key, user, 1], ["SETBIT", other, user, 0], ["EXEC"]],
            [["SET", key, self.bitmap(pick([self.size, self.size // 3]))]],
            [["BITOP", "AND", key, key, other]],
            [["COPY", other, key, "REPLACE"]],
            [["SET", self.spare, self.bitmap()], ["RENAME", self.spare, key]],
            [["EVAL", "redis.call('RESTORE', KEYS[1], 0, redis.call('DUMP', KEYS[2]), 'REPLACE')", 2, key, other]],
            [["DEL", key], ["SET", key, self.bitmap()]],
        ]
        # With other keys a question has other summaries, so these are rare, or few would ever be used again.
        comings_and_goings = [
            [["SIGNIN.CHECKIN", self.pattern, "DAY", str(self.day(500 + back)), "USERS", len(users), *users]],
            [["SETRANGE", self.key(DAYS + back), self.size - 8, self.bitmap(8)]],
            [["DEL", key]],
            [["PEXPIREAT", key, 1]],
        ]
        return pick(comings_and_goings if self.random.random() < 0.04 else ways)


class Twins:
    """Sends every command to a server with summaries and to one without, which must reply alike."""

    def __init__(self, warm, cold):
        self.warm = Session(warm)
        self.cold = Session(cold)

    def run(self, *commands):
        replies = self.warm.pipeline(*commands)
        expected = self.cold.pipeline(*commands)
        assert [isinstance(reply, Error) for reply in replies] == [isinstance(reply, Error) for reply in expected]

    def ask(self, *questions):
        for question in questions:
            assert self.warm.ask(question) == self.cold.ask(question), question
