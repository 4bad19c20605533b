"""A few users' days in every layout, and random commands about them."""

import zlib

from tests.model.patterns import layout, names_user
from tests.model.request import Request
from tests.model.world import ID_MAP, World

SHAPES = {
    "roster": ["%Y%m%d", "{b3}:%F", "%Y-%-m-%-d", "%d.%m.%Y:100%%", "%y%m%d", "{%Y}%j"],
    "month": ["%u:%Y%m", "%Y-%-m:%u", "{t}:%m/%Y:%u", "{%u}:%y%m"],
    "year": ["%u:%Y", "%Y:%u:%u", "%u:%y"],
    "plain": ["%u", "%u:100%%"],
}
LAYOUTS = list(SHAPES)
TEXT_IDS = ["10204510554222024", "用户甲", "%Y", "a b", "007", "7", "count", "f47ac10b-58cc-4372-a567-0e02b2c3d479"]
READS = ["CHECKED", "STREAK", "STREAK", "STREAK", "RANGECOUNT", "TIER", "CALENDAR", "STATS", "STATS"]


class Histories(World):
    """Check-ins and freezes in each layout, and histories of one key for all, such as holidays."""

    def __init__(self, seed, era, length, numbering, undated=False):
        super().__init__(seed, era, length, numbering)
        self.undated = undated
        self.bucket = self.random.randrange(5000), self.pick([1001, 1024, 6_250_000])
        first_user = self.bucket[0] * self.bucket[1] if numbering == "bucket" else 0
        numbers = [str(first_user + bit) for bit in (0, 7, 8, 63, 64, 511, 512, 1000)]
        self.users = self.random.sample(TEXT_IDS if numbering in ("ids", "shard") else numbers, 8)
        if numbering == "shard":
            texts = sorted((f"user-{number}" for number in range(30)), key=lambda text: zlib.crc32(text.encode()) % 2)
            # The last of them is in the other shard.
            self.users = [*texts[-7:], texts[0]]
        regulars = self.users[:5]
        if numbering in ("ids", "shard"):
            self.database.id_maps[ID_MAP] = {user: bit for bit, user in enumerate(regulars)}

        layouts = ["plain"] if undated else LAYOUTS
        self.checkins, self.freezes = (
            [f"{prefix}:{name}:{self.pick_pattern(SHAPES[name])}" for name in layouts] for prefix in ("sign", "freeze")
        )
        self.checkins += [pattern.replace("%u", "solo") for pattern in self.checkins if names_user(pattern)]
        self.freezes += [pattern.replace("%u", "all") for pattern in self.freezes if names_user(pattern)]
        for pattern in self.checkins + self.freezes:
            self.fill(pattern, regulars if self.needs_user([pattern]) else regulars[:1])

    def fill(self, pattern, users):
        request = Request(self.database, self.command("CHECKED", [pattern], self.layout_options([pattern])))
        for user in users:
            days = self.habit() if pattern in self.checkins else self.random.sample(self.days, len(self.days) // 6)
            places = [request.place(pattern, user, day) for day in sorted(days)]
            for key, bit in places:
                if bit is not None:
                    self.database.set_bit(key, bit)
            if layout(pattern) in ("month", "year"):
                self.add_stray_bits(dict.fromkeys(key for key, _ in places if key), layout(pattern))

    def add_stray_bits(self, keys, layout):
        """Bits at and past the ends of a month or a year, where there may be no such day."""
        for key in keys:
            for bit in self.random.sample([0, 29, 30, 31, 32, 40] if layout == "month" else [0, 365, 366, 367], 2):
                self.database.set_bit(key, bit)

    @staticmethod
    def needs_user(patterns):
        return any(layout(pattern) == "roster" or names_user(pattern) for pattern in patterns)

    def any_command(self, wanted_layout):
        name = self.pick([*READS, "CHECKIN", "CHECKIN", "CHECKIN", "CLEAR"]) if self.chance(0.98) else "FORGET"
        keys = [pattern for pattern in self.checkins if layout(pattern) == wanted_layout]
        key = self.pick([keys[0], *keys])
        options = self.choose_clock() if name != "FORGET" else self.keep_default_clock()
        arguments = self.span(10 if name == "CLEAR" and self.chance(0.9) else None)
        if name == "FORGET":
            arguments = []
        options += self.own_options(name, key)
        is_map = ("WITHSTREAK",) in options or ("WITHORDER",) in options
        has_dates = name == "CHECKIN" and not is_map and self.chance(0.3)
        if name in ("CHECKIN", "CHECKED", "STREAK"):
            arguments = []
            dates = [self.spell(self.day()) for _ in range(self.pick([1, 2, 5]))]
            options += [("DATES", len(dates), *dates)] if has_dates else self.ending_day()
        patterns = [key, *(option[1] for option in options if option[0] in ("ALSO", "EXCUSE"))]
        options += self.layout_options(patterns)
        if self.needs_user(patterns):
            batch = self.random.choices(self.users, k=self.pick([1, 3, 9]))
            options.append(("USERS", len(batch), *batch) if self.chance(0.3) and not has_dates else ("USER", batch[0]))
            if name == "CHECKIN" and options[-1][0] == "USERS" and not is_map:
                options += self.maybe(0.4, "TOTAL")
        return self.command(name, [key, *arguments], options)

    def own_options(self, name, key):
        also = self.some("ALSO", [pattern for pattern in self.checkins if pattern != key])
        match name:
            case "CHECKIN":
                keep = max(0, self.clock.today - self.day()) + self.pick([0, 1, 30])
                also += self.maybe(0 if layout(key) == "plain" else 0.3, "KEEP", keep)
                also += self.maybe(0.3 if layout(key) == "roster" else 0, "WITHORDER")
                with_streak = [("WITHSTREAK",), *self.maybe(0.5, "LOG", "rewards")]
                return also + ([*with_streak, *self.excuses(self.freezes), *self.since()] * self.chance(0.5))
            case "CLEAR" | "FORGET":
                return also
            case "STREAK":
                return self.streak_rules(self.freezes) + self.since()
            case "STATS":
                return self.streak_rules(self.freezes)
            case "TIER":
                return self.maybe(0.5, "LEVELS", self.levels(self.pick([8, len(self.days)])))
            case "CALENDAR":
                return self.maybe(0.5, "BITS")
        return []
