"""IDS gives any text a bit of its own, and never another user's days."""

import pytest

from tests.support.id_maps import identifier, number, parts_pattern, user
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


def assert_refused(db, commands, cause="ids", admin=None):
    before = (admin or db).snapshot()
    for command in commands:
        assert cause in db.error(command)
    assert (admin or db).snapshot() == before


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


def parts(db):
    return sorted(db("KEYS", parts_pattern("ids")))


def back_up(db, keys):
    """Returns what restores `keys` to their values of now."""
    dumps = {key: db("DUMP", key) for key in keys}
    return lambda: [db("RESTORE", key, 0, dump, "REPLACE") for key, dump in dumps.items()]


def test_the_map_is_a_tiny_hash_and_its_parts(db, enrolled):
    assert db("HGETALL ids") == ["format", "2"]
    assert [name.partition("}")[2] for name in parts(db)] == ["head@idpart", "index0@idpart", "texts0@idpart"]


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
    names = stream.names()
    assert names == ["MULTI", *names[1:-3], "SETBIT", "HSET", "EXEC"]
    assert set(names[1:-3]) <= {"SETRANGE", "BITFIELD"}
    db("SIGNIN.CHECKIN s:%F IDS ids DAY 2025-01-07 USER dave")
    assert stream.names() == ["SETBIT"]


@pytest.mark.parametrize("record", ["kept", "lost too"])
def test_a_lost_map_is_an_error(db, enrolled, record):
    db("DEL ids", *parts(db), *["s:%F"] * (record != "kept"))
    assert_refused(db, [*CALLS, "SIGNIN.ACTIVE s:%F 2025-01-06 2025-01-06 IDS ids"])


@pytest.mark.parametrize("part", range(3))
def test_a_part_that_is_lost_or_older_is_an_error(db, enrolled, part):
    name = parts(db)[part]
    restore = back_up(db, [name])
    db(f"{CHECKIN} USER dave")
    restore()
    assert_refused(db, [*CALLS, "SIGNIN.ID ids bob"])
    db("DEL", name)
    assert_refused(db, [*CALLS, "SIGNIN.ID ids bob"])


@pytest.mark.parametrize("command", ["DEL ids", "RENAME ids other", "PEXPIREAT ids 1"])
def test_losing_the_name_is_an_error_and_loses_no_user(db, enrolled, command):
    db(command)
    assert_refused(db, [*CALLS, "SIGNIN.ID ids bob", "SIGNIN.CHECKIN t:%F IDS ids USER zoe"], "parts are still there")
    db("HSET ids format 2")
    assert db("SIGNIN.ID ids bob") == [1]


def test_a_copy_of_the_name_is_no_map(db, enrolled):
    db("COPY ids other")
    assert_refused(db, ["SIGNIN.ID other bob", "SIGNIN.CHECKIN t:%F IDS other USER zoe"], "is missing")


def test_a_deleted_map_leaves_room_for_a_new_one(db, enrolled):
    db("SIGNIN.CHECKIN t:%F IDS ids:2 USER zoe")
    db("UNLINK ids", *parts(db), "s:%F", "s:2025-01-06")
    assert db(f"{CHECKIN} USER carol") == 1
    assert db.pipeline("SIGNIN.ID ids carol bob", "SIGNIN.ID ids:2 zoe") == [[0, None], [0]]


@pytest.fixture(params=["few keys", "many keys"])
def any_size(request, db):
    """In a small database the module finds rosters by the names of its keys, and in a large one by trying all days."""
    db("DEBUG POPULATE", 0 if request.param == "few keys" else 1500)


@pytest.mark.parametrize("day", ["1970-01-01", "2019-06-01", "today"])
def test_no_map_is_created_beside_a_roster_of_any_day(db, today, any_size, day):
    db("SIGNIN.CHECKIN s:%F USER 0 DAY", day)
    assert_refused(db, [f"{CHECKIN} USER alice", "SIGNIN.CHECKIN h:%u:%Y USER alice ALSO s:%F IDS ids"])
    assert "ids" in db.transaction(f"{CHECKIN} USER alice")[0]


LONG_PATTERNS = " ".join(f"ALSO {index}{'x' * 1000}:%F" for index in range(8))


def test_the_first_check_in_pauses_while_it_searches_all_days(db, stat):
    db("DEBUG POPULATE 1500")
    assert db(f"{CHECKIN} USER alice {LONG_PATTERNS}") == 1
    assert stat("jobs_started") == 1
    assert stat("slices") > 20
    assert db(f"{CHECKIN} USER bob {LONG_PATTERNS}") == 1
    assert stat("jobs_started") == 1


