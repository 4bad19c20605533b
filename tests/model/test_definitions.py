"""With definitions and guards, calls that leave options out or get them wrong agree with the model."""

import time

import pytest

from tests.model.histories import LAYOUTS, Histories
from tests.model.patterns import has_fields, layout
from tests.model.populations import FREEZES, READS, SIGN_UPS, Population
from tests.model.world import NUMBERINGS, REFUSED, WEEKDAYS, ZONES


@pytest.fixture(autouse=True)
def away_from_any_midnight():
    """A call may join its zone to a defined day start, and then days end on quarter hours or a minute before them."""
    seconds_left = min((end - time.time()) % 900 for end in (0, -60))
    if seconds_left < 30:
        time.sleep(seconds_left + 1)


class Slips:
    """Mixed into a world, it leaves out or changes layout options wherever records should catch that."""

    def layout_options(self, patterns):
        options = super().layout_options(patterns)
        if not all(pattern in self.database.records for pattern in patterns):
            return options
        wrong = {"FIRSTBIT": [1 - self.first_bit], "ORIGIN": ["2019-05-05"], "IDS": ["others"], "BUCKET": [0, 7]}
        wrong["SHARD"] = [0, 3]
        slipped = [self.pick([option] * 9 + [(option[0], *wrong[option[0]])]) for option in options]
        return self.pick([slipped, [], [option for option in slipped if option[0] != "SHARD"]])

    def definition(self, key, also, excuses):
        zone = self.pick(ZONES)
        options = self.maybe(0.5, "WEEKSTART", self.pick(WEEKDAYS)) + self.some("ALSO", also) + self.excuses(excuses)
        options += [("TZ", zone), ("DAYSTART", self.calm_day_start(zone, "04:00"))] * self.chance(0.5)
        options += self.maybe(0 if layout(key) == "plain" else 0.4, "KEEP", self.pick([3, 30, 400]))
        patterns = [key, *(option[1] for option in options if option[0] in ("ALSO", "EXCUSE"))]
        layout_options = super().layout_options(patterns)
        # ORIGIN may be a moment, whose day would depend on the zone that is being defined.
        dated = [("ORIGIN", self.date(self.origin)) if option[0] == "ORIGIN" else option for option in layout_options]
        return self.command("DEFINE", [key], options + dated)


class SlippingHistories(Slips, Histories):
    def spell(self, day, relative=True):
        return super().spell(day) if relative else self.date(day)


class SlippingPopulation(Slips, Population):
    pass


@pytest.mark.parametrize("numbering", [*NUMBERINGS, "shard"])
@pytest.mark.parametrize("wanted", LAYOUTS)
def test_one_user(db, seed, wanted, numbering):
    world = SlippingHistories(seed, "today", 100, numbering)
    world.load(db)
    checkins, freezes = ([key for key in keys if world.needs_user([key])] for keys in (world.checkins, world.freezes))
    replies = []
    for step in range(500):
        # The first writes leave guards, and definitions follow one by one.
        if step > 100 and step % 20 == 0:
            key = world.pick([*checkins, *[checkins[LAYOUTS.index(wanted)]] * 4])
            world.check(db, world.definition(key, [other for other in checkins if other != key], freezes))
            world.check(db, ["SIGNIN.DESCRIBE", world.pick(checkins + freezes)])
        replies.append(world.check(db, world.any_command(wanted)))
    world.check_keys(db)
    assert any(record.is_defined for record in world.database.records.values())
    assert 0 < replies.count(REFUSED) < len(replies) / 2


@pytest.mark.parametrize("numbering", NUMBERINGS)
def test_everyone(db, seed, numbering):
    world = SlippingPopulation(seed, "today", 45, numbering, range(300), ragged=0.1)
    world.load(db)
    for other_event in (SIGN_UPS, FREEZES):
        world.check(db, world.definition(other_event, [], []))
    for _ in range(6):
        world.check(db, world.definition(world.key, [], [FREEZES, "holiday:%Y"]))
        for name in READS * 2:
            world.check(db, world.any_command(name))
    assert all(map(has_fields, world.database.records))
