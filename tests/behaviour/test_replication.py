"""Writes reach replicas and the AOF as plain commands, which need no clock and no module."""

from tests.support.session import Session

CHECKIN = "SIGNIN.CHECKIN s:%F DAY 2025-01-06"
EVERY_WRITE = [
    f"{CHECKIN} USER 5 ALSO h:%u:%Y ALSO m:%u:%Y%m KEEP 30000",
    f"{CHECKIN} USERS 4 1 2 5 70000 ALSO h:%u:%Y",
    "SIGNIN.CHECKIN s:%F USERS 2 5 6 ALSO h:%u:%Y KEEP 7 TZ Asia/Shanghai",
    "SIGNIN.CHECKIN t:%F IDS ids USERS 2 alice 用户甲",
    "SIGNIN.CHECKIN h:5:%Y DAY 2025-01-20",
    "SIGNIN.CLEAR h:%u:%Y 2025-01-01 2025-01-31 USER 5 ALSO s:%F",
    "SIGNIN.STORE s:%F kept DAYS 2025-01-06 2025-01-06 1 1 EX 5000",
    "SIGNIN.STORE s:%F gone DAYS 2025-01-06 2025-01-06 1 1",
    "SIGNIN.STORE s:%F gone DAYS 2020-01-06 2020-01-06 1 1",
]


def test_one_bit_is_a_setbit(db, stream):
    db(f"{CHECKIN} USER 5")
    db("SIGNIN.CLEAR s:%F 2025-01-01 2025-01-31 USER 5")
    assert stream.read() == [["SETBIT", "s:2025-01-06", "5", "1"], ["SETBIT", "s:2025-01-06", "5", "0"]]


def test_a_batch_is_one_command_a_key(db, stream):
    db(f"{CHECKIN} USERS 3 1 2 3")
    assert stream.names() == ["BITFIELD"]


def test_several_keys_are_one_transaction(db, stream):
    db(f"{CHECKIN} USER 5 ALSO h:%u:%Y KEEP 30000")
    first, *commands, last = stream.read()
    assert (first, last) == (["MULTI"], ["EXEC"])
    assert sorted(commands) == [
        ["PEXPIREAT", "s:2025-01-06", str(db("PEXPIRETIME s:2025-01-06"))],
        ["SETBIT", "h:5:2025", "5", "1"],
        ["SETBIT", "s:2025-01-06", "5", "1"],
    ]


def test_a_script_replicates_its_effects(db, stream):
    assert db("EVAL", "return redis.call('SIGNIN.CHECKIN', KEYS[1], 'DAY', '2025-01-06')", 1, "h:%Y") == 1
    assert ["SETBIT", "h:2025", "5", "1"] in stream.read()


def test_a_replica_without_the_module_gets_the_same_data(server, db, closing):
    replica = closing(server.replica(module=None))
    for command in EVERY_WRITE:
        db(command)
    server.sync(replica)
    assert replica.call("EXISTS", "ids", "kept") == 2
    assert Session(replica)("DEBUG DIGEST") == db("DEBUG DIGEST")
    assert replica.call("PEXPIRETIME", "kept") == db("PEXPIRETIME kept")


def test_the_aof_replays_without_the_module(spawn):
    server = spawn({"appendonly": "yes", "appendfsync": "always"})
    db = Session(server)
    for command in EVERY_WRITE:
        db(command)
    before = db.snapshot()
    server.kill()
    server.module = None
    server.start()
    assert Session(server).snapshot() == before


def test_a_repeat_adds_nothing_to_the_aof(spawn):
    server = spawn({"appendonly": "yes", "appendfsync": "always"})
    db, sizes = Session(server), []
    for _ in range(2):
        db(EVERY_WRITE[0])
        sizes.append(server.info("persistence")["aof_current_size"])
    assert sizes[1] == sizes[0] > 0
