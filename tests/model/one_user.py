"""The commands about one user, or each of a batch."""

import zlib

from tests.model import definitions, rules
from tests.model.database import Forgotten
from tests.model.patterns import has_key, key_name, layout, names_user
from tests.model.refused import Refused


def reader(request, user):
    return lambda pattern, day: request.is_set(pattern, user, day)


def checked_days(request, user):
    return [day for day in request.days if request.is_set(request.key, user, day)]


def days_to_write(request):
    dates = request.options["DATES"]
    return [request.day(text) for text in dates[0]] if dates else [request.day_option("DAY", request.today)]


def check_writable(request, day):
    if not request.since <= day <= request.today:
        raise Refused
    if request.has("KEEP") and request.last_kept_day(day) < request.today:
        raise Refused
    for pattern in [request.key, *request.values("ALSO")]:
        if not has_key(pattern, day) or (layout(pattern) == "plain" and day < request.origin(pattern)):
            raise Refused


def past_days_held(request, users):
    """The pairs of user and day that are no news, although their key may have expired."""
    if not request.lasting_history:
        return set()
    days = [day for day in days_to_write(request) if day < request.today or request.may_have_expired(day)]
    return {(user, day) for user in users for day in days if request.is_set(request.key, user, day)}


def checkin(request, user):
    replies = [checkin_on(request, user, day) for day in days_to_write(request)]
    replies = [new * ((user, day) not in request.had) for new, day in zip(replies, days_to_write(request), strict=True)]
    definitions.record_guards(request)
    return sum(replies) if request.has("DATES") else replies[0]


def checkin_on(request, user, day):
    database, patterns = request.database, [request.key, *request.values("ALSO")]
    if request.has("IDS"):
        id_map = database.id_maps.setdefault(request.value("IDS"), {})
        id_map.setdefault(user, len(id_map))

    database.days.add(day)
    key, bit = request.place(request.key, user, day)
    created, new = key not in database.bitmaps, int(bit not in database.bits(key))
    for pattern in patterns:
        database.set_bit(*request.place(pattern, user, day))
    if created and request.has("KEEP"):
        end = request.clock.start_of(request.last_kept_day(day) + 1)
        database.bitmaps[key].expires_ms = int(end.timestamp()) * 1000
    return new


def streak_with_checkin(request, user):
    (day,) = days_to_write(request)
    later_days = range(day + 1, min(request.today, day + 40_000) + 1)
    later = rules.run_of_periods(request, later_days, later_days, reader(request, user))
    before = rules.streak(request, day - 1, reader(request, user))
    return before + 1 + len(later), before


def logged_name(request, user):
    if user is None:
        return request.key
    is_number = not names_user(request.key) and any(layout(pattern) == "roster" for pattern in request.layouts)
    return str(int(user)) if is_number and not request.has("IDS") else user


def checkin_as_map(request, user, run):
    (day,) = days_to_write(request)
    new = checkin(request, user)
    reply = ["new", new, "day", request.spell(day)]
    if run:
        reply += ["streak", run[0]]
    if request.has("WITHORDER"):
        roster, _ = request.place(request.key, user, day)
        reply += ["order", len(request.database.bits(roster)) if new else None]
    if request.has("LOG") and new:
        entry = ["user", logged_name(request, user), "day", request.spell(day), "streak", run[0], "before", run[1]]
        request.database.streams.setdefault(request.value("LOG"), []).append(list(map(str, entry)))
    return reply


def clear(request, user):
    cleared = 0
    for pattern in [request.key, *request.values("ALSO")]:
        for day in request.days:
            key, bit = request.place(pattern, user, day)
            cleared += pattern == request.key and bit in request.database.bits(key)
            if bit in request.database.bits(key):
                request.database.bits(key).discard(bit)
                definitions.record_guards(request)
    return cleared


def tells_users_apart(pattern):
    return layout(pattern) == "roster" or names_user(pattern)


