"""Key patterns and their four layouts."""

import re
from functools import cache

from tests.model.days import to_date

FIELD = re.compile(r"%(-?.)")


@cache
def layout(pattern):
    names = {name.lstrip("-") for name in FIELD.findall(pattern)}
    if names & {"d", "j", "F"}:
        return "roster"
    return "month" if "m" in names else "year" if names & {"Y", "y"} else "plain"


def names_user(pattern):
    return "u" in FIELD.findall(pattern)


def has_fields(pattern):
    return layout(pattern) != "plain" or names_user(pattern)


@cache
def has_key(pattern, day):
    return "y" not in FIELD.findall(pattern) or 2000 <= to_date(day).year <= 2099


@cache
def key_name(pattern, day, user=None):
    """None for a day that has no key."""
    if not has_key(pattern, day):
        return None
    date = to_date(day)
    values = {"Y": date.year, "m": f"{date.month:02}", "-m": date.month, "d": f"{date.day:02}", "-d": date.day}
    values |= {"y": f"{date:%y}", "j": f"{date:%j}", "F": date, "u": user, "%": "%"}
    return FIELD.sub(lambda field: str(values[field[1]]), pattern)
