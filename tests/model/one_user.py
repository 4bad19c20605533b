"""The commands about one user, or each of a batch."""

from itertools import count

from tests.model import rules
from tests.model.patterns import has_key, layout
from tests.model.request import Refused


def reader(request, user):
    return lambda pattern, day: request.is_set(pattern, user, day)


def checked_days(request, user):
    return [day for day in request.days if request.is_set(request.key, user, day)]


def checkin(request, user):
    database, day = request.database, request.day_option("DAY", request.today)
    patterns = [request.key, *request.values("ALSO")]
    if not request.since <= day <= request.today or ("plain" in map(layout, patterns) and day < request.origin):
        raise Refused
    if not all(has_key(pattern, day) for pattern in patterns):
        raise Refused
    if request.has("KEEP") and request.last_kept_day(day) < request.today:
        raise Refused
    if request.has("IDS"):
        id_map = database.id_maps.setdefault(request.value("IDS"), {})
        id_map.setdefault(user, len(id_map))

    # Days are read before the write, which may create a key that was missing.
    later = rules.run_of_days(request, count(day + 1), reader(request, user))
    earlier = rules.streak(request, day - 1, reader(request, user))
    key, bit = request.place(request.key, user, day)
    created, new = key not in database.bitmaps, int(bit not in database.bits(key))
    for pattern in patterns:
        database.set_bit(*request.place(pattern, user, day))
    if created and request.has("KEEP"):
        end = request.clock.start_of(request.last_kept_day(day) + 1)
        database.bitmaps[key].expires_ms = int(end.timestamp()) * 1000
    if not request.has("WITHSTREAK"):
        return new
    return ["new", new, "day", request.spell(day), "streak", earlier + 1 + len(later)]


def clear(request, user):
    cleared = 0
    for pattern in [request.key, *request.values("ALSO")]:
        for day in request.days:
            key, bit = request.place(pattern, user, day)
            cleared += pattern == request.key and bit in request.database.bits(key)
            request.database.bits(key).discard(bit)
    return cleared


def checked(request, user):
    return int(request.is_set(request.key, user, request.day_option("DAY", request.today)))


def streak(request, user):
    measure = rules.period_streak if request.has("BY") else rules.streak
    return measure(request, request.day_option("DAY", request.today), reader(request, user))


def rangecount(request, user):
    return len(checked_days(request, user))


def tier(request, user):
    days = rangecount(request, user)
    return [rules.tier(rules.levels(request), days), days]


def calendar(request, user):
    days = set(checked_days(request, user))
    if request.has("BITS"):
        return "".join(str(int(day in days)) for day in request.days)
    return [request.spell(day) for day in sorted(days)]


def stats(request, user):
    days, is_set = checked_days(request, user), reader(request, user)
    longest, covered = [], set()
    for day in days:
        if day not in covered:
            run = rules.run_of_days(request, range(day, request.days.stop), is_set)
            covered.update(run)
            longest = max(run, longest, key=len)
    reply = {
        "days": len(days),
        "first": request.spell(min(days, default=None)),
        "last": request.spell(max(days, default=None)),
        "streak": rules.streak(request, min(request.days[-1], request.today), is_set, first=request.days[0]),
        "longest": len(longest),
        "longest-from": request.spell(min(longest, default=None)),
        "longest-to": request.spell(max(longest, default=None)),
    }
    return [item for pair in reply.items() for item in pair]


def for_each_user(command):
    def apply(request):
        if request.has("USERS"):
            replies = [command(request, user) for user in request.options["USERS"][0]]
            return sum(replies) if request.has("TOTAL") else replies
        return command(request, request.value("USER"))

    return apply


COMMANDS = {
    command.__name__.upper(): for_each_user(command)
    for command in (checkin, clear, checked, streak, rangecount, tier, calendar, stats)
}
