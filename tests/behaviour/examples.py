"""One valid call of every command, after the command's name."""

RANGE = "s:%F 2025-01-06 2025-01-12"
CONDITION = "DAYS 2025-01-06 2025-01-12 1 inf"

ONE_USER = {
    "CHECKIN": "s:%F DAY 2025-01-07 USER 1",
    "CLEAR": f"{RANGE} USER 1",
    "FORGET": "s:%F USER 1",
    "CHECKED": "s:%F DAY 2025-01-06 USER 1",
    "STREAK": "s:%F DAY 2025-01-06 USER 1",
    "RANGECOUNT": f"{RANGE} USER 1",
    "TIER": f"{RANGE} USER 1",
    "CALENDAR": f"{RANGE} USER 1",
    "STATS": f"{RANGE} USER 1",
}
EVERYONE = {
    "ACTIVE": RANGE,
    "TREND": RANGE,
    "RETENTION": RANGE,
    "TIERS": RANGE,
    "FREQUENCY": RANGE,
    "STREAKS": "s:%F DAY 2025-01-06",
    "TOP": "s:%F 3 DAY 2025-01-06",
    "RANK": "s:%F DAY 2025-01-06 USER 1",
    "LIFECYCLE": RANGE,
    "FUNNEL": f"{RANGE} STEP s:%F",
    "SEGMENT": f"s:%F {CONDITION}",
    "SCAN": f"s:%F 0 {CONDITION}",
    "STORE": f"s:%F dest {CONDITION}",
}
COUNTING = ["ACTIVE", "TREND", "RETENTION", "TIERS", "FREQUENCY", "STREAKS", "LIFECYCLE", "FUNNEL", "SEGMENT"]
DEFINITIONS = {"DEFINE": "d:%F KEEP 5", "DESCRIBE": "s:%F"}
HELPERS = {"KEYS": RANGE, "BUCKET": "s:{%b}:%F 12 10", "SHARD": "s:{%b}:%F alice 16", "ID": "ids alice"}
HELPERS |= {"CONVERT": "ids"}
ARGUMENTS = ONE_USER | EVERYONE | DEFINITIONS | HELPERS
WRITES = ["CHECKIN", "CLEAR", "FORGET", "STORE", "DEFINE", "CONVERT"]
READS = [name for name in ARGUMENTS if name not in WRITES]


def example(name):
    return f"SIGNIN.{name} {ARGUMENTS[name]}"
