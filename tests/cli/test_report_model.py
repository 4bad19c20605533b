"""On seeded random ranges, a report's figures agree with each other and with a model of plain sets."""

import random
import re
from collections import Counter
from datetime import timedelta
from itertools import pairwise, takewhile

import pytest

from tests.cli.report_page import Report
from tests.cli.tool import BUCKET_SIZE, BUCKETED, FIRST_DAY, ROSTER, load
from tests.harness import Server

DAYS = 150
# Nobody comes on these days. The second gap is longer than a month.
GAPS = {*range(30, 44), *range(80, 115)}
USERS = range(300)
BITMAPS = {"paid": {user for user in USERS if user % 3}, "bots": set(USERS[::7]), "early": set(USERS[:120])}
WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


def made_up_history():
    """Check-ins and sign-ups as (user, day) pairs. Users join throughout, and some of them leave."""
    chance = random.Random(0)
    checkins = []
    signups = []
    for user in USERS:
        joined = chance.randrange(DAYS)
        keenness = chance.choice([0.05, 0.3, 0.95])
        stay = range(joined, min(DAYS, joined + chance.choice([5, 40, DAYS])))
        signups.append((user, FIRST_DAY + timedelta(joined)))
        checkins += [(user, FIRST_DAY + timedelta(n)) for n in stay if n not in GAPS and chance.random() < keenness]
    return checkins, signups


CHECKINS, SIGNUPS = made_up_history()
# Some check-ins lead to a purchase, a few days later.
PURCHASES = [(user, day + timedelta(user % 9)) for user, day in CHECKINS[::11]]


@pytest.fixture(scope="module")
def server():
    with Server() as server:
        for roster, tag in {ROSTER: "", BUCKETED: ":{b%b}"}.items():
            load(server.url, CHECKINS, key=roster)
            load(server.url, SIGNUPS, key=f"signup{tag}:%F")
            load(server.url, PURCHASES, key=f"buy{tag}:%F")
        for name, users in BITMAPS.items():
            for user in users:
                server.call("SETBIT", name, user, 1)
                server.call("SETBIT", f"{name}:{{b{user // BUCKET_SIZE}}}", user % BUCKET_SIZE, 1)
        yield server


