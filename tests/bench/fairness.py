"""How a user's request fares behind many reports, and a report behind many writers."""

import subprocess
from contextlib import ExitStack

from tests.bench import reports
from tests.bench.data import PATTERN, Rosters, day
from tests.bench.histories import random_users
from tests.bench.race import Table, digits, duration, median_of
from tests.bench.wire import Wire, encode
from tests.harness import Server, wait_for

USERS = 100_000_000
OTHERS = 200


def slowdowns(server: Server, wire: Wire) -> Table:
    Rosters(USERS, 30).load(server)
    table = Table("Calls beside other work", ["call", "beside", "alone", "there", "times as long"])

    def compare(call: str, beside: str, alone: float, there: float) -> None:
        table.row(call, beside, duration(alone), duration(there), digits(there / alone))

    batch = encode([("SIGNIN.STATS", PATTERN, day(29), day(0), "USERS", 1000, *random_users(1000, USERS))])
    monthly = encode([reports.active(30).command])
    alone = median_of(31, lambda: wire.run(batch))
    with ExitStack() as analysts:
        for _ in range(OTHERS):
            analysts.enter_context(Wire(server)).socket.sendall(monthly * 20)
        wait_for(lambda: server.info("signin")["signin_jobs_running"] >= OTHERS, "the reports to begin")
        compare("STATS, USERS 1000", f"{OTHERS} reports", alone, median_of(31, lambda: wire.run(batch)))
    wait_for(lambda: not server.info("signin")["signin_jobs_running"], "the reports to end")

    alone = median_of(9, lambda: wire.run(monthly))
    benchmark = server.binary.with_name("redis-benchmark")
    options = f"-p {server.port} -c {OTHERS} -P 200 -n 2000000000 -q SET other:{{b}} x".split()
    with subprocess.Popen([benchmark, *options], stdout=subprocess.DEVNULL) as writers:
        try:
            wait_for(lambda: server.info("clients")["connected_clients"] > OTHERS, "the writers to connect")
            compare("ACTIVE, 30 days", f"{OTHERS} pipelining writers", alone, median_of(9, lambda: wire.run(monthly)))
        finally:
            writers.terminate()
    return table
