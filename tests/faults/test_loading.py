"""Unloading the module, loading it again, and replacing it."""

from pathlib import Path

import pytest

from tests.behaviour.examples import ARGUMENTS, example
from tests.behaviour.reports import Rosters, start, wait_until_idle
from tests.faults.checks import assert_healthy, code
from tests.faults.workload import every_write
from tests.harness import MODULE, StartError, wait_for
from tests.support.session import Session

UNLOAD, LOAD = "MODULE UNLOAD signin", ["MODULE", "LOAD", str(MODULE)]


def workers(server):
    names = Path(f"/proc/{server.process.pid}/task").glob("*/comm")
    return sum(name.read_text().strip() == "signin-worker" for name in names)


def test_the_data_outlives_the_module(db):
    for command in every_write():
        db(command)
    before = db.snapshot()
    db(UNLOAD)
    assert "unknown command" in db.error(example("CHECKED"))
    assert (db("CONFIG GET signin.*"), db.snapshot()) == ([], before)
    db(LOAD)
    assert db("SIGNIN.CHECKED s::%F DAY 2025-01-06 USER 5") == 1
    assert db("SIGNIN.ID ids: alice") == [0]


@pytest.mark.parametrize("threads", [1, 4])
def test_nothing_of_the_module_is_left_behind(server, db, rosters, threads):
    for _ in range(5):
        db("CONFIG SET signin.threads", threads)
        # The unload comes in the same turn of the event loop as the reply.
        report, unloaded = db.pipeline(rosters.report, UNLOAD)
        assert (report, unloaded) == (rosters.answer, "OK")
        wait_for(lambda: workers(server) == 0, "the threads to end")
        # Each of these would call a handler that was still subscribed.
        db.pipeline("SET key 1", "DEL key", "SWAPDB 1 2", "SELECT 1", "FLUSHDB", "SELECT 0", "INFO everything")
        db(LOAD)
    db("CONFIG SET signin.threads", threads)
    assert code(start(server, rosters.report, "DEL s:2020-01-01")[0].read()) == "TRYAGAIN"
    wait_for(lambda: workers(server) == threads - 1, "the threads to be named")


def test_unloading_is_refused_during_a_report(server, db, rosters):
    db("CONFIG SET signin.threads 3")
    reader, (refusal,) = start(server, rosters.report, UNLOAD)
    assert "blocked clients" in refusal
    assert reader.read() == rosters.answer
    db(UNLOAD)


def test_unloading_as_a_reader_is_killed(server, db, rosters):
    _, (_, unloaded) = start(server, rosters.report, "CLIENT KILL TYPE normal SKIPME yes", UNLOAD)
    server.admin.connection_pool.disconnect()
    db = Session(server)
    if code(unloaded):
        wait_until_idle(server)
        db(UNLOAD)
    db(LOAD)
    assert db(rosters.report) == rosters.answer


def test_loading_twice_is_refused_and_harms_nothing(server, db, rosters):
    reader, (refusal,) = start(server, rosters.report, LOAD)
    assert code(refusal) == "ERR"
    assert reader.read() == db(rosters.report) == rosters.answer


def test_a_failed_load_leaves_the_server_able_to_load(db, rosters):
    db(UNLOAD)
    db.error(LOAD, "threads", 4, "timezone", "Nowhere")
    db.pipeline("SET key 1", "SWAPDB 1 2", "INFO everything", "CONFIG GET *")
    db(LOAD)
    assert db(rosters.report) == rosters.answer


def test_loading_again_and_again_takes_no_memory(server, db):
    def used_after(rounds):
        for _ in range(rounds):
            db(UNLOAD)
            db(LOAD, "timezone", "Europe/Paris", "threads", 3)
            db.pipeline(*map(example, ARGUMENTS))
        return server.info("memory")["used_memory"]

    db("CONFIG SET slowlog-log-slower-than -1")
    before = used_after(5)
    assert used_after(50) - before < 50 * 2000


def test_an_upgrade_from_a_new_path_needs_no_restart(spawn, sabotaged):
    db, only_new_code_fails = Session(spawn(module_args=["threads", "3"])), "SIGNIN.CHECKED panic DAY 0"
    db(Rosters(db).report)
    db(only_new_code_fails)
    db(UNLOAD)
    db("MODULE LOAD", str(sabotaged))
    db.error(only_new_code_fails)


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
