"""FORGET erases a user from every key that it covers, and nobody else."""

from datetime import date, timedelta

import pytest

from tests.harness import wait_for
from tests.support.id_maps import identifier, parts_pattern
from tests.support.session import Session

DEFINE = "SIGNIN.DEFINE p:%F IDS p:ids ALSO p:u:%u:%Y ALSO p:paid:%F EXCUSE p:freeze:%F EXCUSE holiday:%Y"
DAYS = "DATES 3 1970-01-01 2023-05-01 2025-01-06"
EVERYONE = "DAYS 2025-01-06 2025-01-06 1 1"


def days(first, count):
    return [str(date.fromisoformat(first) + timedelta(offset)) for offset in range(count)]


@pytest.fixture
def crowded(db):
    """So many keys that the module has to try every day, and pauses."""
    db("DEBUG POPULATE 1500")


@pytest.mark.parametrize("keys", [0, 1500])
@pytest.mark.parametrize(
    ("text", "packed"),
    [
        ("ann@example.com", b"ann@example.com"),
        ("13800138000", (13800138000).to_bytes(8)),
        (identifier(7), bytes.fromhex(identifier(7).replace("-", ""))),
    ],
)
def test_no_trace_is_left_on_the_primary_or_a_replica(db, server, closing, text, packed, keys):
    db("DEBUG POPULATE", keys)
    replica = closing(server.replica({"rdbcompression": "no"}, module=None))
    db(DEFINE)
    db("SIGNIN.CHECKIN holiday:%Y DAY 2025-01-01")
    for each in ("before", text, "after"):
        db(f"SIGNIN.CHECKIN p:%F USER {each} {DAYS}")
        db(f"SIGNIN.CHECKIN p:freeze:%F USER {each} DAY 2024-02-02")

    def saved():
        server.sync(replica)
        assert replica.call("DEBUG", "DIGEST") == server.call("DEBUG", "DIGEST")
        replica.call("SAVE")
        return (replica.dir / "dump.rdb").read_bytes()

    assert packed in saved()
    assert db.pipeline(f"SIGNIN.FORGET p:%F USER {text}", f"SIGNIN.FORGET p:%F USER {text}") == [3, 0]
    assert packed not in saved()
    assert text.encode() not in saved()
    rosters = db("KEYS p:*-??-??")
    assert [db.bytes(name) for name in rosters] == [b"\xa0"] * 7
    assert db("EXISTS holiday:2025 p:u:before:1970 p:u:after:2025") == 3
    assert db("SIGNIN.ID p:ids before", text, "after") == [0, None, 2]


def test_a_user_who_returns_starts_afresh(db):
    db(DEFINE)
    db(f"SIGNIN.CHECKIN p:%F USER ann {DAYS}")
    db("SIGNIN.FORGET p:%F USER ann")
    assert db("SIGNIN.CHECKIN p:%F USER ann DAY 2025-01-06") == 1
    assert db("SIGNIN.ID p:ids ann") == [1]
    assert db("SIGNIN.CALENDAR p:%F 1970-01-01 today USER ann") == ["2025-01-06"]


def test_a_forgotten_bit_in_another_pattern_is_never_listed(db):
    users = [f"u{index}" for index in range(30)]
    for pattern in ("p:%F", "other:%F"):
        db(f"SIGNIN.CHECKIN {pattern} IDS p:ids DAY 2025-01-06 USERS 30", *users)
    gone = [*users[:4], *users[9:21], users[-1]]
    assert db("SIGNIN.FORGET p:%F IDS p:ids USERS", len(gone), *gone) == [1] * len(gone)
    left = [user for user in users if user not in gone]

    assert db("BITCOUNT other:2025-01-06") == 30
    assert db("SIGNIN.TOP other:%F 7 DAY 2025-01-06 IDS p:ids") == [[user, 1] for user in left[:7]]
    pages = [db(f"SIGNIN.SCAN other:%F {cursor} {EVERYONE} COUNT 5 IDS p:ids") for cursor in (0, 21, 26)]
    assert pages == [["21", left[:5]], ["26", left[5:10]], ["0", left[10:]]]

    db("DEL", *db("KEYS p:ids@*forgotten@idpart"))
    assert "is missing" in db.error("SIGNIN.TOP other:%F 7 DAY 2025-01-06 IDS p:ids")


