"""A check-in feature with redis-py: python checkin.py redis://127.0.0.1:6380"""

import sys
from collections.abc import Iterator
from typing import Any

import redis

PATTERN = "example:%Y%m%d"
LADDER = [10, 20, 30, 40, 50, 60, 100]

client = redis.Redis.from_url(sys.argv[1], protocol=3, decode_responses=True)


def signin(command: str, *arguments: str | int) -> Any:
    return client.execute_command(f"SIGNIN.{command}", PATTERN, *arguments)  # type: ignore[no-untyped-call]


def check_in(user: str) -> str:
    reply = signin("CHECKIN", "USER", user, "WITHSTREAK")
    if not reply["new"]:
        return "already checked in"
    coins = LADDER[(reply["streak"] - 1) % len(LADDER)]
    return f"day {reply['streak']} in a row, {coins} coins"


def profile(user: str) -> str:
    streak = signin("STREAK", "USER", user, "GRACE")
    week = signin("CALENDAR", "today-6", "today", "USER", user, "BITS")
    return f"streak {streak}, last week {week}"


def at_risk() -> Iterator[str]:
    """The users who came on both of the last two days, and not yet today."""
    cursor = "0"
    while True:
        cursor, users = signin("SCAN", cursor, "DAYS", "today-2", "yesterday", 2, 2, "DAYS", "today", "today", 0, 0)
        yield from users
        if cursor == "0":
            return


# Say once what the keys mean. Saying the same again changes nothing, so this can run at every start.
signin("DEFINE", "IDS", "example:ids", "TZ", "Asia/Shanghai")

for day in ("today-2", "yesterday"):
    signin("CHECKIN", "USERS", 2, "ann", "bob", "DAY", day)

print("ann:", check_in("ann"))
print("ann:", check_in("ann"))
print("bob:", profile("bob"))
print("weekly active users:", signin("ACTIVE", "today-6", "today"))
for user in at_risk():
    print("remind", user)
