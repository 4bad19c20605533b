"""Random commands. They follow the server's own COMMAND DOCS closely enough to get deep, and then go wrong."""

import random

from tests.support.session import fields

NUMBERS = [
    *(0, 1, 2, 7, 8, 31, 32, 100, 101, 365, 4000, 4001, 9999, 10_000, 10_001, 36_599, 36_600, 36_601, 10**6, 10**7),
    *(2**power + step for power in (15, 16, 28, 31, 32, 63, 64) for step in (-1, 0)),
    *(-1, -(2**63), 10**30, "007", "+1", "1.5", "1e3", "0x10", " 1", "inf", "nan", "١٢"),
]
JUNK = [b"", b"\0", b"a\0b", b"\r\n+OK\r\n", b"\xff\xfe", b"%", b"%n%s", b"{", b"{}", b",", b":", b"-", "用户".encode()]
ROSTERS = ["s:@:%F", "s:@:%F", "big:@:%F", "new:@:%Y%m%d", "new:@:%Y-%-m-%-d"]
HISTORIES = ["h:@:%u:%Y", "m:@:%u:%Y%m", "h:@:1:%Y"]
PLAIN = ["p:@:%u", "p:@:1"]
ODD_KEYS = [
    *("list:@:%F", "list:@:2025-01-06", "ids:@", "group:@", "number:@", "torn:@", "s:@:2025-01-06", "named:@:%F"),
    *(
        "s:%F",
        "s:{z}:%F",
        "%u",
        "%u%u%u%u@%Y",
        "@%u%u%u%u%u",
        "@%Y%-m%-d",
        "@%m",
        "@%y%j",
        "@%u%y",
        "@%F%u",
        "{%u}%Y",
        "{%b}%b",
        "@%%%F%",
    ),
    *("@" + "%F" * 32, "@%u%u%u%u" + "%Y" * 28, "@" + "%F" * 500, "@%F" + "x" * 1010, "@%F" + "x" * 1030),
]
DAYS = ["2025-01-01", "2025-1-6", "2025/01/07", "20250112", "2025-01-20T16:30:00Z", "1737849600", "2025-02-10 23:10:00"]
ODD_DAYS = [
    *("1970-01-01", "1969-12-31", "0000-00-00", "9999-12-31", "9999-12-01", "9900-01-01", "2070-03-16", "2024-02-29"),
    *("2025-01", "9999-12", "1969-12", "this-week", "last-month", "this-year"),
    *("2025-02-29", "today", "yesterday", "today+1", "today-20000", "today-99999999999", "today+2900000", "9" * 13),
    *("1970-01-01T00:00:00+14:00", "9999-12-31T23:59:60-14:00", "2025-01-06T", "0" * 10, 0, 6, 36_599, 36_600),
]
# For the name of an argument or its keyword: values that are right, and values that are extreme or wrong.
VALUES = {
    "template": (["s:{b%b}:%F"], ODD_KEYS),
    "dest": (["dest:@", "group:@"], ODD_KEYS),
    "bitmap": (["group:@", "dest:@", "big:@:2025-01-06"], ODD_KEYS),
    "stream": (["log:@"], ODD_KEYS),
    "map": (["ids:@"], [*ODD_KEYS, "absent:@"]),
    "COHORT": (ROSTERS, ODD_KEYS + HISTORIES),
    "STEP": (ROSTERS, ODD_KEYS + HISTORIES),
    "IN": (ROSTERS, ODD_KEYS + HISTORIES),
    "id": (range(1, 60), [*NUMBERS, "alice", "{z}", "u" * 1024, "u" * 1025]),
    "day": (DAYS, ODD_DAYS),
    "TZ": (["UTC", "Asia/Shanghai", "+08:00", "utc-9"], ["Pacific/Apia", "+14:00", "-14:01", "../UTC", "Etc/Unknown"]),
    "DAYSTART": (["04:00", "00:00"], ["23:59", "24:00", "4", "04:60", "-1:00"]),
    "WEEKSTART": (["mon", "SUN"], ["monday", 7]),
    "REST": (["sat,sun", "wed"], ["mon,tue,wed,thu,fri,sat", "mon,tue,wed,thu,fri,sat,sun", "sat,", "sat," * 5000]),
    "GAP": ([0, 1, 6, 365], NUMBERS),
    "MIN": ([1, 3, 7, "all"], NUMBERS),
    "BY": (["day", "week", "week", "month"], ["year"]),
    "FIRSTBIT": ([0, 1], NUMBERS),
    "KEEP": ([30_000], NUMBERS),
    "EX": ([100_000], NUMBERS),
    "cursor": ([0, 5], NUMBERS),
    "index": ([0], NUMBERS),
    "size": ([1_000_000], NUMBERS),
    "max": (["inf", 7, 30], NUMBERS),
    "LEVELS": (
        ["a:1,b:3", "low:2"],
        ["a:0", "a:2,b:1", "a:1,a:2", "inactive:1", "a:36600", ",".join(f"t{n}:{n}" for n in range(1, 101))],
    ),
    "AFTER": (
        ["1,2-7,30+", "0"],
        ["0+", "36600", "0-36600", "7-2", "1-", "1200+", ",".join(["1-9"] * 3000), ",".join(map(str, range(9000)))],
    ),
    "number": (range(1, 8), NUMBERS),
}
SAME_AS = {"from": "day", "to": "day", "user": "id"}
ONE_USER = ["checkin", "clear", "checked", "streak", "rangecount", "tier", "calendar", "stats", "keys"]
ONE_USER += ["define", "describe", "forget"]