def test_a_list_begins_again_if_one_of_its_users_is_forgotten_meanwhile(db, server, stat):
    users = list(map(identifier, range(12_000)))
    for pattern in ("p:%F", "other:%F"):
        for first in range(0, 12_000, 4000):
            db(f"SIGNIN.CHECKIN {pattern} IDS p:ids DAY 2025-01-06 TOTAL USERS 4000", *users[first : first + 4000])
    reader = Session(server)
    for _ in range(100):
        before = users[:10_000]
        reader.send("SIGNIN.TOP other:%F 10000 DAY 2025-01-06 IDS p:ids")
        db("SIGNIN.FORGET p:%F IDS p:ids USER", users.pop(9999))
        assert [user for user, _ in reader.read()] in (before, users[:10_000])
        if stat("jobs_restarted"):
            return
    pytest.fail("no user was forgotten in the middle of a list")


def test_a_copy_of_the_map_that_still_has_the_text_is_an_error(db):
    db("SIGNIN.CHECKIN p:%F IDS p:ids USERS 2 ann bob")
    dumps = {key: db("DUMP", key) for key in db("KEYS", parts_pattern("p:ids"))}
    db("SIGNIN.FORGET p:%F IDS p:ids USER ann")
    for key, dump in dumps.items():
        db("RESTORE", key, 0, dump, "REPLACE")
    assert "older copy" in db.error("SIGNIN.CHECKED p:%F IDS p:ids USER ann")


@pytest.mark.parametrize(
    "keys", ["s:%F", "s:%F BUCKET 0 100", "m:%u:%Y%m FIRSTBIT 1", "y:%u:%Y ALSO s:%F", "d:%u ORIGIN 1970-01-01"]
)
def test_every_layout(db, keys):
    db(f"SIGNIN.CHECKIN {keys} USER 8 DAY 2025-01-06")
    db(f"SIGNIN.CHECKIN {keys} USER 7 {DAYS}")
    assert db(f"SIGNIN.FORGET {keys} USERS 3 7 7 9") == [3, 0, 0]
    pattern, _, options = keys.replace(" ALSO s:%F", "").partition(" ")
    assert db(f"SIGNIN.CALENDAR {pattern} 1970-01-01 today {options} USERS 2 7 8") == [[], ["2025-01-06"]]
    assert db("KEYS ?:7*") == []
    assert all(db("GETBIT", roster, 7) == 0 for roster in db("KEYS s:[12]*"))


def test_a_history_that_is_written_out_is_erased_and_a_shared_one_is_not(db):
    db(f"SIGNIN.CHECKIN own:42:%Y {DAYS} ALSO copy:42:%Y%m")
    assert db("SIGNIN.FORGET own:42:%Y ALSO copy:42:%Y%m") == 3
    assert db("DBSIZE") == 0
    db("SIGNIN.DEFINE s:%F ALSO anyone:%Y")
    db("SIGNIN.CHECKIN s:%F USERS 2 1 2 DAY 2025-01-06")
    assert db("SIGNIN.FORGET s:%F USER 1") == 1
    assert db("BITCOUNT anyone:2025") == 1


def test_no_text_makes_it_delete_a_record_or_a_roster(db):
    db("SIGNIN.DEFINE d:%u ORIGIN 2025-01-01")
    db("SIGNIN.CHECKIN d:%F IDS ids USER 2025-01-06 DAY 2025-01-06")
    before = db.snapshot()
    assert db("SIGNIN.FORGET d:%u USER %u") == 0
    assert "is a roster" in db.error("SIGNIN.FORGET d:%F IDS ids ALSO d:%u USER 2025-01-06")
    assert db.snapshot() == before