class Model:
    """One random choice of options, and what its report must show of those of its audience who are in `group`."""

    def __init__(self, seed, group=USERS):
        self.seed = seed
        chance = random.Random(seed)
        self.first = FIRST_DAY + timedelta(chance.randrange(-10, DAYS - 10))
        self.last = self.first + timedelta(chance.randrange(chance.choice([10, 60, DAYS])))
        self.by = chance.choice(["day", "week", "month"])
        self.week_start = chance.randrange(7)
        self.levels = sorted(chance.sample(range(1, 12), 2))
        self.key, tag = chance.choice([(ROSTER, ""), (BUCKETED, ":{b%b}")])
        self.options = ["--from", self.first, "--to", self.last, "--by", self.by]
        self.options += ["--week-start", WEEKDAYS[self.week_start], "--levels", "a:{},b:{}".format(*self.levels)]
        if tag:
            self.options += ["--bucket-size", BUCKET_SIZE]

        audience = set(group)
        if chance.random() < 0.4:
            self.options += ["--filter", f"paid{tag}"]
            audience &= BITMAPS["paid"]
        if chance.random() < 0.4:
            self.options += ["--exclude", f"bots{tag}"]
            audience -= BITMAPS["bots"]
        self.has_signups = chance.random() < 0.3
        if self.has_signups:
            self.options += ["--cohort", f"signup{tag}:%F"]
        self.groups = {name + tag: BITMAPS[name] for name in chance.sample(sorted(BITMAPS), chance.choice([0, 1, 3]))}
        if self.groups:
            self.options += ["--split", *self.groups]
        self.steps = [chance.choice([self.key, f"buy{tag}:%F"]) for _ in range(chance.randrange(4))]
        self.within = chance.choice([0, 3, 20])
        if self.steps:
            self.options += ["--funnel", *self.steps, "--within", self.within]
        # The model never sees a day after the last.
        self.checkins = {(user, day) for user, day in CHECKINS if user in audience and day <= self.last}
        self.signups = {(user, day) for user, day in SIGNUPS if user in audience and day <= self.last}
        self.purchases = {(user, day) for user, day in PURCHASES if user in audience and day <= self.last}

    def active(self, first, last):
        return {user for user, day in self.checkins if first <= day <= last}

    def days_by_user(self, window):
        """How often each user came in the `window` days that end on the last."""
        return Counter(user for user, day in self.checkins if (self.last - day).days < window)

    def days(self):
        return [self.first + timedelta(n) for n in range((self.last - self.first).days + 1)]

    def activity(self):
        """Each day, with its DAU, WAU and MAU."""
        for day in self.days():
            yield [str(day), *(str(len(self.active(day - timedelta(back), day))) for back in (0, 6, 29))]

    def change(self, window):
        """How the users of the last `window` days differ from those of four weeks earlier."""
        earlier = self.last - timedelta(28)
        before = len(self.active(earlier - timedelta(window - 1), earlier))
        rise = len(self.days_by_user(window)) - before
        if not before:
            return None
        return f"{'▲' if rise > 0 else '▼'} {abs(rise) / before:.1%}" if rise else "No change"

    def stickiness(self):
        month = self.days_by_user(30)
        if not month:
            return 0
        days_since_launch = (self.last - min(day for _, day in self.checkins)).days + 1
        return month.total() / (len(month) * min(30, days_since_launch))

    def start(self, day):
        """The first day of the period that holds `day`."""
        back = {"day": 0, "week": (day.weekday() - self.week_start) % 7, "month": day.day - 1}
        return day - timedelta(back[self.by])

    def following(self, start):
        return self.start(start + timedelta({"day": 1, "week": 7, "month": 31}[self.by]))

    def users_in(self, start):
        return self.active(start, self.following(start) - timedelta(1))

    def users_before(self, day):
        return self.active(FIRST_DAY, day - timedelta(1))

    def periods(self):
        start = self.start(self.first)
        if self.active(start, self.first - timedelta(1)):
            start = self.following(start)
        while start <= self.last:
            yield start
            start = self.following(start)

    def star(self, start):
        """The mark of a period that is unfinished."""
        return "*" if (self.following(start) - self.last).days > 1 else ""

    def label(self, start):
        return (f"{start:%b %Y}" if self.by == "month" else f"{start.day} {start:%b %Y}") + self.star(start)

    def lifecycle(self):
        for start in self.periods():
            now = self.users_in(start)
            previous = self.users_in(self.start(start - timedelta(1)))
            known = self.users_before(start)
            groups = [now, now - known, now & previous, now & known - previous, previous - now]
            yield [self.label(start), *(str(len(group)) for group in groups)]

    def cohort(self, start):
        if self.has_signups:
            return {user for user, day in self.signups if self.start(day) == start}
        return self.users_in(start) - self.users_before(start)

    def retention(self):
        """The rows without their empty cells, and then the row of means."""
        rows = []
        returned = Counter()
        sizes = Counter()
        for start in filter(self.cohort, self.periods()):
            cohort = self.cohort(start)
            rows.append([self.label(start), str(len(cohort))])
            later = start
            for column in range(12):
                later = self.following(later)
                if later > self.last:
                    break
                back = len(cohort & self.users_in(later))
                rows[-1].append(f"{back / len(cohort):.1%}{self.star(later)} {back}")
                if not self.star(later):
                    returned[column] += back
                    sizes[column] += len(cohort)
        means = [f"{returned[column] / size:.1%} {returned[column]} of {size}" for column, size in sizes.items()]
        return [*rows[-26:], ["Mean", *means]] if rows else []

    def funnel(self):
        """The users at each step, from every way through the steps as (user, first day, latest day)."""
        ways = {(user, day, day) for user, day in self.checkins if day >= self.first}
        yield len({user for user, _, _ in ways})
        for previous, step in pairwise([self.key, *self.steps]):
            events = self.checkins if step == self.key else self.purchases
            ways = {
                (user, first, day)
                for user, first, latest in ways
                for day in (first + timedelta(n) for n in range(self.within + 1))
                if (user, day) in events and (day > latest if step == previous else day >= latest)
            }
            yield len({user for user, _, _ in ways})

    def tiers(self):
        ranks = Counter(sum(days >= level for level in self.levels) for days in self.days_by_user(30).values())
        return [ranks[rank] for rank in range(3) if rank or self.levels[0] > 1]

    def top(self):
        def streak(user):
            days = (self.last - timedelta(back) for back in range(DAYS))
            return len(list(takewhile(lambda day: (user, day) in self.checkins, days)))

        best = sorted(self.active(self.last, self.last), key=lambda user: (-streak(user), user))
        return [(f"User {user}", streak(user)) for user in best[:10]]


