"""The commands about everyone. A user is a bit of the rosters until a reply names it."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from functools import cache, cached_property

from tests.model import rules
from tests.model.database import Bitmap
from tests.model.patterns import key_name, layout


@cache
def days_by_key(pattern, last):
    return {key_name(pattern, day): day for day in range(last + 1)}


def filters(request):
    """The users of each FILTER and ANYOF."""
    lists = request.options["FILTER"] + request.options["ANYOF"]
    return [set().union(*map(request.database.bits, keys)) for keys in lists]


def admitted(request, users):
    return users.intersection(*filters(request)).difference(*map(request.database.bits, request.values("EXCLUDE")))


def known_users(request):
    """Who exists, as far as a filter says."""
    return admitted(request, set().union(*filters(request)))


class Rosters:
    """The admitted users of each day that the request can see."""

    def __init__(self, request, pattern=None, since=None):
        since = request.since if since is None else since
        self.periods = request.periods
        self.until = min(request.today, request.day_option("UNTIL", request.today))
        days = days_by_key(pattern or request.key, request.today)
        self.users = {
            days[key]: admitted(request, bitmap.bits)
            for key, bitmap in request.database.bitmaps.items()
            if since <= days.get(key, -1) <= self.until
        }
        self.days = sorted(self.users)

    def between(self, first, last):
        return [self.users[day] for day in self.days[bisect_left(self.days, first) : bisect_right(self.days, last)]]

    def day_counts(self, first, last):
        return Counter(user for users in self.between(first, last) for user in users)

    def active(self, first_period, last_period):
        last = math.inf if last_period == math.inf else self.periods.last(last_period)
        return set().union(*self.between(self.periods.first(first_period), last))

    @cached_property
    def first_seen(self):
        return {user: day for day in reversed(self.days) for user in self.users[day]}

    def new(self, period):
        first = self.periods.first(period)
        return {user for user in self.active(period, period) if self.first_seen[user] >= first}


def rows(request, cells):
    periods = request.periods
    last_day = request.today if request.name == "RETENTION" else Rosters(request).until
    covered = range(periods.containing(request.days[0]), periods.containing(request.days[-1]) + 1)
    begun = [period for period in covered if periods.first(period) <= last_day]
    return [[request.spell(periods.first(period)), *cells(period)] for period in begun]


def day_counts(request):
    return Rosters(request).day_counts(request.days[0], request.days[-1])


def active(request):
    return len(day_counts(request))


def trend(request):
    rosters, window = Rosters(request), int(request.value("WINDOW", 1))
    return rows(request, lambda period: [len(rosters.active(period - window + 1, period))])


def brackets(request):
    if request.has("PERIODS"):
        return [(after, after) for after in range(1, int(request.value("PERIODS")) + 1)]
    return [
        (int(cell[:-1]), math.inf) if cell.endswith("+") else (int(cell.split("-")[0]), int(cell.split("-")[-1]))
        for cell in request.value("AFTER", "1,7,30").split(",")
    ]


def retention(request):
    rosters, cohorts = Rosters(request), Rosters(request, request.value("COHORT"))

    def cells(period):
        cohort = cohorts.new(period) if request.has("NEW") else cohorts.active(period, period)
        returned = [
            len(cohort & rosters.active(period + first, period + last))
            if request.periods.first(period + first) <= rosters.until
            else None
            for first, last in brackets(request)
        ]
        return [len(cohort), returned]

    return rows(request, cells)


def tiers(request):
    counts, levels = day_counts(request), rules.levels(request)
    sizes = Counter(rules.tier(levels, counts[user]) for user in known_users(request) | counts.keys())
    inactive = sizes["inactive"] if filters(request) else None
    return ["inactive", inactive, *(item for name in levels for item in (name, sizes[name]))]


def frequency(request):
    users = Counter(day_counts(request).values())
    return [users[days] for days in range(1, len(request.days) + 1)]


def score(request, bit):
    """The user's days in the RANGE, or else their streak."""

    def is_set(pattern, day):
        if layout(pattern) != "roster":
            return request.is_set(pattern, None, day)
        return request.since <= day <= request.today and bit in request.database.bits(key_name(pattern, day))

    if request.has("RANGE"):
        return sum(is_set(request.key, day) for day in request.days_between(*request.options["RANGE"][0]))
    return rules.streak(request, request.day_option("DAY", request.today), is_set)


