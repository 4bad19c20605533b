"""Seeded random settings, days and options, and a server kept in step with the model."""

import random
import shlex
from datetime import UTC, date, timedelta

from tests.model import answer
from tests.model.database import Database
from tests.model.days import WEEKDAYS, Clock, to_date, to_day
from tests.model.patterns import has_key, layout
from tests.model.refused import Refused
from tests.support.session import Error

ZONES = ["UTC", "Asia/Shanghai", "America/New_York", "Europe/London", "Australia/Lord_Howe", "Asia/Kathmandu"]
ZONES += ["Pacific/Kiritimati", "+08:00", "-03:30", "UTC+8", "UTC-11"]
DAY_STARTS = ["00:00", "00:00", "04:00", "05:30", "12:00", "23:59"]
ERAS = ["today", "1970", "2000-03-15", "2025-01-20"]
NUMBERINGS = ["direct", "bucket", "ids"]
ID_MAP = "ids"
REFUSED = "any ERR reply"


class World:
    """`length` days of data that end in `era`. In the era "today" the last few of them lie in the future."""

    def __init__(self, seed, era, length, numbering):
        self.random = random.Random(seed)
        self.database = Database()
        self.numbering = numbering
        zone = self.pick(ZONES)
        self.database.settings |= {
            "timezone": zone,
            "day-start": self.calm_day_start(zone, self.pick(DAY_STARTS)),
            "week-start": self.pick(WEEKDAYS),
            "tiers": self.pick(["low:1,regular:2,high:6", self.levels(7)]),
        }
        self.clock = Clock(zone, self.database.settings["day-start"], self.database.now)
        ends = {"today": self.clock.today + 4, "1970": length}
        end = ends[era] if era in ends else to_day(date.fromisoformat(era))
        self.days = range(end - length, end)
        self.database.days.update(range(max(0, self.days[0] - 370), self.days[-1] + 370))
        self.origin = max(0, self.days[0] + self.random.randint(-40, 10))
        self.first_bit = self.pick([0, 1])
        self.bucket = None
        self.undated = False

    def pick(self, choices):
        return self.random.choice(choices)

    def pick_pattern(self, patterns):
        """One that has keys for at least the last of the days."""
        return self.pick([pattern for pattern in patterns if has_key(pattern, self.days[-1])])

    def chance(self, probability):
        return self.random.random() < probability

    def maybe(self, probability, *option):
        return [option] if self.chance(probability) else []

    def some(self, keyword, choices):
        return [(keyword, choice) for choice in self.random.sample(choices, min(len(choices), self.pick([0, 0, 1, 2])))]

    def calm_day_start(self, zone, day_start):
        """`day_start`, or six hours later if today would otherwise end while the test runs."""
        if len({Clock(zone, day_start, self.database.now + seconds).today for seconds in (-60, 600)}) == 1:
            return day_start
        return f"{(int(day_start[:2]) + 6) % 24:02}{day_start[2:]}"

    def habit(self):
        """One user's days: runs and gaps of a typical length of their own."""
        stay, resume = self.pick([(0.1, 0.05), (0.5, 0.5), (0.85, 0.6), (0.97, 0.9), (0.995, 0.9), (1, 1)])
        days, present = set(), True
        for day in self.days[self.pick([0, self.random.randrange(len(self.days))]) :]:
            if present := self.chance(stay if present else resume):
                days.add(day)
        return days

    def day(self):
        if self.chance(0.3):
            return self.days[-1] - self.random.randrange(7)
        return max(0, self.random.randint(self.days[0] - 5, self.days[-1] + 5))

    def span(self, longest=None):
        """A first and a last day, spelled."""
        longest = longest or len(self.days) + 50
        last, length = (
            self.day(),
            min(longest, self.pick([1, 2, 7, 8, 30, 65, self.random.randint(1, longest), longest])),
        )
        return [self.spell_range_end(max(0, last - length + 1)), self.spell_range_end(last)]

    def spell_range_end(self, day):
        """The day, or now and then a period that holds it."""
        if self.undated or self.chance(0.85):
            return self.spell(day)
        periods = [f"{to_date(day):%Y-%m}"]
        for name in ("this-week", "last-week", "this-month", "last-month", "this-year"):
            first, last = self.clock.parse_range_end(name, self.database.settings["week-start"])
            periods += [name] * (first <= day <= last)
        return self.pick(periods)

    @staticmethod
    def date(day):
        return str(to_date(day))

    def spell(self, day, relative=True):
        if self.undated:
            return day
        when, ahead = to_date(day), day - self.clock.today
        moment = self.clock.start_of(day) + timedelta(seconds=self.pick([0, 86399, self.random.randrange(86400)]))
        spellings = [str(when), f"{when.year}-{when.month}-{when.day}", f"{when:%Y/%m/%d}", f"{when:%Y%m%d}"]
        if relative:
            spellings.append({0: "today", -1: "yesterday"}.get(ahead, f"today{ahead:+}"))
        spellings += [moment.isoformat(), f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}", f"{moment:%Y-%m-%d %H:%M:%S}"]
        seconds = int(moment.timestamp())
        spellings += [seconds, seconds * 1000 + 999] if seconds >= 10**9 else spellings[:2]
        return self.pick(spellings)

    def levels(self, most):
        days = sorted(self.random.sample(range(1, most + 1), self.random.randint(1, 5)))
        return ",".join(f"tier{index}:{least}" for index, least in enumerate(days))

    def choose_clock(self):
        """Options that set the clock of the next command. Its days are spelled by that clock."""
        settings = self.database.settings
        options = dict(self.maybe(0.3, "TZ", self.pick(ZONES)) + self.maybe(0.2, "DAYSTART", self.pick(DAY_STARTS)))
        zone = options.get("TZ", settings["timezone"])
        day_start = self.calm_day_start(zone, options.get("DAYSTART", settings["day-start"]))
        if "DAYSTART" in options or day_start != settings["day-start"]:
            options["DAYSTART"] = day_start
        self.clock = Clock(zone, day_start, self.database.now)
        return [] if self.undated else list(options.items())

    def keep_default_clock(self):
        """For a command that takes no clock options."""
        settings = self.database.settings
        self.clock = Clock(settings["timezone"], settings["day-start"], self.database.now)
        return []

    def by(self, units):
        unit = self.pick(units)
        return [("BY", unit), *(self.maybe(0.5, "WEEKSTART", self.pick(WEEKDAYS)) if unit == "week" else [])]

    def since(self):
        return self.maybe(0.25, "SINCE", self.spell(self.day()))

    def ending_day(self):
        in_the_past = self.days[-1] < self.clock.today - 30
        return self.maybe(1 if self.undated else 0.95 if in_the_past else 0.6, "DAY", self.spell(self.day()))

    def excuses(self, patterns):
        rest = ",".join(self.random.sample(WEEKDAYS, self.pick([1, 2, 2, 6])))
        return self.some("EXCUSE", patterns) + self.maybe(0 if self.undated else 0.3, "REST", rest) + self.gap()

    def gap(self):
        return self.maybe(0.4, "GAP", self.pick([0, 1, 1, 2, 3, 6, 9, 40]))

    def streak_rules(self, patterns):
        """The rules that STATS takes too, with excuses among `patterns`."""
        grace = self.maybe(0.4, "GRACE")
        if self.undated or self.chance(0.65):
            return grace + self.excuses(patterns)
        by = self.by(["week", "week", "month"])
        least = self.pick([self.random.randint(1, 7 if by[0][1] == "week" else 31), 2, 3, "all"])
        return grace + by + self.maybe(0.7, "MIN", least) + self.some("EXCUSE", patterns) + self.gap()

    def layout_options(self, patterns):
        layouts, options = {layout(pattern) for pattern in patterns}, []
        if layouts & {"month", "year"}:
            options += self.maybe(1 if self.first_bit else 0.2, "FIRSTBIT", self.first_bit)
        if "plain" in layouts and not self.undated:
            options.append(("ORIGIN", self.spell(self.origin, relative=False)))
        if "roster" in layouts and self.numbering != "direct":
            options.append(("BUCKET", *self.bucket) if self.numbering == "bucket" else ("IDS", ID_MAP))
            options += [("SHARD", 1, 2)] * (self.numbering == "shard")
        return options

    def command(self, name, arguments, options):
        """The words of a command, with its options in any order and letter case."""
        words = [f"SIGNIN.{name}", *arguments]
        for keyword, *values in self.random.sample(options, len(options)):
            words += [self.pick([keyword, keyword.lower()]), *values]
        return [str(word) for word in words]

    def load(self, db):
        db("FLUSHALL")
        for name, value in self.database.settings.items():
            db("CONFIG SET", f"signin.{name}", value)
        for key, users in self.database.id_maps.items():
            db("SIGNIN.CHECKIN enrolment:%F DAY 2020-01-01 IDS", key, "USERS", len(users), *users)
            db("DEL enrolment:2020-01-01 enrolment:%F")
        db.pipeline(*(["SET", key, bitmap.to_bytes()] for key, bitmap in self.database.bitmaps.items()))

    def expect(self, words):
        try:
            return answer(self.database, words)
        except Refused:
            return REFUSED

    def check(self, db, words):
        expected = self.expect(words)
        assert_reply(db.ask(words), expected, words)
        return expected

    def check_keys(self, db):
        keys = {key for key in db("KEYS *") if not key.endswith("@idpart")}
        assert keys == {*self.database.bitmaps, *self.database.id_maps, *self.database.records, *self.database.streams}
        for key, entries in self.database.streams.items():
            assert [fields for _, fields in db("XRANGE", key, "-", "+")] == entries
        for key, bitmap in self.database.bitmaps.items():
            assert (db.bytes(key), db("PEXPIRETIME", key)) == (bitmap.to_bytes(), bitmap.expires_ms), key


def assert_reply(reply, expected, words, note=""):
    refused = expected == REFUSED and isinstance(reply, Error) and reply.startswith("ERR ")
    assert refused or reply == expected, (
        f"{shlex.join(words)} {note}\nmodule: {reply!s:.2000}\nmodel:  {expected!s:.2000}"
    )
