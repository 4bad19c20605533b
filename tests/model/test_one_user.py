"""Random reads and writes of one user's days agree with the model, in every layout."""

import pytest

from tests.model.histories import LAYOUTS, Histories
from tests.model.world import ERAS, NUMBERINGS


def agree(db, world, layout, commands):
    world.load(db)
    for _ in range(commands):
        world.check(db, world.any_command(layout))
    world.check_keys(db)


@pytest.mark.parametrize("numbering", NUMBERINGS)
@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_dated_layouts(db, seed, layout, era, numbering):
    agree(db, Histories(seed, era, 100, numbering), layout, 250)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_years_of_history(db, seed, layout):
    agree(db, Histories(seed, "today", 2200, "direct"), layout, 100)


@pytest.mark.parametrize(("era", "length"), [("1970", 100), ("1970", 3000), ("2025-01-20", 200)])
def test_plain_histories_by_offset(db, seed, era, length):
    agree(db, Histories(seed, era, length, "direct", undated=True), "plain", 200)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_writes_into_an_empty_database(db, seed, layout):
    world = Histories(seed, "today", 40, "ids")
    world.database.bitmaps.clear()
    world.database.id_maps.clear()
    agree(db, world, layout, 400)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["STREAK", "STATS", "RANGECOUNT"])
def test_the_largest_batch_sliced_and_inline(db, seed, layout, name):
    world = Histories(seed, "2025-01-20", 400, "direct")
    world.load(db)
    key = world.checkins[LAYOUTS.index(layout)]
    days = ["DAY", "2025-01-15", "GRACE"] if name == "STREAK" else ["2024-11-01", "2025-01-15"]
    words = world.command(name, [key, *days], world.layout_options([key]))
    replies = {user: world.expect([*words, "USER", user]) for user in world.users}
    batch = world.random.choices(world.users, k=10_000)
    expected = [replies[user] for user in batch]
    assert db(words, "USERS", len(batch), *batch) == expected
    assert db.transaction([*words, "USERS", len(batch), *batch]) == [expected]