def number(report, pattern):
    return int(re.search(pattern, report.text)[1])


def column(report, table, index, heading_rows=0):
    return [int(row[index]) for row in report.tables[table][heading_rows:] if row[0] != "Mean"]


@pytest.fixture(scope="module", params=range(60))
def model(request):
    return Model(request.param)


@pytest.fixture(scope="module")
def report(server, model):
    return Report(server.url, *model.options, key=model.key)


def test_figures_are_the_models(model, report):
    assert number(report, r"(\d+) users? checked in from") == len(model.active(model.first, model.last))
    for name, window in {"Daily": 1, "Weekly": 7, "Monthly": 30}.items():
        headline = re.search(rf"{name} active (\d+) .*?days?(?: (No change|[▲▼] \S+))?", report.text)
        assert headline.groups() == (str(len(model.days_by_user(window))), model.change(window))
    assert report.files["activity.csv"][1:] == list(model.activity())
    frequency = Counter(model.days_by_user(30).values())
    assert report.tables["frequency"][1:] == [[str(days), str(frequency[days])] for days in range(1, 31)]
    assert f"Stickiness {model.stickiness():.1%}" in report.text
    assert report.tables["lifecycle"][1:] == list(model.lifecycle())
    assert [list(filter(None, row)) for row in report.tables["retention"][1:]] == model.retention()
    assert column(report, "tiers", 2) == model.tiers()
    assert [(row[1], int(row[3].split()[0])) for row in report.tables["top"]] == model.top()


def test_groups_are_the_models(model, report):
    assert [row[0] for row in report.tables["groups"][1:-1]] == list(model.groups)
    days_since_launch = max(((model.last - day).days + 1 for _, day in model.checkins), default=1)
    for row, (key, users) in enumerate(model.groups.items(), start=1):
        group = Model(model.seed, users)
        counts = [len(group.active(model.first, model.last)), *(len(group.days_by_user(n)) for n in (1, 7, 30))]
        month = group.days_by_user(30)
        stickiness = month.total() / (len(month) * min(30, days_since_launch) or 1)
        assert report.tables["groups"][row] == [key, *map(str, counts), f"{stickiness:.1%}"]
        daily = [len(group.active(day, day)) for day in model.days()]
        assert column(report, "group-activity", row, heading_rows=1) == daily

        means = group.retention()[-1][1:] if group.retention() else []
        tables = report.tables["group-retention"]
        shown = next((cells[2:] for cells in tables if cells[0] == key), [])
        assert list(filter(None, shown)) == means
        drawn = [cells[row] for cells in takewhile(lambda cells: cells[0] != "Group", tables[1:])]
        assert list(filter(None, drawn)) == [mean.split()[0] for mean in means]


def test_funnels_are_the_models(model, report):
    def percent(part, whole):
        return f"{part / whole:.1%}" if whole else ""

    expected = []
    for name, users in ({"All users": USERS, **model.groups} if model.steps else {}).items():
        counts = list(Model(model.seed, users).funnel())
        for step, (roster, count) in enumerate(zip([model.key, *model.steps], counts, strict=True)):
            shares = [percent(count, counts[0]), percent(count, counts[step - 1]) if step else ""]
            expected.append([name, str(step + 1), roster, str(count), *shares])
    assert report.tables["funnel"][1:] == expected


def test_figures_agree_with_each_other(model, report):
    users = number(report, r"(\d+) users? checked in from")
    assert sum(column(report, "tiers", 2)) == number(report, r"Monthly active (\d+)")
    assert sum(column(report, "streaks", 2)) == number(report, r"Daily active (\d+)")
    assert max(column(report, "lifecycle", 1, heading_rows=1), default=0) <= users
    new = column(report, "lifecycle", 2, heading_rows=1)
    assert sum(new) <= users
    if not model.has_signups:
        assert column(report, "retention", 1, heading_rows=1) == list(filter(None, new))[-26:]
    for row in report.tables["retention"][-1:]:
        for share, returned, _, size in map(str.split, filter(None, row[1:])):
            assert share == f"{int(returned) / int(size):.1%}"