def scores(request):
    """Of the admitted users who have one."""
    found = {bit: score(request, bit) for bit in Rosters(request).first_seen}
    return {bit: points for bit, points in found.items() if points}


def streaks(request):
    return sorted(map(list, Counter(scores(request).values()).items()))


def top(request):
    ranked = sorted(scores(request).items(), key=lambda row: (-row[1], row[0]))
    listed = [[request.user_at(bit), points] for bit, points in ranked if request.listable(bit)]
    return listed[: int(request.arguments[0])]


def rank(request):
    ranked = scores(request)

    def standing(user):
        bit = request.id_map.get(user) if request.has("IDS") else int(user) - request.first_user
        own = score(request, bit)
        place = 1 + sum(points > own for points in ranked.values()) if bit in ranked else None
        return ["rank", place, "score", own, "ranked", len(ranked)]

    return list(map(standing, request.options["USERS"][0])) if request.has("USERS") else standing(request.value("USER"))


def lifecycle(request):
    rosters = Rosters(request)

    def cells(period):
        now, before, new = rosters.active(period, period), rosters.active(period - 1, period - 1), rosters.new(period)
        return [len(new), len(now & before), len(now - before - new), len(before - now)]

    return rows(request, cells)


def funnel(request):
    """From each day of the range in turn, everyone takes each step on the first day that they can."""
    patterns = [request.key, *request.values("STEP")]
    rosters = [Rosters(request, pattern).users for pattern in patterns]
    reached = [set() for _ in patterns]
    for start in rosters[0].keys() & request.days:
        so_far = [rosters[0][start], *(set() for _ in patterns[1:])]
        yesterday = [set() for _ in patterns]
        for day in range(start, start + int(request.value("WITHIN", 7)) + 1):
            for step in range(1, len(patterns)):
                ready = yesterday if patterns[step] == patterns[step - 1] else so_far
                so_far[step] = so_far[step] | ready[step - 1] & rosters[step].get(day, set())
            yesterday = list(so_far)
        reached = [before | users for before, users in zip(reached, so_far, strict=True)]
    return list(map(len, reached))


def members(request):
    # Here SINCE is only a streak rule.
    rosters = {pattern: Rosters(request, pattern, since=0) for pattern in [request.key, *request.values("IN")]}
    users = known_users(request).union(*(own.first_seen for own in rosters.values()))
    for first, last, least, most, *pattern in request.options["DAYS"]:
        days = request.days_between(first, last)
        counts = rosters[pattern[0] if pattern else request.key].day_counts(days[0], days[-1])
        users = {user for user in users if int(least) <= counts[user] <= float(most)}
    for least, most in request.options["STREAK"]:
        users = {user for user in users if int(least) <= score(request, user) <= float(most)}
    return sorted(users)


def segment(request):
    return len(members(request))


def scan(request):
    left, count = (
        [bit for bit in members(request) if bit >= int(request.arguments[0]) and request.listable(bit)],
        int(request.value("COUNT", 1000)),
    )
    return [str(left[count]) if len(left) > count else "0", [request.user_at(bit) for bit in left[:count]]]


def store(request):
    users, dest = members(request), request.arguments[0]
    request.database.bitmaps.pop(dest, None)
    if users:
        request.database.bitmaps[dest] = Bitmap(set(users), users[-1] // 8 + 1)
    return len(users)


REPORTS = (active, trend, retention, tiers, frequency, streaks, top, rank, lifecycle, funnel, segment, scan, store)
COMMANDS = {command.__name__.upper(): command for command in REPORTS}