def sample_data(tag):
    """Commands that give the names above something to find, of the right type and the wrong one."""
    rng, days = random.Random(0), [f"2025-01-{day:02}" for day in range(1, 21)]
    lines = [
        *(["SET", f"s:@:{day}", rng.randbytes(rng.randrange(1, 200))] for day in days),
        *(["SET", f"big:@:{day}", rng.randbytes(rng.randrange(60_000, 120_000))] for day in days),
        *(f"SIGNIN.CHECKIN named:@:%F IDS ids:@ DAY {day} USERS 3 1 2 alice ALSO h:@:%u:%Y".split() for day in days),
        ["SET", "group:@", rng.randbytes(150)],
        ["SET", "number:@", 12345],
        ["RPUSH", "list:@:2025-01-06", "x"],
        ["HSET", "torn:@", "format", 1, "count", 1, "u:1", 0, "b:0", b"\xff\x00"],
    ]
    return [[encoded(word, tag) for word in line] for line in lines]


def encoded(word, tag):
    return word if isinstance(word, bytes) else str(word).replace("@", tag).encode()


class Generator:
    """Each call of `command` gives a list of words. `tag` goes into key names."""

    def __init__(self, db, seed, tag):
        self.rng, self.tag = random.Random(seed), tag
        docs = fields(db(["COMMAND", "DOCS", *db("COMMAND LIST FILTERBY MODULE signin")]))
        self.grammar = {name: list(map(fields, fields(docs[name])["arguments"])) for name in sorted(docs)}
        self.keywords = sorted({part["token"] for parts in self.grammar.values() for part in parts if "token" in part})

    def command(self):
        rng = self.rng
        name = rng.choice(list(self.grammar))
        self.oddness = rng.choice([0, 0, 0.1, 0.2, 0.5])
        self.patterns = ROSTERS + (HISTORIES + PLAIN if name.removeprefix("signin.") in ONE_USER else [])
        parts = self.grammar[name]
        options = {part["token"]: part for part in parts if "token" in part}
        chosen = rng.sample(list(options), min(len(options), rng.choice([0, 1, 1, 2, 2, 3, 5])))
        words = [word for part in parts if "token" not in part for word in self.values(part)]
        words[0] = "named:@:%F" if "IDS" in chosen and rng.random() < 0.7 else words[0]
        if any(part["name"] == "from" for part in parts[1:2]):
            words[1:3] = self.range(words[1:3])
        for keyword in [*chosen, *self.needed(words[0], chosen, options)]:
            repeats = "multiple_token" in options[keyword].get("flags", []) and rng.random() < 0.2
            for _ in range(rng.choice([2, 3, 8, 9, 32, 33]) if repeats else 1):
                words += ["DAYS", *self.option(options["DAYS"])] if keyword == "IN" else []
                words += [rng.choice([keyword, keyword.lower()]), *self.option(options[keyword])]
        words = [encoded(word, self.tag) for word in words]
        while words and rng.random() < 0.2:
            self.mutate(words)
        return [name.encode(), *words]

    def needed(self, key, chosen, options):
        """Options without which the call would stop at the first check."""
        key = str(key)
        wanted = {
            "USERS": "TOTAL" in chosen,
            "USER": not {"USERS", "TOTAL"} & set(chosen) and any(field in key for field in ("%u", "%F", "d")),
            "ORIGIN": key.startswith("p:"),
            "DAY": "DATES" not in chosen
            and ("STREAK" in chosen or "STREAK" not in options)
            and self.rng.random() < 0.7,
            "DAYS": True,
            "STEP": True,
            "WITHSTREAK": {"EXCUSE", "REST", "GAP", "SINCE", "LOG"} & set(chosen),
            "NEW": "SINCE" in chosen,
            "BY": {"MIN", "WEEKSTART"} & set(chosen),
        }
        return [keyword for keyword, want in wanted.items() if want and keyword in options and keyword not in chosen]

    def option(self, part):
        if part["token"] == "USERS":
            count = self.rng.choice([100, 101, 4000, 10_000]) if self.rng.random() < 0.02 else self.rng.randint(1, 5)
            first = self.rng.randrange(1000)
            return [count, *(range(first, first + count) if count > 5 else (self.value("id") for _ in range(count)))]
        if part["token"] in ("ANYOF", "SPLIT"):
            count = self.rng.choice([256, 257]) if self.rng.random() < 0.02 else self.rng.randint(1, 5)
            return [count, *(self.value("bitmap") for _ in range(count))]
        if part["token"] == "DATES":
            count = self.rng.choice([4000, 4001]) if self.rng.random() < 0.02 else self.rng.randint(1, 5)
            return [count, *(f"today-{back}" if count > 5 else self.value("day") for back in range(count))]
        words = self.values(part)
        return [*self.range(words[:2]), *words[2:]] if part["token"] == "DAYS" else words

    def range(self, ends):
        return sorted(ends, key=DAYS.index) if set(ends) <= set(DAYS) else ends

    def values(self, part):
        if part["type"] == "block":
            return [word for inner in part["arguments"] for word in self.values(fields(inner))]
        if part["type"] == "pure-token":
            return []
        return [self.value(part["token"] if part.get("token") in VALUES else part["name"])]

    def value(self, name):
        right, odd = (
            (self.patterns, ODD_KEYS) if name == "pattern" else VALUES.get(SAME_AS.get(name, name), VALUES["number"])
        )
        return self.rng.choice(odd if self.rng.random() < self.oddness else right)

    def mutate(self, words):
        rng = self.rng
        at = rng.randrange(len(words))
        word, cut = words[at], rng.randint(0, len(words[at]))
        words[at : at + 1] = rng.choice(
            [
                [],
                [word, word],
                [rng.choice(words)],
                [rng.choice(self.keywords).encode(), word],
                [str(rng.choice(NUMBERS)).encode()],
                [rng.choice(JUNK)],
                [rng.randbytes(rng.randrange(20))],
                [word[:cut]],
                [word[:cut] + rng.choice(JUNK) + word[cut:]],
                [word[:cut] + rng.randbytes(1) + word[cut + 1 :]],
                [(word * 2000)[:20_000]],
            ]
        )
