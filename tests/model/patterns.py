"""Key patterns and their four layouts."""

import re
from functools import cache

from tests.model.days import to_date

FIELD = re.compile(r"%(-?.)")


@cache
def layout(pattern):
    names = {name.lstrip("-") for name in FIELD.findall(pattern)}
    if names & {"d", "F"}:
        return "roster"
    return "month" if "m" in names else "year" if "Y" in names else "plain"


def names_user(pattern):
    return "u" in FIELD.findall(pattern)


@cache
def key_name(pattern, day, user=None):
    date = to_date(day)
    values = {"Y": date.year, "m": f"{date.month:02}", "-m": date.month, "d": f"{date.day:02}", "-d": date.day}
    values |= {"F": date, "u": user, "%": "%"}
    return FIELD.sub(lambda field: str(values[field[1]]), pattern)
