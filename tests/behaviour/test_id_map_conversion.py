"""A map that release 0.1.0 wrote opens whole, and answers throughout its conversion."""

import pytest

from tests.harness import wait_for
from tests.support.id_maps import HISTORIES, MAP, RELEASED_USERS, ROSTERS, load_released, released_days, user
from tests.support.session import Session

IDS = ["IDS", MAP]
EVERYONE = [user(index) for index in range(RELEASED_USERS)]


@pytest.fixture
def db(server):
    load_released(server)
    db = Session(server)
    assert db("HGET", MAP, "format") == "1"
    return db


def is_converted(db):
    return db("HGETALL", MAP) == ["format", "2"]


def assert_whole(db, newcomers=(), forgotten=()):
    users = [*EVERYONE, *newcomers]
    bits = [None if bit in forgotten else bit for bit in range(len(users))]
    assert db("SIGNIN.ID", MAP, *users) == bits
    days = db("SIGNIN.CALENDAR", ROSTERS, "2025-01-01", "2025-01-31", *IDS, "USERS", len(EVERYONE), *EVERYONE)
    assert days == [[] if index in forgotten else released_days(index) for index in range(RELEASED_USERS)]
    listed = db("SIGNIN.SCAN", ROSTERS, 0, "DAYS", "2025-01-01", "2025-02-28", 1, 60, "COUNT", 10_000, *IDS)
    assert listed == ["0", [users[bit] for bit in bits if bit is not None]]


def check_in(db, text):
    return db("SIGNIN.CHECKIN", ROSTERS, "USER", text, "DAY", "2025-02-01", *IDS)


def test_reads_change_nothing_and_work_on_a_replica(db, server, closing):
    before = db.snapshot()
    assert_whole(db)
    assert_whole(Session(closing(server.replica())))
    assert db.snapshot() == before


def test_check_ins_convert_it_while_it_answers_on_both_servers(db, server, closing):
    replica, plain = closing(server.replica()), closing(server.replica(module=None))
    newcomers = []
    while not is_converted(db):
        newcomers.append(f"newcomer {len(newcomers)}")
        assert check_in(db, newcomers[-1]) == 1
        server.sync(replica)
        assert_whole(db, newcomers)
        assert_whole(Session(replica), newcomers)
    assert len(newcomers) == 20
    server.sync(plain)
    assert plain.call("DEBUG", "DIGEST") == server.call("DEBUG", "DIGEST")


def test_the_command_converts_it_without_a_check_in(db, server):
    assert db("SIGNIN.CONVERT", MAP) == RELEASED_USERS - 500
    assert_whole(db)
    assert db("SIGNIN.CONVERT", MAP) == 0
    assert is_converted(db)
    assert_whole(db)
    wait_for(lambda: server.info("memory")["lazyfreed_objects"] == 1, "the old hash to be freed in the background")
    before = db.snapshot()
    assert db("SIGNIN.CONVERT", MAP) == 0
    assert db.snapshot() == before
    assert db("SIGNIN.CONVERT {app}:misspelt") is None


def test_the_server_may_be_killed_at_any_step(db, server):
    db("CONFIG SET appendfsync always appendonly yes")
    wait_for(lambda: server.info("persistence")["aof_rewrites"] and not rewriting(server), "the append-only file")
    server.options |= {"appendonly": "yes", "appendfsync": "always"}
    newcomers = []
    while not is_converted(db):
        log = next((server.dir / "appendonlydir").glob("*.incr.aof"))
        check_in(db, "lost with its step")
        server.kill()
        # The server died while it wrote that step down, just before the command that changes the head.
        commands = log.read_bytes()
        log.write_bytes(commands[: commands.rindex(b"\r\n*", 0, commands.rindex(b"head@idpart")) + 2])
        server.start()
        db = Session(server)
        assert db("SIGNIN.ID", MAP, "lost with its step") == [None]
        assert_whole(db, newcomers)
        for _ in range(3):
            newcomers.append(f"newcomer {len(newcomers)}")
            check_in(db, newcomers[-1])
    server.kill()
    server.start()
    assert len(newcomers) > 15
    assert_whole(Session(server), newcomers)


def rewriting(server):
    persistence = server.info("persistence")
    return persistence["aof_rewrite_in_progress"] or persistence["aof_rewrite_scheduled"]


@pytest.mark.parametrize("steps", [0, 1])
def test_forget_leaves_no_trace_before_or_during_it(db, server, closing, steps):
    replica = closing(server.replica({"rdbcompression": "no"}))
    for _ in range(steps):
        db("SIGNIN.CONVERT", MAP)
    forgotten = [2, 590]
    for index in forgotten:
        assert db("SIGNIN.FORGET", ROSTERS, "USER", user(index), "ALSO", HISTORIES, *IDS) == len(released_days(index))
    for converted in (False, True):
        assert is_converted(db) == converted
        assert_whole(db, forgotten=forgotten)
        server.sync(replica)
        replica.call("SAVE")
        dump = (replica.dir / "dump.rdb").read_bytes()
        assert [index for index in (*forgotten, 5) if user(index).encode() in dump] == [5]
        while db("SIGNIN.CONVERT", MAP):
            pass


def test_an_older_copy_is_noticed_by_the_first_write_however_long_ago_its_missing_users_came(db):
    db("SETBIT {app}:2019-06-01", RELEASED_USERS, 1)
    before = db.snapshot()
    assert "older copy" in db.error("SIGNIN.CHECKIN", ROSTERS, "USER", "newcomer", *IDS)
    assert db.snapshot() == before


def test_the_old_hash_restored_over_the_converted_map_is_an_error(db):
    db("COPY", MAP, "backup")
    while db("SIGNIN.CONVERT", MAP):
        pass
    db("RENAME backup", MAP)
    assert "its hash is older" in db.error("SIGNIN.ID", MAP, user(0))


@pytest.mark.parametrize("damage", ["HDEL {} b:0", "HDEL {} count", "HSET {} u:mallory 1", "HSET {} format 3"])
def test_a_damaged_hash_is_an_error(db, damage):
    db(damage.format(MAP))
    before = db.snapshot()
    assert "damaged" in db.error("SIGNIN.ID", MAP, user(0))
    assert "damaged" in db.error("SIGNIN.CONVERT", MAP)
    assert db.snapshot() == before
