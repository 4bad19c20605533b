"""Loading the module, and trying to unload it."""

from pathlib import Path

import pytest

from tests.behaviour.examples import ARGUMENTS, example
from tests.behaviour.reports import Rosters, start
from tests.faults.checks import assert_healthy, code
from tests.faults.workload import every_write
from tests.harness import MODULE, StartError, wait_for
from tests.support.session import Session

LOAD = ["MODULE", "LOAD", str(MODULE)]


def workers(server):
    names = Path(f"/proc/{server.process.pid}/task").glob("*/comm")
    return sum(name.read_text().strip() == "signin-worker" for name in names)


def test_the_data_outlives_the_module(server, db):
    for command in every_write():
        db(command)
    before = db("DEBUG DIGEST")
    db("SAVE")
    server.module = None
    server.restart()
    db = Session(server)
    assert "unknown command" in db.error(example("CHECKED"))
    assert db("DEBUG DIGEST") == before
    db(LOAD)
    assert db("SIGNIN.CHECKED s::%F DAY 2025-01-06 USER 5") == 1
    assert db("SIGNIN.ID ids: alice") == [0]


def test_unloading_is_refused_so_a_queued_command_stays_valid(server, db):
    waiting = Session(server)
    waiting.pipeline("MULTI", example("CHECKIN"))
    assert code(db.ask("MODULE UNLOAD signin")) == "ERR"
    assert "restart or fail over" in server.log
    assert waiting("EXEC") == [1]


def test_threads_end_when_they_are_no_longer_wanted(server, db, rosters):
    for threads in (4, 1, 3):
        db("CONFIG SET signin.threads", threads)
        assert db(rosters.report) == rosters.answer
        wait_for(lambda threads=threads: workers(server) == threads - 1, "the threads to start or end")


def test_loading_twice_is_refused_and_harms_nothing(server, db, rosters):
    reader, (refusal,) = start(server, rosters.report, LOAD)
    assert code(refusal) == "ERR"
    assert reader.read() == db(rosters.report) == rosters.answer


def test_a_failed_load_leaves_the_server_able_to_load(spawn):
    server = spawn(module=None)
    db = Session(server)
    db.error(LOAD, "threads", 4, "vector", "none")
    assert workers(server) == 0
    db.pipeline("SET key 1", "SWAPDB 1 2", "INFO everything", "CONFIG GET *")
    db(LOAD)
    rosters = Rosters(db)
    assert db(rosters.report) == rosters.answer


def test_reading_and_changing_settings_takes_no_memory(server, db):
    def used_after(rounds):
        db.pipeline(
            *["CONFIG GET signin.*", "CONFIG SET signin.timezone UTC", "CONFIG SET signin.timezone +1"] * rounds
        )
        return server.info("memory")["used_memory"] - server.info("memory")["mem_clients_normal"]

    db("CONFIG SET slowlog-log-slower-than -1")
    before = used_after(2000)
    assert used_after(2000) - before < 200_000


@pytest.mark.parametrize("command", ["SETBIT", "BITFIELD", "SETRANGE", "PEXPIREAT", "SET", "UNLINK", "HSET", "EXISTS"])
@pytest.mark.parametrize("new_name", ['""', "hidden"])
def test_a_server_that_renamed_a_needed_command_refuses_the_module(spawn, command, new_name):
    with pytest.raises(StartError, match=f"{command}.*rename-command"):
        spawn({"rename-command": f"{command} {new_name}"})


def test_other_commands_may_be_renamed(spawn, closing):
    gone = "FLUSHALL FLUSHDB KEYS CONFIG DEL GET GETBIT BITOP BITCOUNT EXPIRE HGET EVAL CLUSTER ACL TIME"
    server = spawn(config="\n".join(f'rename-command {command} ""' for command in gone.split()))
    replica, db = closing(server.replica(module=None)), Session(server)
    for command in [*every_write(), *map(example, ARGUMENTS)]:
        db.ask(command)
    server.sync(replica)
    assert replica.call("DEBUG", "DIGEST") == db("DEBUG DIGEST")
    assert server.info("signin")["signin_errors"] == 0
    assert_healthy(server)
