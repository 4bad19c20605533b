"""A server before 7.0.5 is told why the module won't load. SIGNIN_OLD_SERVERS names such binaries, between colons."""

import os
from pathlib import Path

import pytest

from tests.harness import MODULE, StartError
from tests.support.session import Session

BINARIES = [Path(path).absolute() for path in os.environ.get("SIGNIN_OLD_SERVERS", "").split(":") if path]
UNKNOWN_THERE = {"enable-debug-command": None, "enable-module-command": None}

pytestmark = pytest.mark.parametrize("binary", BINARIES, ids=lambda binary: binary.parts[-3])


def test_the_log_names_the_version_needed(spawn, binary):
    with pytest.raises(StartError, match=r"signin: .*needs Redis 7\.0\.5") as refusal:
        spawn(UNKNOWN_THERE, binary=binary)
    assert "BUG REPORT" not in str(refusal.value)


def test_a_running_server_survives_the_attempt(spawn, binary):
    server = spawn(UNKNOWN_THERE, binary=binary, module=None)
    assert server.version < (7, 0, 5)
    if server.version >= (7,):
        server = spawn(binary=binary, module=None)
    db = Session(server)
    db.error("MODULE LOAD", str(MODULE))
    assert "needs Redis 7.0.5" in server.log
    assert db("MODULE LIST") == []
