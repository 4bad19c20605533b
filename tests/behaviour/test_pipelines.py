"""Long reads in a pipeline are answered, also on the versions of Valkey that hang a client who is blocked in one."""

import pytest

from tests.support.session import Error, Session


@pytest.fixture
def db(server):
    return Session(server, socket_timeout=30)


def test_the_log_names_the_affected_versions(server):
    assert ("Valkey 9.0 and 9.1" in server.log) == server.can_hang_a_pipeline


def test_batches(db, rosters):
    batch = f"SIGNIN.STREAK s:%F DAY {rosters.days[-1]} USERS 1000" + " 0" * 1000
    for _ in range(5):
        assert db.pipeline(*[batch] * 8) == [[len(rosters.days)] * 1000] * 8


@pytest.mark.parametrize("read", ["RANGECOUNT s:%F 1970-01-01 2020-04-29 USER 0", "ACTIVE s:%F 1970-01-01 2020-04-29"])
def test_a_read_with_half_a_command_behind_it(db, rosters, read):
    expected = db(f"SIGNIN.{read}")
    # The server reads 16 KB at a time, so it has only the start of the second command when it runs the first.
    assert db.pipeline(f"SIGNIN.{read}", ["ECHO", "x" * 20_000]) == [expected, "x" * 20_000]


def test_many_reports_neither_hang_nor_hold_the_server_for_long(server, db, rosters):
    replies = db.pipeline(*[f"SIGNIN.ACTIVE s:%F {rosters.range} TZ UTC"] * 250)
    refusals = [reply for reply in replies if isinstance(reply, Error)]
    assert set(replies) - set(refusals) == {7 * rosters.size}
    assert all(refusal.startswith("TRYAGAIN") and server.can_hang_a_pipeline for refusal in refusals)


def test_reports_in_a_short_pipeline_still_pause(server, rosters, stat):
    assert Session(server).pipeline(rosters.report, rosters.report) == [rosters.answer] * 2
    assert stat("jobs_started") == 2
