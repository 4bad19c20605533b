"""KEYS, BUCKET, SHARD and ID agree with the model."""

from tests.model.histories import TEXT_IDS, Histories
from tests.model.patterns import layout, names_user


def test_keys(db, seed):
    world = Histories(seed, "today", 400, "direct")
    world.database.bitmaps.clear()
    world.load(db)
    for _ in range(200):
        pattern, options = world.pick(world.checkins + world.freezes), world.choose_clock()
        options += [("USER", world.pick(TEXT_IDS))] * names_user(pattern)
        options += [("ORIGIN", "1970-01-01")] * (layout(pattern) == "plain")
        world.check(db, world.command("KEYS", [pattern, *world.span()], options))
    assert db("DBSIZE") == 0


def test_bucket_and_shard(db, seed):
    world = Histories(seed, "today", 10, "direct")
    for _ in range(200):
        template = world.pick(["sign:{b%b}:%Y%m%d", "{%b}:%F", "{app:%b:x}:u:%u:%Y"])
        user, size = world.random.getrandbits(world.pick([4, 24, 62])), world.pick([1, 7, 1000, 6_250_000])
        world.check(db, world.command("BUCKET", [template, user, size], []))
        world.check(db, ["SIGNIN.SHARD", template, world.pick([user, *TEXT_IDS]), world.pick([1, 16, 1000])])


def test_id(db, seed):
    world = Histories(seed, "today", 10, "ids")
    world.load(db)
    for _ in range(50):
        world.check(db, world.any_command("roster"))
        world.check(db, world.command("ID", ["ids", *world.random.choices(TEXT_IDS, k=5)], []))
