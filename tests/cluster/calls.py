"""Data in one slot, and calls that read it."""

from datetime import date, timedelta

from tests.behaviour.examples import example
from tests.harness.cluster import tag_for
from tests.support.session import Session

WEEK = [f"2025-01-{day:02}" for day in range(6, 13)]


def tagged(name, tag):
    """The example of a command, with all its keys under `tag`."""
    command = example(name).replace(" s:%F", f" s:{tag}:%F").replace(" d:%F", f" d:{tag}:%F")
    return command.replace(" dest ", f" dest:{tag} ").replace(" ids", f" ids:{tag}")


def fill_week(db, tag):
    """Data for the examples: user n is there on the first 8 - n days."""
    for index, day in enumerate(WEEK):
        db(f"SIGNIN.CHECKIN s:{tag}:%F DAY {day} USERS {7 - index}", *range(1, 8 - index))
    db(f"SIGNIN.CHECKIN named:{tag}:%F IDS ids:{tag} DAY {WEEK[0]} USERS 2 bob alice")


def readonly(replica):
    db = Session(replica)
    db("READONLY")
    return db


class LongReads:
    """Reads of one slot that take many slices, each of which counts every key in `keys`."""

    # By default a batch is small enough for the server to take it in one read, as `reports.start` needs.
    def __init__(self, node, slot, days=120, size=256 * 1024, batch=1200):
        db, tag = Session(node), tag_for(slot)
        dates = [date(2020, 1, 1) + timedelta(index) for index in range(days)]
        rosters = [f"s:{tag}:{day}" for day in dates]
        history = f"h:{tag}:{batch}:2020"
        db.pipeline(["SET", rosters[0], b"\x0f" * size], *(["COPY", rosters[0], key] for key in rosters[1:]))
        db("SETBIT", history, 0, 1)
        self.keys, self.dest = [rosters[0], rosters[-1], history], f"dest:{tag}"

        users = " ".join(map(str, [batch, *range(1, batch + 1)]))
        always = " ".join(f"DAYS {day} {dates[-1]} {days - index} inf" for index, day in enumerate(dates[:16]))
        self.commands = {
            "report": f"SIGNIN.RETENTION s:{tag}:%F {dates[0]} {dates[-1]} PERIODS {days - 1}",
            "store": f"SIGNIN.STORE s:{tag}:%F {self.dest} {always}",
            "batch of rosters": f"SIGNIN.RANGECOUNT s:{tag}:%F 1970-01-01 {dates[-1]} USERS {users}",
            "batch of histories": f"SIGNIN.RANGECOUNT h:{tag}:%u:%Y 1970-01-01 2020-12-31 USERS {users}",
        }
        half = size * 4
        self.answers = {
            "report": [[str(day), half, [half] * (days - 1 - row) + [0] * row] for row, day in enumerate(dates)],
            "store": half,
            "batch of rosters": [days * (user % 8 >= 4) for user in range(1, batch + 1)],
            "batch of histories": [0] * (batch - 1) + [1],
        }
