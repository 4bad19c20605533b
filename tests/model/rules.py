"""Streak rules and tiers, for one user and for everyone."""

from tests.model.days import weekday


def run(steps, counts, excused):
    """Those of `steps` that count, up to the first that neither counts nor is excused."""
    counted = []
    for step in steps:
        if counts(step):
            counted.append(step)
        elif not excused(step):
            break
    return counted


def is_excused(request, day, is_set):
    """`is_set(pattern, day)` reads one user's days, here and below."""
    rests = request.has("REST") and weekday(day) in request.value("REST").split(",")
    return rests or any(is_set(pattern, day) for pattern in request.values("EXCUSE"))


def run_of_days(request, days, is_set, grace=False):
    return run(
        days,
        lambda day: is_set(request.key, day),
        lambda day: (grace and day == days[0]) or is_excused(request, day, is_set),
    )


def streak(request, last, is_set, first=0):
    return len(run_of_days(request, range(last, first - 1, -1), is_set, request.has("GRACE")))


def period_streak(request, last, is_set):
    periods = request.periods

    def reaches_minimum(period):
        days = range(periods.first(period), min(periods.last(period), last) + 1)
        return sum(is_set(request.key, day) for day in days) >= int(request.value("MIN", 1))

    backward = range(periods.containing(last), periods.containing(0) - 1, -1)
    return len(run(backward, reaches_minimum, lambda period: request.has("GRACE") and period == backward[0]))


def levels(request):
    """Each tier's name and least number of days."""
    pairs = (level.split(":") for level in request.setting("LEVELS", "tiers").split(","))
    least = {name: int(days) for name, days in pairs}
    if request.has("LEVELS"):
        return least
    return {name: 1 if days == 1 else (days * len(request.days) + 6) // 7 for name, days in least.items()}


def tier(least, days):
    return ["inactive", *(name for name in least if days >= least[name])][-1]
