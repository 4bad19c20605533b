"""ClickHouse's Roaring bitmaps, in this process through the optional package chdb, on the same users."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from tests.bench import reports
from tests.bench.data import Rosters
from tests.bench.population import USERS
from tests.bench.race import Table, duration, median_of, race, ratio, require_equal
from tests.bench.wire import Wire, encode, integers
from tests.harness import Server

UNION = "SELECT groupBitmapOr(users) FROM days WHERE back < {}"


def compare(server: Server, wire: Wire, share: float) -> Table:
    from chdb.session import Session

    rosters = Rosters(USERS, 30, share)
    rosters.load(server)
    table = Table(f"Against ClickHouse: {rosters}", ["work", "signin", "ClickHouse", "ratio", "target"])
    with tempfile.TemporaryDirectory() as folder, Session() as session:
        # Memory is its fastest engine for this: the bitmaps are not read from a disk or decoded.
        session.query("CREATE TABLE days (back UInt16, users AggregateFunction(groupBitmap, UInt32)) ENGINE = Memory")
        for back, bitmap in rosters.bitmaps():
            file = Path(folder, f"{back}.bin")
            np.flatnonzero(np.unpackbits(bitmap).view(bool)).astype("<u4").tofile(file)
            session.query(
                f"INSERT INTO days SELECT {back}, groupBitmapState(u) FROM file('{file}', RowBinary, 'u UInt32')"
            )
            file.unlink()

        def seconds(query: str) -> float:
            start = time.perf_counter()
            session.query(query)
            return time.perf_counter() - start

        for report, query in [
            (reports.active(7), UNION.format(7)),
            (reports.active(30), UNION.format(30)),
            (reports.retention(1, reports.exactly(1), "next day"), UNION.format(2).replace("Or", "And")),
        ]:
            (ours,), (reply,) = race(wire, [encode([report.command])])
            require_equal(report.name, integers(reply)[-1], int(str(session.query(query))))
            theirs = median_of(9, partial(seconds, query))
            table.row(report.name, duration(ours), duration(theirs), ratio(theirs, ours, 2), "2x")
    return table
