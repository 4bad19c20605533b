"""A consumer group on LOG's stream sees each check-in once, through races, lost replies, a kill and a failover."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import redis

from tests.harness import wait_for
from tests.support.session import Session, fields

ROSTER = "s:2025-01-06"
USERS = 200_000


def check_in(user):
    return f"SIGNIN.CHECKIN s:%F DAY 2025-01-06 USER {user} WITHSTREAK LOG rewards"


@contextmanager
def traffic(server):
    """Clients that check the same users in side by side, and often hang up on their replies."""
    stop = threading.Event()

    def client(seed):
        dice, session = random.Random(seed), Session(server)
        with suppress(redis.ConnectionError):
            for first in range(0, USERS, 20):
                session.send(*map(check_in, dice.sample(range(first, first + 20), 15)))
                if dice.random() < 0.3:
                    session.close()
                else:
                    [session.read() for _ in range(15)]
                if stop.is_set():
                    break

    with ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(client, seed) for seed in range(3)]
        try:
            wait_for(lambda: server.call("XLEN", "rewards") > 2000, "check-ins")
            assert server.info("signin")["signin_repeated_checkins"] > 0
            yield
        finally:
            stop.set()
        for finished in clients:
            finished.result()


def assert_each_is_paid_once(server):
    """Every user tries again, as after a lost reply, and then a group reads the whole stream."""
    db = Session(server)
    roster = db.bytes(ROSTER)
    checked_in = [user for user in range(8 * len(roster)) if roster[user // 8] & 0x80 >> user % 8]
    assert sorted(int(fields(values)["user"]) for _, values in db("XRANGE rewards - +")) == checked_in

    everyone = range(checked_in[-1] + 100)
    db.pipeline(*map(check_in, everyone))
    db("XGROUP CREATE rewards payers 0")
    ((_, entries),) = db("XREADGROUP GROUP payers worker STREAMS rewards >")
    assert sorted(int(fields(values)["user"]) for _, values in entries) == list(everyone)


def test_races_and_lost_replies(server):
    with traffic(server):
        pass
    # What a client sent before it hung up may still be waiting.
    server.call("CLIENT", "KILL", "TYPE", "normal")
    assert_each_is_paid_once(server)


def test_a_kill_and_a_restart_from_the_aof(spawn):
    server = spawn({"appendonly": "yes"})
    with traffic(server):
        server.process.kill()
    server.kill()
    server.start()
    assert_each_is_paid_once(server)


def test_a_failover_to_a_replica_that_is_behind(server, closing):
    replica = closing(server.replica())
    with traffic(server):
        wait_for(lambda: replica.call("XLEN", "rewards") > 1000, "the replica to get entries")
        replica.call("REPLICAOF", "NO", "ONE")
        wait_for(lambda: server.call("XLEN", "rewards") > replica.call("XLEN", "rewards"), "the replica to be behind")
    assert_each_is_paid_once(replica)
