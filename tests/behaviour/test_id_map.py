"""IDS gives any text a bit of its own, and never another user's days."""

import random

import pytest

from tests.support.session import Session

CHECKIN = "SIGNIN.CHECKIN s:%F IDS ids DAY 2025-01-06"
CALLS = [
    f"{CHECKIN} USER newcomer",
    f"{CHECKIN} USER bob",
    "SIGNIN.CHECKED s:%F IDS ids DAY 2025-01-06 USER bob",
    "SIGNIN.CLEAR s:%F 2025-01-06 2025-01-06 IDS ids USER bob",
    "SIGNIN.TOP s:%F 5 IDS ids DAY 2025-01-06",
    "SIGNIN.SCAN s:%F 0 IDS ids DAYS 2025-01-06 2025-01-06 1 1",
]


@pytest.fixture
def enrolled(db):
    assert db(f"{CHECKIN} USERS 3 alice bob carol") == [1, 1, 1]


def assert_refused(db, commands, cause="ids"):
    before = db.snapshot()
    for command in commands:
        assert cause in db.error(command)
    assert db.snapshot() == before


def test_bits_follow_the_order_of_first_check_in(db, enrolled):
    assert db(f"{CHECKIN} USERS 4 dave bob dave erin") == [1, 0, 0, 1]
    assert db("SIGNIN.ID ids erin dave carol bob alice nobody") == [4, 3, 2, 1, 0, None]
    assert db.bytes("s:2025-01-06") == b"\xf8"


def test_any_text_comes_back_as_it_was(db):
    texts = ["count", "format", "u:x", "b:0", "0", "007", "7", "%u", "{a}", "用户甲", "a\0\r\n,b", "\udcff", "x" * 1024]
    texts += [f"{'y' * length}." for length in range(120, 260)]
    assert db(f"{CHECKIN} USERS", len(texts), *texts) == [1] * len(texts)
    assert db("SIGNIN.SCAN s:%F 0 IDS ids DAYS 2025-01-06 2025-01-06 1 1") == ["0", texts]
    assert db("SIGNIN.TOP s:%F 1000 IDS ids DAY 2025-01-06") == [[text, 1] for text in texts]


def test_the_map_is_one_hash(db, enrolled):
    assert sorted(db("HKEYS ids")) == ["b:0", "count", "format", "u:alice", "u:bob", "u:carol"]
    assert db("HMGET ids format count u:bob") == ["1", "3", "1"]


def test_reads_and_clear_assign_nothing(db, enrolled, stream):
    assert db("SIGNIN.STREAK s:%F IDS ids DAY 2025-01-06 USERS 2 nobody bob") == [0, 1]
    assert db("SIGNIN.CLEAR s:%F 2025-01-01 2025-01-31 IDS ids USER nobody") == 0
    assert db("SIGNIN.ID ids nobody") == [None]
    assert stream.read() == []


def test_a_read_before_the_first_check_in_is_zero(db):
    assert db("SIGNIN.STREAK s:%F IDS ids USER alice") == db("SIGNIN.ACTIVE s:%F today-6 today IDS ids") == 0
    assert db("DBSIZE") == 0


@pytest.mark.parametrize("existing", [[], ["alice"]], ids=["new map", "existing map"])
def test_a_failed_call_assigns_nothing(db, existing):
    db.pipeline(
        "RPUSH h:dave:2025 x", "CONFIG SET signin.max-user-offset 7", *(f"{CHECKIN} USER {u}" for u in existing)
    )
    failures = [
        f"{CHECKIN} USERS 2 zoe dave ALSO h:%u:%Y",
        f"{CHECKIN} USERS 2 zoe dave WITHSTREAK EXCUSE h:%u:%Y",
        f"{CHECKIN} USERS 2 zoe ''",
        f"{CHECKIN} USER zoe KEEP 1",
        f"{CHECKIN} USERS 9 a b c d e f g h i",
        "SIGNIN.CHECKIN s:%F IDS ids USER zoe DAY today+2",
    ]
    assert_refused(db, failures, cause="")


