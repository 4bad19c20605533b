"""No input crashes the server, makes the module panic, or leaves memory behind."""

from collections import Counter

import pytest

from tests.behaviour.reports import wait_until_idle
from tests.faults.checks import SOAK, assert_healthy, code
from tests.faults.malformed import Generator, sample_data
from tests.faults.stopwatch import Stopwatch, shown
from tests.harness import Cluster, wait_for
from tests.support.session import Session

COMMANDS, SEEDS = (50_000, range(10)) if SOAK else (10_000, range(1))
# The data starts afresh this often, or it would soon all be garbage. Every fifth round ends on a full server.
ROUND = 1000
TAG = "{t}"
CODES = {None, "ERR", "WRONGTYPE", "CROSSSLOT", "TRYAGAIN", "OOM"}
MAXMEMORY = 32 << 20
OPTIONS = {
    "maxmemory": MAXMEMORY,
    # These would keep memory of their own for the commands that they see.
    "slowlog-log-slower-than": -1,
    "latency-tracking": "no",
}
# The server's own tables and connection buffers come and go by some tens of kilobytes.
MEMORY_SLACK = 128 * 1024


def rounds(db, generator, count):
    for index in range(count):
        if index % ROUND == 0:
            db.pipeline("FLUSHALL SYNC", f"CONFIG SET maxmemory {MAXMEMORY}", *sample_data(TAG))
        if index % (ROUND * 5) == ROUND * 4.5:
            db("CONFIG SET maxmemory 1")
        yield generator.command()


def used_when_empty(server):
    server.call("FLUSHALL", "SYNC")
    # The module keeps the names of the last rosters read, and the buffers of the last call unless that was a large one.
    # These two calls put both in the same state each time.
    server.call("SIGNIN.RANGECOUNT", f"s:{TAG}:%F", "2020-01-01", "2023-12-31", "USER", 1)
    server.call("SIGNIN.CHECKED", f"h:{TAG}:%u:%Y", "USERS", 300, *["u" * 1000] * 300)
    server.call("CLIENT", "KILL", "TYPE", "normal", "SKIPME", "yes")
    memory = server.info("memory")
    return memory["used_memory"] - memory["mem_clients_normal"]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["single", "cluster"])
def test_malformed_commands(spawn, closing, kind, seed):
    server = spawn(OPTIONS) if kind == "single" else closing(Cluster(1, 0, OPTIONS)).nodes[0]
    generator = Generator(Session(server), f"{kind} {seed}", TAG)
    before, db = used_when_empty(server), Session(server)
    outcomes, accepted = Counter(), set()
    with Stopwatch(server) as stopwatch:
        for words in rounds(db, generator, COMMANDS):
            with stopwatch.timing(words):
                reply = db.ask(words)
            assert code(reply) in CODES, f"{shown(words)} gave {reply}"
            assert not (code(reply) and "internal error" in reply), f"{shown(words)}\n{server.log}"
            outcomes[code(reply) or "accepted"] += 1
            if not code(reply):
                accepted.update(word.upper() for word in words[:40])
    assert db("PING") == "PONG", "a command sent more than one reply"
    assert_healthy(server)
    wait_until_idle(server)
    assert server.info("signin")["signin_panics"] == 0

    every_word = {word.upper().encode() for word in [*generator.grammar, *generator.keywords]}
    assert every_word - accepted == set(), "these never got past the checks"
    assert server.info("signin")["signin_jobs_started"] > 0
    assert {"ERR", "WRONGTYPE", "OOM"} <= set(outcomes)
    wait_for(lambda: used_when_empty(server) - before < MEMORY_SLACK, "memory to be given back", timeout=10)
    print(f"{COMMANDS} commands: {dict(outcomes)}; memory grew by {used_when_empty(server) - before} bytes")


def test_an_error_changes_nothing_and_a_replica_keeps_up(spawn, closing):
    server = spawn({"repl-ping-replica-period": 3600, "signin.max-user-offset": 1_000_000})
    replica, db = closing(server.replica(module=None)), Session(server)
    generator = Generator(db, "writes", TAG)
    generator.grammar = {name: generator.grammar[name] for name in ("signin.checkin", "signin.clear", "signin.store")}
    db("DEBUG SET-ACTIVE-EXPIRE 0")
    for index, words in enumerate(rounds(db, generator, COMMANDS // 2), 1):
        before, reply, after = db.pipeline("ROLE", words, "ROLE")
        assert not code(reply) or before[1] == after[1], f"{shown(words)} replicated something, and gave {reply}"
        if index % ROUND == 0:
            server.sync(replica)
            assert replica.call("DEBUG", "DIGEST") == db("DEBUG DIGEST")
    assert_healthy(server)
