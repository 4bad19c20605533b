"""Random population queries agree with the model on every back end, on one thread and two, sliced and inline."""

from itertools import product

import pytest

from tests.model.populations import FREEZES, READS, SIGN_UPS, Population, around_edges
from tests.model.request import Request
from tests.model.world import ERAS, NUMBERINGS, assert_reply
from tests.support.vectors import accepted_back_ends


def agree(db, world, rounds):
    world.load(db)
    commands = [world.any_command(name) for name in READS * rounds]
    expected = [world.expect(words) for words in commands]
    for back_end, threads in product(accepted_back_ends(db), (1, 2)):
        db("CONFIG SET signin.vector", back_end, "signin.threads", threads)
        for words, reply in zip(commands, expected, strict=True):
            assert_reply(db.ask(words), reply, words, f"({back_end}, {threads} threads)")
            assert_reply(db.transaction(words)[0], reply, words, f"({back_end}, {threads} threads, in MULTI)")
        words = world.any_command("STORE")
        world.check(db, words)
        stored = world.database.bitmaps.get(words[2])
        assert db.bytes(words[2]) == (stored and stored.to_bytes()), words


@pytest.mark.parametrize("numbering", NUMBERINGS)
@pytest.mark.parametrize("era", ERAS)
def test_every_bit_of_a_few_vectors(db, seed, era, numbering):
    agree(db, Population(seed, era, 45, numbering, range(1100), ragged=0.1), rounds=4)


@pytest.mark.parametrize("era", ERAS)
def test_mostly_ragged_rosters(db, seed, era):
    agree(db, Population(seed, era, 70, "direct", around_edges(4096), ragged=0.7), rounds=8)


@pytest.mark.parametrize(("era", "numbering"), [("today", "direct"), ("2025-01-20", "bucket")])
def test_across_block_edges(server, db, seed, era, numbering):
    agree(db, Population(seed, era, 50, numbering, around_edges(256 * 1024), ragged=0.1), rounds=5)
    assert server.info("signin")["signin_jobs_started"] > 0, "no read was long enough to be sliced"


@pytest.mark.parametrize(("era", "ragged"), [("today", 0), ("2000-03-15", 0.02)])
def test_thousands_of_days(db, seed, era, ragged):
    agree(db, Population(seed, era, 2300, "direct", around_edges(64), ragged), rounds=4)


def test_hundreds_of_rosters_across_the_largest_block(db, seed):
    bits = around_edges(64) + [8 * 256 * 1024 + step for step in range(-10, 10)]
    agree(db, Population(seed, "2025-01-20", 620, "direct", bits, ragged=0.3), rounds=2)


@pytest.mark.parametrize("numbering", NUMBERINGS)
def test_scan_pages_through_the_whole_segment(db, seed, numbering):
    bits = range(2500) if numbering == "ids" else around_edges(256 * 1024)
    world = Population(seed, "2025-01-20", 20, numbering, bits, ragged=0.1)
    world.load(db)
    options = [("DAYS", "2025-01-01", "2025-01-19", 3, "inf"), *world.layout_options([world.key])]
    users, cursor = [], None
    while cursor != "0":
        cursor, page = world.check(db, world.command("SCAN", [world.key, cursor or 0], [*options, ("COUNT", 37)]))
        users += page
    assert len(set(users)) == len(users) == world.check(db, world.command("SEGMENT", [world.key], options)) > 37


@pytest.mark.parametrize("numbering", NUMBERINGS)
@pytest.mark.parametrize("era", ERAS)
def test_each_streak_is_the_users_row_in_top(db, seed, era, numbering):
    world = Population(seed, era, 150, numbering, around_edges(128), ragged=0.02)
    world.load(db)
    rows = 0
    for _ in range(25):
        options = world.choose_clock() + world.streak_options()
        options += world.layout_options([world.key, *(option[1] for option in options if option[0] == "EXCUSE")])
        top = world.command("TOP", [world.key, 10_000], options)
        users = [Request(world.database, top).user_at(bit) for bit in world.bits]
        streaks = db(world.command("STREAK", [world.key], options), "USERS", len(users), *users)
        assert dict(db(top)) == {user: streak for user, streak in zip(users, streaks, strict=True) if streak}, top
        rows += sum(map(bool, streaks))
    assert rows


def test_forgotten_users_are_counted_where_they_are_left_but_never_listed(db, seed):
    world = Population(seed, "today", 45, "ids", range(300), ragged=0.1)
    world.load(db)
    users = list(world.database.id_maps["ids"])
    for pattern in (world.key, SIGN_UPS, FREEZES):
        world.check(db, ["SIGNIN.DEFINE", pattern, "IDS", "ids"])
    for pattern in (SIGN_UPS, world.key, SIGN_UPS):
        batch = world.random.sample(users, 40)
        world.check(db, world.command("FORGET", [pattern], [("IDS", "ids"), ("USERS", len(batch), *batch)]))
        for name in ["TOP", "SCAN", "SEGMENT", "STREAKS"] * 5:
            world.check(db, world.any_command(name))
    world.check_keys(db)