def test_the_first_check_in_needs_no_search_in_a_small_database(db, stat):
    assert db.transaction(f"{CHECKIN} USER alice {LONG_PATTERNS}") == [1]
    assert db(f"SIGNIN.CHECKIN t:%F IDS other USER alice {LONG_PATTERNS.replace('x', 'y')}") == 1
    assert stat("jobs_started") == 0


def test_first_check_ins_that_search_side_by_side_get_different_bits(db, server, stat):
    db("DEBUG POPULATE 1500")
    sessions = [Session(server) for _ in range(4)]
    for index, session in enumerate(sessions):
        session.send(f"{CHECKIN} USER u{index} {LONG_PATTERNS}")
    assert [session.read() for session in sessions] == [1] * 4
    assert stat("jobs_started") > 1, "they didn't overlap"
    assert sorted(db("SIGNIN.ID ids u0 u1 u2 u3")) == [0, 1, 2, 3]


def test_a_bit_that_the_map_never_gave_has_no_text(db, enrolled):
    db("SETBIT s:2025-01-06 3 1")
    assert_refused(db, CALLS[-2:])


def test_an_older_copy_is_an_error_while_its_missing_users_are_away(db, enrolled):
    restore = back_up(db, parts(db))
    db("SIGNIN.CHECKIN s:%F IDS ids DAY 2019-06-01 USER dave")
    restore()
    assert_refused(db, [*CALLS, "SIGNIN.CHECKIN s:%F IDS ids USER newcomer"], "older copy")
    # Another pattern may make the copy grow past its old count, with other people.
    db("SIGNIN.CHECKIN t:%F IDS ids USERS 2 erin fay")
    assert_refused(db, ["SIGNIN.CHECKED s:%F IDS ids DAY 2019-06-01 USER erin"], "older copy")


def test_without_a_witness_an_older_copy_is_found_by_the_search(db, enrolled, any_size):
    restore = back_up(db, parts(db))
    db("SIGNIN.CHECKIN s:%F IDS ids DAY 2019-06-01 USER dave")
    restore()
    db("DEL s:%F")
    assert_refused(db, ["SIGNIN.CHECKIN s:%F IDS ids USER newcomer"], "older copy")
    db("SETBIT s:2019-06-01 3 0")
    assert db("SIGNIN.CHECKIN s:%F IDS ids USER newcomer") == 1


@pytest.mark.parametrize("ahead", [False, True], ids=["grown", "allocated ahead"])
@pytest.mark.parametrize("day", ["today-7", "today"])
def test_a_make_up_check_in_gets_no_bit_that_a_recent_roster_has(db, enrolled, today, day, ahead):
    restore = back_up(db, [*parts(db), "s:%F"])
    db(f"SIGNIN.CHECKIN s:%F IDS ids DAY {day} USER dave")
    if ahead:
        db("SETBIT", *db(f"SIGNIN.KEYS s:%F {day} {day}"), 1_000_000, 0)
    restore()
    assert_refused(db, ["SIGNIN.CHECKIN s:%F IDS ids DAY today-3 USER newcomer"])


def test_rosters_may_be_allocated_ahead_and_are_still_checked(db):
    db("SETBIT s:2025-01-06 10000000 0")
    db("SETBIT s:2025-01-06 5000000 1")
    assert_refused(db, [f"{CHECKIN} USER bob"])
    db("SETBIT s:2025-01-06 5000000 0")
    assert db(f"{CHECKIN} USER bob") == 1
    db("SETBIT s:2025-01-06 300 1")
    assert_refused(db, CALLS)
    db("SETBIT s:2025-01-06 300 0")
    db("SETBIT s:2025-01-06 3900 1")
    assert_refused(db, [f"{CHECKIN} USERS 4000 {' '.join(map(number, range(4000)))}", *CALLS[-2:]])


def test_rosters_that_are_allocated_ahead_are_checked_against_their_bucket(db):
    db.pipeline("SETBIT b:2025-01-06 10000000 0", "SETBIT b:2025-01-06 12345 1")
    assert "outside a bucket" in db.error("SIGNIN.TOP b:%F 5 DAY 2025-01-06 BUCKET 0 10000")


def test_a_hash_of_the_application_is_not_taken_for_a_map(db):
    db("HSET ids name alice")
    assert_refused(db, [f"{CHECKIN} USER alice"])


