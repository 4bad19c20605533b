"""Definitions and guards on a real server. The model and the unit tests have the rules themselves."""

import pytest

from tests.faults.checks import code
from tests.support.session import Session

DEFINE = "SIGNIN.DEFINE app:%F BUCKET 1 100 TZ Asia/Shanghai FIRSTBIT 1 ALSO app:u:%u:%Y"
CHECKIN = "SIGNIN.CHECKIN app:%F USER 105 DAY 2025-01-05T16:30:00Z"
READS = ["SIGNIN.TOP app:%F 1 DAY 2025-01-06", "SIGNIN.CALENDAR app:u:%u:%Y 2025-01 2025-01 USER 105"]
ANSWERS = [[[105, 1]], ["2025-01-06"]]


def test_a_definition_holds_on_a_replica_and_after_a_restart(spawn, closing):
    server = spawn({"appendonly": "yes", "appendfsync": "always"})
    replica = closing(server.replica())
    assert Session(server).pipeline(DEFINE, CHECKIN) == ["OK", 1]
    server.sync(replica)
    assert Session(replica).pipeline(*READS) == ANSWERS
    server.restart()
    assert Session(server).pipeline(CHECKIN, *READS) == [0, *ANSWERS]


def test_a_definition_holds_in_a_script_and_a_transaction(db):
    script = ["EVAL", "return redis.call(unpack(ARGV))", 0]
    assert db.transaction(DEFINE, CHECKIN) == ["OK", 1]
    assert [db(script, *read.split()) for read in READS] == ANSWERS


def test_records_are_replicated_as_plain_commands_in_the_same_step(db, stream):
    db(DEFINE)
    assert stream.names() == ["MULTI", "HSET", "HSET", "EXEC"]
    db(DEFINE)
    assert stream.names() == []
    guarded = "SIGNIN.CHECKIN s:%F BUCKET 0 10 USER"
    db(guarded, 1)
    assert stream.names() == ["MULTI", "SETBIT", "HSET", "EXEC"]
    db(guarded, 2)
    assert stream.names() == ["SETBIT"]


def test_del_removes_a_definition(db):
    db.pipeline(DEFINE, "DEL app:%F")
    assert db("SIGNIN.DESCRIBE app:%F") is None
    assert db(CHECKIN) == db("GETBIT app:2025-01-05 105") == 1


@pytest.mark.parametrize(
    "edit", [["HSET app:%F TZ UTC"], ["HSET app:%F signin:1 x"], ["SET app:%F x"], ["DEL app:%F", "SADD app:%F x"]]
)
def test_an_edited_record_is_an_error(db, edit):
    db.pipeline(DEFINE, *edit)
    before = db.snapshot()
    assert "damaged" in db.error(CHECKIN)
    assert code(db.ask(DEFINE)) in ("ERR", "WRONGTYPE")
    assert db.snapshot() == before


def test_a_clear_that_finds_no_key_records_nothing(db):
    assert db("SIGNIN.CLEAR s:%F today today USER 1 BUCKET 0 10") == db("DBSIZE") == 0


def test_a_record_is_no_cache_miss(server, db):
    if server.version < (7, 2):
        pytest.skip("Redis 7.0 counts every lookup")
    db("SIGNIN.CHECKED s:%F USER 1")
    assert server.info("stats")["keyspace_misses"] == 0


def test_records_need_no_further_rights(server, db):
    db("ACL SETUSER app on nopass ~s:%F ~s:2025-* ~h:[0-9]* +signin.checkin +signin.streak +setbit")
    db("ACL SETUSER analyst on nopass %R~n:* +signin.active")
    app, analyst = (Session(server, username=name, password="any") for name in ("app", "analyst"))
    checkin = "SIGNIN.CHECKIN s:%F USER 1 DAY 2025-01-06 ALSO h:%u:%Y"
    assert app(f"{checkin} FIRSTBIT 1") == 1
    assert "FIRSTBIT 1" in app.error(checkin)
    db.pipeline("SIGNIN.DEFINE n:%F IDS ids", "SIGNIN.CHECKIN n:%F USER ann")
    assert analyst("SIGNIN.ACTIVE n:%F yesterday today") == 1


def test_another_tenant_can_neither_see_nor_change_a_record(server, db):
    db("SIGNIN.DEFINE secret:%F IDS secret:map")
    db("ACL SETUSER tenant on nopass ~tenant:* +@all")
    tenant, before = Session(server, username="tenant", password="any"), db.snapshot()
    for command in [
        "SIGNIN.CHECKIN tenant:%F USER 1 ALSO secret:%F",
        "SIGNIN.STREAK tenant:%F USER 1 EXCUSE secret:%F",
        "SIGNIN.CHECKIN tenant:%F USER 1 BUCKET 0 10 ALSO other:%F",
        "SIGNIN.DEFINE tenant:%F ALSO secret:%F REPLACE",
        "SIGNIN.DESCRIBE secret:%F",
    ]:
        error = tenant.error(command)
        assert (code(error), "secret:map" in error) == ("NOPERM", False), error
    assert db.snapshot() == before


def test_every_read_goes_on_in_the_history(db, today):
    db("SIGNIN.CHECKIN k:u:%u:%Y USER 1 DATES 40", *(f"today-{back}" for back in range(3, 43)))
    db("SIGNIN.DEFINE k:%F KEEP 2 ALSO k:u:%u:%Y")
    db("SIGNIN.CHECKIN k:%F USER 1 DATES 3 today-2 yesterday today")
    for read in ["STREAK {}", "STREAK {} BY week", "CHECKED {} DAY today-9"] + [
        f"{name} {{}} today-99 today" for name in ("RANGECOUNT", "TIER", "CALENDAR", "STATS")
    ]:
        for who in ("USER 1", "USERS 2 2 1"):
            assert db(f"SIGNIN.{read.format('k:%F')} {who}") == db(f"SIGNIN.{read.format('k:u:%u:%Y')} {who}")
    assert db("SIGNIN.STREAK k:%F USER 1") == 43
