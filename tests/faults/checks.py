"""What the fault and cluster tests share."""

import os

from tests.support.session import Error

# scripts/soak sets this to run the long version of each test that has one.
SOAK = bool(os.environ.get("SIGNIN_SOAK"))


def assert_healthy(server):
    assert server.running, server.log
    assert "BUG REPORT" not in server.log, server.log
    assert "panicked" not in server.log, server.log


def code(reply):
    """An error's first word, or None for any other reply."""
    return reply.split()[0] if isinstance(reply, Error) else None
