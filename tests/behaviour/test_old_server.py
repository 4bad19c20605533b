"""A server before 7.0 is told why the module won't load. SIGNIN_OLD_SERVER names such a binary."""

import os
from pathlib import Path

import pytest

from tests.harness import MODULE, StartError
from tests.support.session import Session

BINARY = os.environ.get("SIGNIN_OLD_SERVER")
UNKNOWN_THERE = {"enable-debug-command": None, "enable-module-command": None}

pytestmark = pytest.mark.skipif(not BINARY, reason="SIGNIN_OLD_SERVER is not set")


def test_the_log_names_the_version_needed(spawn):
    with pytest.raises(StartError, match=r"signin: .*needs Redis 7\.0") as refusal:
        spawn(UNKNOWN_THERE, binary=Path(BINARY).absolute())
    assert "BUG REPORT" not in str(refusal.value)


def test_a_running_server_survives_the_attempt(spawn):
    server = spawn(UNKNOWN_THERE, binary=Path(BINARY).absolute(), module=None)
    db = Session(server)
    assert server.version < (7, 0)
    db.error("MODULE LOAD", str(MODULE))
    assert db("MODULE LIST") == []