def test_a_refused_call_erases_nobody(db):
    db(DEFINE)
    db("SIGNIN.CHECKIN p:%F USERS 2 ann bob")
    db("RPUSH p:u:bob:1999 x")
    before = db.snapshot()
    assert "WRONGTYPE" in db.error("SIGNIN.FORGET p:%F USERS 2 ann bob")
    assert "limit" in db.error("SIGNIN.FORGET p:%F USERS 101", *range(101))
    assert "p:ids" in db.error("SIGNIN.FORGET p:%F USER ann IDS other")
    assert db.snapshot() == before


def test_a_misspelt_map_is_an_error_and_not_zero(db):
    db("SETBIT s:2019-06-01 0 1")
    assert "does not" in db.error("SIGNIN.FORGET s:%F USER ann IDS misspelt")


def test_one_user_is_erased_in_one_transaction(db, crowded, stream, stat):
    db(DEFINE)
    db(f"SIGNIN.CHECKIN p:%F USER ann {DAYS}")
    stream.read()
    jobs = stat("jobs_started")
    assert db("SIGNIN.FORGET p:%F USER ann") == 3
    assert stat("jobs_started") == jobs + 1
    names = stream.names()
    assert (names[0], names[-1], names.count("MULTI")) == ("MULTI", "EXEC", 1)


@pytest.mark.parametrize("in_transaction", [False, True])
def test_a_user_of_very_many_days_is_erased_in_steps(db, stream, in_transaction):
    for first in ("1990-01-01", "2010-01-01"):
        db("SIGNIN.CHECKIN p:%F IDS p:ids ALSO q:%F USER ann DATES 3000", *days(first, 3000))
    stream.read()
    forget = "SIGNIN.FORGET p:%F IDS p:ids ALSO q:%F USER ann"
    assert (db.transaction(forget)[0] if in_transaction else db(forget)) == 6000
    assert db("SIGNIN.ACTIVE p:%F 1970-01-01 today") == db("SIGNIN.ACTIVE q:%F 1970-01-01 today") == 0
    steps = " ".join(stream.names()).split("EXEC ")
    assert len(steps) == 1 if in_transaction else len(steps) > 4
    assert ["HSET" in step for step in steps] == [False] * (len(steps) - 1) + [True]


def test_a_check_in_during_the_search_is_erased_too(db, server, crowded, stat):
    also = " ".join(f"ALSO {index}{'x' * 1000}:%F" for index in range(8))
    db(f"SIGNIN.CHECKIN p:%F IDS p:ids USER ann DAY 2025-01-06 {also}")
    eraser = Session(server)
    slices = stat("slices")
    eraser.send(f"SIGNIN.FORGET p:%F IDS p:ids USER ann {also}")
    # The search goes from the latest day backward, so after some slices it has passed these.
    while stat("slices") < slices + 40:
        pass
    assert db.transaction("SIGNIN.CHECKIN p:%F IDS p:ids USER ann DAY today", "SIGNIN.ID p:ids ann") == [1, [0]]
    assert eraser.read() == 2
    assert db("SIGNIN.ACTIVE p:%F 1970-01-01 today") == 0


def test_a_write_that_pauses_is_carried_out_though_its_client_leaves(server, db, crowded, stat):
    db("SIGNIN.CHECKIN old:%F USER ann IDS ids")
    # The first check-in of a pattern searches the rosters of all days, and so does FORGET.
    for command in ("SIGNIN.CHECKIN new:%F USER bob IDS ids", "SIGNIN.FORGET old:%F USER ann IDS ids"):
        started = stat("jobs_started")
        client = Session(server)
        client.send(command)
        client.close()
        wait_for(lambda started=started: stat("jobs_started") > started and not stat("jobs_running"), "the job to end")
    assert db("SIGNIN.CHECKED new:%F USER bob IDS ids") == 1
    assert db("SIGNIN.ACTIVE old:%F today today") == 0


def test_a_client_stays_in_its_database_after_a_forget_has_paused(db, crowded, stat):
    db("SIGNIN.CHECKIN s:%F USER 1")
    assert db("SIGNIN.FORGET s:%F USER 1") == 1
    assert stat("jobs_started") == 1
    db.pipeline("SET key value", "MOVE key 1")
    assert " db=0 " in db("CLIENT INFO")
