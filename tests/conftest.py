"""Servers for the tests. SIGNIN_SERVER and SIGNIN_MODULE choose the binary and the module."""

from contextlib import ExitStack

import pytest

from tests.harness import MODULE, SERVER, Server
from tests.support.session import Session


def pytest_report_header():
    return f"server: {SERVER}\nmodule: {MODULE}"


@pytest.fixture
def closing():
    """`closing(x)` returns the server, replica or cluster `x`, and closes it when the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def spawn(closing):
    """Starts a `Server` that lasts for one test."""
    return lambda *args, **settings: closing(Server(*args, **settings))


@pytest.fixture
def server(spawn):
    """A new server with the module, which must neither crash nor panic."""
    server = spawn()
    yield server
    assert "BUG REPORT" not in server.log, server.log
    assert "panicked" not in server.log, server.log


@pytest.fixture
def client(server):
    """A RESP2 client of `server` that replies in text."""
    return server.client()


@pytest.fixture
def db(server):
    """A `Session` on `server`, for replies exactly as they were sent."""
    return Session(server)
