"""Rosters of many users, and random commands about everyone."""

from tests.behaviour.examples import COUNTING
from tests.model.database import Bitmap
from tests.model.histories import SHAPES
from tests.model.patterns import has_key, key_name
from tests.model.request import Request
from tests.model.world import ID_MAP, World

READS = ["ACTIVE", "TREND", "RETENTION", "TIERS", "FREQUENCY", "STREAKS", "TOP", "LIFECYCLE", "SEGMENT", "SCAN"]
READS += ["FUNNEL", "RANK"]
SIGN_UPS, FREEZES = "joined:%F", "freeze:%Y%m%d"
HOLIDAYS = ["holiday:%Y%m", "holiday:%Y", "holiday"]
GROUPS = ["paid", "mobile", "early", "nearly-all"]


def around_edges(largest_block):
    """Bits on both sides of the first three edges of every block size from 64 bytes up."""
    blocks = [64 << power for power in range(16) if 64 << power <= largest_block]
    edges = {8 * block * index for block in blocks for index in (1, 2, 3)}
    return sorted({0, 1, 7, 8, 63, 64, 127, 128, 255, 256} | {edge + step for edge in edges for step in (-9, -1, 0, 1)})


class Population(World):
    """The users at `bits`. A share `ragged` of the rosters is missing, empty, cut short or padded with zeros."""

    def __init__(self, seed, era, length, numbering, bits, ragged):
        super().__init__(seed, era, length, numbering)
        self.bits, self.ragged = list(bits), ragged
        self.key = "sign:" + self.pick_pattern(SHAPES["roster"])
        self.bucket = self.random.randrange(5000), self.bits[-1] + 1001
        if numbering == "ids":
            self.database.id_maps[ID_MAP] = {self.user_at(bit): bit for bit in range(self.bits[-1] + 1)}

        habits = {bit: self.habit() for bit in self.bits}
        self.add_rosters(self.key, lambda bit, day: day in habits[bit])
        joined = {bit: min(days, default=None) for bit, days in habits.items()}
        self.add_rosters(SIGN_UPS, lambda bit, day: day == joined[bit] or self.chance(0.01))
        self.add_rosters(FREEZES, lambda bit, day: self.chance(0.2))
        for key, share in zip(GROUPS, (0.5, 0.7, 0.3, 0.97), strict=True):
            reach = self.bits[: len(self.bits) // 2] if key == "early" else self.bits
            for bit in self.random.sample(reach, int(len(reach) * share)):
                self.database.set_bit(key, bit)
        for pattern in HOLIDAYS:
            request = Request(self.database, self.command("CHECKED", [pattern], self.layout_options([pattern])))
            for day in self.random.sample(self.days, length // 6):
                if day >= self.origin:
                    self.database.set_bit(*request.place(pattern, None, day))

    def add_rosters(self, pattern, is_active):
        for day in self.days:
            bits = {bit for bit in self.bits if is_active(bit, day)}
            size = max(bits, default=-1) // 8 + 1
            if self.chance(self.ragged):
                size = self.pick([None, 0, self.pick(self.bits) // 8, self.pick(self.bits) // 8 + 1, size + 100])
            if size is not None and has_key(pattern, day):
                self.database.bitmaps[key_name(pattern, day)] = Bitmap({bit for bit in bits if bit < size * 8}, size)

    def any_command(self, name):
        options = self.choose_clock()
        if self.chance(0.6):
            options += self.some("FILTER", GROUPS) + self.some("EXCLUDE", [*GROUPS[:3], "nobody"])
            options += self.maybe(0.03, "FILTER", "nobody")
            options += self.maybe(0.3, "ANYOF", *self.key_list(3)) + self.maybe(0.1, "ANYOF", *self.key_list(3))
        options += self.maybe(0.3 * (name in COUNTING), "SPLIT", *self.key_list(6))
        arguments, own = self.own_words(name, any(option[0] in ("FILTER", "ANYOF", "SPLIT") for option in options))
        patterns = [self.key, *(option[1] for option in own if option[0] in ("EXCUSE", "COHORT"))]
        return self.command(name, [self.key, *arguments], options + own + self.layout_options(patterns))

    def key_list(self, most):
        """A count and so many bitmaps, which may repeat or be missing."""
        keys = self.random.choices([*GROUPS, "nobody"], k=self.random.randint(1, most))
        return len(keys), *keys

    def own_words(self, name, filtered):
        by = self.by(["day", "week", "week", "month"]) * self.chance(0.6)
        reach = {"week": len(self.days) // 7, "month": len(self.days) // 30}.get(dict(by).get("BY"), len(self.days)) + 2
        match name:
            case "TREND":
                window = self.pick([1, 2, 3, 7, 30, self.random.randint(1, reach)])
                return self.span(None if window < 8 else 100), by + self.maybe(
                    0.6, "WINDOW", window
                ) + self.known_days()
            case "RETENTION":
                return self.span(70), by + self.retention_options(reach)
            case "LIFECYCLE":
                return self.span(), by + self.known_days()
            case "FUNNEL":
                steps = [("STEP", self.pick([self.key, SIGN_UPS, FREEZES])) for _ in range(self.pick([1, 2, 2, 3, 7]))]
                within = self.maybe(0.7, "WITHIN", self.pick([0, 1, 2, 5, 30, 365]))
                return self.span(70), steps + within + self.maybe(0.3, "UNTIL", self.spell(self.day()))
            case "TIERS":
                return self.span(), self.maybe(0.6, "LEVELS", self.levels(self.pick([8, len(self.days)])))
            case "STREAKS":
                return [], self.streak_options()
            case "TOP":
                return [self.pick([1, 3, 20, 10_000])], self.board_options()
            case "RANK":
                users = [self.user_at(bit) for bit in self.random.choices(self.bits, k=self.pick([1, 9, 70]))]
                return [], [*self.board_options(), self.pick([("USER", users[0]), ("USERS", len(users), *users)])]
            case "SEGMENT":
                return [], self.conditions(filtered)
            case "SCAN":
                count = self.maybe(0.7, "COUNT", self.pick([1, 5, 64, 10_000]))
                return [self.pick([0, self.pick(self.bits)])], self.conditions(filtered) + count
            case "STORE":
                return ["chosen"], self.conditions(filtered)
        return self.span(), []

    def known_days(self):
        return self.since() + self.maybe(0.3, "UNTIL", self.spell(self.day()))

    def streak_options(self):
        return self.ending_day() + self.streak_rules([FREEZES, *HOLIDAYS]) + self.since()

    def board_options(self):
        return [("RANGE", *self.span())] if self.chance(0.4) else self.streak_options()

    def user_at(self, bit):
        if self.numbering == "ids":
            return f"用户-{bit * 7919}"
        return bit + (self.bucket[0] * self.bucket[1] if self.numbering == "bucket" else 0)

    def retention_options(self, reach):
        def cell():
            first = self.pick([0, 1, 2, self.random.randrange(reach)])
            return self.pick([f"{first}", f"{first}-{first + self.random.randrange(min(reach, 400))}", f"{first}+"])

        after = ("AFTER", ",".join(cell() for _ in range(self.random.randint(1, 5))))
        options = self.pick([[], [after], [after], [("PERIODS", self.random.randint(1, 12))]])
        options += self.maybe(0.3, "COHORT", SIGN_UPS) + self.maybe(0.3, "UNTIL", self.spell(self.day()))
        return options + [("NEW",), *self.since()] * self.chance(0.4)

    def conditions(self, filtered):
        conditions = []
        if has_streak := self.chance(0.4):
            least = self.pick([0, 1, 2, 9] if filtered else [1, 2, 9])
            conditions += [("STREAK", least, self.pick(["inf", least, least + 8])), *self.streak_options()]
        for index in range(has_streak, self.pick([1, 1, 2, 3])):
            span = self.span()
            start, end = (self.clock.parse_range_end(str(text), self.database.settings["week-start"]) for text in span)
            length = max(1, end[1] - start[0] + 1)
            least = self.pick([0, 0, 1, 1, length, self.random.randint(0, length)])
            least = least if filtered or index else max(1, least)
            most = self.pick(["inf", "inf", least, self.random.randint(least, length + 1)])
            conditions.append(("DAYS", *span, least, most, *self.pick([(), (), ("IN", SIGN_UPS)])))
        return conditions
