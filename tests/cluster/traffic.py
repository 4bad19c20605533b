"""Clients that check users in and read them back, and keep a ledger of what the servers acknowledged."""

import random
import zlib
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from itertools import product
from threading import Event

from tests.cluster.calls import LongReads
from tests.faults.checks import code
from tests.harness.cluster import tag_for
from tests.support.session import Session

CLIENTS, USERS, SHARDS = 4, 400, 2
FIRST_DAY, DAYS = date(2024, 12, 1), 60


def day(number):
    return str(FIRST_DAY + timedelta(number))


def shard_of(user):
    return zlib.crc32(str(user).encode()) % SHARDS


class Router:
    """Follows MOVED and ASK. Unlike a real client it never waits or retries, so a refused write stays unwritten."""

    def __init__(self, cluster):
        self.sessions = {node.port: Session(node) for node in cluster.nodes}
        self.first, self.homes = cluster.nodes[0].port, {}

    def ask(self, slot, command):
        reply = self.sessions[self.homes.get(slot, self.first)].ask(command)
        while code(reply) in ("MOVED", "ASK"):
            port = int(reply.rsplit(":", 1)[1])
            if code(reply) == "MOVED":
                self.homes[slot] = port
                reply = self.sessions[port].ask(command)
            else:
                reply = self.sessions[port].pipeline("ASKING", command)[1]
        return reply


class Client:
    """Has users that no other client touches, so it knows the one right reply to each of its calls."""

    def __init__(self, cluster, reads, index):
        self.router, self.reads, self.rng = Router(cluster), reads, random.Random(index)
        self.tags = {slot: tag_for(slot) for slot in reads}
        self.users = range(index, USERS, CLIENTS)
        # The days of each slot, kind of roster and user.
        self.ledger = defaultdict(set)
        self.counts, self.misreads = Counter(acknowledged=0), []

    def expect(self, slot, command, right):
        """Whether the command was carried out."""
        reply = self.router.ask(slot, command)
        self.counts["refused" if code(reply) == "TRYAGAIN" else "answered"] += 1
        if reply != right and code(reply) != "TRYAGAIN":
            self.misreads.append(f"{' '.join(command):.150} gave {reply!s:.150}, not {right!s:.150}")
        return code(reply) is None

    def layouts(self, slot, kind, user):
        """The keys that one kind of check-in writes: its own first, then that of ALSO."""
        tag = self.tags[slot]
        return {
            "roster": [f"r:{tag}:%F"],
            "both": [f"b:{tag}:%F", f"b:{tag}:u:%u:%Y"],
            "named": [f"n:{tag}:%F IDS ids:{tag}"],
            "defined": [f"d{shard_of(user)}:{tag}:%F"],
        }[kind]

    def step(self):
        slot, user = self.rng.choice(list(self.tags)), self.rng.choice(self.users)
        kind, number = self.rng.choice(["roster", "both", "named", "defined"]), self.rng.randrange(DAYS)
        days, layouts, dice = self.ledger[slot, kind, user], self.layouts(slot, kind, user), self.rng.random()
        if dice < 0.7:
            command = f"SIGNIN.CHECKIN {' ALSO '.join(layouts)} DAY {day(number)} USER {user}"
            if self.expect(slot, command.split(), int(number not in days)):
                self.counts["acknowledged"] += number not in days
                days.add(number)
        elif dice < 0.99:
            span = range(number, min(DAYS, number + self.rng.choice([1, 3, 30])))
            key, *options = self.rng.choice(layouts).split()
            command = ["SIGNIN.RANGECOUNT", key, day(span[0]), day(span[-1]), "USER", str(user), *options]
            self.expect(slot, command, len(days.intersection(span)))
        else:
            name = self.rng.choice(["report", "store"])
            self.expect(slot, self.reads[slot].commands[name].split(), self.reads[slot].answers[name])

    def audit(self, cluster):
        """Compare the ledger with the bits. The module only says which bit an ID map gave a user."""
        for slot, tag in self.tags.items():
            db = Session(cluster.owner(slot))
            for (_, kind, user), days in ((key, days) for key, days in self.ledger.items() if key[0] == slot):
                own = f"d{shard_of(user)}" if kind == "defined" else kind[0]
                id_map = {"named": f"ids:{tag}", "defined": f"{own}:{tag}:ids"}.get(kind)
                bit = db("SIGNIN.ID", id_map, user)[0] if id_map else user
                copies = [[(f"{own}:{tag}:{day(number)}", bit) for number in range(DAYS)]]
                if kind in ("both", "defined"):
                    dates = [(FIRST_DAY + timedelta(number)).timetuple() for number in range(DAYS)]
                    first_bit = int(kind == "defined")
                    copies.append([(f"{own}:{tag}:u:{user}:{at.tm_year}", at.tm_yday - 1 + first_bit) for at in dates])
                found = [set_days(db, places) if bit is not None else set() for places in copies]
                self.counts["lost"] += len(days - set.intersection(*found))
                self.counts["unacknowledged"] += len(set.union(*found) - days)


def set_days(db, places):
    return {number for number, bit in enumerate(db.pipeline(*(["GETBIT", *place] for place in places))) if bit}


class Traffic:
    """Runs clients on `slots` for the length of a `with` block. Afterwards `counts` and `misreads` tell how it went."""

    def __init__(self, cluster, slots):
        reads = {slot: LongReads(cluster.owner(slot), slot, days=24, size=128 * 1024) for slot in slots}
        for slot, shard in product(slots, range(SHARDS)):
            keys = f"d{shard}:{tag_for(slot)}"
            layout = f"IDS {keys}:ids SHARD {shard} {SHARDS} FIRSTBIT 1"
            Session(cluster.owner(slot))(f"SIGNIN.DEFINE {keys}:%F {layout} ALSO {keys}:u:%u:%Y")
        self.cluster, self.done = cluster, Event()
        self.clients = [Client(cluster, reads, index) for index in range(CLIENTS)]

    def __enter__(self):
        self.pool = ThreadPoolExecutor(CLIENTS)
        self.runs = [self.pool.submit(self.run, client) for client in self.clients]
        return self

    def __exit__(self, failure, *_):
        self.done.set()
        self.pool.shutdown()
        for run, client in zip(self.runs, self.clients, strict=True):
            run.result()
            if not failure:
                client.audit(self.cluster)

    def run(self, client):
        while not self.done.is_set():
            client.step()

    @property
    def acknowledged(self):
        """New check-ins so far."""
        assert not any(run.done() for run in self.runs), [run.exception() for run in self.runs if run.done()]
        return sum(client.counts["acknowledged"] for client in self.clients)

    @property
    def misreads(self):
        return [misread for client in self.clients for misread in client.misreads]

    @property
    def counts(self):
        names = ["acknowledged", "lost", "unacknowledged", "answered", "refused"]
        return {name: sum(client.counts[name] for client in self.clients) for name in names} | {
            "misread": len(self.misreads)
        }

    def assert_faultless(self):
        counts = self.counts
        assert counts["lost"] == counts["unacknowledged"] == counts["misread"] == 0, f"{counts} {self.misreads[:5]}"
