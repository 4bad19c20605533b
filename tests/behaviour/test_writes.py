"""A write can't be told from SETBIT, and one that changes nothing leaves no trace."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from tests.harness import wait_for
from tests.support.session import Session, fields

KEY = "s:2025-01-06"
CHECKIN = "SIGNIN.CHECKIN s:%F DAY 2025-01-06"
CLEAR = "SIGNIN.CLEAR s:%F 2025-01-05 2025-01-07"
CHANGES = [f"{CHECKIN} USER 2", f"{CHECKIN} USER 9000", f"{CHECKIN} USERS 3 1 2 3", f"{CLEAR} USER 1"]
NO_CHANGES = [
    f"{CHECKIN} USER 1",
    f"{CHECKIN} USERS 2 1 1 WITHSTREAK KEEP 36000",
    f"{CLEAR} USERS 2 2 9000",
    f"{CHECKIN} USERS 2 2 alice",
    f"{CHECKIN} USER 2 ALSO list ORIGIN 2025-01-01",
    "SIGNIN.STREAK s:%F DAY 2025-01-06 USER 1",
    "SIGNIN.ACTIVE s:%F 2025-01-01 2025-01-31",
    "SIGNIN.STORE s:%F dest DAYS 2020-01-01 2020-01-01 1 1",
]
EFFECTS = [(command, True) for command in CHANGES] + [(command, False) for command in NO_CHANGES]


@pytest.fixture
def db(db):
    db.pipeline(f"SETBIT {KEY} 1 1", "RPUSH list x")
    return db


def messages(listener):
    """The channel and payload of each message that a subscribed session has been sent so far."""
    listener.send("PING")
    return [message[-2:] for message in iter(listener.read, ["pong", ""])]


def listen_to_events(server, classes):
    listener = Session(server)
    listener("CONFIG SET notify-keyspace-events", classes)
    listener("PSUBSCRIBE __keyevent@0__:*")
    return lambda: [(channel.split(":")[1], key) for channel, key in messages(listener)]


@pytest.mark.parametrize(("command", "changes"), EFFECTS)
def test_only_a_change_is_announced_counted_and_replicated(server, db, stream, command, changes):
    events = listen_to_events(server, "EA")
    saved = server.info("persistence")["rdb_changes_since_last_save"]
    db.ask(command)
    assert events() == [("setbit", KEY)] * changes
    assert (server.info("persistence")["rdb_changes_since_last_save"] > saved) == changes
    assert len(stream.read()) == changes


@pytest.mark.parametrize("watched", [KEY, "s:%F"])
@pytest.mark.parametrize(("command", "changes"), EFFECTS)
def test_only_a_change_aborts_a_watch(server, db, command, changes, watched):
    watcher = Session(server)
    watcher("WATCH", watched)
    db.ask(command)
    assert (watcher.transaction("PING") is None) == changes


@pytest.mark.parametrize(("command", "changes"), EFFECTS)
def test_only_a_change_invalidates_a_client_cache(server, db, command, changes):
    listener, reader = Session(server), Session(server)
    reader("CLIENT TRACKING ON REDIRECT", listener("CLIENT ID"))
    listener("SUBSCRIBE __redis__:invalidate")
    reader("GETBIT", KEY, 1)
    db.ask(command)
    assert [keys for _, keys in messages(listener)] == [[KEY]] * changes


def test_new_keys_get_the_events_of_setbit(server, db):
    events = listen_to_events(server, "EAn")
    db.pipeline("SETBIT s:2025-02-01 7 1", "SETBIT h:7:2025 31 1")
    native = events()
    db("DEL s:2025-02-01 h:7:2025")
    events()
    db("SIGNIN.CHECKIN s:%F USER 7 DAY 2025-02-01 ALSO h:%u:%Y")
    assert events() == native


@pytest.mark.parametrize("command", CHANGES)
def test_a_ttl_is_kept(db, command):
    db("EXPIRE", KEY, 100_000)
    expiry = db("PEXPIRETIME", KEY)
    db(command)
    assert db("PEXPIRETIME", KEY) == expiry


@pytest.mark.parametrize("value", ["", "5", "-12345678901", "short text", "long text " * 20])
def test_every_string_encoding_changes_as_with_setbit(db, value):
    db("MSET ours", value, "theirs", value, "untouched", value)
    for bit in (0, 6, 70, 3000):
        assert db("SIGNIN.CHECKIN ours DAY", bit) == 1 - db("SETBIT theirs", bit, 1)
        assert db.bytes("ours") == db.bytes("theirs")
    assert db("GET untouched") == value


def test_growth_is_filled_with_zeros(db):
    db.pipeline(["SET", "junk", b"\xff" * 100_000], "DEL junk")
    db(f"{CHECKIN} USER 799999")
    assert db.pipeline(f"STRLEN {KEY}", f"BITCOUNT {KEY}") == [100_000, 2]


def test_an_expired_key_is_missing(db):
    db.pipeline("DEBUG SET-ACTIVE-EXPIRE 0", f"PEXPIRE {KEY} 1", "DEBUG SLEEP 0.005")
    assert db("SIGNIN.ACTIVE s:%F 2025-01-06 2025-01-06") == 0
    assert db(f"{CHECKIN} USER 1") == 1
    assert db("TTL", KEY) == -1


def test_the_selected_database_is_used(db):
    assert db.pipeline("SELECT 3", f"{CHECKIN} USER 1", "DBSIZE") == ["OK", 1, 1]


def test_names_and_users_are_bytes(db):
    assert db("SIGNIN.CHECKIN", b"h\0\xff:%u:%Y", "USER", b"\xfe\0%d\r\n", "DAY", "2025-01-01") == 1
    assert db.bytes(b"h\0\xff:\xfe\0%d\r\n:2025") == b"\x80"


def test_leading_zeros_name_the_same_bit_but_another_history(db):
    assert db(f"{CHECKIN} USERS 2 007 7 ALSO h:%u:%Y") == [1, 0]
    assert sorted(db("KEYS h:*")) == ["h:007:2025", "h:7:2025"]


def test_also_fills_in_what_is_missing_when_the_reply_is_zero(db):
    assert db(f"{CHECKIN} USER 1 ALSO h:%u:%Y") == 0
    assert db("GETBIT h:1:2025 5") == 1


def test_a_save_point_is_reached(spawn):
    server = spawn({"save": "1 1"})
    Session(server)(f"{CHECKIN} USER 1")
    assert wait_for((server.dir / "dump.rdb").exists, "a snapshot")


def test_past_maxmemory_writes_are_refused_and_reads_served(db):
    db("CONFIG SET maxmemory 1 maxmemory-policy noeviction")
    before = db.snapshot()
    assert db.error(f"{CHECKIN} USER 2 ALSO h:%u:%Y").startswith("OOM")
    assert db.error("SIGNIN.STORE s:%F dest DAYS 2025-01-06 2025-01-06 1 1").startswith("OOM")
    assert db.snapshot() == before
    assert db("SIGNIN.ACTIVE s:%F 2025-01-06 2025-01-06") == db("SIGNIN.STREAK s:%F DAY 2025-01-06 USER 1") == 1


def test_of_simultaneous_check_ins_exactly_one_is_new(server):
    sessions, users = [Session(server) for _ in range(16)], range(100, 200)
    together = Barrier(len(sessions))

    def check_in(session, user):
        together.wait()
        return fields(session(f"{CHECKIN} USER {user} ALSO h:%u:%Y WITHSTREAK"))["new"]

    with ThreadPoolExecutor(len(sessions)) as pool:
        winners = [sum(pool.map(check_in, sessions, [user] * len(sessions))) for user in users]
    assert winners == [1] * len(users)


@pytest.mark.parametrize("write", ["CHECKIN q:%F DAY 2025-01-06", "CLEAR q:%F 2025-01-01 2025-01-06"])
def test_a_user_named_like_a_day_does_not_reach_that_days_roster(db, write):
    layout = "IDS q:ids ALSO q:%u ORIGIN 2025-01-01"
    db(f"SIGNIN.CHECKIN q:%F DAY 2025-01-03 USER ann {layout}")
    before = db.snapshot()
    assert "one of the call's rosters" in db.error(f"SIGNIN.{write} USER 2025-01-03 {layout}")
    assert db.snapshot() == before
