import pytest

from tests.support.clock import noon_zone


@pytest.fixture
def server(server):
    """A server on which it is noon, so that `today` stays one day throughout a test."""
    server.call("CONFIG SET", "signin.timezone", noon_zone())
    return server
