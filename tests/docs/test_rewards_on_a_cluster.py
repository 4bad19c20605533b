"""The functions and the worker of docs/rewards.md run on a cluster as they are."""

from tests.docs.pages import load_functions
from tests.docs.rewards import FREEZE, MAKEUP_KEYS, PAGE, RECIPE, SIGN, STREAM, freeze_keys, new_ledger
from tests.harness import Cluster
from tests.support.clock import noon_zone


def test_every_recipe(closing):
    cluster = closing(Cluster(primaries=2))
    for node in cluster.nodes:
        node.call("CONFIG SET", "signin.timezone", noon_zone())
        load_functions(node, PAGE)
    client = cluster.client()
    client.execute_command("SIGNIN.DEFINE", SIGN, "IDS", "ids:{app}", "EXCUSE", FREEZE)
    client.xgroup_create(STREAM, "payers", "0", mkstream=True)

    assert client.fcall("early_bird", 3, SIGN, "winners:{app}:%F", STREAM, "bob") == 1
    assert client.fcall("makeup", 3, *MAKEUP_KEYS, "ann", "yesterday", 1) == "made up"
    assert client.fcall("give_freeze", 3, *freeze_keys("ann"), "ann", "order-1") == 1
    assert client.fcall("check_in", 4, *freeze_keys("ann"), STREAM, "ann") == [1, 2, 1]

    ledger = new_ledger()
    assert RECIPE.pay_some(client, ledger, "worker") == 3
    assert sorted(ledger.execute("SELECT account, coins FROM ledger")) == [("ann", 10), ("ann", 20), ("bob", 10)]