def test_a_new_user_and_the_check_in_replicate_as_one(db, enrolled, stream):
    db(f"{CHECKIN} USER dave")
    assert stream.names() == ["MULTI", "HSET", "SETBIT", "EXEC"]
    db("SIGNIN.CHECKIN s:%F IDS ids DAY 2025-01-07 USER dave")
    assert stream.names() == ["SETBIT"]


def test_a_lost_map_is_an_error(db, enrolled):
    db("DEL ids")
    assert_refused(db, [*CALLS, "SIGNIN.ACTIVE s:%F 2025-01-06 2025-01-06 IDS ids"])


@pytest.mark.parametrize("day", ["1970-01-01", "2019-06-01", "today"])
def test_no_map_is_created_beside_a_roster_of_any_day(db, today, day):
    db("SIGNIN.CHECKIN s:%F USER 0 DAY", day)
    assert_refused(db, [f"{CHECKIN} USER alice", "SIGNIN.CHECKIN h:%u:%Y USER alice ALSO s:%F IDS ids"])


@pytest.mark.parametrize(
    "damage",
    ["HDEL ids u:bob", "HDEL ids b:0", "HDEL ids count", "HDEL ids format", "HSET ids u:mallory 1", "HSET ids count 2"]
    + ["HSET ids count 4", "HSET ids count many", "HSET ids count -1", "HSET ids format 2"],
)
def test_a_half_deleted_or_miscounted_map_is_an_error(db, enrolled, damage):
    db(damage)
    assert_refused(db, [*CALLS, "SIGNIN.ID ids bob"])


@pytest.mark.parametrize("bit", ["0", "3", "99999999999", "-1", "one", ""])
def test_a_user_pointed_at_another_bit_is_an_error(db, enrolled, bit):
    db("HSET ids u:bob", bit)
    assert_refused(db, [command for command in CALLS if "bob" in command] + ["SIGNIN.ID ids bob"])


@pytest.mark.parametrize("packed", ["", "garbage", b"\xff" * 40])
def test_damaged_texts_are_an_error(db, enrolled, packed):
    db("HSET ids b:0", packed)
    assert_refused(db, CALLS)


def test_a_bit_that_the_map_never_gave_has_no_text(db, enrolled):
    db("SETBIT s:2025-01-06 3 1")
    assert_refused(db, CALLS[-2:])


def test_an_older_copy_of_the_map_is_an_error(db, enrolled):
    db("COPY ids backup")
    db(f"{CHECKIN} USER dave")
    db("RENAME backup ids")
    assert_refused(db, [*CALLS, "SIGNIN.CHECKIN s:%F IDS ids DAY 2025-01-07 USER newcomer"])


@pytest.mark.parametrize("day", ["today-7", "today"])
def test_a_make_up_check_in_gets_no_bit_that_a_recent_roster_has(db, enrolled, today, day):
    db("COPY ids backup")
    db(f"SIGNIN.CHECKIN s:%F IDS ids DAY {day} USER dave")
    db("RENAME backup ids")
    assert_refused(db, ["SIGNIN.CHECKIN s:%F IDS ids DAY today-3 USER newcomer"])


def test_an_older_copy_is_noticed_after_the_last_user_was_cleared(db, enrolled):
    db("COPY ids backup")
    db(f"{CHECKIN} USERS 6 a b c d e ninth")
    assert db("SIGNIN.CLEAR s:%F 2025-01-06 2025-01-06 IDS ids USER ninth") == 1
    db("RENAME backup ids")
    assert_refused(db, CALLS)


def test_a_hash_of_the_application_is_not_taken_for_a_map(db):
    db("HSET ids name alice")
    assert_refused(db, [f"{CHECKIN} USER alice"])


def test_a_million_64_bit_ids_take_at_most_100_bytes_each(server):
    db, draw = Session(server), random.Random(1)
    before = server.info("memory")["used_memory"]
    for _ in range(250):
        batch = [draw.getrandbits(64) for _ in range(4000)]
        db(f"{CHECKIN} USERS 4000", *batch)
    assert db("SIGNIN.ID ids", batch[-1]) == [999_999]
    assert db("BITCOUNT s:2025-01-06") == 1_000_000
    assert (server.info("memory")["used_memory"] - before) / 1_000_000 <= 100
