import pytest

from tests.faults.checks import assert_healthy
from tests.summaries.twins import OFF, zone


@pytest.fixture
def warm(spawn):
    """A server with summaries."""
    server = spawn(module_args=zone())
    yield server
    assert_healthy(server)


@pytest.fixture
def cold(spawn):
    """A server without."""
    return spawn(module_args=zone() + OFF)