def erased_also(request):
    """The ALSO patterns, apart from a history that the definition gives to all users."""
    record = definitions.definition(request, request.key)
    defined = [values[0] for values in record.defaults.get("ALSO", [])] if record else []
    shared = [pattern for pattern in defined if tells_users_apart(request.key) and not tells_users_apart(pattern)]
    return [pattern for pattern in request.values("ALSO") if pattern not in shared]


def forget(request, user):
    database, lost, found = request.database, 0, False
    excuses = [pattern for pattern in request.values("EXCUSE") if tells_users_apart(pattern)]
    for pattern in [request.key, *erased_also(request), *excuses]:
        days = database.days if layout(pattern) != "plain" else [request.origin(pattern)]
        places = {request.place(pattern, user, day) for day in days}
        keys = {key for key, _ in places if key in database.bitmaps}
        if layout(pattern) == "plain":
            places = {(key, bit) for key in keys for bit in database.bits(key)}
        places = {(key, bit) for key, bit in places if bit in database.bits(key)}
        lost += len(places) * (pattern == request.key)
        if layout(pattern) == "roster":
            found |= bool(places)
            for key, bit in places:
                database.bits(key).discard(bit)
        else:
            for key in keys:
                del database.bitmaps[key]
    if found:
        definitions.record_guards(request)
    if user in request.id_map:
        texts = {Forgotten() if text == user else text: bit for text, bit in request.id_map.items()}
        database.id_maps[request.value("IDS")] = texts
    return lost


def checked(request, user):
    return int(request.is_set(request.key, user, request.day_option("DAY", request.today)))


def streak(request, user):
    return rules.streak(request, request.day_option("DAY", request.today), reader(request, user))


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
    periods = request.periods
    for period in map(periods.containing, days):
        if period not in covered:
            onward = range(period, periods.containing(request.days[-1]) + 1)
            run = rules.run_of_periods(request, onward, request.days, is_set)
            covered.update(run if run[:1] == [period] else [])
            longest = max(run, longest, key=len)
    reply = {
        "days": len(days),
        "first": request.spell(min(days, default=None)),
        "last": request.spell(max(days, default=None)),
        "streak": rules.streak(request, min(request.days[-1], request.today), is_set, first=request.days[0]),
        "longest": len(longest),
        "longest-from": request.spell(min(map(periods.first, longest), default=None)),
        "longest-to": request.spell(max(map(periods.first, longest), default=None)),
    }
    return [item for pair in reply.items() for item in pair]


def check_user(request, user):
    """Refuses a user who can have no bit in the call's rosters."""
    if request.has("SHARD"):
        index, shards = map(int, request.options["SHARD"][0])
        if zlib.crc32(user.encode()) % shards != index:
            raise Refused
    if request.name == "CHECKIN":
        for day in days_to_write(request):
            check_writable(request, day)


def keys_covered(request):
    def keys(pattern):
        days = [day for day in request.days if layout(pattern) != "plain" or day >= request.origin(pattern)]
        return {key_name(pattern, day) for day in days} - {None}

    return sum(len(keys(pattern)) for pattern in [request.key, *request.values("ALSO")])


def for_each_user(command):
    def apply(request):
        users = request.options["USERS"][0] if request.has("USERS") else [request.value("USER")]
        for user in users:
            check_user(request, user)
        if request.name == "CLEAR" and len(users) * keys_covered(request) > 4000:
            raise Refused
        if request.name == "FORGET" and len(users) > 1 and not all(map(tells_users_apart, erased_also(request))):
            raise Refused
        # Days are read before the write, which may create a key that was missing.
        runs = [request.has("WITHSTREAK") and streak_with_checkin(request, user) for user in users]
        request.had = past_days_held(request, users) if request.name == "CHECKIN" else set()
        if request.has("WITHSTREAK") or request.has("WITHORDER"):
            replies = [checkin_as_map(request, user, run) for user, run in zip(users, runs, strict=True)]
        else:
            replies = [command(request, user) for user in users]
        return sum(replies) if request.has("TOTAL") else replies if request.has("USERS") else replies[0]

    return apply


COMMANDS = {
    command.__name__.upper(): for_each_user(command)
    for command in (checkin, clear, forget, checked, streak, rangecount, tier, calendar, stats)
}
