"""Slots go back and forth under writes and reads, and every acknowledged check-in is there afterwards."""

import pytest

from tests.cluster.traffic import Traffic
from tests.faults.checks import SOAK, assert_healthy
from tests.harness.moves import Move, has_atomic_migration

CHECKINS = 50_000 if SOAK else 10_000
SLOTS = range(4)


def key_by_key(move, traffic, *flags):
    """Whether any call met the slots half-way."""
    refused = traffic.counts["refused"]
    move.reshard(*flags)
    return traffic.counts["refused"] > refused


def atomically(move, _):
    """Whether the source took any check-in after the move had begun, which it then had to hand over too."""

    def checkins():
        return move.source.info("commandstats").get("cmdstat_signin.checkin", {}).get("calls", 0)

    move.start_atomically()
    before = checkins()
    move.wait_until_done()
    return checkins() > before


WAYS = {
    "reshard": key_by_key,
    "replace": lambda move, traffic: key_by_key(move, traffic, "--cluster-replace"),
    "atomic": atomically,
}


def shuttle(cluster, way, checkins=CHECKINS, must_meet=True):
    """Keep the slots moving until enough check-ins were acknowledged meanwhile."""
    move = Move(cluster, SLOTS, *cluster.primaries)
    met_traffic = []
    with Traffic(cluster, SLOTS) as traffic:
        before = traffic.acknowledged
        while traffic.acknowledged - before < checkins or len(met_traffic) < 4:
            met_traffic.append(WAYS[way](move, traffic))
            move = move.back()
    print(f"{way}: {len(met_traffic)} moves of {len(SLOTS)} slots: {traffic.counts}")
    assert any(met_traffic) or not must_meet, "no call met a moving slot"
    return traffic


@pytest.mark.parametrize("way", WAYS)
def test_nothing_is_lost_or_misread(form, way):
    cluster = form(2, 1)
    if way == "atomic" and not has_atomic_migration(cluster.nodes[0]):
        pytest.skip("this server has no atomic slot migration")
    traffic = shuttle(cluster, way)
    traffic.assert_faultless()
    for primary, replica in zip(cluster.primaries, cluster.replicas, strict=True):
        primary.sync(replica)
        assert replica.call("DEBUG", "DIGEST") == primary.call("DEBUG", "DIGEST")
        assert_healthy(primary)
        assert_healthy(replica)


def test_without_the_guard_that_test_fails(form, sabotaged):
    # This module refuses nothing. Here the losses show that calls met the moves.
    traffic = shuttle(form(2, 1, module=sabotaged), "replace", CHECKINS // 5, must_meet=False)
    assert traffic.counts["lost"] > 0
    assert traffic.counts["misread"] > 0
    with pytest.raises(AssertionError):
        traffic.assert_faultless()
