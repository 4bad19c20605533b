"""Days, as numbers counted from 1970-01-01."""

import re
import zoneinfo
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from functools import cache

zoneinfo.reset_tzpath([])  # The pinned tzdata package, whatever the system has.

EPOCH = date(1970, 1, 1)
WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


@cache
def to_date(day):
    return EPOCH + timedelta(day)


def to_day(value):
    return (value - EPOCH).days


def weekday(day):
    return WEEKDAYS[to_date(day).weekday()]


@dataclass(frozen=True)
class Clock:
    zone_name: str
    day_start: str
    now: float

    @property
    def zone(self):
        fixed = re.fullmatch(r"(?:UTC)?([+-])(\d+)(?::(\d+))?", self.zone_name)
        if not fixed:
            return zoneinfo.ZoneInfo(self.zone_name)
        offset = timedelta(hours=int(fixed[2]), minutes=int(fixed[3] or 0))
        return timezone(offset if fixed[1] == "+" else -offset)

    @property
    def shift(self):
        hours, minutes = self.day_start.split(":")
        return timedelta(hours=int(hours), minutes=int(minutes))

    @property
    def today(self):
        return self.day_at(datetime.fromtimestamp(self.now, self.zone))

    def day_at(self, moment):
        wall = moment.astimezone(self.zone).replace(tzinfo=None) if moment.tzinfo else moment
        return to_day((wall - self.shift).date())

    def start_of(self, day):
        return (datetime(1970, 1, 1) + timedelta(day) + self.shift).replace(tzinfo=self.zone)

    def parse(self, text):
        if text == "yesterday":
            return self.today - 1
        if text.startswith("today"):
            return self.today + int(text.removeprefix("today") or 0)
        if text.isdigit() and len(text) in (10, 13):
            return self.day_at(datetime.fromtimestamp(int(text[:10]), self.zone))
        if ":" in text:
            return self.day_at(datetime.fromisoformat(text))
        if text.isdigit():
            return to_day(date.fromisoformat(text))
        return to_day(date(*map(int, re.split("[-/]", text))))

    def parse_range_end(self, text, week_start):
        """The first and the last day of a day or a period."""
        if text == "this-year":
            year = to_date(self.today).year
            return to_day(date(year, 1, 1)), to_day(date(year, 12, 31))
        if named := re.fullmatch("(this|last)-(week|month)", text):
            periods = Periods(named[2], week_start)
            period = periods.containing(self.today) - (named[1] == "last")
        elif re.fullmatch(r"\d{4}-\d\d", text):
            periods = Periods("month", week_start)
            period = periods.containing(self.parse(f"{text}-01"))
        else:
            return self.parse(text), self.parse(text)
        return periods.first(period), periods.last(period)


@dataclass(frozen=True)
class Periods:
    """Days, weeks or months, numbered so that the one after n is n + 1."""

    unit: str
    week_start: str

    def containing(self, day):
        if self.unit == "month":
            return to_date(day).year * 12 + to_date(day).month - 1
        return (day - self.first(0)) // 7 if self.unit == "week" else day

    def first(self, period):
        if self.unit == "month":
            return to_day(date(period // 12, period % 12 + 1, 1))
        if self.unit == "week":
            return period * 7 + next(day for day in range(7) if weekday(day) == self.week_start)
        return period

    def last(self, period):
        return self.first(period + 1) - 1
