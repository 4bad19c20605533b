"""Times `signin-cli inspect` on a large server without the module: python -m tests.bench.cli_inspect"""

import argparse
import subprocess
import time
from datetime import date, timedelta

from tests.bench.cli_import import peak_megabytes
from tests.harness import CLI, Server

MONTH_KEYS = """
for user = 1, tonumber(ARGV[1]) do
    for month = 1, 12 do redis.call('SETBIT', string.format('sign:%d:2025%02d', user, month), user % 28, 1) end
end"""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.bench.cli_inspect", description=__doc__)
    parser.add_argument("--users", type=int, default=100_000, help="each has twelve month keys")
    parser.add_argument("--sessions", type=int, default=1_000_000)
    args = parser.parse_args()
    with Server({"slowlog-log-slower-than": 100, "slowlog-max-len": 100_000}, module=None) as server:
        server.call("DEBUG", "POPULATE", args.sessions, "session")
        server.call("EVAL", MONTH_KEYS, 0, args.users)
        for days in range(365):
            server.call("SETBIT", f"dau:{date(2025, 1, 1) + timedelta(days)}", args.users, 1)
        server.call("SLOWLOG", "RESET")

        started = time.perf_counter()
        peak = peak_megabytes(subprocess.Popen([str(CLI), "--url", server.url, "inspect"]))
        seconds = time.perf_counter() - started
        slowest = max((entry["duration"] for entry in server.admin.slowlog_get(100_000)), default=0)
        print(f"\n{seconds:.1f} s, {peak:.0f} MB at most; the slowest command took {slowest / 1000:.2f} ms")


if __name__ == "__main__":
    main()
