"""Data that takes many slices to read, with answers known in advance, and a way to act in the middle of a read."""

import random
from datetime import date, timedelta

from tests.harness import wait_for
from tests.support.session import Error, Session


class Rosters:
    """`days` rosters of `size` bytes from 2020-01-01. Each repeats one byte, so there are eight kinds of user."""

    def __init__(self, db, days=120, size=512 * 1024):
        # A summary would make the second read a short one.
        db("CONFIG SET signin.summary-memory-mb 0")
        self.size = size
        self.days = [str(date(2020, 1, 1) + timedelta(index)) for index in range(days)]
        self.keys = [f"s:{day}" for day in self.days]
        self.bytes = random.Random(1).choices([0b10110001, 0b11011001, 0b11100101, 0b10001101], k=days)
        self.range = f"{self.days[0]} {self.days[-1]}"
        first_with = {byte: key for key, byte in reversed(list(zip(self.keys, self.bytes, strict=True)))}
        db.pipeline(*(["SET", key, bytes([byte]) * size] for byte, key in first_with.items()))
        copies = [(first_with[byte], key) for key, byte in zip(self.keys, self.bytes, strict=True)]
        db.pipeline(*(["COPY", source, key] for source, key in copies if source != key))

        self.report = f"SIGNIN.RETENTION s:%F {self.range} PERIODS {days - 1}"
        # Two kinds of user are there every day, and the overlapping conditions make that slow to find out.
        self.regulars = " ".join(
            f"DAYS {day} {self.days[-1]} {days - index} inf" for index, day in enumerate(self.days[:16])
        )
        self.store = f"SIGNIN.STORE s:%F dest {self.regulars}"
        self.stored = bytes([0b10000001]) * size

    @property
    def answer(self):
        later = self.bytes + [0] * len(self.bytes)
        return [
            [day, self.users(byte), [self.users(byte & other) for other in later[index + 1 : index + len(self.days)]]]
            for index, (day, byte) in enumerate(zip(self.days, self.bytes, strict=True))
        ]

    def users(self, byte):
        return byte.bit_count() * self.size


def start(server, read, *meanwhile):
    """Start a long read, and have another client run `meanwhile` while it is under way, whatever the machine's load.

    That client waits in a blocking command with the rest queued behind it. The reader unblocks it and starts the read
    in one write, so the server turns to it right after the first slice. `read` must fit the server's 16 KB input
    buffer. Returns the reader and the other's replies.
    """
    reader, other = Session(server), Session(server)
    other_id = other("CLIENT ID")
    running = server.info("signin")["signin_jobs_running"]
    other.send("XREAD BLOCK 0 STREAMS nothing $", "INFO signin", *meanwhile)
    wait_for(lambda: "flags=b" in reader("CLIENT LIST ID", other_id), "the other client to block")
    reader.send("CLIENT REPLY SKIP", f"CLIENT UNBLOCK {other_id}", read)
    assert other.read() is None
    assert f"signin_jobs_running:{running + 1}\r" in other.read(), reader.read()
    return reader, [other.read() for _ in meanwhile]


def interrupt(server, read, *meanwhile):
    """The reply to a long read during which the commands `meanwhile` ran."""
    reader, replies = start(server, read, *meanwhile)
    assert not any(isinstance(reply, Error) for reply in replies), replies
    return reader.read()


def wait_until_idle(server):
    wait_for(lambda: server.info("signin")["signin_jobs_running"] == 0, "the jobs to end")
    assert server.info("signin")["signin_job_memory"] == 0
