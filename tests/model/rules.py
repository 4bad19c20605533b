"""Streak rules and tiers, for one user and for everyone."""

from tests.model.days import weekday


def run(request, steps, counts, excused):
    """Those of `steps` that count, until more of them in a row than GAP forgives neither count nor are excused."""
    counted, missed = [], 0
    for step in steps:
        if counts(step):
            counted.append(step)
            missed = 0
        elif not excused(step):
            missed += 1
        if missed > int(request.value("GAP", 0)):
            break
    return counted


def is_excused(request, day, is_set):
    """`is_set(pattern, day)` reads one user's days, here and below."""
    rests = request.has("REST") and weekday(day) in request.value("REST").split(",")
    return rests or any(is_set(pattern, day) for pattern in request.values("EXCUSE"))


def run_of_periods(request, periods, known, is_set, grace=False):
    """The streak that begins with the first of `periods`, which may be days. Only the `known` days count."""

    def reaches_minimum(period, fits):
        days = range(request.periods.first(period), request.periods.last(period) + 1)
        least = len(days) if request.value("MIN") == "all" else int(request.value("MIN", 1))
        return sum(day in known and fits(day) for day in days) >= least

    def is_checked(day):
        return is_set(request.key, day)

    def is_covered(day):
        return is_checked(day) or is_excused(request, day, is_set)

    return run(
        request,
        periods,
        lambda period: reaches_minimum(period, is_checked),
        lambda period: (grace and period == periods[0]) or reaches_minimum(period, is_covered),
    )


def streak(request, last, is_set, first=0):
    backward = range(request.periods.containing(last), request.periods.containing(first) - 1, -1)
    return len(run_of_periods(request, backward, range(first, last + 1), is_set, request.has("GRACE")))


def levels(request):
    """Each tier's name and least number of days."""
    pairs = (level.split(":") for level in request.setting("LEVELS", "tiers").split(","))
    least = {name: int(days) for name, days in pairs}
    if request.has("LEVELS"):
        return least
    return {name: 1 if days == 1 else (days * len(request.days) + 6) // 7 for name, days in least.items()}


def tier(least, days):
    return ["inactive", *(name for name in least if days >= least[name])][-1]
