"""An ID map lies in one slot, and moves with it part by part."""

import pytest

from tests.faults.checks import code
from tests.harness.cluster import tag_for
from tests.harness.moves import Move
from tests.support.id_maps import user
from tests.support.session import Session

REPLICAS = 0
USERS = [user(index) for index in range(28_000)]


def fill(db, tag, name):
    db(f"SIGNIN.DEFINE s:{tag}:%F IDS", name)
    for first in range(0, len(USERS), 4000):
        db(f"SIGNIN.CHECKIN s:{tag}:%F DAY 2025-01-06 TOTAL USERS 4000", *USERS[first : first + 4000])


def test_a_part_on_the_other_node_is_tryagain_and_never_a_new_user(move):
    tag = tag_for(move.slots[0])
    source, target = Session(move.source), Session(move.target)
    fill(source, tag, f"ids:{tag}")
    check_in = [f"SIGNIN.CHECKIN s:{tag}:%F DAY 2025-01-06 USERS 100", *USERS[::280]]
    move.begin()
    assert source(*check_in) == [0] * 100
    for part in sorted(source("KEYS *@idpart"), reverse=True):
        move.carry(part)
        assert code(source.ask(*check_in)) == "TRYAGAIN"
        assert code(source.ask(f"SIGNIN.FORGET s:{tag}:%F USER", USERS[0])) == "TRYAGAIN"
    move.finish()
    assert target(*check_in) == [0] * 100


@pytest.mark.parametrize("has_tag", [True, False])
def test_redis_cli_moves_a_map_of_many_parts(form, has_tag):
    cluster = form(2, 0)
    move = Move(cluster, range(1), *cluster.primaries)
    tag = tag_for(0)
    name = f"ids:{tag}" if has_tag else tag.strip("{}")
    fill(Session(move.source), tag, name)
    assert move.source.call("SIGNIN.FORGET", f"s:{tag}:%F", "USER", USERS[0]) == 1
    move.reshard()
    assert move.source.call("DBSIZE") == 0
    assert move.target.call("SIGNIN.ID", name, *USERS[::3]) == [None, *range(3, len(USERS), 3)]
    assert move.target.call("SIGNIN.TOP", f"s:{tag}:%F", 1, "DAY", "2025-01-06") == [[USERS[1], 1]]
