"""When summaries are built, how much they take, and when they go."""

import pytest

from tests.behaviour.reports import start
from tests.harness import wait_for
from tests.summaries.twins import DAYS, Data, stat
from tests.support.session import Session

MB = 1 << 20


@pytest.fixture
def data():
    return Data(size=MB)


@pytest.fixture
def db(warm, data):
    db = Session(warm)
    db.pipeline(*data.load())
    return db


def used(server):
    return server.info("memory")["used_memory"]


def build(db, data):
    """Has summaries of several megabytes built, and returns the question and its answer."""
    question = data.questions()[6]
    db(question)
    return question, db(question)


def test_only_a_repeated_question_gets_a_summary_and_no_key_is_written(warm, db, data):
    writes = warm.info("persistence")["rdb_changes_since_last_save"]
    seen = []
    for _ in range(3):
        db(data.questions()[0])
        seen.append((stat(warm, "hits"), stat(warm, "misses"), stat(warm, "memory") > 0))
    assert seen == [(0, 1, False), (0, 2, True), (1, 2, True)]
    assert warm.info("persistence")["rdb_changes_since_last_save"] == writes


def test_another_command_on_the_same_days_is_no_repeat(warm, db, data):
    for command in ["TIERS", "FREQUENCY"]:
        db(f"SIGNIN.{command} {data.pattern} today-29 today")
    assert stat(warm, "memory") == 0


def test_they_take_at_most_a_fifth_and_info_tells_how_much(warm, db, data):
    before = used(warm)
    for question in data.questions() * 2:
        db(question)
        assert stat(warm, "memory") <= (DAYS + 1) * MB / 5
    assert stat(warm, "memory") > 5 * MB
    assert used(warm) - before == pytest.approx(stat(warm, "memory"), rel=0.25)


def test_the_setting_caps_them_and_turns_them_off(warm, db, data):
    question, answer = build(db, data)
    assert stat(warm, "memory") > 5 * MB
    db("CONFIG SET signin.summary-memory-mb 3")
    for other in data.questions() * 2:
        db(other)
        assert stat(warm, "memory") <= 3 * MB
    assert stat(warm, "memory") > 0
    db("CONFIG SET signin.summary-memory-mb 0")
    assert [db(question), db(question), stat(warm, "memory")] == [answer, answer, 0]


@pytest.mark.parametrize("cause", ["CONFIG SET signin.summary-idle-seconds 1", "FLUSHALL", "removal"])
def test_they_go_when_unused_or_with_their_rosters(warm, db, data, cause):
    before = used(warm)
    build(db, data)
    assert used(warm) > before + 5 * MB
    db(["DEL", *map(data.key, range(DAYS))] if cause == "removal" else cause)
    wait_for(lambda: stat(warm, "memory") == 0 and used(warm) < before + MB, "the summaries to go")


def test_none_is_built_near_maxmemory(warm, db, data):
    db("CONFIG SET maxmemory", used(warm) + 8 * MB)
    build(db, data)
    assert stat(warm, "memory") == 0


@pytest.mark.parametrize("policy", ["noeviction", "allkeys-lru"])
def test_they_give_way_to_a_burst_of_writes(warm, db, data, policy):
    limit = used(warm) + 40 * MB
    db("CONFIG SET maxmemory-policy", policy, "maxmemory", limit)
    question, answer = build(db, data)
    assert stat(warm, "memory") > 5 * MB
    # These fit only without the summaries, and all run in one turn of the server.
    writes = [["SETRANGE", f"filler:{number}", MB - 100, "x"] for number in range(38)]
    assert db.pipeline(*writes) == [MB - 99] * len(writes)
    assert [stat(warm, "memory"), warm.info("stats")["evicted_keys"]] == [0, 0]
    assert db(question) == answer


def test_they_give_way_to_a_lower_maxmemory(warm, db, data):
    limit = used(warm) + 2 * MB
    build(db, data)
    assert used(warm) > limit
    db("CONFIG SET maxmemory-policy allkeys-lru maxmemory", limit)
    assert [stat(warm, "memory"), warm.info("stats")["evicted_keys"]] == [0, 0]


def test_a_call_that_is_building_one_gives_it_up(warm, db, data):
    limit = used(warm) + 3 * MB
    question = data.questions()[6]
    answer = db(question)
    reader, replies = start(warm, question, "INFO signin", f"CONFIG SET maxmemory {limit}", "INFO signin", "SET a b")
    assert "signin_summary_memory:0\r" not in replies[0]
    assert "signin_summary_memory:0\r" in replies[2]
    assert replies[3] == "OK"
    assert reader.read() == answer


def test_building_runs_in_slices_and_a_client_may_leave_meanwhile(warm, db, data):
    question = data.questions()[6]
    answer = db(question)
    reader, _ = start(warm, question)
    reader.close()
    wait_for(lambda: warm.info("signin")["signin_jobs_running"] == 0, "the job to end")
    db("CONFIG SET signin.summary-memory-mb 0 signin.threads 1")
    db("CONFIG SET signin.summary-memory-mb 100")
    slices = warm.info("signin")["signin_slices"]
    assert db(question) == answer
    # No machine hashes and counts 30 MB in much less than two milliseconds.
    assert warm.info("signin")["signin_slices"] >= slices + 4
    assert [db(question), warm.info("signin")["signin_job_memory"]] == [answer, 0]
