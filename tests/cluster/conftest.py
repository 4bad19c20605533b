import itertools

import pytest

from tests.faults.checks import assert_healthy
from tests.faults.conftest import sabotaged
from tests.harness import Cluster
from tests.harness.cluster import slot_of
from tests.harness.moves import Move, has_atomic_migration

__all__ = ["sabotaged"]

# A node that a loaded machine starves must not be taken for dead.
PATIENT = {"cluster-node-timeout": 60_000}
# `reports.start` blocks a client on this key, so its node is the one that gives slots away.
SOURCE_SLOT = slot_of("nothing")
UNUSED_SLOTS = itertools.count(SOURCE_SLOT + 1)


@pytest.fixture
def form(closing):
    """Starts a `Cluster` that lasts for one test."""
    return lambda *shape, **settings: closing(Cluster(*shape, PATIENT, **settings))


@pytest.fixture(scope="module")
def pair(request):
    """Two primaries, shared by the tests of a file. Its `REPLICAS` says how many each has."""
    with Cluster(2, request.module.REPLICAS, PATIENT) as cluster:
        yield cluster


@pytest.fixture
def move(pair):
    """A move, not yet begun, of a slot that no other test uses."""
    source, slot = pair.owner(SOURCE_SLOT), next(UNUSED_SLOTS)
    (target,) = set(pair.primaries) - {source}
    yield Move(pair, range(slot, slot + 1), source, target)
    for node in pair.nodes:
        assert_healthy(node)
    for primary in pair.primaries:
        primary.call("CLUSTER", "SETSLOT", slot, "STABLE")
        primary.call("FLUSHALL")


@pytest.fixture
def atomic(move):
    if not has_atomic_migration(move.source):
        pytest.skip("this server has no atomic slot migration")
