"""Slots go back and forth under writes and reads, and every acknowledged check-in is there afterwards."""

import pytest

from tests.cluster.traffic import Traffic
from tests.faults.checks import SOAK, assert_healthy
from tests.harness.moves import Move, has_atomic_migration

CHECKINS = 50_000 if SOAK else 10_000
SLOTS = range(4)
WAYS = {
    "reshard": Move.reshard,
    "replace": lambda move: move.reshard("--cluster-replace"),
    "atomic": Move.atomically,
}


def shuttle(cluster, way, checkins=CHECKINS):
    """Keep the slots moving until enough check-ins were acknowledged meanwhile."""
    move, moves = Move(cluster, SLOTS, *cluster.primaries), 0
    with Traffic(cluster, SLOTS) as traffic:
        before = traffic.acknowledged
        while traffic.acknowledged - before < checkins or moves < 4:
            WAYS[way](move)
            move, moves = move.back(), moves + 1
    print(f"{way}: {moves} moves of {len(SLOTS)} slots: {traffic.counts}")
    return traffic


@pytest.mark.parametrize("way", WAYS)
def test_nothing_is_lost_or_misread(form, way):
    cluster = form(2, 1)
    if way == "atomic" and not has_atomic_migration(cluster.nodes[0]):
        pytest.skip("this server has no atomic slot migration")
    traffic = shuttle(cluster, way)
    traffic.assert_faultless()
    if way != "atomic":
        assert traffic.counts["refused"] > 0, "no call met a moving slot"
    for primary, replica in zip(cluster.primaries, cluster.replicas, strict=True):
        primary.sync(replica)
        assert replica.call("DEBUG", "DIGEST") == primary.call("DEBUG", "DIGEST")
        assert_healthy(primary)
        assert_healthy(replica)


def test_without_the_guard_that_test_fails(form, sabotaged):
    traffic = shuttle(form(2, 1, module=sabotaged), "replace", CHECKINS // 5)
    assert traffic.counts["lost"] > 0
    assert traffic.counts["misread"] > 0
    with pytest.raises(AssertionError):
        traffic.assert_faultless()
