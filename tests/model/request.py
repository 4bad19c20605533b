"""A command's words, and what they mean for its keys and days."""

import math
from collections import defaultdict
from datetime import datetime, timedelta, timezone
from functools import cached_property
from itertools import count, takewhile

from tests.model import definitions
from tests.model.database import Forgotten
from tests.model.days import Clock, Periods, to_date
from tests.model.patterns import has_key, key_name, layout, names_user
from tests.model.refused import Refused

POSITIONALS = dict.fromkeys(["CHECKIN", "CHECKED", "STREAK", "STREAKS", "SEGMENT", "DEFINE", "DESCRIBE", "FORGET"], 0)
POSITIONALS["RANK"] = 0
POSITIONALS |= dict.fromkeys(["TOP", "SCAN", "STORE"], 1)
VALUES = {
    "GRACE": 0,
    "WITHSTREAK": 0,
    "WITHORDER": 0,
    "TOTAL": 0,
    "BITS": 0,
    "NEW": 0,
    "REPLACE": 0,
    "SHARD": 2,
    "BUCKET": 2,
    "DAYS": 4,
    "STREAK": 2,
    "RANGE": 2,
}


class Request:
    def __init__(self, database, words):
        self.database = database
        name, self.key, *rest = map(str, words)
        self.name = name.upper().removeprefix("SIGNIN.")
        taken = len(rest) if self.name == "ID" else POSITIONALS.get(self.name, 2)
        self.arguments, rest = rest[:taken], rest[taken:]
        self.options = defaultdict(list)
        while rest:
            keyword = rest.pop(0).upper()
            taken = int(rest.pop(0)) if keyword in ("USERS", "DATES", "ANYOF", "SPLIT") else VALUES.get(keyword, 1)
            self.options[keyword].append(rest[:taken])
            if keyword == "IN":
                self.options["DAYS"][-1].append(rest[0])
            rest = rest[taken:]
        gives_clock = self.has("TZ") or self.has("DAYSTART")
        definitions.add_defaults(self)
        self.clock = Clock(self.setting("TZ", "timezone"), self.setting("DAYSTART", "day-start"), database.now)
        self.periods = Periods(self.value("BY", "day"), self.setting("WEEKSTART", "week-start"))
        if not gives_clock:
            definitions.check_same_days(self)
        self.layouts = definitions.resolve_layouts(self)
        self.undated = layout(self.key) == "plain" and not self.layouts[self.key]
        self.today = math.inf if self.undated else self.clock.today

    def has(self, keyword):
        return bool(self.options[keyword])

    def values(self, keyword):
        return [values[0] for values in self.options[keyword]]

    def value(self, keyword, default=None):
        return self.options[keyword][0][0] if self.has(keyword) else default

    def setting(self, keyword, name):
        return self.value(keyword, self.database.settings[name])

    def day(self, text):
        return int(text) if self.undated else self.clock.parse(text)

    def day_option(self, keyword, default):
        return self.day(self.value(keyword)) if self.has(keyword) else default

    def spell(self, day):
        return day if self.undated or day is None else str(to_date(day))

    def days_between(self, start, end):
        if self.undated:
            first, last = int(start), int(end)
        else:
            first, _ = self.clock.parse_range_end(start, self.periods.week_start)
            _, last = self.clock.parse_range_end(end, self.periods.week_start)
        if first > last:
            raise Refused
        return range(first, last + 1)

    @cached_property
    def days(self):
        return self.days_between(*self.arguments)

    def origin(self, pattern):
        return self.clock.parse(self.layouts[pattern]["ORIGIN"][0]) if self.layouts[pattern] else 0

    def first_bit(self, pattern):
        return int(self.layouts[pattern].get("FIRSTBIT", [0])[0])

    @cached_property
    def since(self):
        return self.day_option("SINCE", 0)

    @cached_property
    def first_user(self):
        return math.prod(map(int, self.options["BUCKET"][0])) if self.has("BUCKET") else 0

    @property
    def id_map(self):
        return self.database.id_maps.get(self.value("IDS"), {})

    def listable(self, bit):
        return not isinstance(self.user_at(bit), Forgotten)

    def user_at(self, bit):
        return list(self.id_map)[bit] if self.has("IDS") else self.first_user + bit

    def place(self, pattern, user, day):
        """The key and the bit of a user's day. The bit is None where there is no such thing."""
        if not has_key(pattern, day):
            return None, None
        match layout(pattern):
            case "roster":
                bit = self.id_map.get(user) if self.has("IDS") else int(user) - self.first_user
            case "month":
                bit = to_date(day).day - 1 + self.first_bit(pattern)
            case "year":
                bit = to_date(day).timetuple().tm_yday - 1 + self.first_bit(pattern)
            case _:
                bit = day - self.origin(pattern) if day >= self.origin(pattern) else None
        return key_name(pattern, day, None if layout(pattern) == "roster" else user), bit

    def last_kept_day(self, day):
        same_key = takewhile(lambda later: key_name(self.key, later) == key_name(self.key, day), count(day))
        return (max(same_key) if has_key(self.key, day) else day) + int(self.value("KEEP"))

    @cached_property
    def latest_today(self):
        """The date in the zone that is furthest ahead."""
        return datetime.now(timezone(timedelta(hours=14))).date().toordinal() - to_date(0).toordinal()

    @cached_property
    def keep_raised_on(self):
        record = self.database.records.get(self.key)
        return record.keep_raised_on if record else None

    @cached_property
    def lasting_history(self):
        """The history that has a user's days once KEEP has removed them from the first pattern."""
        expires = self.has("KEEP") or self.keep_raised_on is not None
        return next(filter(names_user, self.values("ALSO")), None) if expires else None

    def may_have_expired(self, day):
        if self.has("KEEP") and self.last_kept_day(day) < self.latest_today:
            return True
        raised = self.keep_raised_on
        return raised is not None and (day <= raised or key_name(self.key, day) == key_name(self.key, raised))

    def is_set(self, pattern, user, day):
        if not self.since <= day <= self.today:
            return False
        key, bit = self.place(pattern, user, day)
        if bit in self.database.bits(key):
            return True
        is_missing = key is not None and key not in self.database.bitmaps
        if pattern == self.key and self.lasting_history and (is_missing or self.may_have_expired(day)):
            key, bit = self.place(self.lasting_history, user, day)
        return bit in self.database.bits(key)