def test_no_text_or_option_reaches_a_part_or_the_name(db, enrolled):
    for part in parts(db):
        calls = [
            ["SIGNIN.CHECKIN", "%u", "USER", part, "DAY", 0],
            ["SIGNIN.CHECKIN", part, "DAY", 0],
            ["SIGNIN.CHECKED", "%u", "USER", part, "DAY", 0],
            ["SIGNIN.CLEAR", "%u", 0, 100, "USER", part],
            ["SIGNIN.STORE", "s:%F", part, "DAYS", "today", "today", 1, 1],
            ["SIGNIN.ACTIVE", "s:%F", "today", "today", "FILTER", part],
            ["SIGNIN.ID", part, "bob"],
        ]
        assert_refused(db, calls, "kept for the parts")
        before = db.snapshot()
        assert db("SIGNIN.FORGET %u USER", part) == 0
        assert db.snapshot() == before
    assert_refused(db, ["SIGNIN.CHECKIN %u USER ids DAY 0", "SIGNIN.FORGET %u USER ids"], "WRONGTYPE")


def test_the_right_to_the_name_covers_the_parts_and_no_other_key(db, server):
    db("ACL SETUSER app on nopass ~s:* ~ids +@all")
    db("SIGNIN.CHECKIN t:%F IDS ids@other USER secret")
    app = Session(server, username="app", password="any")
    assert app(f"{CHECKIN} USERS 2 alice bob") == [1, 1]
    assert app("SIGNIN.FORGET s:%F IDS ids USER alice") == 1
    assert app("SIGNIN.TOP s:%F 5 IDS ids DAY 2025-01-06") == [["bob", 1]]
    denied = [*(["GET", part] for part in parts(db)), "SIGNIN.CHECKED s:x:%F IDS ids@other USER secret"]
    assert_refused(app, denied, "NOPERM", db)
    db("ACL SETUSER app resetkeys ~s:* %R~ids")
    assert app("SIGNIN.CHECKED s:%F IDS ids DAY 2025-01-06 USER bob") == 1
    assert_refused(app, [f"{CHECKIN} USER carol", "SIGNIN.FORGET s:%F IDS ids USER bob"], "NOPERM", db)


def test_watching_the_name_sees_a_new_user(db, server, enrolled):
    for text, outcome in [("bob", ["PONG"]), ("dave", None)]:
        db("WATCH ids")
        Session(server)(f"{CHECKIN} USER {text}")
        assert db.transaction("PING") == outcome


def sign_up(db, spell, users):
    for first in users[::4000]:
        batch = [spell(index) for index in range(first, min(first + 4000, users.stop))]
        assert db(f"{CHECKIN} TOTAL USERS", len(batch), *batch) == len(batch)


def test_a_replica_without_the_module_gets_the_same_bytes(db, server, closing):
    plain = closing(server.replica(module=None))
    for users in (range(1), range(1, 3), range(3, 200), range(200, 30_000), range(30_000, 30_020)):
        sign_up(db, user, users)
    db("SIGNIN.FORGET s:%F IDS ids USERS 3", user(0), user(1), user(2))
    server.sync(plain)
    assert plain.call("DEBUG", "DIGEST") == server.call("DEBUG", "DIGEST")


def test_a_growing_map_does_not_restart_a_long_read(db, server, stat):
    sign_up(db, user, range(12_000))
    reader = Session(server)
    heads = set()
    # Long texts fill a part quickly, and each new part replaces the head.
    for round_ in range(20):
        reader.send("SIGNIN.TOP s:%F 10000 IDS ids DAY 2025-01-06")
        for step in range(3):
            db(f"{CHECKIN} TOTAL USERS 130", *(f"{round_} {step} {index}".ljust(1000) for index in range(130)))
        assert [text for text, _ in reader.read()] == list(map(user, range(10_000)))
        heads.add(db("STRLEN", parts(db)[0]))
    assert len(heads) == 20
    assert stat("jobs_started") >= 20
    assert stat("jobs_restarted") == 0


@pytest.mark.parametrize(("spell", "limit"), [(number, 24), (identifier, 32)])
def test_a_user_takes_few_bytes(db, server, spell, limit):
    # 104,001 users have just begun an index part.
    sign_up(db, spell, range(104_001))
    assert sum(db("MEMORY USAGE", key) for key in ["ids", *parts(db)]) / 104_001 <= limit
